#include "cloud/dataset_places.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "cloud/lasting_folders.h"
#include "spec/values.h"
#include "wire/dataset.h"

#define DEFAULT_CACHE_PATH "/var/tmp"
#define RELAY_FOLDER "cache/datasets" /* in the root, like the next */
#define NOTES_FOLDER "cache/dataset-notes"

/* In a container */
#define BACKSTAGE "/.stoker-datasets/"
#define OWN_SHELF BACKSTAGE "staging"
#define OWN_VIEW BACKSTAGE "cache"
#define COMMON_SHELF BACKSTAGE "common-staging"
#define COMMON_VIEW BACKSTAGE "common"
#define RELAY_VIEW BACKSTAGE "fetched"
#define SOURCES BACKSTAGE "sources/"

enum {
    DEFAULT_ALLOWANCE = 60 * 60 * 1000,
    /* Seconds. On its node a task may still have to pull an image; in a scheduler's queue it may wait long.
     */
    PIN_TIME_ON_NODE = 60 * 60,
    PIN_TIME_IN_QUEUE = 7 * 24 * 60 * 60,
};

/* What a job's datasets call for. */
typedef struct Needs {
    bool own_shelf;
    bool common_shelf;
    bool relay;
    bool notes;
} Needs;

static bool has_pods(const Cloud *cloud)
{
    return cloud->type->is_container_service;
}

/* Otherwise its sites only share a folder with the nodes. */
static bool sites_are_nodes(const Cloud *cloud)
{
    return cloud->type->runs_on_sites || cloud->type->task_site;
}

/* Further down, a folder on the way may be closed to some, and a copy would not be. */
static bool may_be_common(const Dataset *dataset)
{
    return dataset_is_shared(dataset) &&
           strrchr(dataset->source, '/') == dataset->source + strlen(CONTAINED_GDATA);
}

static Needs needs_of(const Cloud *cloud, const JobSpec *spec)
{
    Needs needs = {0};
    DATASET_FOREACH(dataset, spec->datasets) {
        bool is_fetched = dataset_is_fetched(dataset);
        needs.own_shelf |= dataset->is_cached || (is_fetched && sites_are_nodes(cloud));
        needs.common_shelf |=
            dataset->is_cached && may_be_common(dataset) && cloud->config->dataset_cache.common;
        needs.relay |= is_fetched && !sites_are_nodes(cloud);
    }
    needs.notes = needs.own_shelf && !sites_are_nodes(cloud);
    return needs;
}

/* Checks */

static bool check_source(const Cloud *cloud, const Dataset *dataset, GError **error)
{
    const char *source = dataset->source;
    if (g_str_has_prefix(source, CLAIM_SOURCE_PREFIX) && !has_pods(cloud))
        return error_set(error, ERROR_INVALID, "only Kubernetes has claims; on %s, give a path",
                         cloud->config->name);
    if (path_is_from_home(source) && has_pods(cloud) && !cloud->config->cluster.storage)
        return error_set(error, ERROR_INVALID, "on Kubernetes ~ is the cloud's `storage`, and %s has none",
                         cloud->config->name);
    return lasting_check_path(cloud, source, error);
}

static bool check_mounts(const JobSpec *spec, GError **error)
{
    for (guint index = 0; spec->mounts && index < spec->mounts->len; index++) {
        const char *target = ((const Mount *)spec->mounts->pdata[index])->target;
        if (path_is_within(target, CONTAINED_DATASETS))
            return error_set(error, ERROR_INVALID,
                             CONTAINED_DATASETS " holds the job's `datasets`; mount %s elsewhere", target);
    }
    return true;
}

bool datasets_check_job(const Cloud *cloud, const RoleList *roles, GError **error)
{
    const JobSpec *spec = roles->job;
    const Cloud *files = cloud_of_files(cloud);
    if (!spec->datasets)
        return true;
    if (cloud->framework && job_has_image(cloud->framework))
        return error_set(error, ERROR_INVALID,
                         "a job runs in its framework's container; give `datasets` to the framework instead, "
                         "and find them in " CONTAINED_DATASETS);
    DATASET_FOREACH(dataset, spec->datasets) {
        if (!check_source(files, dataset, error)) {
            g_prefix_error(error, "dataset %s: ", dataset->name);
            return false;
        }
    }
    if (has_pods(files) && needs_of(files, spec).own_shelf && !files->config->dataset_cache.path)
        return error_set(
            error, ERROR_INVALID,
            "cloud %s has no cache for datasets; give it `dataset_cache: {path: FOLDER}`, a folder "
            "of its nodes",
            files->config->name);
    return check_mounts(spec, error);
}

