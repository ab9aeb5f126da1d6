/* The server itself. */
#include <unistd.h>

#include "base/home.h"
#include "server/routes.h"
#include "server/view.h"

static json_t *name_clouds(const Config *config)
{
    json_t *clouds = json_array();
    for (guint index = 0; index < config->clouds->len; index++) {
        const CloudConfig *cloud = config->clouds->pdata[index];
        json_array_append_new(
            clouds, json_pack("{so ss}", "name", json_from_bytes(cloud->name), "type", cloud->type));
    }
    return clouds;
}

void route_server(Call *call)
{
    const Server *server = call->server;
    const Config *config = server->config;
    int64_t counted = call->user->is_admin ? 0 : call->owner;
    json_t *jobs =
        json_pack("{sI sI}", "queued", (json_int_t)jobs_count(server->jobs, counted, JOB_QUEUED, JOB_QUEUED),
                  "active", (json_int_t)jobs_count(server->jobs, counted, JOB_PENDING, JOB_STOPPING));
    json_t *limits =
        json_pack("{sI sI sI}", "package_size", (json_int_t)config->package_size, "package_files",
                  (json_int_t)config->package_files, "log_size", (json_int_t)config->log_limit);
    call_reply(call, 200,
               json_pack("{si ss so so so so so so so so so sb}", "pid", getpid(), "version", STOKER_VERSION,
                         "host", json_from_bytes(host_name()), "home", json_from_bytes(home_folder()),
                         "socket", json_from_bytes(server->socket_path), "started_at",
                         view_time(server->started_at), "jobs", jobs, "limits", limits, "storage",
                         storage_config_describe(&config->storage, call->owner == PERSONAL_OWNER),
                         "default_cloud", json_from_bytes(config->default_cloud), "clouds",
                         name_clouds(config), "team", config->team.listen != NULL));
}

void route_server_stop(Call *call)
{
    call_reply(call, 200, json_object());
    event_base_loopexit(loop_base(), NULL);
}
