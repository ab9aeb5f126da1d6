/* The server itself, and its clouds. */
#include <unistd.h>

#include "base/home.h"
#include "server/routes.h"
#include "server/view.h"

void route_server(Call *call)
{
    const Server *server = call->server;
    const Config *config = server->config;
    json_t *jobs =
        json_pack("{sI sI}", "queued", (json_int_t)jobs_count(server->jobs, JOB_QUEUED, JOB_QUEUED), "active",
                  (json_int_t)jobs_count(server->jobs, JOB_PENDING, JOB_STOPPING));
    json_t *limits =
        json_pack("{sI sI sI}", "package_size", (json_int_t)config->package_size, "package_files",
                  (json_int_t)config->package_files, "log_size", (json_int_t)config->log_limit);
    call_reply(call, 200,
               json_pack("{si ss so so so so so so}", "pid", getpid(), "version", STOKER_VERSION, "host",
                         json_from_bytes(host_name()), "home", json_from_bytes(home_folder()), "socket",
                         json_from_bytes(server->socket_path), "started_at", view_time(server->started_at),
                         "jobs", jobs, "limits", limits));
}

void route_server_stop(Call *call)
{
    call_reply(call, 200, json_object());
    event_base_loopexit(loop_base(), NULL);
}

static json_t *view_cloud(const Cloud *cloud)
{
    static const struct {
        const char *key;
        ReplyField field;
    } facts[] = {
        {"host", NODE_HOST},
        {"cpu_method", NODE_CPU_METHOD},
        {"memory_method", NODE_MEMORY_METHOD},
        {"limits_detail", NODE_LIMITS_DETAIL},
        {"logout", NODE_LOGOUT},
    };
    const Site *site = cloud->sites->pdata[0];
    g_autofree char *root = site_path(site, cloud_stored_path(cloud, "."));
    Resources used = queue_used(cloud->queue);
    json_t *view =
        json_pack("{ss ss so so so sI sI sb}", "name", cloud->config->name, "type", cloud->type->name, "root",
                  json_from_bytes(root), "cpu", view_ratio(site->capacity.millicores, 1000), "cpu_used",
                  view_ratio(used.millicores, 1000), "memory", (json_int_t)site->capacity.memory,
                  "memory_used", (json_int_t)used.memory, "survives_logout",
                  message_number(buffer_bytes(&site->facts), NODE_SURVIVES_LOGOUT) != 0);
    for (size_t index = 0; index < G_N_ELEMENTS(facts); index++)
        json_object_set_new(view, facts[index].key, json_from_bytes(site_fact(site, facts[index].field)));
    return view;
}

void route_clouds(Call *call)
{
    json_t *clouds = json_array();
    for (guint index = 0; index < call->server->clouds->len; index++)
        json_array_append_new(clouds, view_cloud(call->server->clouds->pdata[index]));
    call_reply(call, 200, clouds);
}