int64_t datasets_allowance(const Cloud *cloud, const JobSpec *spec)
{
    int64_t allowance = cloud_of_files(cloud)->config->dataset_cache.allowance;
    if (!needs_of(cloud_of_files(cloud), spec).own_shelf)
        return 0;
    if (allowance != SPEC_UNSET)
        return MAX(allowance, 1);
    return cloud->type->longest_run ? DEFAULT_ALLOWANCE : 0;
}

/* Shelves */

/* All pods of a cloud are one Unix user, so there only the mounts keep a team's users apart. */
static char *own_shelf_name(const Site *site)
{
    const Cloud *cloud = site->cloud;
    const KubernetesCluster *cluster = &cloud->config->cluster;
    int64_t user = has_pods(cloud) ? g_ascii_strtoll(cluster->user ? cluster->user : "0", NULL, 10)
                                   : message_number(buffer_bytes(&site->facts), NODE_USER_ID);
    const char *account = has_pods(cloud) && cloud->identity ? cloud->identity->account : NULL;
    return g_strdup_printf("stoker-datasets-%" PRId64 "%s%s", user, account ? "-" : "",
                           account ? account : "");
}

static char *own_shelf_path(const Site *site)
{
    const char *parent = site->cloud->config->dataset_cache.path;
    g_autofree char *name = own_shelf_name(site);
    return g_build_filename(parent ? parent : DEFAULT_CACHE_PATH, name, NULL);
}

char *datasets_own_cache_name(const Site *site, const JobSpec *spec)
{
    return needs_of(site->cloud, spec).own_shelf ? own_shelf_name(site) : NULL;
}

const char *datasets_own_cache_target(bool read_only)
{
    return read_only ? OWN_VIEW : OWN_SHELF;
}

static bool may_write_common(const Cloud *cloud)
{
    return !cloud->identity;
}

static void add_shelf(Buffer *staging, const Cloud *cloud, StagingField kind, const char *folder,
                      const char *view)
{
    const DatasetCacheConfig *config = &cloud->config->dataset_cache;
    size_t shelf = message_begin(staging, kind);
    message_add_text(staging, SHELF_FOLDER, folder);
    message_add_text(staging, SHELF_VIEW, view);
    message_add_number(staging, SHELF_LIMIT, MAX(config->limit, 0));
    if (config->keep_free != SPEC_UNSET)
        message_add_number(staging, SHELF_KEEP_FREE, config->keep_free);
    message_add_number(staging, SHELF_IS_READ_ONLY, kind == STAGING_COMMON_SHELF && !may_write_common(cloud));
    message_add_number(staging, SHELF_IS_OF_POD, has_pods(cloud));
    message_end(staging, shelf);
}

static void add_node_shelves(Buffer *staging, const Site *site, Needs needs, bool is_in_container)
{
    const Cloud *cloud = site->cloud;
    g_autofree char *own = own_shelf_path(site);
    const char *contained_common = may_write_common(cloud) ? COMMON_SHELF : COMMON_VIEW;
    if (needs.own_shelf)
        add_shelf(staging, cloud, STAGING_OWN_SHELF, is_in_container ? OWN_SHELF : own,
                  is_in_container ? OWN_VIEW : NULL);
    if (needs.common_shelf)
        add_shelf(staging, cloud, STAGING_COMMON_SHELF,
                  is_in_container ? contained_common : cloud->config->dataset_cache.common,
                  is_in_container ? COMMON_VIEW : NULL);
}

static char *path_in_root(const Cloud *cloud, const Task *task, const char *name)
{
    return task_path(task, cloud_stored_path(cloud, name));
}

void datasets_describe_site(const Site *site, Buffer *staging)
{
    const Cloud *cloud = site->cloud;
    if (cloud->type->runs_on_sites)
        add_node_shelves(staging, site,
                         (Needs){true, .common_shelf = cloud->config->dataset_cache.common != NULL}, false);
    if (sites_are_nodes(cloud))
        return;
    g_autofree char *relay = site_path(site, cloud_stored_path(cloud, RELAY_FOLDER));
    g_autofree char *notes = site_path(site, cloud_stored_path(cloud, NOTES_FOLDER));
    add_shelf(staging, cloud, STAGING_RELAY_SHELF, relay, NULL);
    message_add_text(staging, STAGING_NOTES, notes);
}

/* Sources */

/* A dataset that is not fetched, as a source to mount and the path below that. */
typedef struct Location {
    char *source;
    const char *rest;
} Location;

