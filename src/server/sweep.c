#include "server/sweep.h"

#include <math.h>

#include "job/rungs.h"
#include "job/tally.h"
#include "server/curves.h"
#include "server/trial.h"
#include "store/job_table.h"

enum {
    /* Enough that a place which comes free is taken at once, and so few that other jobs get their turn. */
    QUEUED_LIMIT = 2,
    BACKLOG_LIMIT = 256, /* of trials that have ended and wait for their uploads */
    BATCH_LIMIT = 64,    /* of trials made in one turn of the loop */
    LOOK_INTERVAL = 1000,
    READ_AGAIN_DELAY = 1000,
    RUNG_LIMIT = 64,
};

struct Sweep {
    LiveJob *live;
    Lifetime *lifetime;
    json_t *documents;
    JobSpec *spec;   /* NULL until all has been read */
    Rungs *rungs;    /* NULL without halving */
    GArray *watched; /* the ids of the trials whose curves are still to be read in this round */
};

static LiveJob *trial_at(const LiveJob *sweep, const GList *item)
{
    return live_job_find(sweep->jobs, (int64_t)GPOINTER_TO_SIZE(item->data));
}

/* Trials */

void sweep_count_trial(LiveJob *trial)
{
    const Job *job = trial->job;
    TrialPhase phase = job_state_is_final(job->state)              ? TRIAL_ENDED
                       : job->state == JOB_QUEUED && !job->is_held ? TRIAL_QUEUED
                                                                   : TRIAL_UNDER_WAY;
    if (phase == trial->phase)
        return;
    LiveJob *sweep = live_job_find(trial->jobs, job->sweep);
    sweep->trials_in[trial->phase]--;
    sweep->trials_in[phase]++;
    trial->phase = phase;
}

static bool has_room(const Sweep *sweep)
{
    const LiveJob *live = sweep->live;
    int64_t unfinished = live->trials_in[TRIAL_QUEUED] + live->trials_in[TRIAL_UNDER_WAY];
    return live->trials_in[TRIAL_QUEUED] < QUEUED_LIMIT && unfinished < sweep_parallel(&sweep->spec->sweep) &&
           live->trials.length - unfinished < BACKLOG_LIMIT;
}

/* Their events and the count share a commit. */
static void make_trials(const Sweep *sweep)
{
    LiveJob *live = sweep->live;
    const Job *job = live->job;
    int64_t most = MIN(job->trial_count - job->trials_made, BATCH_LIMIT);
    int64_t count = 0;
    while (count < most && has_room(sweep))
        trial_submit(live->jobs, job, sweep->spec, sweep->documents, job->trials_made + ++count);
    if (count == 0)
        return;
    live_job_report(live, EVENT_TRIALS_MADE, json_pack("{sI}", "count", (json_int_t)count));
    cloud_connect_if_needed(live->cloud->parent ? live->cloud->parent : live->cloud);
}

static void stop_trial(const Job *sweep, LiveJob *trial)
{
    const Job *job = trial->job;
    if (sweep->deleting && job_owes_upload(job))
        live_job_report(trial, EVENT_UPLOAD_CANCELLED, json_object());
    bool is_news = sweep->kill_requested ? !job->kill_requested : !job->stop_requested;
    /* A framework that has ended sees its jobs off by itself. */
    if (is_news && !job_state_is_final(job->state) && !sweep->stop_reason)
        live_job_report(trial, EVENT_STOP_REQUESTED, json_pack("{sb}", "now", sweep->kill_requested));
}

/* Those that were queued may have held up other jobs. */
static void stop_trials(const LiveJob *live)
{
    for (const GList *item = live->trials.head; item; item = item->next)
        stop_trial(live->job, trial_at(live, item));
    jobs_schedule(live->jobs);
}

void sweep_advance(LiveJob *live)
{
    const Sweep *sweep = live->sweep;
    if (!sweep || !sweep->spec)
        return;
    if (live->job->stop_requested)
        stop_trials(live);
    if (!tally_wants_more(live->job) && live->trials.length == 0)
        live_job_report(live, EVENT_SWEEP_ENDED, json_object());
    else if (tally_wants_more(live->job) && live->cloud)
        make_trials(sweep);
}

/* Scores */

static json_t *number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

/* Counts the rungs that the trial has reached since it was last marked. Returns all its marks if there were
 * any, else NULL. */
static json_t *count_new_marks(const Sweep *sweep, const Job *trial, const Curve *curve)
{
    if (!sweep || !sweep->rungs || !curve)
        return NULL;
    g_autoptr(json_t) marks = trial->marks ? json_deep_copy(trial->marks) : json_array();
    double value = 0;
    while (json_array_size(marks) < RUNG_LIMIT &&
           curve_at_step(curve, rungs_step(sweep->rungs, json_array_size(marks)), &value))
        json_array_append_new(marks, number_or_null(value));
    rungs_add(sweep->rungs, marks, json_array_size(trial->marks));
    return json_array_size(marks) > json_array_size(trial->marks) ? g_steal_pointer(&marks) : NULL;
}

