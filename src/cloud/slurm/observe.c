/* Follows a task in Slurm's listing, for as long as its records show no end. */
#include "base/units.h"
#include "cloud/slurm/operations.h"
#include "cloud/slurm/time_limit.h"
#include "cloud/slurm/verdict.h"

enum {
    /* A reason may change at every listing, and each change is an event. */
    REPORTED_REASON_LIMIT = 20,
    /* So that a Slurm which seems to forget every job is not sent one for ever. */
    RESUBMISSION_EVENT_LIMIT = 100,
};

typedef struct Observer {
    const Placement *placement;
    Lifetime *lifetime;
    ObserveCallback gone;
    void *data;
    char *last_state;
    unsigned reported_reasons;
} Observer;

static void look(void *data, const GError *error);

static void look_again(void *data, const GError *error G_GNUC_UNUSED)
{
    Observer *observer = data;
    squeue_await(observer->placement->site->cloud, observer->lifetime, look, observer);
}

static bool is_claimed(const Placement *placement)
{
    return placement->task->record_offset > 0;
}

/* What concerns the whole job is left to the observer of one task. */
static bool speaks_for_job(const Placement *placement)
{
    return placement->task->rank == 0;
}

static char *describe(const SlurmJob *listed)
{
    bool is_pending = state_is(listed->state, "PENDING");
    return g_strdup_printf("Slurm job %s is %s%s%s", listed->id, is_pending ? "pending" : listed->state,
                           reason_is_given(listed->reason) ? ": " : "",
                           reason_is_given(listed->reason) ? listed->reason : "");
}

static char *describe_with_start(const SlurmJob *listed)
{
    g_autofree char *text = describe(listed);
    int64_t start = listed->expected_start * G_USEC_PER_SEC;
    int64_t wait = (start - g_get_real_time()) / G_USEC_PER_SEC;
    if (!state_is(listed->state, "PENDING") || wait <= 0)
        return g_steal_pointer(&text);
    g_autofree char *delay = duration_describe(wait * 1000);
    g_autofree char *time = time_format(start);
    return g_strdup_printf("%s; expected to start in %s, at %s", text, delay, time);
}

char *slurm_explain_wait(const Placement *placement)
{
    const char *trouble = squeue_trouble(placement->site->cloud);
    const SlurmJob *listed = squeue_find(placement);
    if (trouble || !listed || state_is(listed->state, "RUNNING"))
        return g_strdup(trouble);
    return is_claimed(placement) && state_is(listed->state, "PENDING") ? NULL : describe_with_start(listed);
}

static void conclude(void *data)
{
    const Observer *observer = data;
    const char *id = observer->placement->job->scheduler_id;
    g_autofree char *evidence =
        g_strdup_printf("Slurm job %s ended and left no result; its last known state is %s", id ? id : "?",
                        observer->last_state ? observer->last_state : "none");
    observer->gone(observer->data, is_claimed(observer->placement) ? evidence : NULL, NULL);
}

/* The end record of a job that Slurm has forgotten may still be on its way through NFS. */
static void await_end_record(void *data, const char *output, const GError *error)
{
    Observer *observer = data;
    int64_t wait = observer->placement->site->cloud->config->vanish_wait;
    if (error)
        observer->gone(observer->data, NULL, error);
    else if (output && verdict_find(NULL, output))
        conclude(observer);
    else
        lifetime_after(observer->lifetime, wait == SPEC_UNSET ? DEFAULT_VANISH_WAIT : wait, conclude,
                       observer);
}

static void submit_again_if_forgotten(void *data, bool was_forgotten, const GError *error)
{
    Observer *observer = data;
    if (error) {
        look_again(observer, NULL);
    } else if (!was_forgotten || observer->placement->job->state != JOB_PENDING) {
        conclude(observer);
    } else {
        g_autofree char *text =
            g_strdup_printf("Slurm has lost job %s, as when its controller crashes; it is submitted again",
                            observer->placement->job->scheduler_id);
        placement_report(observer->placement, EVENT_WAITING,
                         json_pack("{ss sn}", "text", text, "scheduler_id"));
        g_autoptr(GError) renewal = g_error_new_literal(STOKER_ERROR, ERROR_BUSY, text);
        observer->gone(observer->data, NULL, renewal);
    }
}

