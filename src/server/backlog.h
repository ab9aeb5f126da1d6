/* The dormant jobs: those that do nothing but wait for their first turn. Each keeps its name and its place in
 * its cloud's queue, but is held as its stored text, in half the memory, and a restart need not parse it. An
 * event or its turn wakes it (live_job_wake()). */
#pragma once

#include "cloud/cloud.h"

typedef struct Backlog Backlog;

typedef struct DormantJob {
    int64_t id;
    int64_t owner;
    Cloud *cloud;
    const char *queue; /* interned, or NULL */
    char stored[];
} DormantJob;

Backlog *backlog_new(void);
/* Takes the jobs from their clouds' queues. */
void backlog_free(Backlog *backlog);

/* Whether the job, with all its events on disk, can be dormant. */
bool backlog_takes(const Job *job);
/* `job` gives the id, the owner and the queue. */
void backlog_add(Backlog *backlog, const Job *job, Cloud *cloud, const char *stored);
/* Leaves it in its cloud's queue. */
void backlog_remove(Backlog *backlog, const DormantJob *dormant);

/* NULL if the job is not dormant. */
const DormantJob *backlog_find(const Backlog *backlog, int64_t id);
/* Of DormantJob, borrowed: the owner's oldest. */
GPtrArray *backlog_list(const Backlog *backlog, int64_t owner, size_t limit);
/* An owner of 0 is everybody. */
int64_t backlog_count(const Backlog *backlog, int64_t owner);
int64_t backlog_count_in_queue(const Backlog *backlog, const char *queue);

/* A copy of the job. */
Job *dormant_job_read(const DormantJob *dormant);
