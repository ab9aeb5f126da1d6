/* The store's functions (store/store.h) for what users have used, and for nodes. Beside each are its
 * arguments and its result. Times are microseconds since 1970. */
#pragma once

#include "store/database.h"

/* -> {shares: [{owner, hours, time}], nodes: [as saved]} */
json_t *queue_table_load(Database *database, const json_t *arguments, GError **error);
/* {owner, job, attempt, rank, queue, started_at, ended_at, milligpus, npus, millicores}, and the owner's
 * faded use as `hours` at `time` */
json_t *queue_table_add_use(Database *database, const json_t *arguments, GError **error);
/* {since, until, and perhaps owner and queue} -> [{owner, gpu_hours, npu_hours, cpu_hours}] */
json_t *queue_table_sum_use(Database *database, const json_t *arguments, GError **error);
/* {cloud, name, owner, and perhaps drained_at, drained_by, reason, driver and cuda} */
json_t *queue_table_save_node(Database *database, const json_t *arguments, GError **error);
