#include "spec/allowance.h"

#include "base/files.h"
#include "base/text.h"
#include "spec/container_values.h"
#include "spec/values.h"

#define FIELD(member) .offset = offsetof(Allowance, member)
#define READ_ONLY_SUFFIX ":ro"

enum {
    SHOWN_LIST_LIMIT = 400,
};

static bool check_mount_rule(const char *rule, GError **error)
{
    g_autofree char *shown = text_excerpt(rule);
    const char *colon = strchr(rule, ':');
    bool has_source = *rule == '/' || g_str_has_prefix(rule, CLAIM_SOURCE_PREFIX);
    return (has_source && (!colon || g_str_equal(colon, READ_ONLY_SUFFIX))) ||
           error_set(error, ERROR_INVALID,
                     "write '%s' as an absolute path or " CLAIM_SOURCE_PREFIX "NAME, with :ro after it for "
                     "read-only",
                     shown);
}

static bool read_mount_rules(const Value *value, GError **error)
{
    if (!arguments_type.read(value, error))
        return false;
    for (char **rule = *(char ***)value->field; rule && *rule; rule++) {
        if (!check_mount_rule(*rule, error))
            return false;
    }
    return true;
}

/* An empty list allows nothing, and so differs from none. */
static bool read_patterns(const Value *value, GError **error)
{
    char ***patterns = value->field;
    if (!arguments_type.read(value, error))
        return false;
    if (!*patterns)
        *patterns = g_new0(char *, 1);
    return true;
}

static const ValueType mount_rules_type = {.read = read_mount_rules, .clear = strings_field_clear};
static const ValueType patterns_type = {.read = read_patterns, .clear = strings_field_clear};

const Key allowance_keys[] = {
    {"host_jobs", &flag_type, FIELD(host_jobs)},
    {"mounts", &mount_rules_type, FIELD(mounts)},
    {"images", &patterns_type, FIELD(images)},
    {"options", &patterns_type, FIELD(options)},
    {0},
};

static bool refuse(const char *what, const char *value, const char *key, char **allowed, GError **error)
{
    g_autofree char *shown = text_excerpt(value);
    g_autofree char *list = allowed && *allowed ? g_strjoinv(", ", allowed) : g_strdup("none");
    g_autofree char *shown_list = text_shorten(list, SHOWN_LIST_LIMIT);
    return error_set(error, ERROR_FORBIDDEN,
                     "the %s %s is not allowed (allowed: %s); an administrator can add it to `allow.%s`",
                     what, shown, shown_list, key);
}

static bool matches_any(char **patterns, const char *text)
{
    for (; patterns && *patterns; patterns++) {
        if (g_utf8_validate(text, -1, NULL) && g_pattern_match_simple(*patterns, text))
            return true;
    }
    return false;
}

static bool climbs(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    return g_strv_contains((const char *const *)parts, "..");
}

bool allowance_check_image(const Allowance *allowance, const char *image, GError **error)
{
    return !allowance->images || (!climbs(image) && matches_any(allowance->images, image)) ||
           refuse("image", image, "images", allowance->images, error);
}

static bool rule_covers(const char *rule, const char *source, bool read_only, bool is_exact)
{
    g_autofree char *folder = g_strndup(rule, strcspn(rule, ":"));
    for (size_t length = strlen(folder); length > 0 && folder[length - 1] == '/'; length--)
        folder[length - 1] = '\0';
    bool is_whole_claim = g_str_has_prefix(folder, CLAIM_SOURCE_PREFIX) && !strchr(folder, '/');
    return (read_only || !g_str_has_suffix(rule, READ_ONLY_SUFFIX)) &&
           (is_exact && !is_whole_claim ? g_str_equal(source, folder) : path_is_within(source, folder));
}

bool allowance_check_mount(const Allowance *allowance, const char *source, bool read_only, bool is_exact,
                           GError **error)
{
    bool is_allowed = path_is_from_home(source);
    for (char **rule = allowance->mounts; rule && *rule; rule++)
        is_allowed |= rule_covers(*rule, source, read_only, is_exact);
    return (is_allowed && !climbs(source)) ||
           refuse(read_only ? "mount of" : "writable mount of", source, "mounts", allowance->mounts, error);
}

static bool check_option(const Allowance *allowance, const char *option, GError **error)
{
    return matches_any(allowance->options, option) ||
           refuse("option", option, "options", allowance->options, error);
}

/* A value is a text, a list of texts, or a map of them. sbatch's own options stand for themselves. */
static void list_settings(GPtrArray *settings, const char *key, json_t *value)
{
    g_autofree char *prefix = g_str_equal(key, "options") ? g_strdup("") : g_strconcat(key, "=", NULL);
    size_t index = 0;
    const char *name = NULL;
    const json_t *item = NULL;
    if (json_is_string(value))
        g_ptr_array_add(settings, g_strconcat(prefix, json_string_value(value), NULL));
    json_array_foreach(value, index, item)
        g_ptr_array_add(settings, g_strconcat(prefix, json_string_value(item), NULL));
    json_object_foreach(value, name, item)
        g_ptr_array_add(settings, g_strconcat(prefix, name, "=", json_string_value(item), NULL));
}

static void list_section(GPtrArray *settings, const Key *keys, const void *options)
{
    g_autoptr(json_t) section = schema_write(keys, options);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(section, key, value)
        list_settings(settings, key, value);
}

bool allowance_check_options(const Allowance *allowance, const JobSpec *spec, const char *group,
                             GError **error)
{
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    if (group)
        g_ptr_array_add(settings, g_strconcat("partition=", group, NULL));
    list_section(settings, slurm_option_keys, &spec->slurm);
    list_section(settings, kubernetes_option_keys, &spec->kubernetes);
    for (guint index = 0; index < settings->len; index++) {
        if (!check_option(allowance, settings->pdata[index], error))
            return false;
    }
    return true;
}