/* The first task may submit the job again, under the same name, and the others wait to see. */
static void follow_missing(Observer *observer)
{
    const Job *job = observer->placement->job;
    bool may_return = !job_is_halting(job) && !job->is_restored && !job_state_is_final(job->tasks[0].state);
    if (may_return && !speaks_for_job(observer->placement))
        look_again(observer, NULL);
    else if (may_return && job->scheduler_id && job->event_count < RESUBMISSION_EVENT_LIMIT)
        slurm_check_amnesia(observer->placement, observer->lifetime, submit_again_if_forgotten, observer);
    else
        conclude(observer);
}

static char *advise(const Placement *placement, const SlurmJob *listed)
{
    int64_t longest = time_limit_of_partition(placement->site->cloud, listed->partition);
    if (longest == 0 || job_attempt_timeout(placement->job) <= longest)
        return g_strdup("ask for less, or for another partition");
    g_autofree char *limit = duration_format(longest);
    return g_strdup_printf("the partition's time limit is %s, so lower the timeout", limit);
}

static void give_up(const Placement *placement, const SlurmJob *listed)
{
    g_autofree char *advice = advise(placement, listed);
    g_autofree char *text = g_strdup_printf("Slurm would never start it in partition %s (%s); %s",
                                            listed->partition, listed->reason, advice);
    placement_report(placement, EVENT_ENDED, job_ending_new(ENDING_START_FAILED, text));
}

static void report_reason(Observer *observer, const SlurmJob *listed)
{
    g_autofree char *text = describe(listed);
    if (reason_is_given(listed->reason) && g_strcmp0(text, observer->placement->job->message) != 0 &&
        observer->reported_reasons++ < REPORTED_REASON_LIMIT)
        placement_report(observer->placement, EVENT_WAITING, json_pack("{ss}", "text", text));
}

static void follow_living(Observer *observer, const SlurmJob *listed)
{
    const Placement *placement = observer->placement;
    bool is_pending = state_is(listed->state, "PENDING") && placement->job->state == JOB_PENDING &&
                      speaks_for_job(placement);
    /* With several partitions, the reason is that of one of them. */
    if (is_pending && reason_is_hopeless(listed->reason) && !strchr(listed->partition, ',')) {
        give_up(placement, listed);
        return;
    }
    if (is_pending)
        report_reason(observer, listed);
    bool reads_orders = !state_is(listed->state, "SUSPENDED") && !state_is(listed->state, "STOPPED");
    if (job_is_halting(placement->job) && !reads_orders)
        slurm_cancel(placement, observer->lifetime, look_again, observer);
    else
        look_again(observer, NULL);
}

static void look(void *data, const GError *error)
{
    Observer *observer = data;
    const Placement *placement = observer->placement;
    const SlurmJob *listed = squeue_find(placement);
    if (error && (placement->job->scheduler_id || !error_is(error, ERROR_NOT_FOUND))) {
        look_again(observer, NULL);
        return;
    }
    if (listed) {
        g_free(observer->last_state);
        observer->last_state = g_strdup(listed->state);
        if (!placement->job->scheduler_id && speaks_for_job(placement))
            slurm_adopt(placement, listed->id, listed->partition);
    }
    if (listed && !state_is_final(listed->state))
        follow_living(observer, listed);
    else if (listed)
        conclude(observer);
    else if (!is_claimed(placement))
        follow_missing(observer);
    else
        slurm_read_output(placement, observer->lifetime, await_end_record, observer);
}

static void clear_observer(void *observer)
{
    g_free(((Observer *)observer)->last_state);
}

void slurm_observe(const Placement *placement, Lifetime *lifetime, ObserveCallback gone, void *data)
{
    Observer *observer = lifetime_alloc(lifetime, sizeof(Observer));
    *observer = (Observer){.placement = placement, .lifetime = lifetime, .gone = gone, .data = data};
    lifetime_on_end(lifetime, clear_observer, observer);
    look_again(observer, NULL);
}
