#include "server/secrets/storage_keys.h"

#include <string.h>

#include "base/text.h"
#include "server/secrets/vault.h"
#include "storage/address.h"
#include "storage/settings.h"

/* A member of a stored key. */
typedef struct KeyPart {
    const char *name;
    const char *variable;
    size_t limit;
    bool is_required;
} KeyPart;

static const KeyPart key_parts[] = {
    {"access_key", "AWS_ACCESS_KEY_ID", 256, true},
    {"secret", "AWS_SECRET_ACCESS_KEY", 1024, true},
    {"token", "AWS_SESSION_TOKEN", 16384, false},
    {"endpoint", "AWS_ENDPOINT_URL", 1024, false},
    {"region", "AWS_REGION", 63, false},
};

/* Else a user could have the server call any address that it can reach. */
static bool check_endpoint(const Server *server, int64_t owner, const char *endpoint, GError **error)
{
    g_autoptr(GUri) parsed = endpoint_parse(endpoint, error);
    if (!parsed || owner == PERSONAL_OWNER)
        return parsed != NULL;
    g_auto(GStrv) allowed = storage_config_endpoints(&server->config->storage);
    for (char **each = allowed; *each; each++) {
        g_autoptr(GUri) other = endpoint_parse(*each, NULL);
        if (endpoints_are_same(parsed, other))
            return true;
    }
    g_autofree char *listed = g_strjoinv(", ", allowed);
    return error_set(error, ERROR_INVALID,
                     "this server does not allow the endpoint %s; %s%s%sask an administrator to add it to "
                     "storage.endpoints",
                     endpoint, *listed ? "use " : "", listed, *listed ? ", or " : "");
}

static bool read_part(const KeyPart *part, const json_t *request, json_t *key, GError **error)
{
    const json_t *given = json_object_get(request, part->name);
    g_autofree char *text = g_strdup(json_string_value(given));
    if (given && !text && !json_is_null(given))
        return error_set(error, ERROR_INVALID, "%s must be a string", part->name);
    if (!text || !*g_strstrip(text))
        return !part->is_required ||
               error_set(error, ERROR_INVALID, "a key needs both its access key and its secret");
    if (strlen(text) > part->limit || !text_is_printable(text))
        return error_set(error, ERROR_INVALID, "%s must be one line of at most %zu bytes", part->name,
                         part->limit);
    json_object_set_new(key, part->name, json_string(text));
    return true;
}

json_t *storage_key_read(const Server *server, int64_t owner, json_t *request, GError **error)
{
    g_autoptr(json_t) key = json_object();
    g_autoptr(json_t) unknown = json_copy(request);
    for (const KeyPart *part = key_parts; part < key_parts + G_N_ELEMENTS(key_parts); part++) {
        if (!read_part(part, request, key, error))
            return NULL;
        json_object_del(unknown, part->name);
    }
    const char *endpoint = json_get_text(key, "endpoint");
    const char *region = json_get_text(key, "region");
    if (json_object_size(unknown) > 0)
        error_set(error, ERROR_INVALID, "a key has only access_key, secret, token, endpoint and region");
    else if (region && !region_is_valid(region))
        error_set(error, ERROR_INVALID, "the region is not a name such as eu-west-1; correct it");
    else if (!endpoint || check_endpoint(server, owner, endpoint, error))
        return g_steal_pointer(&key);
    return NULL;
}

static void fill_in(json_t *key, const char *name, const char *fallback)
{
    if (fallback && !json_object_get(key, name))
        json_object_set_new(key, name, json_string(fallback));
}

/* The administrator's list may have changed since the key was stored. */
static json_t *open_key(const Server *server, VaultSlot slot, bool is_fds, GError **error)
{
    const StorageConfig *config = &server->config->storage;
    g_autoptr(json_t) key = vault_open(server->vault, slot, error);
    if (!key)
        return NULL;
    fill_in(key, "endpoint", is_fds ? config->fds_endpoint : config->endpoint);
    fill_in(key, "region", config->region);
    const char *endpoint = json_get_text(key, "endpoint");
    if (!endpoint && is_fds)
        error_set(error, ERROR_INVALID,
                  "fds:// has no endpoint; set storage.fds_endpoint in config.yaml, or give the key '%s' one",
                  slot.name);
    else if (!endpoint || check_endpoint(server, slot.owner, endpoint, error))
        return g_steal_pointer(&key);
    return NULL;
}

static char **with_stored_key(const char *name, const json_t *key)
{
    char **environment = g_environ_setenv(g_get_environ(), STORED_KEY_VARIABLE, name, TRUE);
    for (const char *const *variable = storage_variables; *variable; variable++) {
        if (!g_str_equal(*variable, "AWS_CA_BUNDLE") && !g_str_equal(*variable, "AWS_MAX_ATTEMPTS"))
            environment = g_environ_unsetenv(environment, *variable);
    }
    for (const KeyPart *part = key_parts; part < key_parts + G_N_ELEMENTS(key_parts); part++) {
        if (json_get_text(key, part->name))
            environment = g_environ_setenv(environment, part->variable, json_get_text(key, part->name), TRUE);
    }
    return environment;
}

/* With no variables of a request's, the server's own apply. */
static char **with_own_key(const json_t *variables)
{
    char **environment = g_environ_unsetenv(g_get_environ(), STORED_KEY_VARIABLE);
    for (const char *const *name = storage_variables; variables && *name; name++) {
        g_autofree char *value = json_get_bytes(variables, *name);
        environment = value ? g_environ_setenv(environment, *name, value, TRUE)
                            : g_environ_unsetenv(environment, *name);
    }
    return environment;
}

char **storage_key_environment(const Server *server, int64_t owner, const char *address,
                               const json_t *shell_variables, GError **error)
{
    g_auto(Address) parsed = {0};
    if (!address_parse(address, &parsed, error))
        return NULL;
    VaultSlot slot = {owner, VAULT_STORAGE_KEY, parsed.key_name ? parsed.key_name : DEFAULT_KEY_NAME};
    if (owner == PERSONAL_OWNER && !parsed.key_name && !vault_updated_at(server->vault, slot))
        return with_own_key(shell_variables);
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) key = open_key(server, slot, parsed.is_fds, &failure);
    if (key)
        return with_stored_key(slot.name, key);
    error_set(error, ERROR_INVALID, "%s", failure->message);
    return NULL;
}

bool storage_key_check(const Server *server, int64_t owner, const char *address, GError **error)
{
    g_auto(GStrv) environment = storage_key_environment(server, owner, address, NULL, error);
    return environment != NULL;
}
