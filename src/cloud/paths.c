/* Stored paths, and what they are on a site or for a task (cloud/cloud.h). */
#include <inttypes.h>

#include "base/home.h"
#include "cloud/cloud.h"
#include "spec/values.h"

char *cloud_stored_path(const Cloud *cloud, const char *name)
{
    return g_build_filename(cloud->config->root ? cloud->config->root : "", name, NULL);
}

static char *owned_folder(const Cloud *cloud, const char *kind, int64_t owner)
{
    g_autofree char *name = g_strdup_printf("%s/%" PRId64, kind, owner);
    return cloud_stored_path(cloud, name);
}

char *cloud_blob_cache(const Cloud *cloud, int64_t owner)
{
    return owned_folder(cloud, "cache/blobs", owner);
}

char *cloud_python_cache(const Cloud *cloud, int64_t owner)
{
    return owned_folder(cloud, "cache/python", owner);
}

static char *resolve(char *stored, const char *base)
{
    char *path = g_canonicalize_filename(stored, base);
    g_free(stored);
    return path;
}

char *site_path(const Site *site, char *stored)
{
    return resolve(stored, site_base(site));
}

char *task_path(const Task *task, char *stored)
{
    return resolve(stored, task->base ? task->base : home_folder());
}

char *task_user_path(const Task *task, const char *path)
{
    return path_expand_home(path, task->base ? task->base : g_get_home_dir());
}

char *task_blob_folder(const Cloud *cloud, const Job *job, const Task *task)
{
    bool works_in_home = cloud->type->is_submitters_machine && !cloud->config->root;
    return task_path(task, owned_folder(cloud, works_in_home ? "blobs" : "cache/blobs", job->owner));
}
