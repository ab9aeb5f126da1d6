#include "spec/secret_values.h"

#include <string.h>

#include "base/vault_name.h"
#include "spec/values.h"
#include "wire/plan.h"

enum {
    SECRET_COUNT_LIMIT = 64,
};

static bool add_secret(json_t *secrets, const char *variable, const char *name, GError **error)
{
    if (!vault_name_check(name, error))
        return false;
    if (!is_variable_name(variable) || strlen(variable) > WORD_LIMIT)
        return error_set(error, ERROR_INVALID,
                         "a variable's name has letters, digits and '_'; name one for the secret, as in "
                         "{HF_TOKEN: my-token} or --secret HF_TOKEN=my-token");
    if (g_str_has_prefix(variable, PLAN_OWN_PREFIX))
        return error_set(error, ERROR_INVALID,
                         "variables that begin with " PLAN_OWN_PREFIX " are Stoker's; choose another");
    json_object_set_new(secrets, variable, json_string(name));
    return json_object_size(secrets) <= SECRET_COUNT_LIMIT ||
           error_set(error, ERROR_INVALID, "past the limit of %d secrets", SECRET_COUNT_LIMIT);
}

static bool add_pairs(json_t *secrets, const Node *map, Cursor *cursor, GError **error)
{
    for (guint index = 0; index < map->keys->len; index++) {
        const Node *variable = map->keys->pdata[index];
        const Node *name = map->values->pdata[index];
        cursor->line = variable->line;
        if (!node_expect(name, NODE_TEXT, "a secret's name", error) ||
            !add_secret(secrets, variable->text, name->is_null ? variable->text : name->text, error))
            return false;
    }
    return true;
}

/* NAME, VARIABLE=NAME, or a map from variables to names. */
static bool add_item(json_t *secrets, const Node *item, Cursor *cursor, GError **error)
{
    if (item->kind == NODE_MAP)
        return add_pairs(secrets, item, cursor, error);
    cursor->line = item->line;
    if (!node_expect(item, NODE_TEXT, "a secret's name", error))
        return false;
    const char *equals = strchr(item->text, '=');
    g_autofree char *variable = g_strndup(item->text, strcspn(item->text, "="));
    return add_secret(secrets, variable, equals ? equals + 1 : variable, error);
}

static bool read_secrets(const Value *value, GError **error)
{
    json_t **secrets = value->field;
    if (!*secrets)
        *secrets = json_object();
    for (size_t index = 0; index < node_item_count(value->node); index++) {
        if (!add_item(*secrets, node_item_at(value->node, index), value->cursor, error))
            return false;
    }
    return true;
}

const ValueType secrets_type = {
    .read = read_secrets, .write = object_write, .clear = object_clear, .merges = true};
