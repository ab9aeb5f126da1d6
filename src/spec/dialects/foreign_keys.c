#include "spec/dialects/foreign_keys.h"

#include "base/text.h"
#include "spec/values.h"

const char *member_text(const Node *map, const char *key)
{
    const Node *node = node_member(map, key);
    return node_is_empty(node) ? NULL : node->text;
}

bool member_is_true(const Node *map, const char *key)
{
    const char *text = member_text(map, key);
    return text && g_ascii_strcasecmp(text, "true") == 0;
}

char *foreign_find_path(const ForeignValue *value, const char *typed)
{
    if (value->translation->text)
        return g_strdup(typed);
    g_autofree char *here = g_get_current_dir();
    g_autofree char *path = resolve_path(typed, here);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path)
                                                 : resolve_path(typed, value->translation->document->folder);
}

char *foreign_locate(const ForeignValue *value)
{
    const char *source = value->translation->document->source;
    g_autofree char *name = text_excerpt(value->key->name);
    size_t line = value->node->line;
    return line ? g_strdup_printf("%s:%zu: %s", source, line, name) : g_strdup_printf("%s: %s", source, name);
}

bool foreign_fail(const ForeignValue *value, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *place = foreign_locate(value);
    return error_set(error, ERROR_INVALID, "%s: %s", place, message);
}

void foreign_warn(const ForeignValue *value, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *place = foreign_locate(value);
    g_ptr_array_add(value->translation->warnings, g_strconcat(place, " ", message, NULL));
}

bool foreign_expect(const ForeignValue *value, NodeKind kind, const char *wanted, GError **error)
{
    g_autoptr(GError) fault = NULL;
    return node_expect(value->node, kind, wanted, &fault) || foreign_fail(value, error, "%s", fault->message);
}

bool foreign_set(const ForeignValue *value, const char *target, json_t *content, GError **error)
{
    const char *dot = strchr(target, '.');
    g_autoptr(json_t) keys = dot ? json_pack("{s%:{so}}", target, (size_t)(dot - target), dot + 1, content)
                                 : json_pack("{so}", target, content);
    if (value->role)
        keys = json_pack("{s{so}}", "roles", value->role, keys);
    g_autofree char *place = foreign_locate(value);
    return job_spec_read_json(value->translation->spec, keys, place, error);
}

static bool apply_value(const ForeignValue *value, GError **error)
{
    const ForeignKey *key = value->key;
    if (key->neutral && value->node->text && g_ascii_strcasecmp(value->node->text, key->neutral) == 0)
        return true;
    if (key->members)
        return foreign_expect(value, NODE_MAP, "lines of the form `key: value`", error) &&
               foreign_keys_apply(value->translation, key->members, value->node, value->role, error);
    if (key->apply)
        return key->apply(value, error);
    if (key->obstacle)
        foreign_warn(value, "is ignored: %s", key->obstacle);
    return !key->target || (foreign_expect(value, NODE_TEXT, "a text or a number", error) &&
                            foreign_set(value, key->target, json_from_bytes(value->node->text), error));
}

static bool check_for_unknown_keys(Translation *translation, const ForeignKey *keys, const Node *map,
                                   GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (; keys->name; keys++)
        g_ptr_array_add(names, (char *)keys->name);
    g_ptr_array_add(names, NULL);
    for (guint index = 0; index < map->keys->len; index++) {
        const Node *name = map->keys->pdata[index];
        if (g_strv_contains((const char *const *)names->pdata, name->text))
            continue;
        const char *nearest = text_nearest(name->text, (const char *const *)names->pdata);
        ForeignValue value = {translation, .key = &(ForeignKey){.name = name->text}, .node = name};
        g_autofree char *hint = nearest ? g_strdup_printf("; did you mean `%s`?", nearest) : g_strdup("");
        if (translation->dialect->is_strict)
            return foreign_fail(&value, error, "unknown key%s", nearest ? hint : "; remove it");
        foreign_warn(&value, "is ignored: it is an unknown key%s", hint);
    }
    return true;
}

bool foreign_keys_apply(Translation *translation, const ForeignKey *keys, const Node *map, const char *role,
                        GError **error)
{
    if (!check_for_unknown_keys(translation, keys, map, error))
        return false;
    for (const ForeignKey *key = keys; key->name; key++) {
        const Node *node = node_member(map, key->name);
        Node fallback = {.kind = NODE_TEXT, .line = map->line, .text = (char *)key->fallback};
        if (node_is_empty(node) && key->is_required)
            return document_fail(translation->document, map->line, error, "`%s` is missing; add it",
                                 key->name);
        if (node_is_empty(node) && !key->fallback)
            continue;
        if (!apply_value(&(ForeignValue){translation, role, map, key, node_is_empty(node) ? &fallback : node},
                         error))
            return false;
    }
    return true;
}
