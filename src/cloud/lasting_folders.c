#include "cloud/lasting_folders.h"

#include "base/files.h"

static const struct {
    const char *key; /* in the configuration; also the name of the default, in the root */
    const char *place;
    bool read_only;
} folders[] = {
    [LASTING_USER_HOME] = {"userhome", CONTAINED_USER_HOME, false},
    [LASTING_GDATA] = {"gdata", CONTAINED_GDATA, true},
};

static const char *configured(const Cloud *cloud, LastingFolder folder)
{
    const CloudConfig *config = cloud_of_files(cloud)->config;
    return folder == LASTING_USER_HOME ? config->userhome : config->gdata;
}

static bool has_pods(const Cloud *cloud)
{
    return cloud_of_files(cloud)->type->is_container_service;
}

static bool is_claim(const char *source)
{
    return g_str_has_prefix(source, CLAIM_SOURCE_PREFIX);
}

/* Of a cloud with pods: whether the folder takes a mount beside that of the user's storage. */
static bool lies_apart(const Cloud *cloud, LastingFolder folder)
{
    const char *named = configured(cloud, folder);
    return named && (folder == LASTING_GDATA || *named == '/' || is_claim(named));
}

char *lasting_stored_path(const Cloud *cloud, LastingFolder folder)
{
    const Cloud *files = cloud_of_files(cloud);
    const char *named = configured(cloud, folder);
    if (!named)
        return cloud_stored_path(files, folders[folder].key);
    if (has_pods(cloud) && lies_apart(cloud, folder))
        return g_strdup(folders[folder].place);
    /* There, stored paths start from Stoker's home and not from the user's. */
    return files->type->is_submitters_machine ? g_canonicalize_filename(named, g_get_home_dir())
                                              : g_strdup(named);
}

bool lasting_exists(const Cloud *cloud, LastingFolder folder)
{
    return !has_pods(cloud) || cloud_of_files(cloud)->config->cluster.storage || configured(cloud, folder);
}

/* The link's pod may land on a node that lacks a folder of datasets, and would then never start. */
bool lasting_is_reachable(const Cloud *cloud, LastingFolder folder)
{
    const char *named = configured(cloud, folder);
    bool is_nodes_data = folder == LASTING_GDATA && named && *named == '/';
    return !has_pods(cloud) || (cloud_of_files(cloud)->config->cluster.storage && !is_nodes_data);
}

char *lasting_task_path(const Cloud *cloud, const Task *task, LastingFolder folder, bool is_in_container)
{
    if (!lasting_exists(cloud, folder))
        return NULL;
    return is_in_container ? g_strdup(folders[folder].place)
                           : task_path(task, lasting_stored_path(cloud, folder));
}

bool lasting_covers(const char *path)
{
    return path_is_within(path, CONTAINED_USER_HOME) || path_is_within(path, CONTAINED_GDATA);
}

char *lasting_translate(const Cloud *cloud, const char *path)
{
    for (LastingFolder folder = 0; folder < G_N_ELEMENTS(folders); folder++) {
        if (!path_is_within(path, folders[folder].place))
            continue;
        g_autofree char *stored = lasting_stored_path(cloud, folder);
        return g_strconcat(stored, path + strlen(folders[folder].place), NULL);
    }
    return g_strdup(path);
}

/* A relative `gdata` starts from the top of the claim for every user. */
char *lasting_pod_source(const Cloud *cloud, LastingFolder folder)
{
    const char *named = configured(cloud, folder);
    if (named && (*named == '/' || is_claim(named)))
        return g_strdup(named);
    g_autofree char *relative = named ? g_strdup(named) : lasting_stored_path(cloud, folder);
    g_autofree char *from_top = g_canonicalize_filename(relative, "/");
    if (lies_apart(cloud, folder))
        return g_strconcat(CLAIM_SOURCE_PREFIX, cloud->config->cluster.storage, from_top, NULL);
    return g_strconcat("~", from_top, NULL);
}

/* No mount point can be made in a folder that is read-only, so an empty /gdata gives way to one below it. */
static bool is_replaced(const Cloud *cloud, LastingFolder folder, const JobSpec *spec)
{
    bool gives_way = folders[folder].read_only && !configured(cloud, folder);
    for (guint index = 0; spec && spec->mounts && index < spec->mounts->len; index++) {
        const char *target = ((const Mount *)spec->mounts->pdata[index])->target;
        if (gives_way ? path_is_within(target, folders[folder].place)
                      : g_str_equal(target, folders[folder].place))
            return true;
    }
    return false;
}

static void add_mount(GPtrArray *mounts, LastingFolder folder, const char *source)
{
    g_ptr_array_add(mounts, mount_new(source, folders[folder].place, folders[folder].read_only));
}

GPtrArray *lasting_mounts(const Placement *placement, const JobSpec *spec)
{
    const Cloud *cloud = placement->site->cloud;
    GPtrArray *mounts = g_ptr_array_new_with_free_func(mount_free);
    for (LastingFolder folder = 0; folder < G_N_ELEMENTS(folders); folder++) {
        if (!lasting_exists(cloud, folder) || is_replaced(cloud, folder, spec))
            continue;
        g_autofree char *source = has_pods(cloud) ? lasting_pod_source(cloud, folder)
                                                  : lasting_task_path(cloud, placement->task, folder, false);
        add_mount(mounts, folder, source);
    }
    return mounts;
}

GPtrArray *lasting_link_mounts(const Cloud *cloud)
{
    GPtrArray *mounts = g_ptr_array_new_with_free_func(mount_free);
    for (LastingFolder folder = 0; folder < G_N_ELEMENTS(folders); folder++) {
        if (!lasting_is_reachable(cloud, folder) || !lies_apart(cloud, folder))
            continue;
        g_autofree char *source = lasting_pod_source(cloud, folder);
        add_mount(mounts, folder, source);
    }
    return mounts;
}

/* A folder of datasets that the configuration names is somebody else's to make. */
static bool is_made_on_use(const Cloud *cloud, LastingFolder folder)
{
    if (has_pods(cloud))
        return lasting_is_reachable(cloud, folder) && !lies_apart(cloud, folder);
    return folder == LASTING_USER_HOME || !configured(cloud, folder);
}

void lasting_request_folders(const Placement *placement, Buffer *request)
{
    const Cloud *cloud = placement->site->cloud;
    for (LastingFolder folder = 0; folder < G_N_ELEMENTS(folders); folder++) {
        if (!is_made_on_use(cloud, folder))
            continue;
        g_autofree char *path = lasting_task_path(cloud, placement->task, folder, false);
        /* A team's homes may lie where every user can make folders. */
        bool may_be_taken = folder == LASTING_USER_HOME && cloud->identity && !has_pods(cloud);
        message_add_text(request, may_be_taken ? REQUEST_HOME_FOLDER : REQUEST_FOLDER, path);
    }
}

bool lasting_check_path(const Cloud *cloud, const char *path, GError **error)
{
    for (LastingFolder folder = 0; folder < G_N_ELEMENTS(folders); folder++) {
        if (path_is_within(path, folders[folder].place) && !lasting_exists(cloud, folder))
            return error_set(error, ERROR_INVALID, "cloud %s has no %s; give it `storage` or `%s`",
                             cloud_of_files(cloud)->config->name, folders[folder].place, folders[folder].key);
    }
    return true;
}

bool lasting_check_job(const Cloud *cloud, const JobSpec *spec, GError **error)
{
    return !spec->workdir || mounts_cover(spec->mounts, spec->workdir) ||
           lasting_check_path(cloud, spec->workdir, error);
}
