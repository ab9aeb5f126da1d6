/* Which of a job's tasks a request means by its `task`: a rank, a role and an index, or a whole role. */
#pragma once

#include "server/call.h"

typedef struct RankRange {
    int64_t first;
    int64_t count;
} RankRange;

/* All of them if the request names none. */
bool call_choose_tasks(const Call *call, RankRange *ret_ranks, GError **error);
/* The rank of the first of those. */
bool call_choose_task(const Call *call, int64_t *ret_rank, GError **error);

/* As users name them: "worker" and "worker-1". A job without roles has the default one. */
const char *role_name(const Role *role);
char *task_name(const Task *task);