/* Both events share a commit. A trial whose log cannot be read has no score. */
static void report_with_curves(void *data, const Curves *curves, const GError *error G_GNUC_UNUSED)
{
    LiveJob *trial = data;
    const Job *job = trial->job;
    LiveJob *sweep = live_job_find(trial->jobs, job->sweep);
    const Curve *curve = curves ? curves_find(curves, job->objective) : NULL;
    live_job_report(trial, EVENT_SCORED,
                    json_pack("{so* so*}", "score", curve ? number_or_null(curve_last(curve)) : NULL, "marks",
                              count_new_marks(sweep->sweep, job, curve)));
    g_queue_remove(&sweep->trials, GSIZE_TO_POINTER(job->id));
    live_job_report(sweep, EVENT_TRIAL_ENDED, tally_report(job));
    sweep_advance(sweep);
}

static bool may_have_score(const Job *trial)
{
    return trial->objective && trial->started_at;
}

void sweep_take_report(LiveJob *trial, Lifetime *lifetime)
{
    if (may_have_score(trial->job))
        curves_read(trial->jobs->server, trial->job, lifetime, report_with_curves, trial);
    else
        report_with_curves(trial, NULL, NULL);
}

void sweep_take_plain_report(LiveJob *trial)
{
    if (!may_have_score(trial->job))
        report_with_curves(trial, NULL, NULL);
}

/* Halving. Curves raise no events, so the running trials are looked at in rounds. */

static void look_at_next(Sweep *sweep);

static LiveJob *find_running(const Sweep *sweep, int64_t id)
{
    LiveJob *trial = live_job_find(sweep->live->jobs, id);
    return trial && trial->job->state == JOB_RUNNING ? trial : NULL;
}

static int64_t last_watched(const Sweep *sweep)
{
    return g_array_index(sweep->watched, int64_t, sweep->watched->len - 1);
}

static void stop_laggards(const Sweep *sweep)
{
    for (const GList *item = sweep->live->trials.head; item; item = item->next) {
        LiveJob *trial = trial_at(sweep->live, item);
        g_autofree char *reason =
            trial->job->state == JOB_RUNNING ? rungs_judge(sweep->rungs, trial->job->marks) : NULL;
        if (reason)
            live_job_report(trial, EVENT_STOP_REQUESTED,
                            json_pack("{so}", "stop_reason", json_from_bytes(reason)));
    }
}

static void begin_round(void *data)
{
    Sweep *sweep = data;
    for (const GList *item = sweep->live->trials.head; item; item = item->next)
        g_array_append_val(sweep->watched, trial_at(sweep->live, item)->job->id);
    look_at_next(sweep);
}

static void mark(void *data, const Curves *curves, const GError *error G_GNUC_UNUSED)
{
    Sweep *sweep = data;
    LiveJob *trial = find_running(sweep, last_watched(sweep));
    json_t *marks = trial && curves
                        ? count_new_marks(sweep, trial->job, curves_find(curves, trial->job->objective))
                        : NULL;
    if (marks)
        live_job_report(trial, EVENT_MARKED, json_pack("{so}", "marks", marks));
    g_array_set_size(sweep->watched, sweep->watched->len - 1);
    look_at_next(sweep);
}

static void look_at_next(Sweep *sweep)
{
    while (sweep->watched->len > 0 && !find_running(sweep, last_watched(sweep)))
        g_array_set_size(sweep->watched, sweep->watched->len - 1);
    if (sweep->watched->len > 0) {
        curves_read(sweep->live->jobs->server, find_running(sweep, last_watched(sweep))->job, sweep->lifetime,
                    mark, sweep);
        return;
    }
    stop_laggards(sweep);
    lifetime_after(sweep->lifetime, LOOK_INTERVAL, begin_round, sweep);
}

/* Beginning */

static void read_stored(void *data);

static void set_up_rungs(Sweep *sweep, const json_t *rows)
{
    const SweepSpec *spec = &sweep->spec->sweep;
    sweep->rungs = rungs_new(sweep->live->job, spec->first_rung, sweep_factor(spec));
    for (size_t index = 0; index < json_array_size(rows); index++)
        rungs_add(sweep->rungs, json_object_get(json_array_get(rows, index), "marks"), 0);
    begin_round(sweep);
}

static void take_stored(void *data, json_t *stored, const GError *error)
{
    Sweep *sweep = data;
    if (error) {
        lifetime_after(sweep->lifetime, READ_AGAIN_DELAY, read_stored, sweep);
        return;
    }
    sweep->documents = json_incref(json_object_get(stored, "documents"));
    sweep->spec = job_spec_new();
    /* It has been read before. */
    (void)job_spec_read_json(sweep->spec, json_object_get(sweep->documents, "spec"), "the sweep", NULL);
    if (sweep->spec->sweep.first_rung != SPEC_UNSET)
        set_up_rungs(sweep, json_object_get(stored, "marks"));
    sweep_advance(sweep->live);
}

static void read_stored(void *data)
{
    const Sweep *sweep = data;
    store_read(sweep->live->jobs->server->store, sweep->lifetime, job_table_sweep,
               json_pack("{sI}", "id", (json_int_t)sweep->live->job->id), take_stored, data);
}

static void sweep_clear(void *data)
{
    Sweep *sweep = data;
    json_decref(sweep->documents);
    job_spec_free(sweep->spec);
    g_clear_pointer(&sweep->rungs, rungs_free);
    g_array_unref(sweep->watched);
}

Sweep *sweep_begin(LiveJob *live, Lifetime *lifetime)
{
    Sweep *sweep = lifetime_alloc(lifetime, sizeof(Sweep));
    *sweep = (Sweep){live, lifetime, .watched = g_array_new(false, false, sizeof(int64_t))};
    lifetime_on_end(lifetime, sweep_clear, sweep);
    read_stored(sweep);
    return sweep;
}
