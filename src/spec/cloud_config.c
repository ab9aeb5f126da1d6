#include "spec/cloud_config.h"

#include "base/home.h"
#include "spec/container_values.h"
#include "spec/device_values.h"
#include "spec/values.h"
#include "wire/link.h"

#define FIELD(member) .offset = offsetof(CloudConfig, member)
#define POD_SCRATCH "/stoker-scratch"

enum {
    HOST_COUNT_LIMIT = 256,
    LEAST_POLL_INTERVAL = 100,
};

// clang-format off
#define COMMON_KEYS \
    {"scratch", &cloud_path_type, FIELD(scratch)}, \
    {"userhome", &remote_path_type, FIELD(userhome)}, \
    {"gdata", &remote_path_type, FIELD(gdata)}, \
    {"dataset_cache", FIELD(dataset_cache), .members = dataset_cache_keys}, \
    {"setup", &shell_code_type, FIELD(setup), .limit = CLOUD_SETUP_LIMIT}, \
    {"env", &variables_type, FIELD(env)}, \
    {"allow", FIELD(allow), .members = allowance_keys}, \
    {"cpus_per_gpu", &cores_type, FIELD(millicores_per_gpu)}, \
    {"memory_per_gpu", &size_type, FIELD(memory_per_gpu)}

/* Of a cloud whose machines Stoker packs itself. */
#define PACKED_KEYS \
    {"cpus", &cores_type, FIELD(millicores)}, \
    {"memory", &size_type, FIELD(memory)}, \
    {"gpus", &device_list_type, FIELD(device_models[DEVICE_GPU])}, \
    {"npus", &device_list_type, FIELD(device_models[DEVICE_NPU])}, \
    {"gpu_guests", &arguments_type, FIELD(gpu_guests)}, \
    {"gpu_locks", &path_type, FIELD(gpu_locks)}, \
    {"engine", &engine_type, FIELD(engine)}, \
    {"engine_socket", &remote_path_type, FIELD(engine_socket)}, \
    {"cgroup", &word_type, FIELD(cgroup)}

#define REMOTE_KEYS \
    {"type", &word_type, FIELD(type)}, \
    {"root", &remote_path_type, FIELD(root)}, \
    {"sshOptions", &arguments_type, FIELD(ssh_options)}

const Key local_cloud_keys[] = {
    PACKED_KEYS,
    {"root", &path_type, FIELD(root)},
    {"helper", &path_type, FIELD(helper)},
    COMMON_KEYS,
    {0},
};

static const Key ssh_keys[] = {
    {"hosts", &arguments_type, FIELD(hosts)},
    PACKED_KEYS,
    REMOTE_KEYS,
    COMMON_KEYS,
    {0},
};

static const Key slurm_keys[] = {
    {"loginNode", &word_type, FIELD(login_node)},
    {"helper", &path_type, FIELD(helper)},
    {"partition", &word_type, FIELD(slurm.partition)},
    {"slurm", FIELD(slurm), .members = slurm_option_keys},
    {"poll_interval", &duration_type, FIELD(poll_interval)},
    {"vanish_wait", &duration_type, FIELD(vanish_wait)},
    {"install_on_login", &flag_type, FIELD(install_on_login)},
    {"engine", &engine_type, FIELD(engine)},
    REMOTE_KEYS,
    COMMON_KEYS,
    {0},
};

