#include "runner/task/datasets.h"

#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "runner/datasets/keeper.h"
#include "wire/dataset.h"
#include "wire/message.h"
#include "wire/plan.h"

enum {
    KEEP_CAPABILITIES = 1 << 2, /* SECBIT_NO_SETUID_FIXUP; musl has no header for it */
    NOTABLE_PAUSE = SECOND,
};

static struct {
    Continuation *next;
    Helper keeper;
    uid_t user; /* in whose name the runner makes files */
    Buffer places;
    Timer allowance; /* runs while the timeout stands still, if that has a limit */
    int64_t paused_for;
} datasets;

/* In a container a helper is plain root, and the cache is the user's. */
static void keep(void *context)
{
    const Supervisor *supervisor = context;
    if (datasets.user != geteuid()) {
        (void)prctl(PR_SET_SECUREBITS, KEEP_CAPABILITIES);
        (void)setfsuid(datasets.user);
    }
    keeper_work(supervisor->plan);
}

static void resume_timeout(void *context)
{
    Supervisor *supervisor = context;
    timer_stop(&supervisor->loop, &datasets.allowance);
    datasets.paused_for += supervisor_resume_timeout(supervisor);
}

static void go_on(Supervisor *supervisor)
{
    resume_timeout(supervisor);
    if (datasets.paused_for >= NOTABLE_PAUSE) {
        AUTO_BUFFER record = record_new(RECORD_STEP, "its datasets are ready");
        message_add_number(&record, STEP_TIME_OFF, datasets.paused_for / MILLISECOND);
        records_add(&supervisor->records, &record);
    }
    if (supervisor->phase < PHASE_LINGERING)
        datasets.next(supervisor);
}

static void on_report(void *context, Bytes report)
{
    Supervisor *supervisor = context;
    if (supervisor->phase >= PHASE_LINGERING)
        return;
    if (message_has(report, KEEPER_PROGRESS)) {
        records_add_text(&supervisor->records, RECORD_STEP, message_text(report, KEEPER_PROGRESS));
        if (supervisor->facts.rank == 0)
            logs_note(&supervisor->logs, message_text(report, KEEPER_PROGRESS));
    } else if (message_has(report, KEEPER_NOTICE)) {
        logs_announce(&supervisor->logs, RECORD_NOTICE, message_text(report, KEEPER_NOTICE));
    } else if (message_has(report, KEEPER_FAILURE)) {
        ending_begin(supervisor, END_START_FAILED, (ExitStatus){0}, message_text(report, KEEPER_FAILURE));
    } else {
        buffer_append(&datasets.places, report.data, report.size);
        membership_wait(supervisor, BARRIER_STEP, go_on);
    }
}

static void on_keeper_gone(void *supervisor)
{
    if (datasets.places.size == 0)
        ending_begin(supervisor, END_START_FAILED, (ExitStatus){0},
                     "the process that stages its datasets was killed, perhaps for lack of memory; the next "
                     "job goes on from where it was");
}

void datasets_provide(Supervisor *supervisor, Continuation *next)
{
    Bytes staging = message_bytes(supervisor->plan, PLAN_STAGING);
    if (staging.size == 0) {
        next(supervisor);
        return;
    }
    datasets.next = next;
    datasets.user = (uid_t)setfsuid((uid_t)-1);
    datasets.keeper = (Helper){.heard = on_report, .gone = on_keeper_gone, .context = supervisor};
    datasets.allowance = (Timer){.handler = resume_timeout, .context = supervisor};
    supervisor_pause_timeout(supervisor);
    if (message_has(staging, STAGING_ALLOWANCE))
        timer_start(&supervisor->loop, &datasets.allowance,
                    delay_of_milliseconds(message_number(staging, STAGING_ALLOWANCE)));
    helper_start(&datasets.keeper, &supervisor->loop, keep, supervisor, -1);
    if (!helper_is_at_work(&datasets.keeper))
        on_keeper_gone(supervisor);
}

const char *datasets_place(int64_t index)
{
    return field_text(message_bytes_at(buffer_bytes(&datasets.places), KEEPER_PLACE, index));
}

void datasets_release(void)
{
    helper_clear(&datasets.keeper);
    buffer_clear(&datasets.places);
}
