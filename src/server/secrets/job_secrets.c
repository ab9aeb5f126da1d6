#include "server/secrets/job_secrets.h"

#include <string.h>

#include "server/secrets/vault.h"
#include "spec/roles.h"
#include "wire/plan.h"

enum {
    VALUE_LIMIT = 32 * 1024,
    TOTAL_LIMIT = 128 * 1024, /* of one job's values */
};

json_t *secret_read(json_t *request, GError **error)
{
    g_autofree char *value = json_get_bytes(request, "value");
    if (!value || json_object_size(request) != 1)
        error_set(error, ERROR_INVALID, "the request must have the string `value`, and nothing else");
    else if (strlen(value) > VALUE_LIMIT)
        error_set(error, ERROR_TOO_LARGE, "the value is longer than the limit of %d KiB", VALUE_LIMIT / 1024);
    else if (strlen(g_strstrip(value)) < PLAN_LEAST_SECRET)
        error_set(error, ERROR_INVALID,
                  "a value of less than %d bytes cannot be masked in a log; give it with `env` instead",
                  PLAN_LEAST_SECRET);
    else
        return json_incref(request);
    return NULL;
}

char **job_secrets_open(const Server *server, int64_t owner, const JobSpec *spec, GError **error)
{
    g_autoptr(GStrvBuilder) entries = g_strv_builder_new();
    size_t total = 0;
    const char *variable = NULL;
    const json_t *name = NULL;
    json_object_foreach(spec->secrets, variable, name) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(json_t) content =
            vault_open(server->vault, (VaultSlot){owner, VAULT_SECRET, json_string_value(name)}, &failure);
        if (!content) {
            error_set(error, ERROR_INVALID, "secrets: %s", failure->message);
            return NULL;
        }
        g_autofree char *value = json_get_bytes(content, "value");
        g_autofree char *entry = g_strconcat(variable, "=", value, NULL);
        g_strv_builder_add(entries, entry);
        total += strlen(value);
    }
    if (total <= TOTAL_LIMIT)
        return g_strv_builder_end(entries);
    error_set(error, ERROR_INVALID,
              "secrets: their values are together longer than the limit of %d KiB; give the job fewer",
              TOTAL_LIMIT / 1024);
    return NULL;
}

char **job_secrets_describe(const JobSpec *spec)
{
    g_autoptr(GStrvBuilder) entries = g_strv_builder_new();
    const char *variable = NULL;
    const json_t *name = NULL;
    json_object_foreach(spec->secrets, variable, name) {
        g_autofree char *entry = g_strdup_printf("%s=<secret %s>", variable, json_string_value(name));
        g_strv_builder_add(entries, entry);
    }
    return g_strv_builder_end(entries);
}

static bool check_variables(const JobSpec *spec, GError **error)
{
    const char *variable = NULL;
    const json_t *name = NULL;
    json_object_foreach(spec->secrets, variable, name) {
        if (g_environ_getenv(spec->env, variable))
            return error_set(error, ERROR_INVALID, "secrets: `env` sets %s too; remove one of them",
                             variable);
    }
    return true;
}

bool job_secrets_check(const Server *server, int64_t owner, const JobSpec *spec, GError **error)
{
    if (!spec->secrets)
        return true;
    g_autoptr(RoleList) roles = role_list_new(spec);
    ROLE_FOREACH(role, roles) {
        if (!check_variables(role->spec, error))
            return false;
    }
    g_auto(GStrv) entries = job_secrets_open(server, owner, spec, error);
    return entries != NULL;
}
