#include "storage/settings.h"

#include <string.h>

#include "base/text.h"
#include "storage/profile.h"

#define FIRST_SET(...) first_set((const char *[]){__VA_ARGS__}, G_N_ELEMENTS(((const char *[]){__VA_ARGS__})))

enum {
    DEFAULT_ATTEMPTS = 5,
    ATTEMPT_LIMIT = 100,
};

const char *const storage_variables[] = {
    "AWS_ACCESS_KEY_ID",    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",    "AWS_PROFILE",
    "AWS_REGION",           "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT_URL",     "AWS_ENDPOINT_URL_S3",
    "AWS_MAX_ATTEMPTS",     "AWS_CA_BUNDLE",
    "AWS_CONFIG_FILE",      "AWS_SHARED_CREDENTIALS_FILE",
    "XIAOMI_ACCESS_KEY_ID", "XIAOMI_SECRET_ACCESS_KEY",
    "XIAOMI_FDS_ENDPOINT",  NULL,
};

json_t *storage_variables_collect(void)
{
    json_t *variables = json_object();
    for (const char *const *name = storage_variables; *name; name++) {
        const char *value = g_getenv(*name);
        if (!value || !*value)
            continue;
        bool is_path = g_str_has_suffix(*name, "_FILE") || g_str_has_suffix(*name, "_BUNDLE");
        g_autofree char *full =
            is_path && *value != '~' ? g_canonicalize_filename(value, NULL) : g_strdup(value);
        json_object_set_new(variables, *name, json_from_bytes(full));
    }
    return variables;
}

/* An empty text counts as unset. */
static const char *first_set(const char *const *texts, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        if (texts[index] && *texts[index])
            return texts[index];
    }
    return NULL;
}

static char *trimmed(const char *text)
{
    return text && *text ? g_strstrip(g_strdup(text)) : NULL;
}

static bool set_key(StorageSettings *settings, const char *source, const char *const parts[3], GError **error)
{
    settings->key_id = trimmed(parts[0]);
    settings->secret = trimmed(parts[1]);
    settings->token = trimmed(parts[2]);
    settings->key_source = g_strdup(source);
    if (!settings->key_id || !settings->secret || !*settings->key_id || !*settings->secret)
        return error_set(error, ERROR_INVALID, "the key from %s lacks its id or its secret; give both",
                         source);
    if (!text_is_printable(settings->key_id) || (settings->token && !text_is_printable(settings->token)))
        return error_set(error, ERROR_INVALID, "the key from %s holds a control character; remove that",
                         source);
    return true;
}

static bool set_key_from_program(StorageSettings *settings, const char *source, const char *command,
                                 GError **error)
{
    g_auto(GStrv) words = text_split_arguments(command);
    g_autofree char *output = NULL;
    g_autoptr(GError) failure = NULL;
    int status = 0;
    if (!words || !words[0])
        return error_set(error, ERROR_INVALID, "credential_process of %s is no command; close its quotes",
                         source);
    if (!g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL, &status, &failure) ||
        !g_spawn_check_wait_status(status, &failure))
        return error_set(error, ERROR_INVALID, "credential_process of %s: %s", source, failure->message);
    g_autoptr(json_t) key = json_loads(output, 0, NULL);
    const char *parts[] = {json_get_text(key, "AccessKeyId"), json_get_text(key, "SecretAccessKey"),
                           json_get_text(key, "SessionToken")};
    return set_key(settings, source, parts, error);
}

static bool set_key_from_profile(StorageSettings *settings, const char *name, const json_t *profile,
                                 GError **error)
{
    g_autofree char *source = g_strdup_printf("the profile '%s'", name ? name : "default");
    const char *parts[] = {json_get_text(profile, "aws_access_key_id"),
                           json_get_text(profile, "aws_secret_access_key"),
                           json_get_text(profile, "aws_session_token")};
    if (json_object_get(profile, "role_arn") || json_object_get(profile, "sso_account_id"))
        return error_set(error, ERROR_INVALID,
                         "%s takes a role or signs in, which Stoker does not; make another profile with "
                         "`credential_process = aws configure export-credentials --profile %s`",
                         source, name ? name : "default");
    if (parts[0] || parts[1])
        return set_key(settings, source, parts, error);
    if (json_get_text(profile, "credential_process"))
        return set_key_from_program(settings, source, json_get_text(profile, "credential_process"), error);
    return error_set(
        error, ERROR_INVALID,
        "there is no key for the store; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or put one into %s in ~/.aws/credentials",
        source);
}

