/* The checkpoint: one file in save_dir with all that a run needs to go on as if it had never stopped.
 * docs/trainer-design.md has its format. */
#pragma once

#include "program/session.h"

typedef struct Progress {
    int64_t pass;
    int64_t batch; /* how many of the pass are done */
    Tally *tally;  /* of those */
} Progress;

/* Whether this run is one that keeps a checkpoint with every save: a Stoker job, or one with --resume. */
bool checkpoint_is_wanted(const Flags *flags);
bool checkpoint_write(Session *session, const Progress *progress, GError **error);
void checkpoint_remove(const Flags *flags);
/* Restores the session and the progress, if this run should go on from a checkpoint and there is one. */
bool checkpoint_resume(Session *session, Progress *progress, bool *ret_resumed, GError **error);
