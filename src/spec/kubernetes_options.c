#include "spec/kubernetes_options.h"

#include "base/error.h"
#include "base/text.h"
#include "spec/values.h"

#define FIELD(member) .offset = offsetof(KubernetesOptions, member)

enum {
    OBJECT_NAME_LIMIT = 253,
    MAP_SIZE_LIMIT = 100,
    MAP_VALUE_LIMIT = 4000,
    ID_DIGIT_LIMIT = 10,
};

bool object_name_is_valid(const char *name)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-.");
    return length > 0 && length <= OBJECT_NAME_LIMIT && !name[length] && g_ascii_isalnum(*name) &&
           g_ascii_isalnum(name[length - 1]);
}

static bool read_object_name(const Value *value, GError **error)
{
    return word_type.read(value, error) &&
           (object_name_is_valid(value->node->text) ||
            error_set(error, ERROR_INVALID,
                      "'%s' is not a name in Kubernetes, which has only small letters, digits, - and .",
                      value->node->text));
}

/* NULL unless the text begins with an id. */
static const char *skip_id(const char *text)
{
    size_t digits = strspn(text, G_CSET_DIGITS);
    return digits > 0 && digits <= ID_DIGIT_LIMIT ? text + digits : NULL;
}

static bool read_user_ids(const Value *value, GError **error)
{
    if (!word_type.read(value, error))
        return false;
    const char *rest = skip_id(value->node->text);
    if (rest && *rest == ':')
        rest = skip_id(rest + 1);
    return (rest && !*rest) || error_set(error, ERROR_INVALID, "give numbers, as in 1000 or 1000:100");
}

const ValueType object_name_type = {
    .read = read_object_name, .write = text_field_write, .clear = text_field_clear};
const ValueType user_ids_type = {.read = read_user_ids, .write = text_field_write, .clear = text_field_clear};

static bool read_entry(void *map, const char *key, const Node *value, Cursor *cursor G_GNUC_UNUSED,
                       GError **error)
{
    if (value->text && text_is_printable(key) && strlen(key) <= MAP_VALUE_LIMIT &&
        text_is_printable(value->text) && strlen(value->text) <= MAP_VALUE_LIMIT)
        return json_object_set_new(map, key, json_string(value->text)) == 0;
    return error_set(error, ERROR_INVALID, "write `KEY: value`, each on one line of up to %d bytes",
                     MAP_VALUE_LIMIT);
}

static bool read_map(const Value *value, GError **error)
{
    const Node *node = value->node;
    if (!node_expect(node, NODE_MAP, "lines of the form `KEY: value`", error))
        return false;
    if (node->keys->len > MAP_SIZE_LIMIT)
        return error_set(error, ERROR_INVALID, "more than the limit of %d; remove some", MAP_SIZE_LIMIT);
    json_t *map = json_object();
    *(json_t **)value->field = map;
    return map_read_members(value, read_entry, map, error);
}

static const ValueType map_type = {.read = read_map, .write = object_write, .clear = object_clear};

json_t *toleration_parse(const char *text)
{
    static const char *const effects[] = {"NoSchedule", "PreferNoSchedule", "NoExecute", NULL};
    if (!g_ascii_isalnum(*text) || !g_str_is_ascii(text))
        return NULL;
    g_auto(GStrv) halves = g_strsplit(text, ":", 2);
    g_auto(GStrv) pair = g_strsplit(halves[0], "=", 2);
    if (halves[1] && !g_strv_contains(effects, halves[1]))
        return NULL;
    return json_pack("{ss ss ss* ss*}", "key", pair[0], "operator", pair[1] ? "Equal" : "Exists", "value",
                     pair[1], "effect", halves[1]);
}

static bool read_tolerations(const Value *value, GError **error)
{
    if (!arguments_type.read(value, error))
        return false;
    for (char **text = *(char ***)value->field; text && *text; text++) {
        g_autoptr(json_t) toleration = toleration_parse(*text);
        g_autofree char *shown = text_excerpt(*text);
        if (!toleration)
            return error_set(error, ERROR_INVALID,
                             "'%s' is not a taint; write KEY, KEY=VALUE or KEY=VALUE:NoSchedule", shown);
    }
    return true;
}

static const ValueType tolerations_type = {
    .read = read_tolerations, .write = strings_field_write, .clear = strings_field_clear};

const Key kubernetes_option_keys[] = {
    {"node_selector", &map_type, FIELD(node_selector)},
    {"tolerations", &tolerations_type, FIELD(tolerations)},
    {"pull_secrets", &arguments_type, FIELD(pull_secrets)},
    {"labels", &map_type, FIELD(labels)},
    {"annotations", &map_type, FIELD(annotations)},
    {"service_account", &object_name_type, FIELD(service_account)},
    {"priority_class", &object_name_type, FIELD(priority_class)},
    {"runtime_class", &object_name_type, FIELD(runtime_class)},
    {"kueue_queue", &object_name_type, FIELD(kueue_queue)},
    {"volcano_queue", &object_name_type, FIELD(volcano_queue)},
    {0},
};
