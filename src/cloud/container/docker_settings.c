#include "cloud/container/docker_settings.h"

#include <inttypes.h>

#include "cloud/container/mounts.h"
#include "cloud/container/registry.h"

enum {
    LEAST_MEMORY = 6 * 1024 * 1024, /* the runner keeps a smaller limit by itself */
    CPU_PERIOD = 100 * 1000,        /* microseconds */
};

int64_t docker_memory_limit(int64_t bytes)
{
    return MAX(bytes, LEAST_MEMORY);
}

static void set_number(json_t *object, const char *key, int64_t number)
{
    json_object_set_new(object, key, json_integer(number));
}

/* Of the API's two forms, one cannot hold a colon, and Podman splits the other at commas. */
static void add_mount(json_t *host, const Mount *mount)
{
    g_autofree char *bind =
        g_strconcat(mount->source, ":", mount->target, mount->read_only ? ":ro" : "", NULL);
    if (strpbrk(bind, ",\"") && !strchr(mount->source, ':') && !strchr(mount->target, ':')) {
        json_array_append_new(json_object_get(host, "Binds"), json_from_bytes(bind));
        return;
    }
    json_array_append_new(json_object_get(host, "Mounts"),
                          json_pack("{ss so so sb}", "Type", "bind", "Source", json_from_bytes(mount->source),
                                    "Target", json_from_bytes(mount->target), "ReadOnly", mount->read_only));
}

/* Installing and set-up are not to be limited, so a job that has either gets its memory limit later. */
static void add_limits(json_t *host, const Placement *placement, const JobSpec *spec)
{
    bool prepares = spec->setup || placement->site->cloud->config->setup ||
                    (placement->job->package && spec->install == 1);
    if (spec->memory > 0 && !prepares) {
        set_number(host, "Memory", docker_memory_limit(spec->memory));
        set_number(host, "MemorySwap", docker_memory_limit(spec->memory));
    }
    if (spec->millicores > 0) {
        set_number(host, "CpuPeriod", CPU_PERIOD);
        set_number(host, "CpuQuota", spec->millicores * CPU_PERIOD / 1000);
    }
    /* Only what is used of it takes memory, and that counts towards the job's limit. */
    int64_t node_memory = message_number(buffer_bytes(&placement->site->facts), NODE_MEMORY);
    set_number(host, "ShmSize", spec->shm > 0 ? spec->shm : node_memory);
}

void docker_drop_limits(json_t *settings)
{
    static const char *const keys[] = {"Memory", "MemorySwap", "CpuPeriod", "CpuQuota"};
    for (size_t index = 0; index < G_N_ELEMENTS(keys); index++)
        json_object_del(json_object_get(settings, "HostConfig"), keys[index]);
}

/* All of them, as `--gpus all` would, since it is the runner in there that takes the task's. */
static void add_gpus(json_t *host)
{
    json_object_set_new(host, "DeviceRequests",
                        json_pack("[{si s[[s]]}]", "Count", -1, "Capabilities", "gpu"));
}

/* The same; the runner removes those that it does not take. */
static void add_npus(json_t *host, const Site *site)
{
    json_t *devices = json_array();
    MESSAGE_FOREACH(node, buffer_bytes(&site->facts), NODE_NPU_NODE) {
        const char *path = field_text(node);
        json_array_append_new(devices, json_pack("{ss ss ss}", "PathOnHost", path, "PathInContainer", path,
                                                 "CgroupPermissions", "rw"));
    }
    json_object_set_new(host, "Devices", devices);
}

/* The runner needs to trace in order to measure the job's memory, and so do profilers. SELinux would have the
 * user's folders relabelled. */
static json_t *host_settings(const Placement *placement, const JobSpec *spec)
{
    json_t *host = json_pack("{s[] s[] ss ss sb si s[s] s[s]}", "Binds", "Mounts", "NetworkMode", "host",
                             "UsernsMode", "host", "Init", false, "PidsLimit", -1, "CapAdd", "SYS_PTRACE",
                             "SecurityOpt", "label=disable");
    g_autoptr(GPtrArray) mounts = container_mounts(placement, spec);
    for (guint index = 0; index < mounts->len; index++)
        add_mount(host, mounts->pdata[index]);
    if (spec)
        add_limits(host, placement, spec);
    if (spec && spec->gpu.milli > 0)
        add_gpus(host);
    if (spec && spec->npu.milli > 0)
        add_npus(host, placement->site);
    return host;
}

json_t *docker_container_settings(const Placement *placement, const JobSpec *spec, Image image)
{
    g_autofree char *reference = image_reference(placement->task->role->image);
    g_autofree char *identity = g_strconcat("CONTAINER_IMAGE_ID=", image.id, NULL);
    g_autofree char *job_id = g_strdup_printf("%" PRId64, placement->job->id);
    return json_pack("{ss s[s] s[so] ss ss s[s] s{ss} s{s[s]} ss so}", "Image", reference, "Entrypoint",
                     CONTAINED_RUNNER, "Cmd", "run", json_from_bytes(placement->task_folder), "User", "0:0",
                     "WorkingDir", "/", "Env", identity, "Labels", "stoker.job", job_id, "Healthcheck",
                     "Test", "NONE", "StopSignal", "SIGTERM", "HostConfig", host_settings(placement, spec));
}
