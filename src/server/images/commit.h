/* Saving a job's container as an image. A commit outlasts its request, but not the server. It only reads from
 * the job, which is never paused, so one that is cut short leaves nothing to undo. */
#pragma once

#include "loop/waiters.h"
#include "server/call.h"

typedef enum CommitState {
    COMMIT_RUNNING,
    COMMIT_DONE,
    COMMIT_FAILED,
} CommitState;

typedef struct Commit {
    Server *server;
    Job *job; /* as it was at the start */
    const Task *task;
    char *name;
    char *socket; /* of its engine; NULL in a pod */

    CommitState state;
    int64_t revision; /* rises with each change */
    json_t *progress; /* the errand's latest step */
    json_t *notes;
    int64_t note_count; /* with those that were not kept */
    char *message;      /* why it failed */
    json_t *row;        /* of store/image_table.h, once it is being stored */
    Waiters watchers;   /* for the next change */

    Lifetime *work; /* while it runs */
    LifetimeHook *hook;
} Commit;

/* The job's latest, as long as it is remembered; else NULL. */
Commit *commit_find(const Server *server, int64_t job);
bool commit_is_running_for(const Server *server, int64_t owner, const char *name);
/* Whether the call's user may start one now, with this short name. */
bool commit_check_room(const Call *call, const char *name, GError **error);
/* For a running task of the call's job. `socket` is NULL unless an engine has its container. */
Commit *commit_begin(const Call *call, const Task *task, const char *name, const char *socket);
/* One whose image is being stored goes on. */
void commit_cancel(Commit *commit);
json_t *commit_view(const Commit *commit);
