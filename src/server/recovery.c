#include "server/recovery.h"

#include "store/job_loading.h"
#include "store/job_table.h"

typedef struct Recovery {
    Jobs *jobs;
    DoneCallback done;
    void *data;
    int64_t after; /* the last id of the last page */
    bool has_more;
} Recovery;

static void take_page(void *data, json_t *rows, const GError *error);

static void read_on(Recovery *recovery)
{
    if (recovery->has_more)
        store_read(recovery->jobs->server->store, recovery->jobs->era, job_loading_page,
                   json_pack("{sI}", "after", (json_int_t)recovery->after), take_page, recovery);
    else
        recovery->done(recovery->data, NULL);
}

static void take_whole_jobs(void *data, json_t *rows, const GError *error)
{
    Recovery *recovery = data;
    if (error) {
        recovery->done(recovery->data, error);
        return;
    }
    for (size_t index = 0; index < json_array_size(rows); index++)
        live_job_restore(recovery->jobs, job_from_json(json_object_get(json_array_get(rows, index), "job")));
    read_on(recovery);
}

static void read_whole_jobs(Recovery *recovery, json_t *ids)
{
    if (json_array_size(ids) > 0)
        store_read(recovery->jobs->server->store, recovery->jobs->era, job_table_pick,
                   json_pack("{sO}", "ids", ids), take_whole_jobs, recovery);
    else
        read_on(recovery);
}

/* The job as far as its queue is concerned, until the next call. Each pattern is parsed once. */
static Job *find_model(GHashTable *models, const json_t *row)
{
    const char *pattern = json_get_text(row, "pattern");
    Job *model = g_hash_table_lookup(models, pattern);
    if (!model) {
        g_autoptr(json_t) stored = json_loads(pattern, 0, NULL);
        model = job_from_json(stored);
        g_hash_table_insert(models, (char *)pattern, model);
    }
    model->id = json_get_number(row, "id");
    model->files_of = model->id;
    return model;
}

/* False if it cannot be dormant. */
static bool restore_as_dormant(Jobs *jobs, GHashTable *models, const json_t *row)
{
    Job *model = json_get_text(row, "pattern") ? find_model(models, row) : NULL;
    Cloud *cloud = model && backlog_takes(model)
                       ? server_find_cloud(jobs->server, model->owner, model->cloud, NULL)
                       : NULL;
    if (!cloud)
        return false;
    g_autofree char *name = json_get_bytes(row, "name");
    job_index_count_name(jobs->index, model->owner, name, 1);
    scheduling_put(&(LiveJob){jobs, model, .cloud = cloud});
    backlog_add(jobs->backlog, model, cloud, json_get_text(row, "stored"));
    return true;
}

static void take_page(void *data, json_t *rows, const GError *error)
{
    Recovery *recovery = data;
    if (error) {
        recovery->done(recovery->data, error);
        return;
    }
    g_autoptr(GHashTable) models =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)job_free);
    g_autoptr(json_t) others = json_array();
    size_t index = 0;
    const json_t *row = NULL;
    json_array_foreach(rows, index, row) {
        recovery->after = json_get_number(row, "id");
        if (!restore_as_dormant(recovery->jobs, models, row))
            json_array_append_new(others, json_integer(recovery->after));
    }
    recovery->has_more = json_array_size(rows) == JOB_LOADING_PAGE;
    read_whole_jobs(recovery, others);
}

static void take_beginning(void *data, json_t *stored, const GError *error)
{
    Recovery *recovery = data;
    Jobs *jobs = recovery->jobs;
    if (error) {
        recovery->done(recovery->data, error);
        return;
    }
    g_clear_pointer(&jobs->index, job_index_free);
    jobs->index = job_index_new(JOB_LOADING_KEYS);
    jobs->last_id = json_get_number(stored, "last_id");
    size_t index = 0;
    const json_t *row = NULL;
    json_array_foreach(json_object_get(stored, "keys"), index, row)
        job_index_add_key(jobs->index, json_get_number(row, "owner"), json_get_text(row, "request_key"),
                          json_get_number(row, "id"));
    read_whole_jobs(recovery, json_object_get(stored, "ids"));
}

void recovery_begin(Jobs *jobs, DoneCallback done, void *data)
{
    Recovery *recovery = lifetime_alloc(jobs->era, sizeof(Recovery));
    *recovery = (Recovery){jobs, done, data, .has_more = true};
    store_read(jobs->server->store, jobs->era, job_loading_begin, NULL, take_beginning, recovery);
}
