#include "cloud/container/podman_settings.h"

#include <signal.h>

#define CDI_GPUS "nvidia.com/gpu=all"

static void add_mount(json_t *mounts, const char *source, const char *target, bool read_only)
{
    json_array_append_new(mounts,
                          json_pack("{ss ss ss s[ss]}", "type", "bind", "source", source, "destination",
                                    target, "options", "rbind", read_only ? "ro" : "rw"));
}

static json_t *translate_mounts(const json_t *host)
{
    json_t *mounts = json_array();
    size_t index = 0;
    const json_t *mount = NULL;
    json_array_foreach(json_object_get(host, "Mounts"), index, mount)
        add_mount(mounts, json_get_text(mount, "Source"), json_get_text(mount, "Target"),
                  json_get_flag(mount, "ReadOnly"));
    json_array_foreach(json_object_get(host, "Binds"), index, mount) {
        g_auto(GStrv) parts = g_strsplit(json_string_value(mount), ":", -1);
        add_mount(mounts, parts[0], parts[1], parts[2] != NULL);
    }
    return mounts;
}

static json_t *translate_variables(const json_t *settings)
{
    json_t *variables = json_object();
    size_t index = 0;
    const json_t *entry = NULL;
    json_array_foreach(json_object_get(settings, "Env"), index, entry) {
        g_auto(GStrv) parts = g_strsplit(json_string_value(entry), "=", 2);
        json_object_set_new(variables, parts[0], json_string(parts[1]));
    }
    return variables;
}

static json_t *translate_limits(const json_t *host)
{
    json_t *limits = json_pack("{s{sO}}", "pids", "limit", json_object_get(host, "PidsLimit"));
    if (json_object_get(host, "Memory"))
        json_object_set_new(limits, "memory",
                            json_pack("{sO sO}", "limit", json_object_get(host, "Memory"), "swap",
                                      json_object_get(host, "MemorySwap")));
    if (json_object_get(host, "CpuQuota"))
        json_object_set_new(limits, "cpu",
                            json_pack("{sO sO}", "quota", json_object_get(host, "CpuQuota"), "period",
                                      json_object_get(host, "CpuPeriod")));
    return limits;
}

bool podman_needs_own_settings(const json_t *settings)
{
    return json_object_get(json_object_get(settings, "HostConfig"), "DeviceRequests") != NULL;
}

json_t *podman_container_settings(const json_t *settings, const char *name)
{
    const json_t *host = json_object_get(settings, "HostConfig");
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"name", json_string(name)},
        {"image", json_incref(json_object_get(settings, "Image"))},
        {"entrypoint", json_incref(json_object_get(settings, "Entrypoint"))},
        {"command", json_incref(json_object_get(settings, "Cmd"))},
        {"user", json_incref(json_object_get(settings, "User"))},
        {"work_dir", json_incref(json_object_get(settings, "WorkingDir"))},
        {"labels", json_incref(json_object_get(settings, "Labels"))},
        {"healthconfig", json_incref(json_object_get(settings, "Healthcheck"))},
        {"cap_add", json_incref(json_object_get(host, "CapAdd"))},
        {"shm_size", json_incref(json_object_get(host, "ShmSize"))},
        {"netns", json_pack("{sO}", "nsmode", json_object_get(host, "NetworkMode"))},
        {"userns", json_pack("{sO}", "nsmode", json_object_get(host, "UsernsMode"))},
        {"selinux_opts", json_pack("[s]", "disable")},
        {"stop_signal", json_integer(SIGTERM)},
        {"env", translate_variables(settings)},
        {"mounts", translate_mounts(host)},
        {"resource_limits", translate_limits(host)},
        {"devices", json_pack("[{ss}]", "path", CDI_GPUS)},
    };
    json_t *translated = json_object();
    for (size_t index = 0; index < G_N_ELEMENTS(members); index++)
        json_object_set_new(translated, members[index].key, members[index].value);
    return translated;
}
