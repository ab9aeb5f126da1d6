#include "server/queues/census.h"

#include "cloud/nodes.h"
#include "cloud/probe.h"
#include "server/queues/node_notes.h"
#include "server/queues/queue_choice.h"
#include "server/view.h"

typedef struct Census {
    Call *call;
    CensusCallback done;
    json_t *clouds;
    guint unfinished;
} Census;

typedef struct Inquiry {
    Census *census;
    Cloud *cloud;
    Lifetime *lifetime; /* of the question that follows the probe */
    json_t *nodes;
    json_t *by_name; /* the same */
    bool is_partial;
} Inquiry;

static json_t *view_user(const Server *server, int64_t id)
{
    const User *user = users_find(server->users, id);
    return json_from_bytes(user ? user->identity.name : NULL);
}

static void add_node(const Inquiry *inquiry, json_t *node)
{
    json_object_update_new(
        node, json_pack("{ss sn s[]}", "cloud", inquiry->cloud->config->name, "drain", "holders"));
    json_object_set(inquiry->by_name, json_get_text(node, "name"), node);
    json_array_append(inquiry->nodes, node);
}

/* NULL for one that its cloud does not have. */
static json_t *find_node(const Inquiry *inquiry, const char *name, bool is_certain)
{
    if (!json_object_get(inquiry->by_name, name) && (inquiry->is_partial || is_certain)) {
        g_autoptr(json_t) node = node_new(name, "unknown", -1, -1);
        add_node(inquiry, node);
    }
    return json_object_get(inquiry->by_name, name);
}

static void add_note(const Inquiry *inquiry, const json_t *note)
{
    int64_t drained_at = json_get_number(note, "drained_at");
    if (!drained_at && !json_get_text(note, "driver"))
        return;
    json_t *node = find_node(inquiry, json_get_text(note, "name"), drained_at != 0);
    if (node && !json_get_text(node, "driver"))
        node_set_versions(node, json_get_text(note, "driver"), json_get_text(note, "cuda"));
    if (!drained_at)
        return;
    json_object_set_new(
        node, "drain",
        json_pack("{so so ss?}", "at", view_time(drained_at), "by",
                  view_user(inquiry->census->call->server, json_get_number(note, "drained_by")), "reason",
                  json_get_text(note, "reason")));
    if (!g_str_equal(json_get_text(node, "state"), "down"))
        json_object_set_new(node, "state", json_string("drained"));
}

/* Of another user's job, only whose it is and what it holds. */
static json_t *view_holder(const Call *call, const Job *job, const Task *task)
{
    json_t *ids = json_array();
    DEVICE_SET_FOREACH(id, (DeviceSet)task->devices)
        json_array_append_new(ids, json_integer(id));
    bool is_visible = job->owner == call->owner || call->user->is_admin;
    return json_pack("{so so so so sI so}", "user", view_user(call->server, job->owner), "job",
                     is_visible ? json_integer(job->id) : json_null(), "cpus",
                     view_ratio(task->role->millicores, 1000), "gpus",
                     view_ratio(task->role->milligpus, WHOLE_DEVICE), "npus", (json_int_t)task->role->npus,
                     "devices", ids);
}

static void add_holders(const Inquiry *inquiry, const Job *job)
{
    const Call *call = inquiry->census->call;
    Cloud *cloud = server_cloud_of(call->server, job);
    JOB_FOREACH_TASK(task, job) {
        g_autofree char *name = job_state_is_final(task->state) ? NULL : cloud_node_of(cloud, job, task);
        json_t *node = name ? find_node(inquiry, name, false) : NULL;
        if (node)
            json_array_append_new(json_object_get(node, "holders"), view_holder(call, job, task));
    }
}

static double sum_held(const json_t *node, const char *key)
{
    double sum = 0;
    size_t index = 0;
    const json_t *holder = NULL;
    json_array_foreach(json_object_get(node, "holders"), index, holder)
        sum += json_number_value(json_object_get(holder, key));
    return sum;
}

/* Where the cloud does not say what is free, that is what Stoker's jobs leave. */
static void settle_free(const json_t *node, json_t *amounts, const char *total_key, const char *free_key,
                        const char *held_key)
{
    const json_t *total = json_object_get(amounts, total_key);
    int64_t left = (int64_t)((json_number_value(total) - sum_held(node, held_key)) * 1000);
    bool is_up = g_str_equal(json_get_text(node, "state"), "up");
    if (json_is_number(total) && (!is_up || json_is_null(json_object_get(amounts, free_key))))
        json_object_set_new(amounts, free_key, view_ratio(is_up ? MAX(left, 0) : 0, 1000));
}

static void settle_node(json_t *node)
{
    settle_free(node, node, "cpus", "cpus_free", "cpus");
    size_t index = 0;
    json_t *devices = NULL;
    json_array_foreach(json_object_get(node, "devices"), index, devices)
        settle_free(node, devices, "count", "free",
                    g_str_equal(json_get_text(devices, "kind"), "npu") ? "npus" : "gpus");
}

