/* Walks a document beside its table of keys, and explains the keys that the table lacks. */
#include "spec/schema.h"

#include "base/text.h"

size_t cursor_enter(Cursor *cursor, const Node *key)
{
    size_t entered = cursor->path->len;
    g_autofree char *shown = text_excerpt(key->text);
    g_string_append_printf(cursor->path, "%s%s", entered > 0 ? "." : "", *shown ? shown : "''");
    cursor->line = key->line;
    return entered;
}

void cursor_leave(Cursor *cursor, size_t entered)
{
    g_string_truncate(cursor->path, entered);
}

bool node_expect(const Node *node, NodeKind kind, const char *wanted, GError **error)
{
    if (node->kind == kind)
        return true;
    if (node->kind == NODE_TEXT) {
        g_autofree char *shown = text_excerpt(node->text);
        const char *advice = lookalike_advice(node->text);
        return error_set(error, ERROR_INVALID, "expected %s, not the text '%s'%s%s", wanted, shown,
                         advice ? "; " : "", advice ? advice : "");
    }
    const char *advice = kind == NODE_TEXT ? "; quote a text that holds ': ' or begins with '[' or '{'" : "";
    return error_set(error, ERROR_INVALID, "expected %s, not a %s%s", wanted,
                     node->kind == NODE_LIST ? "list" : "mapping", advice);
}

const Key *schema_find_key(const Key *keys, const char *name)
{
    for (; keys && keys->name; keys++) {
        if (g_str_equal(keys->name, name))
            return keys;
    }
    return NULL;
}

static char **key_names(const Key *keys, bool with_unsupported)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (; keys && keys->name; keys++) {
        if (keys->type || keys->members || with_unsupported)
            g_strv_builder_add(names, keys->name);
    }
    return g_strv_builder_end(names);
}

static const Key *nearest_key(const Key *keys, const char *name)
{
    g_auto(GStrv) names = key_names(keys, true);
    const char *nearest = text_nearest(name, (const char *const *)names);
    return nearest ? schema_find_key(keys, nearest) : NULL;
}

/* The first section in which `search` finds the name. */
static const Key *find_section(const Key *keys, const char *name,
                               const Key *(*search)(const Key *keys, const char *name))
{
    for (; keys->name; keys++) {
        if (search(keys->members, name))
            return keys;
    }
    return NULL;
}

static bool fail_on_unknown_key(const Key *keys, const char *name, GError **error)
{
    const Key *nearest = nearest_key(keys, name);
    const Key *section = find_section(keys, name, nearest ? schema_find_key : nearest_key);
    if (lookalike_advice(name))
        return error_set(error, ERROR_INVALID, "unknown key; %s", lookalike_advice(name));
    if (strchr(name, ':'))
        return error_set(error, ERROR_INVALID, "unknown key; put a space after the colon");
    if (section)
        return error_set(error, ERROR_INVALID, "unknown key here; write it as `%s: {%s: ...}`", section->name,
                         nearest_key(section->members, name)->name);
    if (nearest)
        return error_set(error, ERROR_INVALID, "unknown key; did you mean `%s`?", nearest->name);
    g_auto(GStrv) names = key_names(keys, false);
    g_autofree char *known = g_strjoinv(", ", names);
    return error_set(error, ERROR_INVALID, "unknown key; the keys here are %s", known);
}

static bool read_value(const Key *key, const Node *node, void *field, Cursor *cursor, GError **error)
{
    if (key->members)
        return node_is_empty(node) || schema_read_members(key->members, node, field, cursor, error);
    if (!key->type) {
        if (node_is_empty(node) || (key->neutral && g_strcmp0(node->text, key->neutral) == 0))
            return true;
        return error_set(error, ERROR_INVALID, "not supported by this version of Stoker; remove it");
    }
    if (!key->type->merges)
        key->type->clear(field);
    return node_is_empty(node) || key->type->read(&(Value){key, node, field, cursor}, error);
}

bool schema_read_members(const Key *keys, const Node *map, void *structure, Cursor *cursor, GError **error)
{
    if (!node_expect(map, NODE_MAP, "lines of the form `key: value`", error))
        return false;
    for (size_t index = 0; index < map->keys->len; index++) {
        const Node *name = map->keys->pdata[index];
        size_t entered = cursor_enter(cursor, name);
        const Key *key = schema_find_key(keys, name->text);
        if (!key)
            return fail_on_unknown_key(keys, name->text, error);
        if (!read_value(key, map->values->pdata[index], (char *)structure + key->offset, cursor, error))
            return false;
        cursor_leave(cursor, entered);
    }
    return true;
}

bool schema_read(const Key *keys, const Document *document, void *structure, GError **error)
{
    if (node_is_empty(document->root))
        return true;
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GError) fault = NULL;
    Cursor cursor = {.document = document, .line = document->root->line, .path = path};
    if (schema_read_members(keys, document->root, structure, &cursor, &fault))
        return true;
    document_fail(document, cursor.line, error, "%s%s%s", path->str, path->len ? ": " : "", fault->message);
    error_locate(error, cursor.line, fault->message);
    return path->len > 0 && error_blame(error, path->str);
}

static json_t *write_value(const Key *key, const void *field)
{
    if (!key->members)
        return key->type ? key->type->write(field) : NULL;
    g_autoptr(json_t) section = schema_write(key->members, field);
    return json_object_size(section) > 0 ? g_steal_pointer(&section) : NULL;
}

json_t *schema_write(const Key *keys, const void *structure)
{
    json_t *object = json_object();
    for (const Key *key = keys; key->name; key++) {
        json_t *value = write_value(key, (const char *)structure + key->offset);
        if (value)
            json_object_set_new(object, key->name, value);
    }
    return object;
}

void schema_clear(const Key *keys, void *structure)
{
    for (const Key *key = keys; key->name; key++) {
        void *field = (char *)structure + key->offset;
        if (key->members)
            schema_clear(key->members, field);
        else if (key->type)
            key->type->clear(field);
    }
}

bool map_read_members(const Value *value, MemberReader *read_member, void *target, GError **error)
{
    const Node *map = value->node;
    for (size_t index = 0; index < map->keys->len; index++) {
        const Node *name = map->keys->pdata[index];
        size_t entered = cursor_enter(value->cursor, name);
        if (!read_member(target, name->text, map->values->pdata[index], value->cursor, error))
            return false;
        cursor_leave(value->cursor, entered);
    }
    return true;
}

bool object_read_members(const Value *value, const char *wanted, MemberReader *read_member, GError **error)
{
    if (!node_expect(value->node, NODE_MAP, wanted, error))
        return false;
    json_t **object = value->field;
    if (!*object)
        *object = json_object();
    return map_read_members(value, read_member, *object, error);
}

json_t *object_write(const void *field)
{
    return json_deep_copy(*(json_t *const *)field);
}

void object_clear(void *field)
{
    g_clear_pointer((json_t **)field, json_decref);
}
