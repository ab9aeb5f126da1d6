/* Removing caches: packages and Python environments that no job uses, and what is only kept for speed. */
#include "base/home.h"
#include "loop/workers.h"
#include "server/routes.h"
#include "store/blobs.h"
#include "store/job_table.h"

/* It runs to its end even if the client leaves, so that its exclusions last as long as its work. */
typedef struct Collection {
    Server *server;
    int64_t owner;
    Call *call; /* NULL once the client has left */
    LifetimeHook *call_hook;
    Lifetime *lifetime;
    LifetimeHook *server_hook;

    guint cloud_index;
    int64_t packages;
    int64_t environments;
    int64_t bytes;
} Collection;

typedef struct Sweep {
    Collection *collection;
    char *folder;
    GPtrArray *kept;
    int64_t packages;
    int64_t bytes;
} Sweep;

static void collect_next_cloud(Collection *collection);

static void end_collection(void *data)
{
    Collection *collection = data;
    collection->server->collecting = false;
    if (collection->call)
        lifetime_forget(collection->call_hook);
    lifetime_end(collection->lifetime);
}

static void finish(Collection *collection, const GError *error)
{
    Collection ended = *collection;
    lifetime_forget(collection->server_hook);
    end_collection(collection);
    if (ended.call && error)
        call_fail(ended.call, error);
    else if (ended.call)
        call_reply(ended.call, 200,
                   json_pack("{sI sI sI}", "packages", (json_int_t)ended.packages, "environments",
                             (json_int_t)ended.environments, "bytes", (json_int_t)ended.bytes));
}

static void count_environments(void *data, Bytes reply, const GError *error)
{
    Collection *collection = data;
    if (error) {
        finish(collection, error);
        return;
    }
    collection->environments += message_number(reply, REPLY_COUNT);
    collection->bytes += message_number(reply, REPLY_SIZE);
    collection->cloud_index++;
    collect_next_cloud(collection);
}

static void collect_environments(void *data, Bytes reply, const GError *error)
{
    Collection *collection = data;
    if (error) {
        finish(collection, error);
        return;
    }
    collection->bytes += message_number(reply, REPLY_SIZE);
    const Cloud *cloud = collection->server->clouds->pdata[collection->cloud_index];
    const Site *site = cloud->sites->pdata[0];
    g_autofree char *cache = site_path(site, cloud_python_cache(cloud, collection->owner));
    Buffer request = link_request(LINK_COLLECT, cache);
    link_ask(site->link, collection->lifetime, &request, count_environments, collection);
}

static void collect_next_cloud(Collection *collection)
{
    const Server *server = collection->server;
    if (collection->cloud_index == server->clouds->len) {
        finish(collection, NULL);
        return;
    }
    const Cloud *cloud = server->clouds->pdata[collection->cloud_index];
    const Site *site = cloud->sites->pdata[0];
    g_autofree char *blobs = site_path(site, cloud_blob_cache(cloud, collection->owner));
    g_autofree char *scans = home_path("cache/scans");
    /* A job that has yet to unpack counts on the blobs that were sent for it. */
    bool in_use =
        !jobs_check_ready(server->jobs, NULL) || jobs_count(server->jobs, JOB_PENDING, JOB_PREPARING) > 0;
    Buffer request = link_request(LINK_REMOVE, in_use ? NULL : blobs);
    if (cloud->type->is_submitters_machine)
        message_add_text(&request, REQUEST_PATH, scans);
    if (!in_use && cloud->config->root)
        jobs_pause_dispatch(server->jobs, collection->lifetime);
    link_ask(site->link, collection->lifetime, &request, collect_environments, collection);
}

static bool sweep_blobs(void *task, GError **error)
{
    Sweep *sweep = task;
    return blobs_collect(sweep->folder, sweep->kept, &sweep->packages, &sweep->bytes, error);
}

static void sweep_free(void *data)
{
    Sweep *sweep = data;
    g_free(sweep->folder);
    g_ptr_array_unref(sweep->kept);
    g_free(sweep);
}

static void count_packages(void *data, const GError *error)
{
    const Sweep *sweep = data;
    sweep->collection->packages = sweep->packages;
    sweep->collection->bytes = sweep->bytes;
    if (error)
        finish(sweep->collection, error);
    else
        collect_next_cloud(sweep->collection);
}

static void collect_packages(void *data, json_t *used, const GError *error)
{
    Collection *collection = data;
    if (error) {
        finish(collection, error);
        return;
    }
    Sweep *sweep = g_new(Sweep, 1);
    *sweep = (Sweep){collection, server_blob_folder(collection->owner),
                     g_ptr_array_new_with_free_func(g_free), 0, 0};
    for (size_t index = 0; index < json_array_size(used); index++)
        g_ptr_array_add(sweep->kept, json_get_bytes(json_array_get(used, index), "package"));
    workers_run(collection->lifetime, sweep_blobs, sweep, sweep_free, count_packages, sweep);
}

static void forget_call(void *data)
{
    ((Collection *)data)->call = NULL;
}

void route_collect(Call *call)
{
    Server *server = call->server;
    if (server->collecting || server->blob_users > 0) {
        call_refuse(call, ERROR_BUSY, "a package is being sent or removed; try again in a moment");
        return;
    }
    server->collecting = true;
    Lifetime *lifetime = lifetime_new();
    Collection *collection = lifetime_alloc(lifetime, sizeof(Collection));
    *collection = (Collection){
        .server = server,
        .owner = call->owner,
        .call = call,
        .call_hook = lifetime_on_end(call->lifetime, forget_call, collection),
        .lifetime = lifetime,
        .server_hook = lifetime_on_end(server->lifetime, end_collection, collection),
    };
    store_read(server->store, lifetime, job_table_packages,
               json_pack("{sI}", "owner", (json_int_t)call->owner), collect_packages, collection);
}