/* Kubernetes would make a folder of a claim that is missing, so of the user's own it mounts the top. */
static Location locate(const Cloud *cloud, const Task *task, const Dataset *dataset)
{
    const char *source = dataset->source;
    if (!has_pods(cloud)) {
        bool is_lasting = lasting_covers(source);
        return (Location){is_lasting ? task_path(task, lasting_translate(cloud, source))
                                     : task_user_path(task, source),
                          ""};
    }
    if (lasting_covers(source)) {
        LastingFolder folder = dataset_is_shared(dataset) ? LASTING_GDATA : LASTING_USER_HOME;
        return (Location){lasting_pod_source(cloud, folder), strchrnul(source + 1, '/')};
    }
    return path_is_from_home(source) ? (Location){g_strdup("~"), source + 1}
                                     : (Location){g_strdup(source), ""};
}

/* Two clouds may share a node's cache, and mean other things by one name. */
static Hash identify(const Cloud *cloud, const char *source)
{
    const KubernetesCluster *cluster = &cloud->config->cluster;
    bool is_plain = !has_pods(cloud) || *source == '/';
    g_autofree char *text = g_strjoin("\n", source, is_plain || !cluster->namespace ? "" : cluster->namespace,
                                      is_plain || !cluster->storage ? "" : cluster->storage, NULL);
    Hash hash = hash_of(bytes_of_text(text));
    hash.text[DATASET_KEY_LENGTH] = '\0';
    return hash;
}

static void add_dataset(Buffer *staging, const Cloud *cloud, const Task *task, const Dataset *dataset,
                        bool is_in_container)
{
    bool is_fetched = dataset_is_fetched(dataset);
    Location location = is_fetched ? (Location){g_strdup(dataset->source), ""} : locate(cloud, task, dataset);
    g_autofree char *top = location.source;
    g_autofree char *whole = g_strconcat(top, location.rest, NULL);
    g_autofree char *contained = g_strconcat(SOURCES, dataset->name, location.rest, NULL);
    size_t field = message_begin(staging, STAGING_DATASET);
    message_add_text(staging, DATASET_NAME, dataset->name);
    message_add_text(staging, DATASET_KEY, identify(cloud, whole).text);
    message_add_text(staging, DATASET_ORIGIN, dataset->source);
    if (!is_fetched)
        message_add_text(staging, DATASET_SOURCE, is_in_container ? contained : whole);
    message_add_number(staging, DATASET_IS_CACHED, dataset->is_cached);
    message_add_number(staging, DATASET_IS_VERIFIED, dataset->is_verified);
    message_add_number(staging, DATASET_IS_SHARED, may_be_common(dataset));
    message_end(staging, field);
}

/* Tasks */

static void add_pin(Buffer *staging, const Cloud *cloud, const Job *job)
{
    message_add_text(staging, STAGING_PIN, identify(cloud, job->folder).text);
    message_add_number(staging, STAGING_PIN_TIME,
                       sites_are_nodes(cloud) ? PIN_TIME_ON_NODE : PIN_TIME_IN_QUEUE);
}

/* An attempt that is as long as the scheduler allows must still be warned in time. */
static void add_allowance(Buffer *staging, const Job *job)
{
    int64_t room = job->slice ? job->slice - job_attempt_timeout(job) : INT64_MAX;
    if (job->staging_allowance > 0)
        message_add_number(staging, STAGING_ALLOWANCE, MIN(job->staging_allowance, room));
}

/* A pod mounts the top of the user's storage there, since a kubelet would follow a link below that. */
static char *relay_view(const Cloud *cloud)
{
    g_autofree char *stored = cloud_stored_path(cloud, RELAY_FOLDER);
    g_autofree char *from_top = g_canonicalize_filename(stored, "/");
    return g_strconcat(RELAY_VIEW, has_pods(cloud) ? from_top : "", NULL);
}

void datasets_describe_task(const Cloud *cloud, const Job *job, const Task *task, const JobSpec *spec,
                            Buffer *staging)
{
    if (!spec->datasets)
        return;
    const Site *site = cloud_pool_of(cloud, task); /* a dry run has none */
    cloud = cloud_of_files(cloud);
    site = site ? site : cloud_ready_site(cloud);
    bool is_in_container = spec->image != NULL;
    Needs needs = needs_of(cloud, spec);
    DATASET_FOREACH(dataset, spec->datasets)
        add_dataset(staging, cloud, task, dataset, is_in_container);
    add_node_shelves(staging, site, needs, is_in_container);
    g_autofree char *relay = path_in_root(cloud, task, RELAY_FOLDER);
    g_autofree char *notes = path_in_root(cloud, task, NOTES_FOLDER);
    g_autofree char *view = is_in_container ? relay_view(cloud) : NULL;
    if (needs.relay)
        add_shelf(staging, cloud, STAGING_RELAY_SHELF, relay, view);
    message_add_text(staging, STAGING_NOTES, needs.notes ? notes : NULL);
    message_add_text(staging, STAGING_LINKS, is_in_container ? CONTAINED_DATASETS : NULL);
    add_pin(staging, cloud, job);
    add_allowance(staging, job);
}