static bool find_key(StorageSettings *settings, bool is_fds, const char *name, const json_t *profile,
                     GError **error)
{
    const char *xiaomi[] = {g_getenv("XIAOMI_ACCESS_KEY_ID"), g_getenv("XIAOMI_SECRET_ACCESS_KEY"), NULL};
    if (is_fds && first_set(xiaomi, 2))
        return set_key(settings, "XIAOMI_ACCESS_KEY_ID and XIAOMI_SECRET_ACCESS_KEY", xiaomi, error);
    const char *amazon[] = {g_getenv("AWS_ACCESS_KEY_ID"), g_getenv("AWS_SECRET_ACCESS_KEY"),
                            g_getenv("AWS_SESSION_TOKEN")};
    if (first_set(amazon, 2))
        return set_key(settings, "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", amazon, error);
    return set_key_from_profile(settings, name, profile, error);
}

static bool find_endpoint(StorageSettings *settings, bool is_fds, const json_t *config, const json_t *profile,
                          GError **error)
{
    const char *text =
        is_fds ? FIRST_SET(g_getenv("XIAOMI_FDS_ENDPOINT"), json_get_text(config, "fds_endpoint"))
               : FIRST_SET(g_getenv("AWS_ENDPOINT_URL_S3"), g_getenv("AWS_ENDPOINT_URL"),
                           json_get_text(config, "endpoint"), json_get_text(profile, "endpoint_url"));
    if (!text)
        return !is_fds ||
               error_set(
                   error, ERROR_INVALID,
                   "fds:// has no endpoint; set storage.fds_endpoint in config.yaml, or XIAOMI_FDS_ENDPOINT");
    settings->endpoint = endpoint_parse(text, error);
    return settings->endpoint != NULL;
}

static bool find_habits(StorageSettings *settings, const json_t *config, const json_t *profile,
                        GError **error)
{
    settings->region =
        trimmed(FIRST_SET(g_getenv("AWS_REGION"), g_getenv("AWS_DEFAULT_REGION"),
                          json_get_text(config, "region"), json_get_text(profile, "region"), DEFAULT_REGION));
    if (!region_is_valid(settings->region))
        return error_set(error, ERROR_INVALID, "the region is not a name such as eu-west-1; correct it");
    settings->authorities =
        g_strdup(FIRST_SET(g_getenv("AWS_CA_BUNDLE"), json_get_text(profile, "ca_bundle")));
    const char *style = json_get_text(profile, "addressing_style");
    settings->bucket_in_host =
        settings->endpoint ? g_strcmp0(style, "virtual") == 0 : g_strcmp0(style, "path") != 0;
    const char *attempts = FIRST_SET(g_getenv("AWS_MAX_ATTEMPTS"), json_get_text(profile, "max_attempts"));
    gint64 count = DEFAULT_ATTEMPTS;
    if (attempts && !g_ascii_string_to_signed(attempts, 10, 1, ATTEMPT_LIMIT, &count, NULL))
        return error_set(error, ERROR_INVALID, "AWS_MAX_ATTEMPTS or max_attempts must be from 1 to %d",
                         ATTEMPT_LIMIT);
    settings->attempts = (int)count;
    return true;
}

static bool load_stored_key(StorageSettings *settings, const char *name, GError **error)
{
    g_autofree char *source = g_strdup_printf("`stoker key set %s`", name);
    const char *parts[] = {g_getenv("AWS_ACCESS_KEY_ID"), g_getenv("AWS_SECRET_ACCESS_KEY"),
                           g_getenv("AWS_SESSION_TOKEN")};
    return find_endpoint(settings, false, NULL, NULL, error) && find_habits(settings, NULL, NULL, error) &&
           set_key(settings, source, parts, error);
}

bool storage_settings_load(StorageSettings *settings, const Address *address, const json_t *config,
                           GError **error)
{
    if (g_getenv(STORED_KEY_VARIABLE))
        return load_stored_key(settings, g_getenv(STORED_KEY_VARIABLE), error);
    if (address->key_name)
        return error_set(error, ERROR_INVALID,
                         "only the server has the stored key '%s'; leave `%s@` out of the address",
                         address->key_name, address->key_name);
    bool is_fds = address->is_fds;
    const char *name = FIRST_SET(g_getenv("AWS_PROFILE"), json_get_text(config, "profile"));
    g_autoptr(json_t) profile = profile_read(name, error);
    return profile && find_endpoint(settings, is_fds, config, profile, error) &&
           find_habits(settings, config, profile, error) && find_key(settings, is_fds, name, profile, error);
}

void storage_settings_clear(StorageSettings *settings)
{
    g_clear_pointer(&settings->endpoint, g_uri_unref);
    g_free(settings->region);
    g_free(settings->authorities);
    g_free(settings->key_id);
    g_free(settings->secret);
    g_free(settings->token);
    g_free(settings->key_source);
    *settings = (StorageSettings){0};
}