static const Key kubernetes_keys[] = {
    {"type", &word_type, FIELD(type)},
    {"kubeconfig", &path_type, FIELD(cluster.kubeconfig)},
    {"context", &word_type, FIELD(cluster.context)},
    {"namespace", &object_name_type, FIELD(cluster.namespace)},
    {"storage", &object_name_type, FIELD(cluster.storage)},
    {"root", &remote_path_type, FIELD(root)},
    {"image", &image_type, FIELD(image)},
    {"link_image", &image_type, FIELD(cluster.link_image)},
    {"user", &user_ids_type, FIELD(cluster.user)},
    {"cluster_domain", &object_name_type, FIELD(cluster.domain)},
    {"gpu_resource", &word_type, FIELD(cluster.device_resources[DEVICE_GPU])},
    {"npu_resource", &word_type, FIELD(cluster.device_resources[DEVICE_NPU])},
    {"gpu_model_label", &word_type, FIELD(cluster.gpu_model_label)},
    {"unschedulable_wait", &timeout_type, FIELD(cluster.unschedulable_wait)},
    {"collect_wait", &duration_type, FIELD(cluster.collect_wait)},
    {"vanish_wait", &duration_type, FIELD(vanish_wait)},
    {"kubernetes", FIELD(kubernetes), .members = kubernetes_option_keys},
    COMMON_KEYS,
    {0},
};
// clang-format on

static const struct {
    const char *type;
    const Key *keys;
} cloud_kinds[] = {{"ssh", ssh_keys}, {"slurm", slurm_keys}, {"kubernetes", kubernetes_keys}};

/* Every field belongs to some kind, and one of another kind must be unset too. */
static void clear_fields(CloudConfig *cloud)
{
    for (size_t index = 0; index < G_N_ELEMENTS(cloud_kinds); index++)
        schema_clear(cloud_kinds[index].keys, cloud);
}

char *cloud_name_without_group(const char *choice)
{
    return g_strndup(choice, strcspn(choice, ":"));
}

void cloud_config_free(void *cloud)
{
    clear_fields(cloud);
    g_free(((CloudConfig *)cloud)->name);
    g_free(cloud);
}

static const Key *keys_for(const Node *cloud, GError **error)
{
    const Node *type = node_member(cloud, "type");
    for (size_t index = 0; type && type->text && index < G_N_ELEMENTS(cloud_kinds); index++) {
        if (g_str_equal(type->text, cloud_kinds[index].type))
            return cloud_kinds[index].keys;
    }
    error_set(error, ERROR_INVALID, "give it `type: ssh`, `type: slurm` or `type: kubernetes`");
    return NULL;
}

static bool check_destination(const char *destination, GError **error)
{
    return !destination || (*destination && *destination != '-' && !strpbrk(destination, " \t\n")) ||
           error_set(error, ERROR_INVALID, "a host is written as for ssh: NAME or USER@NAME");
}

