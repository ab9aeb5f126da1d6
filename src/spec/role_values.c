/* Reads the values that shape a gang. A role is kept as the keys that it sets, since the job's own may still
 * change beneath it. */
#include "spec/role_values.h"

#include "base/text.h"
#include "spec/job_spec.h"
#include "spec/launchers/launcher.h"
#include "spec/values.h"

/* It becomes part of host names, variables' names and log prefixes. */
static bool check_role_name(const char *name, GError **error)
{
    size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.");
    return (g_ascii_isalpha(*name) && !name[length] && length <= ROLE_NAME_LIMIT) ||
           error_set(error, ERROR_INVALID,
                     "not a role's name; begin with a letter, and use up to %d letters, digits and _-.",
                     ROLE_NAME_LIMIT);
}

/* A spec writes nothing for `gpu: 0`, but in a role that takes back what the job asks for. */
static void keep_zero_resources(json_t *keys, const json_t *earlier, const Node *node)
{
    g_autoptr(json_t) resources = json_object();
    json_object_update(resources, json_object_get(earlier, "resources"));
    const Node *given = node_member(node, "resources");
    for (size_t index = 0; !node_is_empty(given) && index < given->keys->len; index++) {
        const Node *name = given->keys->pdata[index];
        if (node_is_empty(given->values->pdata[index]))
            json_object_del(resources, name->text);
        else
            json_object_set_new(resources, name->text, json_integer(0));
    }
    json_object_update(resources, json_object_get(keys, "resources"));
    if (json_object_size(resources) > 0)
        json_object_set(keys, "resources", resources);
}

static bool read_role(void *roles, const char *name, const Node *node, Cursor *cursor, GError **error)
{
    if (!check_role_name(name, error))
        return false;
    const json_t *earlier = json_object_get(roles, name);
    if (!earlier && json_object_size(roles) == ROLE_COUNT_LIMIT)
        return error_set(error, ERROR_INVALID, "past the limit of %d roles; use `replicas`",
                         ROLE_COUNT_LIMIT);
    json_t *keys = job_spec_read_role(earlier, node, cursor, error);
    if (!keys)
        return false;
    keep_zero_resources(keys, earlier, node);
    json_object_set_new(roles, name, keys);
    return true;
}

static bool read_roles(const Value *value, GError **error)
{
    return object_read_members(value, "lines of the form `worker: {replicas: 4}`", read_role, error);
}

static bool read_port(void *ports, const char *label, const Node *node, Cursor *cursor, GError **error)
{
    size_t length = strspn(label, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.");
    if (length == 0 || label[length] || length > ROLE_NAME_LIMIT)
        return error_set(error, ERROR_INVALID, "not a port's label; use up to %d letters, digits and _-.",
                         ROLE_NAME_LIMIT);
    int64_t count = 0;
    if (!count_type.read(&(Value){&(Key){.name = label}, node, &count, cursor}, error))
        return false;
    json_object_set_new(ports, label, json_integer(count));
    int64_t total = 0;
    const json_t *each;
    json_object_foreach(ports, label, each)
        total += json_integer_value(each);
    return total <= NAMED_PORT_LIMIT ||
           error_set(error, ERROR_INVALID, "past the limit of %d ports in a task; ask for fewer",
                     NAMED_PORT_LIMIT);
}

static bool read_ports(const Value *value, GError **error)
{
    return object_read_members(value, "labels with counts, as in {tensorboard: 1}", read_port, error);
}

static bool read_launcher(const Value *value, GError **error)
{
    if (!node_expect(value->node, NODE_TEXT, "a launcher's name", error))
        return false;
    g_autofree char *name = g_strstrip(g_ascii_strdown(value->node->text, -1));
    if (launcher_find(name)) {
        *(char **)value->field = g_steal_pointer(&name);
        return true;
    }
    g_auto(GStrv) names = launcher_names();
    const char *nearest = text_nearest(name, (const char *const *)names);
    g_autofree char *shown = text_excerpt(value->node->text);
    if (nearest)
        return error_set(error, ERROR_INVALID, "there is no launcher '%s'; did you mean `%s`?", shown,
                         nearest);
    g_autofree char *known = g_strjoinv(", ", names);
    return error_set(error, ERROR_INVALID, "there is no launcher '%s'; use one of %s", shown, known);
}

static bool read_threshold(const Value *value, GError **error)
{
    if (value->node->kind != NODE_TEXT || g_ascii_strcasecmp(value->node->text, "none") != 0)
        return count_type.read(value, error);
    *(int64_t *)value->field = 0;
    return true;
}

static json_t *write_threshold(const void *field)
{
    return *(const int64_t *)field == 0 ? json_string("none") : count_type.write(field);
}

const ValueType roles_type = {
    .read = read_roles, .write = object_write, .clear = object_clear, .merges = true};
const ValueType ports_type = {
    .read = read_ports, .write = object_write, .clear = object_clear, .merges = true};
const ValueType launcher_type = {.read = read_launcher, .write = text_field_write, .clear = text_field_clear};
const ValueType threshold_type = {
    .read = read_threshold, .write = write_threshold, .clear = number_field_clear};
