/* What many types of value share in reading, writing and unsetting their fields. */
#include "spec/job_spec.h"
#include "spec/values.h"

size_t node_item_count(const Node *node)
{
    return node->kind == NODE_LIST ? node->values->len : 1;
}

const Node *node_item_at(const Node *node, size_t index)
{
    return node->kind == NODE_LIST ? node->values->pdata[index] : node;
}

int64_t number_or(int64_t number, int64_t fallback)
{
    return number == SPEC_UNSET ? fallback : number;
}

json_t *text_field_write(const void *field)
{
    const char *text = *(char *const *)field;
    return text ? json_from_bytes(text) : NULL;
}

void text_field_clear(void *field)
{
    g_clear_pointer((char **)field, g_free);
}

json_t *strings_field_write(const void *field)
{
    char *const *strings = *(char **const *)field;
    return strings ? json_from_strings(strings) : NULL;
}

void strings_field_clear(void *field)
{
    g_clear_pointer((char ***)field, g_strfreev);
}

void number_field_clear(void *field)
{
    *(int64_t *)field = SPEC_UNSET;
}

void array_field_clear(void *field)
{
    g_clear_pointer((GPtrArray **)field, g_ptr_array_unref);
}
