#include "server/hold.h"

#include <inttypes.h>

#include "job/diagnosis.h"
#include "store/job_table.h"

enum {
    READ_AGAIN_DELAY = 1000,
    /* In case the clock was set back. */
    PAUSE_LIMIT = 60 * 1000,
};

/* For one of the jobs that are followed. */
typedef struct Vigil {
    LiveJob *live;
    Lifetime *lifetime;
    int64_t id;
} Vigil;

static void look(void *data);

static void release(void *data)
{
    LiveJob *live = data;
    live_job_report(live, EVENT_RELEASED, json_object());
    if (live->cloud)
        cloud_connect_if_needed(live->cloud->parent ? live->cloud->parent : live->cloud);
    jobs_schedule(live->jobs);
}

static bool awaits_nobody(const Job *job)
{
    return json_object_size(job->inputs) == json_array_size(job->after);
}

static void give_up(const Vigil *vigil, const char *what)
{
    g_autofree char *text = g_strdup_printf("it was to follow job %" PRId64 ", which %s", vigil->id, what);
    live_job_report(vigil->live, EVENT_GIVEN_UP, job_ending_new(ENDING_DEPENDENCY, text));
}

static void note_change(void *data, json_t *deletion G_GNUC_UNUSED)
{
    const Vigil *vigil = data;
    const LiveJob *earlier = live_job_find(vigil->live->jobs, vigil->id);
    if (earlier && !job_state_is_final(earlier->job->state))
        jobs_watch(earlier->jobs, vigil->id, vigil->lifetime, note_change, data);
    else
        look(data);
}

static void follow(const Vigil *vigil, const Job *earlier)
{
    LiveJob *live = vigil->live;
    live_job_report(live, EVENT_PRECEDED,
                    json_pack("{sI so}", "id", (json_int_t)earlier->id, "files", job_locate_files(earlier)));
    if (awaits_nobody(live->job))
        release(live);
}

static void take_job(void *data, json_t *found, const GError *error)
{
    Vigil *vigil = data;
    g_autoptr(Job) earlier = error ? NULL : job_from_json(json_object_get(found, "job"));
    if (error)
        lifetime_after(vigil->lifetime, READ_AGAIN_DELAY, look, vigil);
    else if (json_is_null(found))
        give_up(vigil, "was deleted");
    else if (earlier->state == JOB_SUCCEEDED)
        follow(vigil, earlier);
    else if (job_state_is_final(earlier->state))
        give_up(vigil, earlier->state == JOB_FAILED ? "failed" : "was stopped");
    else
        jobs_watch(vigil->live->jobs, vigil->id, vigil->lifetime, note_change, vigil);
}

static void look(void *data)
{
    const Vigil *vigil = data;
    store_read(
        vigil->live->jobs->server->store, vigil->lifetime, job_table_find,
        json_pack("{sI sI}", "owner", (json_int_t)vigil->live->job->owner, "id", (json_int_t)vigil->id),
        take_job, data);
}

void hold_begin(LiveJob *live, Lifetime *lifetime)
{
    const Job *job = live->job;
    if (awaits_nobody(job))
        lifetime_after(lifetime, CLAMP((job->held_until - g_get_real_time()) / 1000, 0, PAUSE_LIMIT), release,
                       live);
    for (size_t index = 0; index < json_array_size(job->after); index++) {
        g_autofree char *key = json_to_text(json_array_get(job->after, index));
        if (json_object_get(job->inputs, key))
            continue;
        Vigil *vigil = lifetime_alloc(lifetime, sizeof(Vigil));
        *vigil = (Vigil){live, lifetime, json_integer_value(json_array_get(job->after, index))};
        look(vigil);
    }
}
