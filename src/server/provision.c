#include "server/provision.h"

#include <inttypes.h>

#include "server/blob_use.h"
#include "server/delivery.h"

/* One folder on its way. */
typedef struct Load {
    Job *source; /* of one task (task_locate_files() in job/job.h) */
    char *witness;
    bool is_copy; /* of the source's package, in which only what it made counts; else its output */
    char *target;
    bool needs_package; /* the target is this job's own copy */
} Load;

typedef struct Provision {
    Server *server;
    const Job *job;
    const Task *task;
    Site *site;
    Lifetime *lifetime;
    DoneCallback done; /* NULL once called */
    void *data;

    GQueue loads; /* the first is under way */
    Site *source_site;
    LinkCall *sending;
    LinkCall *receiving;
} Provision;

bool provision_is_needed(const Job *job)
{
    return job->package || job->past_attempts > 0 || job->inputs;
}

static void load_free(void *data)
{
    Load *load = data;
    job_free(load->source);
    g_free(load->witness);
    g_free(load->target);
    g_free(load);
}

static Load *present_load(const Provision *provision)
{
    return provision->loads.head->data;
}

/* Both ends may fail, and the caller hears only the first. */
static void finish(Provision *provision, const GError *error)
{
    DoneCallback done = provision->done;
    provision->done = NULL;
    if (done)
        done(provision->data, error);
}

static bool has_failed(Provision *provision, const GError *error)
{
    if (!error)
        return !provision->done;
    g_autoptr(GError) failure = g_error_copy(error);
    g_prefix_error(&failure,
                   "fetching the files of job %" PRId64 " from %s: ", present_load(provision)->source->id,
                   present_load(provision)->source->tasks->pool);
    finish(provision, failure);
    return true;
}

static Buffer request_files(const Provision *provision, LinkOperation operation)
{
    const Load *load = present_load(provision);
    if (load->is_copy)
        return made_files_request(operation, provision->source_site, load->source, load->source->tasks);
    g_autofree char *output = task_path(load->source->tasks, job_output_folder(load->source));
    return link_request(operation, output);
}

static void begin_load(void *data, const GError *error);

static void finish_load(Provision *provision)
{
    load_free(g_queue_pop_head(&provision->loads));
    begin_load(provision, NULL);
}

/* From one link into the other */

static void regulate(void *data)
{
    const Provision *provision = data;
    if (provision->sending && provision->receiving)
        link_call_hold(provision->sending, !link_call_has_credit(provision->receiving));
}

static void pass_on(void *data, Bytes bytes)
{
    const Provision *provision = data;
    while (provision->receiving && bytes.size > 0) {
        size_t count = MIN(bytes.size, LINK_CHUNK);
        link_call_send(provision->receiving, (Bytes){bytes.data, count});
        bytes = bytes_after(bytes, count);
    }
    regulate(data);
}

static void finish_sending(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Provision *provision = data;
    provision->sending = NULL;
    if (!has_failed(provision, error))
        link_call_send(provision->receiving, (Bytes){0});
}

static void finish_receiving(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Provision *provision = data;
    provision->receiving = NULL;
    if (!has_failed(provision, error))
        finish_load(provision);
}

static void begin_relay(void *data, const GError *error)
{
    Provision *provision = data;
    if (has_failed(provision, error))
        return;
    Buffer receive = link_request(LINK_RECEIVE, present_load(provision)->target);
    provision->receiving = link_call(provision->site->link, provision->lifetime, &receive,
                                     &(LinkHandlers){.writable = regulate, .end = finish_receiving}, data);
    Buffer pack = request_files(provision, LINK_PACK);
    provision->sending = link_call(provision->source_site->link, provision->lifetime, &pack,
                                   &(LinkHandlers){.data = pass_on, .end = finish_sending}, data);
}

/* The steps of a load */

static void relay_unless_borrowed(void *data, Bytes reply, const GError *error)
{
    Provision *provision = data;
    if (has_failed(provision, error))
        return;
    if (message_number(reply, REPLY_COUNT))
        finish_load(provision);
    else
        site_prepare(provision->source_site, provision->lifetime, begin_relay, provision);
}

static void borrow(void *data, const GError *error)
{
    Provision *provision = data;
    if (has_failed(provision, error))
        return;
    const Load *load = present_load(provision);
    Buffer request = request_files(provision, LINK_BORROW);
    message_add_text(&request, REQUEST_TARGET, load->target);
    message_add_text(&request, REQUEST_WITNESS, load->witness);
    link_ask(provision->site->link, provision->lifetime, &request, relay_unless_borrowed, provision);
}

