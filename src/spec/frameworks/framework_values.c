#include "spec/frameworks/framework_values.h"

#include "base/error.h"
#include "base/text.h"
#include "spec/frameworks/framework_type.h"
#include "spec/values.h"

enum {
    RESOURCE_COUNT_LIMIT = 100,
    UPLOAD_COUNT_LIMIT = 16,
};

/* Ray */

static bool read_amount(const Value *value, GError **error)
{
    if (g_strcmp0(value->node->text, "0") != 0)
        return count_type.read(value, error);
    *(int64_t *)value->field = 0;
    return true;
}

static json_t *write_amount(const void *field)
{
    return *(const int64_t *)field == 0 ? json_integer(0) : count_type.write(field);
}

static bool read_resource(void *resources, const char *name, const Node *node, Cursor *cursor G_GNUC_UNUSED,
                          GError **error)
{
    if (!*name || !text_is_printable(name) || strlen(name) > WORD_LIMIT)
        return error_set(error, ERROR_INVALID, "not a resource's name; use up to %d printable bytes",
                         WORD_LIMIT);
    if (!node_expect(node, NODE_TEXT, "a number", error))
        return false;
    char *end = NULL;
    double amount = g_ascii_strtod(node->text, &end);
    if (end == node->text || *end || !(amount >= 0 && amount <= COUNT_LIMIT))
        return error_set(error, ERROR_INVALID, "expected a number from 0 to %d", COUNT_LIMIT);
    bool is_whole = amount == (double)(json_int_t)amount;
    json_object_set_new(resources, name, is_whole ? json_integer((json_int_t)amount) : json_real(amount));
    return true;
}

static bool read_resources(const Value *value, GError **error)
{
    const Node *map = value->node;
    if (!node_expect(map, NODE_MAP, "names with numbers, as in {disk: 2}", error))
        return false;
    if (map->keys->len > RESOURCE_COUNT_LIMIT)
        return error_set(error, ERROR_INVALID, "past the limit of %d resources", RESOURCE_COUNT_LIMIT);
    json_t *resources = *(json_t **)value->field = json_object();
    return map_read_members(value, read_resource, resources, error);
}

static const ValueType amount_type = {
    .read = read_amount, .write = write_amount, .clear = number_field_clear};
static const ValueType resources_type = {
    .read = read_resources, .write = object_write, .clear = object_clear};

const Key ray_option_keys[] = {
    {"cpus", &amount_type, .offset = offsetof(RayOptions, cpus)},
    {"gpus", &amount_type, .offset = offsetof(RayOptions, gpus)},
    {"resources", &resources_type, .offset = offsetof(RayOptions, resources)},
    {"options", &arguments_type, .offset = offsetof(RayOptions, options)},
    {0},
};

/* Frameworks */

static bool read_type(const Value *value, GError **error)
{
    if (!node_expect(value->node, NODE_TEXT, "ray or mpi", error))
        return false;
    g_autofree char *name = g_strstrip(g_ascii_strdown(value->node->text, -1));
    if (framework_type_find(name)) {
        *(char **)value->field = g_steal_pointer(&name);
        return true;
    }
    g_autofree char *shown = text_excerpt(value->node->text);
    return error_set(error, ERROR_INVALID, "there is no type of framework '%s'; use ray or mpi", shown);
}

static bool read_choice(const Value *value, GError **error)
{
    const Node *node = value->node;
    json_t **choice = value->field;
    if (node->kind == NODE_MAP && node_member(node, "framework"))
        return error_set(error, ERROR_INVALID, "a framework cannot run in another; remove one `framework`");
    if (node->kind == NODE_MAP) {
        *choice = job_spec_read_nested(node, value->cursor, error);
        return *choice != NULL;
    }
    g_autofree char *reference = NULL;
    if (!node_expect(node, NODE_TEXT, "a framework's id or name, or the keys of one to launch", error) ||
        !word_type.read(&(Value){value->key, node, &reference, value->cursor}, error))
        return false;
    *choice = json_from_bytes(reference);
    return true;
}

/* Uploads */

static bool read_pair(const Value *value, size_t index, char **pair, GError **error)
{
    const Node *destination = value->node->keys->pdata[index];
    const Node *source = value->node->values->pdata[index];
    if (!*destination->text || node_is_empty(source))
        return error_set(error, ERROR_INVALID, "give a destination and its source, as in `~/code: ./src`");
    return remote_path_type.read(&(Value){value->key, destination, &pair[0], value->cursor}, error) &&
           path_type.read(&(Value){value->key, source, &pair[1], value->cursor}, error);
}

/* One that is not absolute starts at the home there, as it does for rsync. */
static void root_destination(char **destination, const char *typed)
{
    g_free(*destination);
    bool is_rooted = g_path_is_absolute(typed) || path_is_from_home(typed);
    *destination = g_strconcat(is_rooted ? "" : "~/", typed, NULL);
}

static bool read_upload(const Value *value, GError **error)
{
    const Node *map = value->node;
    if (!node_expect(map, NODE_MAP, "lines of the form `DESTINATION: SOURCE`", error))
        return false;
    if (map->keys->len > UPLOAD_COUNT_LIMIT)
        return error_set(error, ERROR_INVALID, "past the limit of %d; upload a folder that holds several",
                         UPLOAD_COUNT_LIMIT);
    char **upload = *(char ***)value->field = g_new0(char *, 2 * (size_t)map->keys->len + 1);
    for (size_t index = 0; index < map->keys->len; index++) {
        const Node *destination = map->keys->pdata[index];
        size_t entered = cursor_enter(value->cursor, destination);
        if (!read_pair(value, index, &upload[2 * index], error))
            return false;
        root_destination(&upload[2 * index], destination->text);
        cursor_leave(value->cursor, entered);
    }
    return true;
}

static json_t *write_upload(const void *field)
{
    char *const *upload = *(char *const *const *)field;
    json_t *pairs = upload ? json_object() : NULL;
    for (; upload && *upload; upload += 2) {
        g_autoptr(json_t) destination = json_from_bytes(upload[0]);
        json_object_set_new(pairs, json_string_value(destination), json_from_bytes(upload[1]));
    }
    return pairs;
}

char *upload_path_in_package(char *const *upload, size_t index)
{
    g_autofree char *name = g_path_get_basename(upload[2 * index + 1]);
    bool is_plain = *name != '/' && !g_str_equal(name, ".") && !g_str_equal(name, "..");
    return g_strdup_printf(UPLOAD_FOLDER "/%zu/%s", index, is_plain ? name : "folder");
}

const ValueType framework_type_type = {
    .read = read_type, .write = text_field_write, .clear = text_field_clear};
const ValueType framework_choice_type = {.read = read_choice, .write = object_write, .clear = object_clear};
const ValueType upload_type = {.read = read_upload, .write = write_upload, .clear = strings_field_clear};
