/* Removing caches: packages and Python environments that no job uses, and what is only kept for speed. */
#include "base/home.h"
#include "cloud/probe.h"
#include "loop/workers.h"
#include "server/blob_use.h"
#include "server/routes.h"
#include "server/strays.h"
#include "store/blobs.h"
#include "store/job_table.h"

/* It runs to its end even if the client leaves, so that its exclusions last as long as its work. */
typedef struct Collection {
    Server *server;
    int64_t owner;
    BlobUse *use;
    Call *call; /* NULL once the client has left */
    LifetimeHook *call_hook;
    Lifetime *lifetime;
    LifetimeHook *server_hook;

    guint unprobed; /* clouds */
    GQueue sites;   /* still to do; the first is under way */
    json_t *skipped;
    int64_t packages;
    int64_t environments;
    int64_t runners;
    int64_t bytes;
} Collection;

typedef struct Sweep {
    Collection *collection;
    char *folder;
    GPtrArray *kept;
    int64_t packages;
    int64_t bytes;
} Sweep;

static void collect_next_site(Collection *collection);

static void end_collection(void *data)
{
    Collection *collection = data;
    collection->use->is_collecting = false;
    collection->use->is_clearing_sites = false;
    if (collection->call)
        lifetime_forget(collection->call_hook);
    g_queue_clear(&collection->sites);
    json_decref(collection->skipped);
    lifetime_end(collection->lifetime);
}

static void finish(Collection *collection, const GError *error)
{
    Collection ended = *collection;
    g_autoptr(json_t) skipped = json_incref(collection->skipped);
    lifetime_forget(collection->server_hook);
    end_collection(collection);
    waiters_release(&ended.use->senders, NULL);
    if (ended.call && error)
        call_fail(ended.call, error);
    else if (ended.call)
        call_reply(ended.call, 200,
                   json_pack("{sI sI sI sI sO}", "packages", (json_int_t)ended.packages, "environments",
                             (json_int_t)ended.environments, "runners", (json_int_t)ended.runners, "bytes",
                             (json_int_t)ended.bytes, "skipped", skipped));
}

static void skip_site(Collection *collection, const Site *site, const char *reason)
{
    json_array_append_new(collection->skipped,
                          json_pack("{ss so so}", "cloud", site->cloud->config->name, "site",
                                    json_from_bytes(site->name), "reason", json_from_bytes(reason)));
}

static void finish_site(void *data, Bytes reply, const GError *error)
{
    Collection *collection = data;
    const Site *site = g_queue_pop_head(&collection->sites);
    if (error && site == server_own_site(collection->server)) {
        finish(collection, error);
        return;
    }
    if (error)
        skip_site(collection, site, error->message);
    collection->runners += message_number(reply, REPLY_COUNT);
    collection->bytes += message_number(reply, REPLY_SIZE);
    collect_next_site(collection);
}

static void collect_runners(void *data, Bytes reply, const GError *error)
{
    Collection *collection = data;
    const Site *site = g_queue_peek_head(&collection->sites);
    collection->environments += message_number(reply, REPLY_COUNT);
    collection->bytes += message_number(reply, REPLY_SIZE);
    if (error || site->cloud->type->is_submitters_machine) {
        finish_site(collection, (Bytes){0}, error);
        return;
    }
    g_autofree char *root = site_path(site, cloud_stored_path(site->cloud, "."));
    Buffer request = link_request(LINK_COLLECT_RUNNERS, root);
    link_ask(site->link, collection->lifetime, &request, finish_site, collection);
}

static void collect_environments(void *data, Bytes reply, const GError *error)
{
    Collection *collection = data;
    if (error) {
        finish_site(collection, reply, error);
        return;
    }
    collection->bytes += message_number(reply, REPLY_SIZE);
    const Site *site = g_queue_peek_head(&collection->sites);
    g_autofree char *cache = site_path(site, cloud_python_cache(site->cloud, collection->owner));
    Buffer request = link_request(LINK_COLLECT, cache);
    link_ask(site->link, collection->lifetime, &request, collect_runners, collection);
}

/* One at a time, since sites may share their folders. */
static void collect_next_site(Collection *collection)
{
    const Server *server = collection->server;
    const Site *site = g_queue_peek_head(&collection->sites);
    if (!site) {
        finish(collection, NULL);
        return;
    }
    const Cloud *cloud = site->cloud;
    g_autofree char *blobs = site_path(site, cloud_blob_cache(cloud, collection->owner));
    g_autofree char *scans = home_path("cache/scans");
    /* A job that has yet to unpack counts on the blobs that were sent for it. */
    bool in_use = !jobs_check_ready(server->jobs, NULL) ||
                  jobs_count(server->jobs, collection->owner, JOB_PENDING, JOB_PREPARING) > 0;
    Buffer request = link_request(LINK_REMOVE, in_use ? NULL : blobs);
    if (cloud->type->is_submitters_machine)
        message_add_text(&request, REQUEST_PATH, scans);
    collection->use->is_clearing_sites |= !in_use && cloud->config->root;
    link_ask(site->link, collection->lifetime, &request, collect_environments, collection);
}

static void choose_sites(void *data)
{
    Collection *collection = data;
    if (--collection->unprobed > 0)
        return;
    const GPtrArray *clouds = server_clouds(collection->server, collection->owner);
    for (guint index = 0; index < clouds->len; index++) {
        const GPtrArray *sites = ((Cloud *)clouds->pdata[index])->sites;
        for (guint place = 0; place < sites->len; place++) {
            Site *site = sites->pdata[place];
            if (site_trouble(site))
                skip_site(collection, site, site_trouble(site));
            else
                g_queue_push_tail(&collection->sites, site);
        }
    }
    collect_next_site(collection);
}

static void probe_clouds(void *data, const GError *error)
{
    Collection *collection = data;
    if (error) {
        finish(collection, error);
        return;
    }
    const GPtrArray *clouds = server_clouds(collection->server, collection->owner);
    collection->unprobed = clouds->len;
    for (guint index = 0; index < clouds->len; index++)
        cloud_probe(clouds->pdata[index], PROBE_LIMIT, collection->lifetime, choose_sites, collection);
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
    Collection *collection = sweep->collection;
    if (error || collection->owner != PERSONAL_OWNER)
        probe_clouds(collection, error);
    else
        strays_remove(collection->server, collection->lifetime, probe_clouds, collection);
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
    BlobUse *use = blob_use_of(server, call->owner);
    if (use->is_collecting || use->holders > 0) {
        call_refuse(call, ERROR_BUSY, "a package is being sent or removed; try again in a moment");
        return;
    }
    use->is_collecting = true;
    Lifetime *lifetime = lifetime_new();
    Collection *collection = lifetime_alloc(lifetime, sizeof(Collection));
    *collection = (Collection){
        .server = server,
        .owner = call->owner,
        .use = use,
        .call = call,
        .call_hook = lifetime_on_end(call->lifetime, forget_call, collection),
        .lifetime = lifetime,
        .skipped = json_array(),
        .server_hook = lifetime_on_end(server->lifetime, end_collection, collection),
    };
    store_read(server->store, lifetime, job_table_packages,
               json_pack("{sI}", "owner", (json_int_t)call->owner), collect_packages, collection);
}
