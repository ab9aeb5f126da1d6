/* The store's functions (store/store.h) for users' disks: quotas, use, file passwords, and old jobs. */
#pragma once

#include "store/database.h"

enum {
    DISK_TABLE_PAGE = 500,
};

/* -> [{owner, quota, measured_at, parts}] */
json_t *disk_table_load(Database *database, const json_t *arguments, GError **error);
/* {owner, quota} -> the same. A quota is bytes, 0 for no limit, or null for the default. */
json_t *disk_table_save_quota(Database *database, const json_t *arguments, GError **error);
/* {owner, measured_at, parts} */
json_t *disk_table_save_use(Database *database, const json_t *arguments, GError **error);

/* {owner} -> {password}, a hash; or null */
json_t *disk_table_password(Database *database, const json_t *arguments, GError **error);
/* {owner, and perhaps password} -> {owner} */
json_t *disk_table_save_password(Database *database, const json_t *arguments, GError **error);

/* {owner, after} -> a page of [{id, folder}] of that user's jobs, by id */
json_t *disk_table_job_folders(Database *database, const json_t *arguments, GError **error);
/* {after} -> a page of [{id, submitted_at, ended_at}] of all jobs but trials and those being deleted, by id
 */
json_t *disk_table_job_times(Database *database, const json_t *arguments, GError **error);
/* {ids} -> [{job}] of those jobs, less any that an unfinished one follows or that is to be uploaded, and
 * any sweep with such a trial */
json_t *disk_table_unneeded_jobs(Database *database, const json_t *arguments, GError **error);
