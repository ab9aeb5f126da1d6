/* The keys of the configuration file, and their defaults. */
#include "spec/config.h"

#include "spec/values.h"

#define LOCAL_CLOUD "local"
#define GIBIBYTE (INT64_C(1) << 30)

enum {
    DEFAULT_PACKAGE_FILES = 100000,
};

/* The file's shape: the local cloud is a section beside the other keys. */
typedef struct ConfigFile {
    Config config;
    CloudConfig local;
} ConfigFile;

static const Key cloud_keys[] = {
    {"cpus", &cores_type, .offset = offsetof(CloudConfig, millicores)},
    {"memory", &size_type, .offset = offsetof(CloudConfig, memory)},
    {"cgroup", &word_type, .offset = offsetof(CloudConfig, cgroup)},
    {"root", &path_type, .offset = offsetof(CloudConfig, root)},
    {"scratch", &path_type, .offset = offsetof(CloudConfig, scratch)},
    {"setup", &shell_code_type, .offset = offsetof(CloudConfig, setup), .limit = CLOUD_SETUP_LIMIT},
    {"env", &variables_type, .offset = offsetof(CloudConfig, env)},
    {.name = "cpus_per_gpu"},
    {.name = "memory_per_gpu"},
    {0},
};

static const Key log_keys[] = {
    {"limit", &size_type, .offset = offsetof(ConfigFile, config.log_limit)},
    {0},
};

static const Key package_keys[] = {
    {"max_size", &size_type, .offset = offsetof(ConfigFile, config.package_size)},
    {"max_files", &count_type, .offset = offsetof(ConfigFile, config.package_files)},
    {0},
};

static const Key config_keys[] = {
    {"default_cloud", &word_type, .offset = offsetof(ConfigFile, config.default_cloud)},
    {LOCAL_CLOUD, .offset = offsetof(ConfigFile, local), .members = cloud_keys},
    {"logs", .members = log_keys},
    {"packages", .members = package_keys},
    {.name = "clouds"},
    {0},
};

static void cloud_config_free(void *pointer)
{
    CloudConfig *cloud = pointer;
    schema_clear(cloud_keys, cloud);
    g_free(cloud->name);
    g_free(cloud->type);
    g_free(cloud);
}

void config_free(Config *config)
{
    if (!config)
        return;
    g_free(config->default_cloud);
    g_ptr_array_unref(config->clouds);
    g_free(config);
}

static bool read_document(ConfigFile *file, const Document *document, GError **error)
{
    if (!schema_read(config_keys, document, file, error))
        return false;
    const char *chosen = file->config.default_cloud;
    if (chosen && !g_str_equal(chosen, LOCAL_CLOUD))
        return document_fail(document, node_member(document->root, "default_cloud")->line, error,
                             "default_cloud: there is no cloud '%s'; the only one is " LOCAL_CLOUD, chosen);
    if (file->local.millicores == 0)
        return document_fail(document, node_member(node_member(document->root, LOCAL_CLOUD), "cpus")->line,
                             error,
                             LOCAL_CLOUD ".cpus: no job would fit; give a number above 0, or leave it out");
    return true;
}

static bool read_file(ConfigFile *file, const char *path, GError **error)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(Document) document = document_read_file(path, &fault);
    if (document)
        return read_document(file, document, error);
    if (error_is(fault, ERROR_NOT_FOUND))
        return true;
    g_propagate_error(error, g_steal_pointer(&fault));
    return false;
}

static int64_t number_or(int64_t number, int64_t fallback)
{
    return number == SPEC_UNSET ? fallback : number;
}

static char *text_or(char *text, const char *fallback)
{
    return text ? text : g_strdup(fallback);
}

Config *config_load(const char *path, GError **error)
{
    ConfigFile file = {0};
    schema_clear(config_keys, &file);
    file.local.env = g_new0(char *, 1);
    if (!read_file(&file, path, error)) {
        schema_clear(config_keys, &file);
        return NULL;
    }

    CloudConfig *local = g_memdup2(&file.local, sizeof file.local);
    local->name = g_strdup(LOCAL_CLOUD);
    local->type = g_strdup(LOCAL_CLOUD);
    local->scratch = text_or(local->scratch, "/tmp");

    Config *config = g_memdup2(&file.config, sizeof file.config);
    config->default_cloud = text_or(config->default_cloud, LOCAL_CLOUD);
    config->log_limit = number_or(config->log_limit, 10 * GIBIBYTE);
    config->package_size = number_or(config->package_size, 2 * GIBIBYTE);
    config->package_files = number_or(config->package_files, DEFAULT_PACKAGE_FILES);
    config->clouds = g_ptr_array_new_with_free_func(cloud_config_free);
    g_ptr_array_add(config->clouds, local);
    return config;
}
