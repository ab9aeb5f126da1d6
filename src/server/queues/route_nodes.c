/* Listing, draining and resuming nodes. */
#include "base/text.h"
#include "cloud/nodes.h"
#include "server/queues/census.h"
#include "server/queues/node_notes.h"
#include "server/routes.h"
#include "spec/values.h"

/* Of /api/v1/clouds/{cloud}/nodes/{node}/drain. */
enum {
    CLOUD_SEGMENT = 3,
    NODE_SEGMENT = 5,
};

enum {
    /* Their names go into each request to a scheduler. */
    DRAINED_LIMIT = 256,
};

static void reply_with_nodes(Call *call, json_t *census)
{
    json_t *nodes = json_array();
    json_t *troubles = json_array();
    const char *cloud = NULL;
    json_t *found = NULL;
    json_object_foreach(census, cloud, found) {
        json_array_extend(nodes, json_object_get(found, "nodes"));
        const char *trouble = json_get_text(found, "trouble");
        if (!trouble && json_get_flag(found, "is_partial"))
            trouble = "Stoker may not list its nodes, and knows only those that it has used";
        if (trouble)
            json_array_append_new(troubles, json_pack("{ss ss}", "cloud", cloud, "message", trouble));
    }
    call_reply(call, 200, json_pack("{so so}", "nodes", nodes, "troubles", troubles));
}

/* NULL after answering that there is none. */
static Cloud *find_cloud(Call *call, const char *name)
{
    g_autoptr(GError) error = NULL;
    Cloud *cloud = server_find_cloud(call->server, call->owner, name, &error);
    if (!cloud)
        call_refuse(call, ERROR_NOT_FOUND, "%s", error->message);
    return cloud;
}

void route_nodes(Call *call)
{
    const char *cloud = http_request_query(call->request, "cloud", 0);
    if (!cloud || find_cloud(call, cloud))
        census_take(call, cloud, reply_with_nodes);
}

static const char *segment(const Call *call, size_t index)
{
    return http_request_path(call->request)[index];
}

static const json_t *find_drained(const Call *call)
{
    const json_t *notes = node_notes_of(call->server, segment(call, CLOUD_SEGMENT));
    const json_t *note = json_object_get(notes, segment(call, NODE_SEGMENT));
    return json_get_number(note, "drained_at") ? note : NULL;
}

static void reply_with_state(void *data, json_t *result G_GNUC_UNUSED, const GError *error)
{
    Call *call = data;
    if (error)
        call_fail(call, error);
    else
        call_reply(call, 200,
                   json_pack("{ss so sb}", "cloud", segment(call, CLOUD_SEGMENT), "name",
                             json_from_bytes(segment(call, NODE_SEGMENT)), "drained",
                             find_drained(call) != NULL));
}

static void refuse_node(Call *call)
{
    g_autofree char *shown = text_excerpt(segment(call, NODE_SEGMENT));
    call_refuse(call, ERROR_NOT_FOUND, "%s has no node %s; `stoker node list` shows them",
                segment(call, CLOUD_SEGMENT), shown);
}

static void drain(Call *call)
{
    const Cloud *cloud = call->state;
    if (!find_drained(call) && g_list_length((GList *)queue_drained(cloud->queue)) >= DRAINED_LIMIT)
        call_refuse(call, ERROR_CONFLICT, "%d nodes of %s are drained, which is the limit; resume some",
                    DRAINED_LIMIT, cloud->config->name);
    else
        node_notes_drain(call->server, cloud, segment(call, NODE_SEGMENT), call->owner,
                         json_get_text(call->body, "reason"), call->lifetime, reply_with_state, call);
}

static bool has_node(const json_t *nodes, const char *name)
{
    for (size_t index = 0; index < json_array_size(nodes); index++) {
        if (g_str_equal(json_get_text(json_array_get(nodes, index), "name"), name))
            return true;
    }
    return false;
}

/* Slurm refuses every job that excludes a node which it does not know. */
static void drain_if_known(Call *call, json_t *census)
{
    const json_t *found = json_object_get(census, segment(call, CLOUD_SEGMENT));
    const char *node = segment(call, NODE_SEGMENT);
    if (json_get_text(found, "trouble"))
        call_refuse(call, ERROR_CLOUD_UNREACHABLE, "%s cannot tell whether it has that node: %s",
                    segment(call, CLOUD_SEGMENT), json_get_text(found, "trouble"));
    else if (json_get_flag(found, "is_partial") ? node_name_is_valid(node)
                                                : has_node(json_object_get(found, "nodes"), node))
        drain(call);
    else
        refuse_node(call);
}

static bool is_reason(const json_t *reason)
{
    const char *text = json_string_value(reason);
    return !reason || json_is_null(reason) || (text && strlen(text) <= WORD_LIMIT && text_is_printable(text));
}

void route_drain_node(Call *call)
{
    Cloud *cloud = find_cloud(call, segment(call, CLOUD_SEGMENT));
    if (!cloud)
        return;
    call->state = cloud;
    if (!is_reason(json_object_get(call->body, "reason")))
        call_refuse(call, ERROR_INVALID, "give the reason as one line of at most %d bytes", WORD_LIMIT);
    else if (!cloud->type->runs_on_sites)
        census_take(call, cloud->config->name, drain_if_known);
    else if (cloud_find_site(cloud, segment(call, NODE_SEGMENT)))
        drain(call);
    else
        refuse_node(call);
}

void route_resume_node(Call *call)
{
    const Cloud *cloud = find_cloud(call, segment(call, CLOUD_SEGMENT));
    if (!cloud)
        return;
    const char *node = segment(call, NODE_SEGMENT);
    if (find_drained(call))
        node_notes_resume(call->server, cloud, node, call->lifetime, reply_with_state, call);
    else if (cloud->type->runs_on_sites && !cloud_find_site(cloud, node))
        refuse_node(call);
    else
        reply_with_state(call, NULL, NULL);
}
