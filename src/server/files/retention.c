/* Ids are in the order of submission, and no job ends before it is submitted. So a round reads only the jobs
 * that are old enough to be due, and the first that is not says how long there is nothing to do. */
#include "server/files/retention.h"

#include "server/jobs.h"
#include "store/disk_table.h"

enum {
    /* Each deletion takes processes on the job's hosts, so a backlog goes slowly. */
    BATCH_SIZE = 32,
    /* Milliseconds */
    BATCH_PAUSE = 1000,
    /* The loop's clock stands still while a laptop sleeps. This is also how soon a job that is due but still
     * needed is looked at again. */
    LONGEST_PAUSE = 60 * 60 * 1000,
    /* A job may stay for this part of its time more, so that rounds are few. */
    SLACK_DIVISOR = 1000,
};

typedef struct Retention {
    Server *server;
    int64_t after; /* the last job that this round has read */
    bool has_more;
    int64_t earliest; /* time from which a job that stays may count */
} Retention;

/* In microseconds, as jobs' times are. */
static int64_t time_kept(const Server *server)
{
    return CLAMP(server->config->disk.retention, 0, INT64_MAX / 4000) * 1000;
}

int64_t retention_deadline(const Server *server, const Job *job)
{
    bool counts = time_kept(server) > 0 && job_state_is_final(job->state) && !job->sweep;
    return counts ? job->ended_at + time_kept(server) : 0;
}

static void begin_round(void *data);
static void read_page(void *data);

static void go_on(Retention *retention, int64_t pause)
{
    Server *server = retention->server;
    if (retention->has_more) {
        lifetime_after(server->lifetime, pause, read_page, retention);
        return;
    }
    int64_t kept = time_kept(server);
    int64_t rest = MAX(retention->earliest + kept - g_get_real_time(), 0) + kept / SLACK_DIVISOR;
    lifetime_after(server->lifetime, CLAMP(rest / 1000, BATCH_PAUSE, LONGEST_PAUSE), begin_round, retention);
}

static void delete_jobs(void *data, json_t *rows, const GError *error G_GNUC_UNUSED)
{
    Retention *retention = data;
    Jobs *jobs = retention->server->jobs;
    for (size_t index = 0; index < json_array_size(rows) && jobs_check_ready(jobs, NULL); index++) {
        g_autoptr(Job) stored = job_from_json(json_object_get(json_array_get(rows, index), "job"));
        const Job *job = jobs_latest(jobs, stored);
        if (job_state_is_final(job->state) && !job->deleting && !job_owes_upload(job))
            jobs_post(jobs, stored, EVENT_DELETE_REQUESTED, json_pack("{sb}", "outputs", true));
    }
    go_on(retention, BATCH_PAUSE);
}

static void take_page(void *data, json_t *rows, const GError *error G_GNUC_UNUSED)
{
    Retention *retention = data;
    Server *server = retention->server;
    int64_t cutoff = g_get_real_time() - time_kept(server);
    g_autoptr(json_t) due = json_array();
    retention->has_more = json_array_size(rows) > 0;
    for (size_t index = 0; index < json_array_size(rows) && json_array_size(due) < BATCH_SIZE; index++) {
        const json_t *row = json_array_get(rows, index);
        int64_t submitted_at = json_get_number(row, "submitted_at");
        int64_t ended_at = json_get_number(row, "ended_at");
        if (submitted_at > cutoff) {
            retention->earliest = MIN(retention->earliest, submitted_at);
            retention->has_more = false;
            break;
        }
        retention->after = json_get_number(row, "id");
        if (ended_at > cutoff)
            retention->earliest = MIN(retention->earliest, ended_at);
        else if (ended_at > 0)
            json_array_append_new(due, json_integer(retention->after));
    }
    if (json_array_size(due) > 0)
        store_read(server->store, server->lifetime, disk_table_unneeded_jobs, json_pack("{sO}", "ids", due),
                   delete_jobs, retention);
    else
        go_on(retention, 0);
}

static void read_page(void *data)
{
    const Retention *retention = data;
    store_read(retention->server->store, retention->server->lifetime, disk_table_job_times,
               json_pack("{sI}", "after", (json_int_t)retention->after), take_page, data);
}

static void begin_round(void *data)
{
    Retention *retention = data;
    *retention = (Retention){retention->server, .earliest = g_get_real_time()};
    read_page(retention);
}

void retention_begin(Server *server)
{
    if (time_kept(server) == 0)
        return;
    Retention *retention = lifetime_alloc(server->lifetime, sizeof(Retention));
    retention->server = server;
    begin_round(retention);
}
