/* What a pod has mounted. */
#include <inttypes.h>

#include "cloud/dataset_places.h"
#include "cloud/kubernetes/manifests.h"
#include "cloud/kubernetes/names.h"
#include "cloud/lasting_folders.h"
#include "spec/container_values.h"
#include "spec/values.h"
#include "wire/dataset.h"

#define USERS_FOLDER "users"

typedef struct Attachment {
    const char *target;
    const char *folder; /* within the volume, or NULL */
    bool read_only;
} Attachment;

static json_t *mounts_of(const json_t *pod)
{
    return json_object_get(json_array_get(json_object_get(pod, "containers"), 0), "volumeMounts");
}

/* Takes over the source. A pod that names one claim in two volumes may never start. */
static const char *provide_volume(json_t *pod, const char *kind, json_t *source)
{
    json_t *volumes = json_object_get(pod, "volumes");
    size_t index = 0;
    json_t *volume = NULL;
    json_array_foreach(volumes, index, volume) {
        if (!g_str_equal(kind, "emptyDir") && json_equal(json_object_get(volume, kind), source)) {
            json_decref(source);
            return json_get_text(volume, "name");
        }
    }
    g_autofree char *name = g_strdup_printf("volume-%zu", index);
    volume = json_pack("{ss so}", "name", name, kind, source);
    json_array_append_new(volumes, volume);
    return json_get_text(volume, "name");
}

/* The first mount at a target stays. */
static void attach(json_t *pod, const char *kind, json_t *source, Attachment attachment)
{
    g_autoptr(json_t) target = json_from_bytes(attachment.target);
    size_t index = 0;
    const json_t *earlier = NULL;
    json_array_foreach(mounts_of(pod), index, earlier) {
        if (json_equal(json_object_get(earlier, "mountPath"), target)) {
            json_decref(source);
            return;
        }
    }
    json_t *mount = json_pack("{ss sO}", "name", provide_volume(pod, kind, source), "mountPath", target);
    if (attachment.folder && *attachment.folder)
        json_object_set_new(mount, "subPath", json_from_bytes(attachment.folder));
    if (attachment.read_only)
        json_object_set_new(mount, "readOnly", json_true());
    json_array_append_new(mounts_of(pod), mount);
}

static void attach_claim(json_t *pod, const char *claim, Attachment attachment)
{
    attach(pod, "persistentVolumeClaim", json_pack("{so}", "claimName", json_from_bytes(claim)), attachment);
}

/* The cloud's own claim, of which a team's user gets only their part. */
static void attach_storage(json_t *pod, const Cloud *cloud, Attachment attachment)
{
    g_autofree char *own =
        cloud->identity ? g_build_filename(USERS_FOLDER, cloud->identity->account, attachment.folder, NULL)
                        : NULL;
    attachment.folder = own ? own : attachment.folder;
    attach_claim(pod, cloud->config->cluster.storage, attachment);
}

void volumes_add_basics(json_t *pod, const Cluster *cluster)
{
    attach(pod, "configMap", json_pack("{ss si}", "name", cluster->runner_map, "defaultMode", 0555),
           (Attachment){RUNNER_FOLDER, .read_only = true});
    if (cluster->config->storage)
        attach_storage(pod, cluster->cloud, (Attachment){.target = STORAGE_PATH});
    else
        attach(pod, "emptyDir", json_object(), (Attachment){.target = cluster->cloud->config->root});
}

/* Without a type, a path that the node lacks would be made there, empty. */
static void add_mount(json_t *pod, const Cloud *cloud, const Mount *mount)
{
    Attachment attachment = {mount->target, .read_only = mount->read_only};
    if (path_is_from_home(mount->source)) {
        attachment.folder = mount->source + strspn(mount->source + 1, "/") + 1;
        attach_storage(pod, cloud, attachment);
    } else if (g_str_has_prefix(mount->source, CLAIM_SOURCE_PREFIX)) {
        g_auto(GStrv) parts = g_strsplit(mount->source + strlen(CLAIM_SOURCE_PREFIX), "/", 2);
        attachment.folder = parts[0] ? parts[1] : NULL;
        attach_claim(pod, parts[0], attachment);
    } else {
        attach(pod, "hostPath",
               json_pack("{so ss}", "path", json_from_bytes(mount->source), "type", "Directory"), attachment);
    }
}

/* Takes over the mounts. */
static void add_own_mounts(json_t *pod, const Cloud *cloud, GPtrArray *mounts)
{
    for (guint index = 0; index < mounts->len; index++)
        add_mount(pod, cloud, mounts->pdata[index]);
    g_ptr_array_unref(mounts);
}

void volumes_add_link(json_t *pod, const Cluster *cluster)
{
    add_own_mounts(pod, cluster->cloud, lasting_link_mounts(cluster->cloud));
}

/* The kubelet makes the user's part of the cache, with the mode of the folder above. */
static void add_datasets(json_t *pod, const Placement *placement, const JobSpec *spec)
{
    const Cloud *cloud = placement->site->cloud;
    add_own_mounts(pod, cloud, datasets_mounts(placement, spec));
    attach(pod, "emptyDir", json_object(), (Attachment){.target = CONTAINED_DATASETS});
    g_autofree char *part = datasets_own_cache_name(placement->site, spec);
    for (int read_only = 0; part && read_only <= 1; read_only++)
        attach(pod, "hostPath",
               json_pack("{so ss}", "path", json_from_bytes(cloud->config->dataset_cache.path), "type",
                         "Directory"),
               (Attachment){datasets_own_cache_target(read_only), part, read_only});
    json_array_append_new(json_object_get(json_array_get(json_object_get(pod, "containers"), 0), "env"),
                          json_pack("{ss s{s{ss}}}", "name", DATASET_NODE_VARIABLE, "valueFrom", "fieldRef",
                                    "fieldPath", "spec.nodeName"));
}

void volumes_add_task(json_t *pod, const Placement *placement, const JobSpec *spec)
{
    const CloudConfig *config = placement->site->cloud->config;
    for (guint index = 0; spec->mounts && index < spec->mounts->len; index++)
        add_mount(pod, placement->site->cloud, spec->mounts->pdata[index]);
    add_own_mounts(pod, placement->site->cloud, lasting_mounts(placement, spec));
    if (spec->datasets)
        add_datasets(pod, placement, spec);
    /* Only what is used of it takes memory, and that counts towards the task's limit. */
    g_autofree char *size = spec->shm > 0 ? g_strdup_printf("%" PRId64, spec->shm) : NULL;
    attach(pod, "emptyDir", json_pack("{ss ss*}", "medium", "Memory", "sizeLimit", size),
           (Attachment){.target = "/dev/shm"});
    g_autofree char *scratch = task_user_path(placement->task, config->scratch);
    attach(pod, "emptyDir", json_object(), (Attachment){.target = scratch});
}
