/* Opens the link to a cloud's site, which is ready only once the cluster has the runner and its pods are
 * being followed. */
#include "cloud/kubernetes/manifests.h"
#include "cloud/kubernetes/names.h"
#include "cloud/kubernetes/operations.h"
#include "cloud/kubernetes/place.h"
#include "cloud/runner_file.h"
#include "cloud/transport.h"
#include "loop/workers.h"

/* Counted, since a worker fills in the last two members. */
typedef struct Connection {
    Site *site;
    Cluster *cluster;
    Lifetime *lifetime;
    SiteOpened opened;
    const char *processor;
    Place *place;   /* NULL if the cluster is being followed, and so must stay where it is */
    json_t *runner; /* its ConfigMap */
} Connection;

static void clear_connection(void *data)
{
    Connection *connection = data;
    g_clear_pointer(&connection->place, place_free);
    json_decref(connection->runner);
}

static void release_connection(void *connection)
{
    g_rc_box_release_full(connection, clear_connection);
}

static bool read_files(void *task, GError **error)
{
    Connection *connection = task;
    if (connection->place && !place_settle(connection->place, error))
        return false;
    g_autoptr(GString) program = runner_file_read(connection->processor, error);
    if (!program)
        return false;
    g_autofree char *name = runner_file_name(program);
    connection->runner = manifest_of_runner(name, program);
    return true;
}

static void enter_link_pod(void *data, const Slot *slot, const GError *error)
{
    const Connection *connection = data;
    if (error)
        connection->opened(connection->site, -1, error);
    else
        pod_open_link(slot, connection->site, connection->lifetime, connection->opened);
}

static void reach_site(void *data, const GError *error)
{
    Connection *connection = data;
    if (error)
        connection->opened(connection->site, -1, error);
    else if (connection->cluster->config->storage)
        link_pod_provide(connection->cluster, connection->lifetime, enter_link_pod, connection);
    else
        transport_open_here(connection->site, "none", connection->opened);
}

static void follow_pods(void *data, json_t *reply G_GNUC_UNUSED, const GError *error)
{
    Connection *connection = data;
    if (error && !error_is(error, ERROR_CONFLICT))
        connection->opened(connection->site, -1, error);
    else
        cluster_follow(connection->cluster, connection->lifetime, reach_site, connection);
}

static void take_place(Cluster *cluster, const Place *place)
{
    kube_api_use_context(cluster->api, place->context);
    g_free(cluster->namespace);
    cluster->namespace = g_strdup(place->namespace);
}

static void send_runner(void *data, const GError *error)
{
    Connection *connection = data;
    Cluster *cluster = connection->cluster;
    if (error) {
        connection->opened(connection->site, -1, error);
        return;
    }
    if (connection->place)
        take_place(cluster, connection->place);
    g_autoptr(json_t) runner = g_steal_pointer(&connection->runner);
    g_free(cluster->runner_map);
    cluster->runner_map = json_get_bytes(json_object_get(runner, "metadata"), "name");
    g_autofree char *path = cluster_path(cluster, "configmaps");
    kube_request(cluster->api, connection->lifetime, "POST", path, runner, follow_pods, connection);
}

static const char *processor_of(const char *architecture)
{
    if (g_str_equal(architecture, "amd64"))
        return "x86_64";
    return g_str_equal(architecture, "arm64") ? "aarch64" : g_intern_string(architecture);
}

/* Without a claim the site is this machine, and the server itself would write what pods have made. */
static void refuse_user(Site *site, SiteOpened opened)
{
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_FAILED,
              "a team's users keep their files on a claim; ask an administrator to give the cloud `storage`");
    opened(site, -1, error);
}

void kubernetes_open_link(Site *site, Lifetime *lifetime, SiteOpened opened)
{
    Cluster *cluster = kube_cluster_of(site->cloud);
    if (site->is_of_one_task) {
        pod_open_link(g_hash_table_lookup(cluster->slots, site->name), site, lifetime, opened);
        return;
    }
    if (site->cloud->identity && !cluster->config->storage) {
        refuse_user(site, opened);
        return;
    }
    Connection *connection = g_rc_box_new(Connection);
    *connection = (Connection){site,
                               cluster,
                               lifetime,
                               opened,
                               processor_of(cluster_architecture(cluster)),
                               cluster->watches ? NULL : place_new(site->cloud),
                               NULL};
    lifetime_on_end(lifetime, release_connection, connection);
    workers_run(lifetime, read_files, g_rc_box_acquire(connection), release_connection, send_runner,
                connection);
}