void datasets_describe_fetch(const Placement *placement, const Dataset *dataset, Buffer *staging)
{
    const Site *site = placement->site;
    add_dataset(staging, site->cloud, placement->task, dataset, false);
    if (sites_are_nodes(site->cloud))
        add_node_shelves(staging, site, (Needs){.own_shelf = true}, site->is_of_one_task);
    else
        datasets_describe_site(site, staging);
    add_pin(staging, site->cloud, placement->job);
}

/* Containers */

/* Takes over the source. */
static void add_mount(GPtrArray *mounts, char *source, const char *target, bool read_only)
{
    g_ptr_array_add(mounts, mount_new(source, target ? target : source, read_only));
    g_free(source);
}

static char *links_folder(const Placement *placement)
{
    return g_build_filename(placement->task_folder, "datasets", NULL);
}

static void add_engine_mounts(GPtrArray *mounts, const Placement *placement, Needs needs)
{
    const Cloud *cloud = placement->site->cloud;
    if (sites_are_nodes(cloud))
        add_mount(mounts, links_folder(placement), CONTAINED_DATASETS, false);
    if (needs.own_shelf) {
        add_mount(mounts, own_shelf_path(placement->site), OWN_SHELF, false);
        add_mount(mounts, own_shelf_path(placement->site), OWN_VIEW, true);
    }
    if (needs.relay) {
        add_mount(mounts, path_in_root(cloud, placement->task, RELAY_FOLDER), NULL, false);
        add_mount(mounts, path_in_root(cloud, placement->task, RELAY_FOLDER), RELAY_VIEW, true);
    }
    if (needs.notes)
        add_mount(mounts, path_in_root(cloud, placement->task, NOTES_FOLDER), NULL, false);
}

GPtrArray *datasets_mounts(const Placement *placement, const JobSpec *spec)
{
    const Cloud *cloud = placement->site->cloud;
    GPtrArray *mounts = g_ptr_array_new_with_free_func(mount_free);
    if (!spec || !spec->datasets)
        return mounts;
    DATASET_FOREACH(dataset, spec->datasets) {
        g_autofree char *target = g_strconcat(SOURCES, dataset->name, NULL);
        if (!dataset_is_fetched(dataset))
            add_mount(mounts, locate(cloud, placement->task, dataset).source, target, true);
    }
    Needs needs = needs_of(cloud, spec);
    if (needs.common_shelf)
        add_mount(mounts, g_strdup(cloud->config->dataset_cache.common), COMMON_VIEW, true);
    if (needs.common_shelf && may_write_common(cloud))
        add_mount(mounts, g_strdup(cloud->config->dataset_cache.common), COMMON_SHELF, false);
    if (!has_pods(cloud))
        add_engine_mounts(mounts, placement, needs);
    else if (needs.relay)
        add_mount(mounts, g_strdup("~"), RELAY_VIEW, true);
    return mounts;
}

void datasets_request_folders(const Placement *placement, const JobSpec *spec, Buffer *request)
{
    const Cloud *cloud = placement->site->cloud;
    if (!spec->datasets || has_pods(cloud))
        return;
    Needs needs = needs_of(cloud, spec);
    g_autofree char *links = links_folder(placement);
    g_autofree char *own = own_shelf_path(placement->site);
    g_autofree char *notes = path_in_root(cloud, placement->task, NOTES_FOLDER);
    message_add_text(request, REQUEST_FOLDER, sites_are_nodes(cloud) ? links : NULL);
    message_add_text(request, REQUEST_FOLDER, needs.own_shelf && sites_are_nodes(cloud) ? own : NULL);
    message_add_text(request, REQUEST_FOLDER, needs.notes ? notes : NULL);
}

/* A role's tasks share one command line there, so each gets its CONTAINED_DATASETS from Apptainer. */
char *datasets_prepare_node(const Placement *placement, const JobSpec *spec)
{
    GString *code = g_string_new(NULL);
    g_autofree char *path = own_shelf_path(placement->site);
    g_autofree char *quoted = text_quote(path);
    if (spec->image && spec->datasets)
        g_string_append(code, "export APPTAINER_SCRATCH=" CONTAINED_DATASETS "\n");
    if (spec->image && needs_of(placement->site->cloud, spec).own_shelf)
        g_string_append_printf(code, "mkdir -p -m 700 %s\n", quoted);
    return g_string_free(code, FALSE);
}