static bool check_cloud(const CloudConfig *cloud, const Key *keys, GError **error)
{
    if (g_str_equal(cloud->name, LOCAL_CLOUD) || !*cloud->name ||
        cloud->name[strspn(cloud->name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.")])
        return error_set(error, ERROR_INVALID,
                         "name a cloud with letters, digits and -_. and not `" LOCAL_CLOUD "`");
    if (keys == ssh_keys && (!cloud->hosts || g_strv_length(cloud->hosts) > HOST_COUNT_LIMIT))
        return error_set(error, ERROR_INVALID, "list 1 to %d `hosts`", HOST_COUNT_LIMIT);
    if (keys == slurm_keys && cloud->engine && !g_str_equal(cloud->engine, ENGINE_APPTAINER))
        return error_set(error, ERROR_INVALID, "on Slurm, images run with Apptainer; remove `engine`");
    if (cloud->poll_interval != SPEC_UNSET && cloud->poll_interval < LEAST_POLL_INTERVAL)
        return error_set(error, ERROR_INVALID, "give a `poll_interval` of 0.1s or more");
    for (char **host = cloud->hosts; host && *host; host++) {
        if (!check_destination(*host, error))
            return false;
        if (g_strv_contains((const char *const *)host + 1, *host))
            return error_set(error, ERROR_INVALID, "a host is listed twice; remove one");
    }
    return check_destination(cloud->login_node, error);
}

static bool needs_storage(const char *folder)
{
    return folder && *folder != '/' && !g_str_has_prefix(folder, CLAIM_SOURCE_PREFIX);
}

/* Without storage the jobs' files end up on this machine, and have the same paths in the pods. */
static bool settle_kubernetes(CloudConfig *cloud, GError **error)
{
    const char *root = cloud->root;
    if (cloud->cluster.storage && root && (*root == '/' || strstr(root, "..")))
        return error_set(error, ERROR_INVALID, "give `root` as a relative path, from the top of the claim");
    if (!cloud->cluster.storage && root && *root != '/')
        return error_set(error, ERROR_INVALID,
                         "without `storage`, `root` is a folder of this machine; give its absolute path");
    if (!cloud->cluster.storage && (needs_storage(cloud->userhome) || needs_storage(cloud->gdata)))
        return error_set(error, ERROR_INVALID,
                         "without `storage`, give `userhome` and `gdata` as claim=NAME/FOLDER");
    if (!cloud->cluster.storage && !root)
        cloud->root = g_build_filename(home_folder(), "clouds", cloud->name, NULL);
    if (!cloud->scratch)
        cloud->scratch = g_strdup(POD_SCRATCH);
    return true;
}

static bool read_cloud(CloudConfig *cloud, const Node *node, Cursor *cursor, GError **error)
{
    const Key *keys = keys_for(node, error);
    if (!keys || !schema_read_members(keys, node, cloud, cursor, error))
        return false;
    if (keys == kubernetes_keys && !settle_kubernetes(cloud, error))
        return false;
    if (!cloud->root)
        cloud->root = g_strdup(DEFAULT_REMOTE_ROOT);
    if (!cloud->scratch)
        cloud->scratch = g_strdup(DEFAULT_SCRATCH);
    return check_cloud(cloud, keys, error);
}

bool cloud_config_read(void *clouds, const char *name, const Node *node, Cursor *cursor, GError **error)
{
    CloudConfig *cloud = g_new0(CloudConfig, 1);
    clear_fields(cloud);
    cloud->name = g_strdup(name);
    cloud->env = g_new0(char *, 1);
    if (!read_cloud(cloud, node, cursor, error)) {
        cloud_config_free(cloud);
        return false;
    }
    g_ptr_array_add(clouds, cloud);
    return true;
}

static bool read_clouds(const Value *value, GError **error)
{
    const Node *map = value->node;
    if (!node_expect(map, NODE_MAP, "lines of the form `NAME: {type: ...}`", error))
        return false;
    if (map->keys->len > CLOUD_COUNT_LIMIT)
        return error_set(error, ERROR_INVALID, "more than the limit of %d clouds; remove some",
                         CLOUD_COUNT_LIMIT);
    GPtrArray *clouds = g_ptr_array_new_with_free_func(cloud_config_free);
    *(GPtrArray **)value->field = clouds;
    return map_read_members(value, cloud_config_read, clouds, error);
}

const ValueType clouds_type = {.read = read_clouds, .clear = array_field_clear};

static int64_t for_its_gpus(const JobSpec *spec, int64_t each)
{
    return MIN(each, INT64_MAX / WHOLE_DEVICE / DEVICE_ID_LIMIT) * spec->gpu.milli / WHOLE_DEVICE;
}

/* A part of a GPU comes with as large a part of the rest. */
int64_t cloud_config_millicores(const CloudConfig *config, const JobSpec *spec, int64_t fallback)
{
    if (spec->millicores != SPEC_UNSET)
        return spec->millicores;
    bool goes_by_gpus = spec->gpu.milli > 0 && config->millicores_per_gpu != SPEC_UNSET;
    return goes_by_gpus ? for_its_gpus(spec, config->millicores_per_gpu) : fallback;
}

int64_t cloud_config_memory(const CloudConfig *config, const JobSpec *spec)
{
    if (spec->memory != SPEC_UNSET)
        return spec->memory;
    return config->memory_per_gpu == SPEC_UNSET ? 0 : for_its_gpus(spec, config->memory_per_gpu);
}
