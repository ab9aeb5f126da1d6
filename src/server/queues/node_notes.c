#include "server/queues/node_notes.h"

#include "cloud/nodes.h"
#include "server/jobs.h"
#include "store/queue_table.h"

enum {
    /* Of one cloud. Tasks say where they are, and may lie. */
    REPORTED_NODE_LIMIT = 10000,
};

json_t *node_notes_of(const Server *server, const char *cloud)
{
    return json_object_get(server->node_notes, cloud);
}

static json_t *find_note(Server *server, const char *cloud, const char *node)
{
    if (!node_notes_of(server, cloud))
        json_object_set_new(server->node_notes, cloud, json_object());
    json_t *notes = node_notes_of(server, cloud);
    if (!json_object_get(notes, node))
        json_object_set_new(notes, node,
                            json_pack("{ss ss si}", "cloud", cloud, "name", node, "owner", PERSONAL_OWNER));
    return json_object_get(notes, node);
}

void node_notes_restore(Server *server, const json_t *rows)
{
    size_t index = 0;
    json_t *row = NULL;
    json_array_foreach(rows, index, row) {
        const char *name = json_get_text(row, "name");
        const Cloud *cloud = server_find_cloud(server, PERSONAL_OWNER, json_get_text(row, "cloud"), NULL);
        /* Nobody could resume a host that has left the configuration, and it hinders nobody. */
        if (!cloud || (cloud->type->runs_on_sites && !cloud_find_site(cloud, name)))
            continue;
        json_object_update(find_note(server, cloud->config->name, name), row);
        if (json_get_number(row, "drained_at"))
            queue_drain(cloud->queue, name, true);
    }
}

void node_notes_drain(Server *server, const Cloud *cloud, const char *node, int64_t by, const char *reason,
                      Lifetime *lifetime, StoreCallback stored, void *data)
{
    json_t *note = find_note(server, cloud->config->name, node);
    json_object_update_new(note, json_pack("{sI sI ss?}", "drained_at", (json_int_t)g_get_real_time(),
                                           "drained_by", (json_int_t)by, "reason", reason));
    store_write(server->store, lifetime, queue_table_save_node, json_deep_copy(note), stored, data);
    queue_drain(cloud->queue, node, true);
    jobs_schedule(server->jobs);
}

void node_notes_resume(Server *server, const Cloud *cloud, const char *node, Lifetime *lifetime,
                       StoreCallback stored, void *data)
{
    json_t *note = find_note(server, cloud->config->name, node);
    json_object_update_new(note, json_pack("{sn sn sn}", "drained_at", "drained_by", "reason"));
    store_write(server->store, lifetime, queue_table_save_node, json_deep_copy(note), stored, data);
    queue_drain(cloud->queue, node, false);
    jobs_schedule(server->jobs);
}

void node_notes_take_report(Server *server, const Job *job, const Task *task, const json_t *report)
{
    Cloud *cloud = server_cloud_of(server, job);
    g_autofree char *node = cloud ? cloud_node_of(cloud, job, task) : NULL;
    g_autoptr(json_t) versions = json_object();
    node_set_versions(versions, json_get_text(report, "driver"), json_get_text(report, "cuda"));
    const json_t *notes = node_notes_of(server, job->cloud);
    if (!node || !node_name_is_valid(node) || !json_get_text(versions, "driver") ||
        (!json_object_get(notes, node) && json_object_size(notes) >= REPORTED_NODE_LIMIT))
        return;
    json_t *note = find_note(server, job->cloud, node);
    if (json_equal(json_object_get(note, "driver"), json_object_get(versions, "driver")) &&
        json_equal(json_object_get(note, "cuda"), json_object_get(versions, "cuda")))
        return;
    json_object_update(note, versions);
    json_object_set_new(note, "owner", json_integer(job->owner));
    store_jot(server->store, server->lifetime, queue_table_save_node, json_deep_copy(note), NULL, NULL);
}
