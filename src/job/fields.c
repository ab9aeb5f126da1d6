#include "job/fields.h"

/* NULL if it is not set. */
static json_t *field_to_json(const Field *field, const void *structure)
{
    const void *place = (const char *)structure + field->offset;
    switch (field->kind) {
    case FIELD_NUMBER:
        return *(const int64_t *)place != field->unset ? json_integer(*(const int64_t *)place) : NULL;
    case FIELD_TEXT:
        return *(char *const *)place ? json_from_bytes(*(char *const *)place) : NULL;
    case FIELD_FLAG:
        return *(const bool *)place ? json_true() : NULL;
    case FIELD_JSON:
        return json_deep_copy(*(json_t *const *)place);
    }
    g_assert_not_reached();
}

static void field_from_json(const Field *field, void *structure, const json_t *value)
{
    void *place = (char *)structure + field->offset;
    switch (field->kind) {
    case FIELD_NUMBER:
        *(int64_t *)place = json_integer_value(value);
        break;
    case FIELD_TEXT:
        g_free(*(char **)place);
        *(char **)place = json_to_bytes(value);
        break;
    case FIELD_FLAG:
        *(bool *)place = json_is_true(value);
        break;
    case FIELD_JSON:
        json_decref(*(json_t **)place);
        *(json_t **)place = json_is_null(value) ? NULL : json_deep_copy(value);
        break;
    }
}

json_t *fields_to_json(const Field *fields, const void *structure)
{
    json_t *object = json_object();
    for (const Field *field = fields; field->name; field++) {
        json_t *value = field_to_json(field, structure);
        if (value)
            json_object_set_new_nocheck(object, field->name, value);
    }
    return object;
}

void fields_assign(const Field *fields, void *structure, const json_t *values)
{
    for (const Field *field = fields; field->name; field++) {
        const json_t *value = json_object_get(values, field->name);
        if (value)
            field_from_json(field, structure, value);
    }
}

void fields_clear(const Field *fields, void *structure)
{
    for (const Field *field = fields; field->name; field++) {
        if (field->kind == FIELD_TEXT)
            g_free(G_STRUCT_MEMBER(char *, structure, field->offset));
        if (field->kind == FIELD_JSON)
            json_decref(G_STRUCT_MEMBER(json_t *, structure, field->offset));
    }
}
