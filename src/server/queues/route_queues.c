/* The queues that are open to the caller, with what their nodes have. */
#include "server/queues/census.h"
#include "server/queues/queue_choice.h"
#include "server/queues/quota_view.h"
#include "server/queues/sharing.h"
#include "server/routes.h"
#include "server/view.h"

static json_t *view_presets(const QueueConfig *queue)
{
    json_t *views = json_array();
    const char *name = NULL;
    json_t *resources = NULL;
    json_object_foreach(queue->presets, name, resources)
        json_array_append_new(views, json_pack("{ss sb so}", "name", name, "default",
                                               g_strcmp0(name, queue->default_preset) == 0, "resources",
                                               json_deep_copy(resources)));
    return views;
}

static void add_jobs(json_t *view, const QueueConfig *queue, const Jobs *jobs)
{
    json_int_t running = jobs_count_in_queue(jobs, queue->name, JOB_PREPARING, JOB_STOPPING);
    json_int_t waiting = jobs_count_in_queue(jobs, queue->name, JOB_QUEUED, JOB_PENDING);
    json_object_update_new(view, json_pack("{sI sI}", "running", running, "waiting", waiting));
}

static json_t *view_queue(const Call *call, const QueueConfig *queue)
{
    Sharing *sharing = call->server->sharing;
    g_autofree char *cloud = queue_config_cloud_name(queue);
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"name", json_string(queue->name)},
        {"description", json_from_bytes(queue->description)},
        {"default", json_boolean(queue == queue_choice_default(call))},
        {"cloud", json_string(cloud)},
        {"group", json_from_bytes(queue_config_group(queue))},
        {"gpu_model", json_from_bytes(queue->gpu)},
        {"max_time", queue->max_time > 0 ? view_ratio(queue->max_time, 1000) : json_null()},
        {"max_grace", view_ratio(queue->max_grace, 1000)},
        {"users", queue->users ? json_from_strings(queue->users) : json_null()},
        {"presets", view_presets(queue)},
        {"priority", json_integer(queue->priority)},
        {"max_priority", json_integer(queue->max_priority)},
        {"preemptible", json_boolean(queue->preemptible == 1)},
        {"quota", view_quota(sharing_quota(sharing, QUOTA_OF_GROUP, call->owner, queue))},
        {"user_quota", view_quota(sharing_quota(sharing, QUOTA_OF_USER_IN_GROUP, call->owner, queue))},
    };
    json_t *view = json_object();
    for (size_t index = 0; index < G_N_ELEMENTS(members); index++)
        json_object_set_new(view, members[index].key, members[index].value);
    return view;
}

/* Capacity */

static bool has_text(const json_t *list, const char *text)
{
    for (size_t index = 0; index < json_array_size(list); index++) {
        if (g_strcmp0(json_string_value(json_array_get(list, index)), text) == 0)
            return true;
    }
    return false;
}

/* A node without groups is in all. */
static bool is_in_group(const json_t *node, const char *group)
{
    const json_t *groups = json_object_get(node, "groups");
    return !group || json_array_size(groups) == 0 || has_text(groups, group);
}

static bool are_for_queue(const json_t *devices, const QueueConfig *queue)
{
    const char *model = json_get_text(devices, "model");
    return !queue->gpu || g_str_equal(json_get_text(devices, "kind"), "npu") ||
           (model && model_has_words(model, queue->gpu));
}

static void add_amount(json_t *capacity, const char *key, const json_t *amount)
{
    double sum = json_number_value(json_object_get(capacity, key)) + json_number_value(amount);
    json_object_set_new(capacity, key, view_ratio((int64_t)(sum * 1000 + 0.5), 1000));
}

static void add_once(json_t *list, const char *text)
{
    if (text && !has_text(list, text))
        json_array_append_new(list, json_string(text));
}

static void count_node(json_t *capacity, const QueueConfig *queue, const json_t *node)
{
    const json_t *all_devices = json_object_get(node, "devices");
    bool is_unknown = g_str_equal(json_get_text(node, "state"), "unknown");
    bool belongs = !queue->gpu || is_unknown;
    size_t index = 0;
    const json_t *devices = NULL;
    json_array_foreach(all_devices, index, devices) {
        if (!are_for_queue(devices, queue))
            continue;
        bool are_npus = g_str_equal(json_get_text(devices, "kind"), "npu");
        add_amount(capacity, are_npus ? "npus" : "gpus", json_object_get(devices, "count"));
        add_amount(capacity, are_npus ? "npus_free" : "gpus_free", json_object_get(devices, "free"));
        add_once(json_object_get(capacity, "models"), json_get_text(devices, "model"));
        belongs |= !are_npus;
    }
    if (!belongs)
        return;
    json_object_set_new(capacity, "nodes", json_integer(json_get_number(capacity, "nodes") + 1));
    add_amount(capacity, "cpus", json_object_get(node, "cpus"));
    add_amount(capacity, "cpus_free", json_object_get(node, "cpus_free"));
    add_once(json_object_get(capacity, "drivers"), json_get_text(node, "driver"));
    add_once(json_object_get(capacity, "cuda"), json_get_text(node, "cuda"));
}

static json_t *view_capacity(const Call *call, const QueueConfig *queue, const json_t *found)
{
    g_autofree char *name = queue_config_cloud_name(queue);
    const char *group = queue_config_group(queue);
    if (!group)
        group = config_find_cloud(call->server->config, name)->slurm.partition;
    json_t *capacity =
        json_pack("{sO sb si si si si si si si s[] s[] s[]}", "trouble", json_object_get(found, "trouble"),
                  "known", !json_get_flag(found, "is_partial"), "nodes", 0, "cpus", 0, "cpus_free", 0, "gpus",
                  0, "gpus_free", 0, "npus", 0, "npus_free", 0, "models", "drivers", "cuda");
    size_t index = 0;
    const json_t *node = NULL;
    json_array_foreach(json_object_get(found, "nodes"), index, node) {
        if (is_in_group(node, group))
            count_node(capacity, queue, node);
    }
    return capacity;
}

/* Without a census, the capacities are null. */
static void reply_with_queues(Call *call, json_t *census)
{
    const GPtrArray *queues = call->server->config->scheduling.queues;
    json_t *views = json_array();
    for (guint index = 0; queues && index < queues->len; index++) {
        const QueueConfig *queue = queues->pdata[index];
        if (!queue_is_open_to(queue, call->user))
            continue;
        json_t *view = view_queue(call, queue);
        add_jobs(view, queue, call->server->jobs);
        const json_t *found = json_object_get(census, json_get_text(view, "cloud"));
        json_object_set_new(view, "capacity", found ? view_capacity(call, queue, found) : json_null());
        json_array_append_new(views, view);
    }
    call_reply(call, 200, views);
}

void route_queues(Call *call)
{
    if (call_flag(call, "brief"))
        reply_with_queues(call, NULL);
    else
        census_take_for_queues(call, reply_with_queues);
}
