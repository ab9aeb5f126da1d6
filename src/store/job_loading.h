/* Store functions (store/store.h) for a server that takes its jobs up. None reads a job that is done with. */
#pragma once

#include "store/database.h"

enum {
    JOB_LOADING_PAGE = 1000,
    JOB_LOADING_KEYS = 10000,
};

/* -> {last_id, keys: [{owner, request_key, id}] of the newest jobs, oldest first, ids}. Those are of the
 * ended jobs that are needed although no page has them: for an upload, or as the framework of a job. */
json_t *job_loading_begin(Database *database, const json_t *arguments, GError **error);
/* {after} -> a page of the jobs that are unfinished, owe anything or are being deleted, oldest first, as
 * [{id}]. A queued one with files of its own also has its `name`, and two texts: `stored`, and `pattern`,
 * which is that without what makes no difference to a queue. Many jobs have the same pattern. */
json_t *job_loading_page(Database *database, const json_t *arguments, GError **error);
