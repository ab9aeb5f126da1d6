#include "job/standing.h"

#include "base/glob.h"

#define ASK_FOR_LESS "submit it with less of -g, -c, -M or --replicas"

/* For a job that has not ended. The first whose pattern fits the reason counts. */
// clang-format off
static const struct {
    const char *reason;
    const char *advice;
} obstacles[] = {
    {"*is unreachable*",
     "Stoker keeps trying, and loses nothing meanwhile. `stoker doctor` says what is wrong with the "
     "connection, and `stoker cloud connect` logs in where that needs a password."},
    {"*no longer in the configuration",
     "Put it back into config.yaml and run `stoker server restart`, or stop the job."},
    {"*waiting to try again*", "Remove that obstacle, and the job goes on by itself."},
    {"*in use without Stoker*",
     "End the programs that hold those cards, or name them in the cloud's `gpu_guests` if they may share."},
    {"*within * in use)", "It starts when jobs that count against that quota end; `stoker queue list` and "
                          "`stoker usage` show the quotas."},
    {"*a drained node*", "`stoker node list` says why it is drained, and an administrator can resume it."},
    {"waiting behind a*", "It starts in its turn. With a short time limit (-t) it may fit in before."},
    {"waiting behind job*",
     "Let it go first with `stoker update --priority N`, or stop the job that is ahead of it."},
    {"waiting for framework*", "`stoker why` on that framework says how far it is."},
    {"waiting for job*", "`stoker why` on that job says how far it is."},
    {"waiting for *free)*",
     "It starts when running jobs end; `stoker list -s running` shows them. Stop one, or " ASK_FOR_LESS "."},
    {"*needs *", "It cannot start as things are: give the cloud more in config.yaml, or " ASK_FOR_LESS "."},
};

static const char *const state_advice[JOB_STATE_COUNT] = {
    [JOB_QUEUED] = "It starts by itself once that is over. `stoker update --priority N` moves it ahead of "
                   "other waiting jobs.",
    [JOB_PENDING] = "Its cloud decides when it starts. Jobs that ask for less (-t, -g, -c, -M, --replicas) "
                    "start sooner, and so may one in another partition (--cloud NAME:PARTITION).",
    [JOB_PREPARING] = "`stoker logs -f` shows its set-up as it goes.",
    [JOB_RUNNING] = "If it seems stuck, `stoker stacks` shows where its processes stand, and `stoker top` what "
                    "they use.",
    [JOB_STOPPING] = "It has its grace period to exit; `stoker stop --now` kills it at once.",
    [JOB_STOPPED] = "`stoker resubmit` runs it again; with --resume it goes on in the same files.",
};
// clang-format on

const char *standing_advise(const Job *job, const char *reason)
{
    if (job_is_sweep(job) && job->trials_made > 0)
        return "`stoker trials` shows how each of its trials stands.";
    if (job->is_held && job->past_attempts > 0)
        return "It is tried again by itself after a short pause. `stoker logs` shows the attempts so far.";
    for (size_t index = 0; reason && !job_state_is_final(job->state) && index < G_N_ELEMENTS(obstacles);
         index++) {
        if (glob_matches(obstacles[index].reason, reason))
            return obstacles[index].advice;
    }
    return state_advice[job->state];
}
