#include "cloud/container/mounts.h"

#include "cloud/dataset_places.h"
#include "cloud/lasting_folders.h"
#include "spec/cloud_config.h"
#include "spec/plan_devices.h"

static bool has_target(const GPtrArray *mounts, const char *path)
{
    for (guint index = 0; index < mounts->len; index++) {
        if (g_str_equal(path, ((const Mount *)mounts->pdata[index])->target))
            return true;
    }
    return false;
}

/* Takes over the path. Engines refuse two mounts with one target. */
static void add_in_place(GPtrArray *mounts, char *path, bool read_only)
{
    if (!has_target(mounts, path))
        g_ptr_array_add(mounts, mount_new(path, path, read_only));
    g_free(path);
}

/* A framework's tenants may. */
static bool uses_caches(const Job *job)
{
    return job->package || job->type || job->is_notebook;
}

GPtrArray *container_mounts(const Placement *placement, const JobSpec *spec)
{
    const Job *job = placement->job;
    const Cloud *cloud = placement->site->cloud;
    GPtrArray *mounts = g_ptr_array_new_with_free_func(mount_free);
    for (guint index = 0; spec && spec->mounts && index < spec->mounts->len; index++) {
        const Mount *mount = spec->mounts->pdata[index];
        g_autofree char *source = task_user_path(placement->task, mount->source);
        g_ptr_array_add(mounts, mount_new(source, mount->target, mount->read_only));
    }
    g_ptr_array_extend_and_steal(mounts, lasting_mounts(placement, spec));
    g_ptr_array_extend_and_steal(mounts, datasets_mounts(placement, spec));
    g_autofree char *workdir = task_user_path(placement->task, job->workdir);
    if (workdir && !g_str_equal(workdir, "/") && !mounts_cover(mounts, workdir))
        add_in_place(mounts, g_canonicalize_filename(workdir, "/"), false);
    g_ptr_array_add(mounts, mount_new(site_fact(placement->site, NODE_RUNNER), CONTAINED_RUNNER, true));
    add_in_place(mounts, task_path(placement->task, g_strdup(job->folder)), false);
    add_in_place(mounts, task_path(placement->task, g_strdup(job->files)), false);
    if (job->type)
        add_in_place(mounts, task_path(placement->task, cloud_stored_path(cloud, JOBS_FOLDER)), false);
    if (uses_caches(job)) {
        add_in_place(mounts, task_blob_folder(cloud, job, placement->task), true);
        add_in_place(mounts, task_path(placement->task, cloud_python_cache(cloud, job->owner)), false);
    }
    if (placement_takes_devices(placement))
        add_in_place(mounts, g_canonicalize_filename(gpu_lock_folder(cloud->config), "/"), false);
    MESSAGE_FOREACH(file, buffer_bytes(&placement->site->facts), NODE_NPU_FILE) {
        if (spec && spec->npu.milli > 0 && field_text(file))
            add_in_place(mounts, g_strdup(field_text(file)), true);
    }
    /* A container has a /tmp of its own. */
    g_autofree char *scratch = task_user_path(placement->task, cloud->config->scratch);
    if (!g_str_equal(scratch, DEFAULT_SCRATCH))
        add_in_place(mounts, g_canonicalize_filename(scratch, "/"), false);
    return mounts;
}

void container_request_folders(const Placement *placement, const JobSpec *spec, Buffer *request)
{
    const Job *job = placement->job;
    const Cloud *cloud = placement->site->cloud;
    g_autofree char *python_cache = task_path(placement->task, cloud_python_cache(cloud, job->owner));
    g_autofree char *blobs = task_blob_folder(cloud, job, placement->task);
    if (uses_caches(job)) {
        message_add_text(request, REQUEST_FOLDER, python_cache);
        message_add_text(request, REQUEST_FOLDER, blobs);
    }
    datasets_request_folders(placement, spec, request);
    if (placement_takes_devices(placement))
        message_add_text(request, REQUEST_SHARED_FOLDER, gpu_lock_folder(cloud->config));
    g_autofree char *scratch = task_user_path(placement->task, cloud->config->scratch);
    message_add_text(request, REQUEST_FOLDER, cloud->type->runs_on_sites ? scratch : NULL);
}
