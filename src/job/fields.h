/* Moves the members of a structure to and from a JSON object, by a table of them. */
#pragma once

#include "base/json.h"

typedef enum FieldKind {
    FIELD_NUMBER,
    FIELD_TEXT,
    FIELD_FLAG,
    FIELD_JSON,
} FieldKind;

/* A table of these ends with one that has no name. */
typedef struct Field {
    const char *name;
    FieldKind kind;
    size_t offset;
    int64_t unset; /* of a number */
} Field;

#define FIELD_KIND_OF(value) \
    _Generic((value), int64_t : FIELD_NUMBER, char * : FIELD_TEXT, bool : FIELD_FLAG, json_t * : FIELD_JSON)
// clang-format off
#define FIELD_UNSET_AS(Type, member, unset) {#member, FIELD_KIND_OF((Type){0}.member), offsetof(Type, member), unset}
// clang-format on
#define FIELD(Type, member) FIELD_UNSET_AS(Type, member, 0)

/* An object with a member for each field that is set. */
json_t *fields_to_json(const Field *fields, const void *structure);
/* Sets the fields for which `values` has a member. */
void fields_assign(const Field *fields, void *structure, const json_t *values);
/* Frees the texts and the JSON. */
void fields_clear(const Field *fields, void *structure);
