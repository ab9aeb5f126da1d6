/* The keys of the configuration file, and their defaults. */
#include "spec/config.h"

#include "spec/cloud_config.h"
#include "spec/opus_config.h"
#include "spec/rule_book.h"
#include "spec/values.h"

#define GIBIBYTE (INT64_C(1) << 30)

enum {
    DEFAULT_PACKAGE_FILES = 100000,
};

/* The file's shape: the local cloud is a section beside the other keys. */
typedef struct ConfigFile {
    Config config;
    CloudConfig local;
} ConfigFile;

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
    {"default_queue", &word_type, .offset = offsetof(ConfigFile, config.scheduling.default_queue)},
    {"queues", &queues_type, .offset = offsetof(ConfigFile, config.scheduling.queues)},
    {"scheduling", .offset = offsetof(ConfigFile, config.scheduling), .members = scheduling_keys},
    {LOCAL_CLOUD, .offset = offsetof(ConfigFile, local), .members = local_cloud_keys},
    {"logs", .members = log_keys},
    {"packages", .members = package_keys},
    {"images", .offset = offsetof(ConfigFile, config.images), .members = image_config_keys},
    {"storage", .offset = offsetof(ConfigFile, config.storage), .members = storage_config_keys},
    {"notify", .offset = offsetof(ConfigFile, config.notify), .members = notify_config_keys},
    {"team", .offset = offsetof(ConfigFile, config.team), .members = team_keys},
    {"notebooks", .offset = offsetof(ConfigFile, config.notebooks), .members = notebook_config_keys},
    {"pages", .offset = offsetof(ConfigFile, config.pages), .members = pages_keys},
    {"files", .offset = offsetof(ConfigFile, config.files), .members = files_keys},
    {"disk", .offset = offsetof(ConfigFile, config.disk), .members = disk_keys},
    {"why", &rule_books_type, .offset = offsetof(ConfigFile, config.rule_books)},
    {"clouds", &clouds_type, .offset = offsetof(ConfigFile, config.clouds)},
    {0},
};

void config_free(Config *config)
{
    if (!config)
        return;
    g_free(config->default_cloud);
    scheduling_config_clear(&config->scheduling);
    schema_clear(image_config_keys, &config->images);
    schema_clear(storage_config_keys, &config->storage);
    schema_clear(notify_config_keys, &config->notify);
    schema_clear(team_keys, &config->team);
    schema_clear(pages_keys, &config->pages);
    schema_clear(files_keys, &config->files);
    rule_books_type.clear(&config->rule_books);
    g_ptr_array_unref(config->clouds);
    g_ptr_array_unref(config->warnings);
    g_free(config);
}

const CloudConfig *config_find_cloud(const Config *config, const char *name)
{
    for (guint index = 0; index < config->clouds->len; index++) {
        const CloudConfig *cloud = config->clouds->pdata[index];
        if (g_str_equal(cloud->name, name))
            return cloud;
    }
    return NULL;
}

static bool check_default_cloud(const Config *config, const Document *document, GError **error)
{
    g_autofree char *name = cloud_name_without_group(config->default_cloud);
    return config_find_cloud(config, name) ||
           document_fail(document, node_member(document->root, "default_cloud")->line, error,
                         "default_cloud: there is no cloud '%s'; use " LOCAL_CLOUD " or one of `clouds`",
                         config->default_cloud);
}

static bool read_document(ConfigFile *file, const Document *document, GError **error)
{
    if (!schema_read(config_keys, document, file, error))
        return false;
    if (file->local.millicores == 0)
        return document_fail(document, node_member(node_member(document->root, LOCAL_CLOUD), "cpus")->line,
                             error,
                             LOCAL_CLOUD ".cpus: no job would fit; give a number above 0, or leave it out");
    return true;
}

static char *text_or(char *text, const char *fallback)
{
    return text ? text : g_strdup(fallback);
}

Config *config_load(const char *path, GError **error)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(Document) document = document_read_file(path, &fault);
    if (!document && !error_is(fault, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return NULL;
    }
    ConfigFile file = {0};
    schema_clear(config_keys, &file);
    file.local.env = g_new0(char *, 1);
    if (document && !read_document(&file, document, error)) {
        schema_clear(config_keys, &file);
        return NULL;
    }

    CloudConfig *local = g_memdup2(&file.local, sizeof file.local);
    local->name = g_strdup(LOCAL_CLOUD);
    local->type = g_strdup(LOCAL_CLOUD);
    local->scratch = text_or(local->scratch, DEFAULT_SCRATCH);

    g_autoptr(Config) config = g_memdup2(&file.config, sizeof file.config);
    config->default_cloud = text_or(config->default_cloud, LOCAL_CLOUD);
    config->log_limit = number_or(config->log_limit, 10 * GIBIBYTE);
    config->package_size = number_or(config->package_size, 2 * GIBIBYTE);
    config->package_files = number_or(config->package_files, DEFAULT_PACKAGE_FILES);
    if (!config->clouds)
        config->clouds = g_ptr_array_new_with_free_func(cloud_config_free);
    g_ptr_array_insert(config->clouds, 0, local);
    config->warnings = g_ptr_array_new_with_free_func(g_free);
    opus_add_clouds(config);
    if (!scheduling_config_check(&config->scheduling, config->clouds, document, error) ||
        !team_config_finish(&config->team, document, error) ||
        !pages_config_finish(&config->pages, document, error))
        return NULL;
    return !document || check_default_cloud(config, document, error) ? g_steal_pointer(&config) : NULL;
}
