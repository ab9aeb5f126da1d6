/* Tables that tie a document's keys to a structure's fields. One table reads, writes and frees a structure.
 */
#pragma once

#include "spec/document.h"

typedef struct Key Key;

/* Where reading has got to. After a failure it is where the fault lies. */
typedef struct Cursor {
    const Document *document;
    size_t line;
    GString *path; /* "resources.cpu" */
} Cursor;

/* A node that is not empty, on its way to its key's field. */
typedef struct Value {
    const Key *key;
    const Node *node;
    void *field;
    Cursor *cursor;
} Value;

typedef struct ValueType {
    /* An error says what is wrong and the fix; the caller adds where. */
    bool (*read)(const Value *value, GError **error);
    /* NULL if the field is unset. */
    json_t *(*write)(const void *field);
    /* Frees and unsets the field. */
    void (*clear)(void *field);
    bool merges; /* the field is added to, not cleared before it is read */
} ValueType;

/* A key has a type, or is a section with members, or has neither because this version does not support it. A
 * table ends with a key that has no name. */
struct Key {
    const char *name;
    const ValueType *type;
    size_t offset;
    const Key *members;  /* their offsets start from the section's */
    const char *neutral; /* of an unsupported key: the one value that changes nothing, and so is accepted */
    size_t limit;        /* of a count, or of a text in bytes */
};

/* Lays the document over the structure. A key with an empty value is unset. Errors are "FILE:LINE: KEY: ...",
 * and may leave the structure partly changed. */
bool schema_read(const Key *keys, const Document *document, void *structure, GError **error);
/* The same for a map within a document, for a type's read(). */
bool schema_read_members(const Key *keys, const Node *map, void *structure, Cursor *cursor, GError **error);
/* NULL if the table has no such key. */
const Key *schema_find_key(const Key *keys, const char *name);
json_t *schema_write(const Key *keys, const void *structure);
/* Unsets every field; this also prepares a structure of zeros. */
void schema_clear(const Key *keys, void *structure);

/* For a map whose keys the user chooses: reads each member into `target`, with the cursor at that member. */
typedef bool MemberReader(void *target, const char *name, const Node *node, Cursor *cursor, GError **error);
bool map_read_members(const Value *value, MemberReader *read_member, void *target, GError **error);

/* The same for a type whose field is a `json_t *` object, which is the target. */
bool object_read_members(const Value *value, const char *wanted, MemberReader *read_member, GError **error);
json_t *object_write(const void *field);
void object_clear(void *field);

/* Moves the cursor to a member of the map that it is at; cursor_leave() takes the result. */
size_t cursor_enter(Cursor *cursor, const Node *key);
void cursor_leave(Cursor *cursor, size_t entered);
/* Fails with "expected `wanted`, not a list" or the like unless the node is of that kind. */
bool node_expect(const Node *node, NodeKind kind, const char *wanted, GError **error);
