#include "server/attempt.h"

#include "server/follower.h"
#include "server/meeting.h"

struct Attempt {
    Cloud *cloud;
    const Job *job;
    Lifetime *lifetime;
    AttemptOwner owner;

    Follower **followers;         /* by rank; NULL where the site has left the configuration */
    const Placement **placements; /* theirs */
    Launchpad *launchpad;
    int64_t begun;  /* how many ranks are followed so far */
    int64_t behind; /* of those, how many have yet to catch up */
    Orders orders;
    bool is_meeting;
};

static Orders orders_of(const Job *job)
{
    return (Orders){job_is_halting(job), job->kill_requested,
                    job->timeout_changed ? job_attempt_timeout(job) : ORDERS_PLANNED_TIMEOUT};
}

static void arrange_meeting(Attempt *attempt)
{
    const Job *job = attempt->job;
    if (attempt->is_meeting || job->tasks[0].record_offset == 0 || job->state >= JOB_RUNNING)
        return;
    attempt->is_meeting = true;
    meeting_spread(attempt->cloud, job, attempt->lifetime);
}

static void take_event(void *data, const JobEvent *event)
{
    Attempt *attempt = data;
    attempt->owner.report(attempt->owner.data, event);
    arrange_meeting(attempt);
}

static bool is_site_needed(void *data, const Task *task)
{
    const Attempt *attempt = data;
    return attempt->owner.is_site_needed(attempt->owner.data, task);
}

static void count_caught_up(void *data)
{
    Attempt *attempt = data;
    if (--attempt->behind == 0)
        attempt->owner.caught_up(attempt->owner.data);
}

/* Under a scheduler the first task starts them all, and until then the others have nothing to follow. */
static int64_t count_followable(const Attempt *attempt)
{
    const Job *job = attempt->job;
    bool is_unsubmitted = job->state == JOB_PENDING && !job->scheduler_id;
    return attempt->cloud->type->start_gang && is_unsubmitted ? 1 : job->size;
}

static void begin_followers(Attempt *attempt, Callback caught_up)
{
    for (int64_t count = count_followable(attempt); attempt->begun < count; attempt->begun++) {
        Follower *follower = attempt->followers[attempt->begun];
        if (!follower || job_state_is_final(attempt->job->tasks[attempt->begun].state))
            continue;
        attempt->behind += caught_up != NULL;
        follower_begin(follower, caught_up);
    }
}

static void make_followers(Attempt *attempt, Server *server)
{
    const Job *job = attempt->job;
    FollowerOwner owner = {server, attempt->launchpad, &attempt->orders, take_event, is_site_needed, attempt};
    JOB_FOREACH_TASK(task, job) {
        if (!cloud_pool_of(attempt->cloud, task))
            continue;
        attempt->followers[task->rank] = follower_new(owner, attempt->cloud, job, task, attempt->lifetime);
        attempt->placements[task->rank] = follower_placement(attempt->followers[task->rank]);
    }
}

Attempt *attempt_begin(Server *server, Cloud *cloud, const Job *job, json_t *documents, Lifetime *lifetime,
                       AttemptOwner owner)
{
    Attempt *attempt = lifetime_alloc(lifetime, sizeof(Attempt));
    *attempt = (Attempt){cloud, job, lifetime, owner, .orders = orders_of(job)};
    attempt->followers = (Follower **)lifetime_alloc(lifetime, (size_t)job->size * sizeof(Follower *));
    attempt->placements =
        (const Placement **)lifetime_alloc(lifetime, (size_t)job->size * sizeof(Placement *));
    attempt->launchpad = launchpad_new(server, cloud, job, attempt->placements, lifetime);
    make_followers(attempt, server);

    launchpad_lend_documents(attempt->launchpad, documents);
    attempt->behind = 1;
    begin_followers(attempt, owner.caught_up ? count_caught_up : NULL);
    if (owner.caught_up)
        lifetime_after(lifetime, 0, count_caught_up, attempt);
    launchpad_lend_documents(attempt->launchpad, NULL);
    arrange_meeting(attempt);
    return attempt;
}

void attempt_advance(Attempt *attempt)
{
    Orders orders = orders_of(attempt->job);
    bool has_changed = !orders_equal(orders, attempt->orders);
    attempt->orders = orders;
    for (int64_t rank = 0; has_changed && rank < attempt->begun; rank++) {
        if (attempt->followers[rank] && !job_state_is_final(attempt->job->tasks[rank].state))
            follower_obey(attempt->followers[rank]);
    }
    begin_followers(attempt, NULL);
}

void attempt_hurry(Attempt *attempt)
{
    for (int64_t rank = 0; rank < attempt->begun; rank++) {
        if (attempt->followers[rank])
            follower_hurry(attempt->followers[rank]);
    }
}

bool attempt_has_files_at(const Attempt *attempt, const char *seat)
{
    JOB_FOREACH_TASK(task, attempt->job) {
        const Follower *follower = attempt->followers[task->rank];
        if (follower && !job_state_is_final(task->state) && !follower_has_left(follower) &&
            g_str_equal(task_seat(task), seat))
            return true;
    }
    return false;
}

char *attempt_explain_wait(const Attempt *attempt)
{
    const Placement *unfinished = NULL;
    JOB_FOREACH_TASK(task, attempt->job) {
        const Follower *follower = attempt->followers[task->rank];
        if (!follower || job_state_is_final(task->state))
            continue;
        if (follower_obstacle(follower))
            return task_say(attempt->job, task, follower_obstacle(follower));
        unfinished = unfinished ? unfinished : follower_placement(follower);
    }
    const CloudType *type = attempt->cloud->type;
    return unfinished && type->explain_wait ? type->explain_wait(unfinished) : NULL;
}
