#include "server/jobs.h"

#include "server/duty.h"
#include "server/live_job.h"
#include "server/recovery.h"

enum {
    RETRY_DELAY = 1000,
    CATCH_UP_LIMIT = 1000,
};

static void load(void *data);

static void leave_cloud(void *id G_GNUC_UNUSED, void *live, void *unused G_GNUC_UNUSED)
{
    live_job_leave_cloud(live);
}

/* Tenants go before their frameworks can. */
static void forget_all(Jobs *jobs)
{
    g_hash_table_foreach(jobs->live, leave_cloud, NULL);
    backlog_free(jobs->backlog);
    jobs->backlog = backlog_new();
    g_hash_table_remove_all(jobs->live);
}

static void finish_start_up(Jobs *jobs, const GError *error)
{
    DoneCallback loaded = jobs->loaded;
    jobs->loaded = NULL;
    if (loaded)
        loaded(jobs->loaded_data, error);
}

static void abandon(void *id G_GNUC_UNUSED, void *live, void *unused G_GNUC_UNUSED)
{
    duty_abandon(live);
}

void jobs_start_over(Jobs *jobs, const GError *error)
{
    g_printerr("stoker: %s\n", error->message);
    jobs->ready = false;
    finish_start_up(jobs, NULL);
    g_hash_table_foreach(jobs->live, abandon, NULL);
    load(jobs);
}

/* The write may have been no job's, and yet no later one works until the store is resumed. */
static void note_failed_write(void *data, const GError *error)
{
    Jobs *jobs = data;
    if (jobs->ready)
        jobs_start_over(jobs, error);
}

static void stop_catching_up(void *jobs)
{
    finish_start_up(jobs, NULL);
}

void jobs_note_caught_up(Jobs *jobs)
{
    if (--jobs->catching_up == 0)
        finish_start_up(jobs, NULL);
}

static void take_up_all(void *data)
{
    Jobs *jobs = data;
    g_autoptr(GList) all = g_hash_table_get_values(jobs->live);
    for (const GList *item = all; item; item = item->next)
        duty_advance(item->data);
    for (guint index = 0; index < jobs->server->clouds->len; index++)
        cloud_connect_if_needed(jobs->server->clouds->pdata[index]);
    jobs_schedule(jobs);
}

static void take_loaded(void *data, const GError *error)
{
    Jobs *jobs = data;
    jobs->catching_up = 0;
    jobs->ready = !error;
    if (jobs->ready)
        store_resume(jobs->server->store);
    if (!jobs->loaded) {
        /* What made a commit fail, such as a full disk, is likely to last a while. */
        lifetime_after(jobs->era, RETRY_DELAY, jobs->ready ? take_up_all : load, jobs);
        return;
    }
    if (jobs->ready)
        take_up_all(jobs);
    if (jobs->catching_up > 0)
        lifetime_after(jobs->era, CATCH_UP_LIMIT, stop_catching_up, jobs);
    else
        finish_start_up(jobs, error);
}

static void load(void *data)
{
    Jobs *jobs = data;
    forget_all(jobs);
    lifetime_end(jobs->era);
    jobs->era = lifetime_new();
    recovery_begin(jobs, take_loaded, jobs);
}

Jobs *jobs_new(Server *server, DoneCallback loaded, void *data)
{
    Jobs *jobs = g_new(Jobs, 1);
    *jobs = (Jobs){
        .server = server,
        .watches = watches_new(),
        .loaded = loaded,
        .loaded_data = data,
        .era = lifetime_new(),
        .live = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, live_job_free),
        .backlog = backlog_new(),
    };
    store_on_failure(server->store, note_failed_write, jobs);
    load(jobs);
    return jobs;
}

void jobs_free(Jobs *jobs)
{
    forget_all(jobs);
    g_hash_table_unref(jobs->live);
    backlog_free(jobs->backlog);
    lifetime_end(jobs->era);
    g_clear_pointer(&jobs->index, job_index_free);
    watches_free(jobs->watches);
    g_free(jobs);
}

void jobs_submit(Jobs *jobs, int64_t owner, json_t *fields, json_t *documents)
{
    LiveJob *live = live_job_new(jobs, job_new(++jobs->last_id, owner), json_get_text(fields, "cloud"));
    const char *key = json_get_text(documents, "request_key");
    if (key)
        job_index_add_key(jobs->index, owner, key, live->job->id);
    live->documents = documents;
    live_job_report(live, EVENT_SUBMITTED, fields);
    jobs_schedule(jobs);
    /* Few trials wait, and none for long, so reading these back is not worth the memory that it saves. */
    if (!live->job->sweep)
        g_clear_pointer(&live->documents, json_decref);
}

static LiveJob *revive(Jobs *jobs, const Job *stored)
{
    LiveJob *live = live_job_wake(jobs, stored->id);
    if (live)
        return live;
    g_autoptr(json_t) copy = job_to_json(stored, NULL);
    return live_job_new(jobs, job_from_json(copy), stored->cloud);
}

void jobs_post(Jobs *jobs, const Job *stored, JobEventType type, json_t *data)
{
    LiveJob *live = revive(jobs, stored);
    /* Its row is on the way out, and an event would outlive it. */
    if (!live->deletion)
        live_job_post(live, &(JobEvent){type, g_get_real_time(), data});
    json_decref(data);
    jobs_schedule(jobs);
}

void jobs_request_upload(Jobs *jobs, const Job *stored, const char *address, json_t *variables)
{
    LiveJob *live = revive(jobs, stored);
    json_decref(live->documents);
    live->documents = json_pack("{s{sO*}}", "upload", "variables", variables);
    live_job_report(live, EVENT_UPLOAD_REQUESTED, json_pack("{so}", "outputs", json_from_bytes(address)));
    g_clear_pointer(&live->documents, json_decref);
}

void jobs_watch(Jobs *jobs, int64_t id, Lifetime *lifetime, JobWatcher watcher, void *data)
{
    watches_add(jobs->watches, id, lifetime, watcher, data);
}