/* A runner would take a folder with only the job's own files in it for the whole package. */
static void unpack(Provision *provision)
{
    g_autofree char *blobs = task_blob_folder(provision->site->cloud, provision->job, provision->task);
    Buffer request = link_request(LINK_UNPACK, present_load(provision)->target);
    message_add_text(&request, REQUEST_SOURCE, blobs);
    message_add_text(&request, REQUEST_NAME, provision->job->package);
    link_do(provision->site->link, provision->lifetime, &request, borrow, provision);
}

static Site *find_site(const Provision *provision, const Job *source, GError **error)
{
    const Cloud *cloud = server_find_cloud(provision->server, provision->job->owner, source->cloud, error);
    Site *site = cloud ? cloud_pool_of(cloud, source->tasks) : NULL;
    if (cloud && !site)
        error_set(error, ERROR_INVALID, "it is no longer in the configuration");
    return site;
}

static void begin_load(void *data, const GError *error)
{
    Provision *provision = data;
    if (error || g_queue_is_empty(&provision->loads)) {
        finish(provision, error);
        return;
    }
    g_autoptr(GError) failure = NULL;
    provision->source_site = find_site(provision, present_load(provision)->source, &failure);
    if (!failure && present_load(provision)->needs_package)
        unpack(provision);
    else
        borrow(provision, failure);
}

/* What is to be brought */

static Load *add_load(Provision *provision, const json_t *source, const char *target)
{
    Load *load = g_new0(Load, 1);
    load->source = job_from_json(source);
    load->witness = task_path(load->source->tasks, json_get_bytes(source, "witness"));
    load->target = task_path(provision->task, g_strdup(target));
    g_queue_push_tail(&provision->loads, load);
    return load;
}

static void add_loads(Provision *provision, const json_t *source, const char *output, const char *copy)
{
    (void)add_load(provision, source, output);
    if (json_object_get(source, "package")) {
        Load *load = add_load(provision, source, copy);
        load->is_copy = true;
        load->needs_package = load->source->id == provision->job->id;
    }
}

static void add_earlier_files(Provision *provision)
{
    const Job *job = provision->job;
    g_autofree char *output = job_output_folder(job);
    g_autofree char *copy = job_copy_folder(job);
    g_autoptr(GHashTable) pools = g_hash_table_new(g_str_hash, g_str_equal);
    if (!provision->site->is_of_one_task)
        g_hash_table_add(pools, provision->task->pool);
    JOB_FOREACH_TASK(task, job) {
        if (task->earlier_files && g_str_equal(task->pool, provision->task->pool) &&
            g_hash_table_add(pools, (void *)located_pool(task->earlier_files)))
            add_loads(provision, task->earlier_files, output, copy);
    }
}

static void add_inputs(Provision *provision)
{
    const Job *job = provision->job;
    g_autofree char *input = job_input_folder(job);
    const char *id = NULL;
    const json_t *sources = NULL;
    json_object_foreach(job->inputs, id, sources) {
        g_autofree char *target =
            g_build_filename(input, json_object_size(job->inputs) > 1 ? id : NULL, NULL);
        for (size_t index = 0; index < json_array_size(sources); index++)
            add_loads(provision, json_array_get(sources, index), target, target);
    }
}

static void provision_clear(void *provision)
{
    g_queue_clear_full(&((Provision *)provision)->loads, load_free);
}

static void send_package(void *data, const GError *error G_GNUC_UNUSED)
{
    Provision *provision = data;
    BlobUse *use = blob_use_of(provision->server, provision->job->owner);
    if (use->is_clearing_sites)
        waiters_add(&use->senders, provision->lifetime, send_package, provision);
    else
        deliver_package(provision->site, provision->job, provision->task, provision->lifetime, begin_load,
                        provision);
}

void provision_site(Server *server, const Placement *placement, Lifetime *lifetime, DoneCallback done,
                    void *data)
{
    const Job *job = placement->job;
    Provision *provision = lifetime_alloc(lifetime, sizeof(Provision));
    *provision = (Provision){server, job, placement->task, placement->site, lifetime, done, .data = data};
    lifetime_on_end(lifetime, provision_clear, provision);
    if (job->past_attempts > 0)
        add_earlier_files(provision);
    if (job->inputs)
        add_inputs(provision);
    if (job->package)
        send_package(provision, NULL);
    else
        site_prepare(placement->site, lifetime, begin_load, provision);
}
