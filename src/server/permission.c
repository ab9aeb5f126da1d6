#include "server/permission.h"

#include "cloud/lasting_folders.h"
#include "server/images/catalog.h"
#include "server/notification.h"
#include "spec/container_values.h"
#include "spec/values.h"

static bool pods_are_root(const Cloud *cloud)
{
    const char *user = cloud->config->cluster.user;
    return !user || g_ascii_strtoll(user, NULL, 10) == 0;
}

/* Elsewhere a mount gives only what the user's account may have. A kubelet mounts as root, and would follow a
 * link that the user has put below an allowed folder. */
static bool check_mount(const Cloud *cloud, const Mount *mount, GError **error)
{
    bool has_pods = cloud->type->is_container_service;
    bool is_node_path = has_pods && *mount->source == '/';
    if (!allowance_check_mount(&cloud->config->allow, mount->source, mount->read_only, has_pods, error))
        return false;
    return !is_node_path || !pods_are_root(cloud) ||
           error_set(error, ERROR_FORBIDDEN,
                     "pods run as root here, so they get no folder of a node; mount a claim, or ask an "
                     "administrator to give the cloud a `user`");
}

/* There, such a link could lead to another user's part of the claim. */
static bool check_not_below_home(const Cloud *cloud, const char *source, GError **error)
{
    bool is_below = path_is_from_home(source) && source[1 + strspn(source + 1, "/")] != '\0';
    return !is_below || !cloud->type->is_container_service ||
           error_set(error, ERROR_FORBIDDEN,
                     "pods can mount ~/ only as a whole; do that, or find the folder in /stoker");
}

/* An engine mounts the folder that a job works in, unless the job has it already. */
static bool check_workdir(const Cloud *cloud, const JobSpec *spec, GError **error)
{
    bool is_mounted = spec->workdir && !lasting_covers(spec->workdir) && !cloud->type->is_container_service &&
                      !g_str_equal(spec->workdir, "/") && !mounts_cover(spec->mounts, spec->workdir);
    return !is_mounted || allowance_check_mount(&cloud->config->allow, spec->workdir, false, false, error);
}

static bool check_image(const Call *call, const Cloud *cloud, const char *image, GError **error)
{
    ImageStanding standing = images_standing(call->server, call->owner, image);
    if (standing == IMAGE_PUBLIC || standing == IMAGE_OWN || g_strcmp0(image, cloud->config->image) == 0)
        return true;
    if (standing == IMAGE_OTHERS)
        return error_set(error, ERROR_FORBIDDEN,
                         "the image %s is another user's; an administrator can add it to `images.public`",
                         image);
    return allowance_check_image(&cloud->config->allow, image, error);
}

static bool check_container(const Call *call, const Cloud *cloud, const JobSpec *spec, GError **error)
{
    if (!check_image(call, cloud, spec->image, error))
        return false;
    for (guint index = 0; spec->mounts && index < spec->mounts->len; index++) {
        const Mount *mount = spec->mounts->pdata[index];
        if (!check_mount(cloud, mount, error) || !check_not_below_home(cloud, mount->source, error))
            return false;
    }
    DATASET_FOREACH(dataset, spec->datasets) {
        bool is_mounted = !dataset_is_fetched(dataset) && !lasting_covers(dataset->source);
        if (is_mounted && !check_mount(cloud, &(Mount){dataset->source, .read_only = true}, error))
            return false;
    }
    return check_workdir(cloud, spec, error);
}

/* A job in a framework is inside whatever that is, which was checked in its turn. */
static bool check_task(const Call *call, const Cloud *cloud, const JobSpec *spec, GError **error)
{
    if (spec->image)
        return check_container(call, cloud_of_files(cloud), spec, error);
    return cloud->parent || cloud->config->allow.host_jobs != 0 ||
           error_set(error, ERROR_FORBIDDEN,
                     "jobs run only in containers; choose an image with -d (`stoker image list` shows some)");
}

static bool check_job(const Call *call, const SubmitRequest *submission, const RoleList *roles,
                      GError **error)
{
    const Cloud *cloud = submission->cloud;
    ROLE_FOREACH(role, roles) {
        if (!check_task(call, cloud, role->spec, error))
            return false;
    }
    /* On Kubernetes the group can only be the cloud's own namespace. A queue's is the administrator's. */
    const char *partition = cloud->type->is_container_service || submission->queue ? NULL : submission->group;
    return !cloud->type->scheduler ||
           allowance_check_options(&cloud->config->allow, submission->spec, partition, error);
}

bool permission_check_job(const Call *call, const SubmitRequest *submission, const RoleList *roles,
                          GError **error)
{
    const char *cloud_name = cloud_of_files(submission->cloud)->config->name;
    if (submission->spec->notify.command && !notification_cloud(call->server, call->owner, cloud_name, error))
        return false;
    if (call->owner == PERSONAL_OWNER || check_job(call, submission, roles, error))
        return true;
    g_prefix_error(error, "on %s, ", submission->cloud->config->name);
    return false;
}