static int compare_by_id(const void *left, const void *right)
{
    return COMPARE((*(const Job *const *)left)->id, (*(const Job *const *)right)->id);
}

static void complete_nodes(const Inquiry *inquiry)
{
    const Server *server = inquiry->census->call->server;
    const char *cloud = inquiry->cloud->config->name;
    json_t *notes = node_notes_of(server, cloud);
    for (void *item = json_object_iter(notes); item; item = json_object_iter_next(notes, item))
        add_note(inquiry, json_object_iter_value(item));
    g_autoptr(GPtrArray) jobs = jobs_list_active(server->jobs);
    g_ptr_array_sort(jobs, compare_by_id);
    for (guint index = 0; index < jobs->len; index++) {
        const Job *job = jobs->pdata[index];
        if (g_str_equal(job->cloud, cloud))
            add_holders(inquiry, job);
    }
    for (size_t index = 0; index < json_array_size(inquiry->nodes); index++)
        settle_node(json_array_get(inquiry->nodes, index));
}

static void end_question(void *inquiry)
{
    g_clear_pointer(&((Inquiry *)inquiry)->lifetime, lifetime_end);
}

static void count_finished(void *data)
{
    Census *census = data;
    if (--census->unfinished == 0)
        census->done(census->call, census->clouds);
}

static void finish_inquiry(Inquiry *inquiry, const json_t *listed, const char *trouble)
{
    g_autoptr(json_t) nodes = inquiry->nodes = json_array();
    g_autoptr(json_t) by_name = inquiry->by_name = json_object();
    inquiry->is_partial = json_array_size(listed) == 0;
    for (size_t index = 0; index < json_array_size(listed); index++)
        add_node(inquiry, json_array_get(listed, index));
    complete_nodes(inquiry);
    json_object_set_new(inquiry->census->clouds, inquiry->cloud->config->name,
                        json_pack("{sO so sb}", "nodes", nodes, "trouble", json_from_bytes(trouble),
                                  "is_partial", inquiry->is_partial));
    end_question(inquiry);
    lifetime_after(inquiry->census->call->lifetime, 0, count_finished, inquiry->census);
}

static void take_nodes(void *inquiry, const json_t *nodes, const GError *error)
{
    finish_inquiry(inquiry, nodes, error ? error->message : NULL);
}

static void give_up(void *inquiry)
{
    finish_inquiry(inquiry, NULL, "it did not say in time what it has");
}

static void ask_for_nodes(void *data)
{
    Inquiry *inquiry = data;
    const char *trouble =
        inquiry->cloud->type->runs_on_sites ? NULL : site_trouble(inquiry->cloud->sites->pdata[0]);
    if (trouble) {
        finish_inquiry(inquiry, NULL, trouble);
        return;
    }
    inquiry->lifetime = lifetime_new();
    lifetime_after(inquiry->lifetime, PROBE_LIMIT, give_up, inquiry);
    cloud_list_nodes(inquiry->cloud, inquiry->lifetime, take_nodes, inquiry);
}

static bool has_queue_for_caller(const Call *call, const Cloud *cloud)
{
    const GPtrArray *queues = call->server->config->scheduling.queues;
    for (guint index = 0; queues && index < queues->len; index++) {
        g_autofree char *name = queue_config_cloud_name(queues->pdata[index]);
        if (g_str_equal(name, cloud->config->name) && queue_is_open_to(queues->pdata[index], call->user))
            return true;
    }
    return false;
}

static void census_clear(void *census)
{
    json_decref(((Census *)census)->clouds);
}

static void begin_census(Call *call, const char *name, bool needs_queue, CensusCallback done)
{
    Census *census = lifetime_alloc(call->lifetime, sizeof(Census));
    *census = (Census){call, done, json_object(), 1};
    lifetime_on_end(call->lifetime, census_clear, census);
    const GPtrArray *clouds = server_clouds(call->server, call->owner);
    for (guint index = 0; index < clouds->len; index++) {
        Cloud *cloud = clouds->pdata[index];
        if ((needs_queue && !has_queue_for_caller(call, cloud)) ||
            (name && !g_str_equal(name, cloud->config->name)))
            continue;
        Inquiry *inquiry = lifetime_alloc(call->lifetime, sizeof(Inquiry));
        *inquiry = (Inquiry){census, .cloud = cloud};
        lifetime_on_end(call->lifetime, end_question, inquiry);
        /* Keeps the clouds in order. */
        json_object_set_new(census->clouds, cloud->config->name, json_null());
        census->unfinished++;
        cloud_probe(cloud, PROBE_LIMIT, call->lifetime, ask_for_nodes, inquiry);
    }
    count_finished(census);
}

void census_take(Call *call, const char *cloud, CensusCallback done)
{
    begin_census(call, cloud, call->server->config->scheduling.queues && !call->user->is_admin, done);
}

void census_take_for_queues(Call *call, CensusCallback done)
{
    begin_census(call, NULL, true, done);
}
