#include "spec/outside_config.h"

#include <string.h>

#include "spec/values.h"
#include "storage/address.h"

enum {
    ENDPOINT_COUNT_LIMIT = 100,
};

static bool read_endpoints(const Value *value, GError **error)
{
    size_t count = node_item_count(value->node);
    if (count > ENDPOINT_COUNT_LIMIT)
        return error_set(error, ERROR_INVALID, "past the limit of %d addresses", ENDPOINT_COUNT_LIMIT);
    char **endpoints = g_new0(char *, count + 1);
    *(char ***)value->field = endpoints;
    for (size_t index = 0; index < count; index++) {
        Value item = *value;
        item.node = node_item_at(value->node, index);
        item.field = (void *)&endpoints[index];
        value->cursor->line = item.node->line;
        if (!endpoint_type.read(&item, error))
            return false;
    }
    return true;
}

static const ValueType endpoints_type = {
    .read = read_endpoints, .write = strings_field_write, .clear = strings_field_clear};

const Key storage_config_keys[] = {
    {"endpoint", &endpoint_type, .offset = offsetof(StorageConfig, endpoint)},
    {"fds_endpoint", &endpoint_type, .offset = offsetof(StorageConfig, fds_endpoint)},
    {"endpoints", &endpoints_type, .offset = offsetof(StorageConfig, endpoints)},
    {"region", &word_type, .offset = offsetof(StorageConfig, region)},
    {"profile", &word_type, .offset = offsetof(StorageConfig, profile)},
    {"bucket", &bucket_type, .offset = offsetof(StorageConfig, bucket)},
    {0},
};

const Key notify_config_keys[] = {
    {"webhooks", &endpoints_type, .offset = offsetof(NotifyConfig, webhooks)},
    {0},
};

char **storage_config_endpoints(const StorageConfig *config)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    if (config->endpoint)
        g_strv_builder_add(all, config->endpoint);
    if (config->fds_endpoint)
        g_strv_builder_add(all, config->fds_endpoint);
    if (config->endpoints)
        g_strv_builder_addv(all, (const char **)config->endpoints);
    return g_strv_builder_end(all);
}

json_t *storage_config_describe(const StorageConfig *config, bool is_for_own_user)
{
    StorageConfig shown = *config;
    if (!is_for_own_user) {
        shown.profile = NULL;
        shown.bucket = NULL;
    }
    return schema_write(storage_config_keys, &shown);
}

/* Servers differ on escaped slashes, backslashes and parameters, so any ".." may lead out of the prefix. */
static bool path_may_climb(const char *path)
{
    g_autofree char *plain = g_uri_unescape_string(path, NULL);
    return !plain || strstr(plain, "..") || strpbrk(plain, "\\%");
}

bool notify_config_allows(const NotifyConfig *config, const char *webhook)
{
    /* Without its query, it must be as plain as an endpoint, which every parser reads alike. */
    g_autofree char *start = g_strndup(webhook, strcspn(webhook, "?"));
    const char *scheme_end = strstr(start, "://");
    const char *path = scheme_end ? strchr(scheme_end + strlen("://"), '/') : NULL;
    g_autofree char *origin = g_strndup(start, path ? (size_t)(path - start) : strlen(start));
    g_autoptr(GUri) parsed_origin = scheme_end ? endpoint_parse(origin, NULL) : NULL;
    path = path ? path : "";
    if (!parsed_origin || strpbrk(origin, "\\%") || path_may_climb(path))
        return false;
    for (char **each = config->webhooks; each && *each; each++) {
        g_autoptr(GUri) prefix = endpoint_parse(*each, NULL);
        size_t length = endpoint_path_length(prefix);
        if (endpoints_share_origin(parsed_origin, prefix) &&
            strncmp(path, g_uri_get_path(prefix), length) == 0 && (!path[length] || path[length] == '/'))
            return true;
    }
    return false;
}
