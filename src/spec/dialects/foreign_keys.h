/* Tables that take another tool's keys to Stoker's. Errors and warnings name the file's own line and key. */
#pragma once

#include "spec/dialects/dialect.h"

typedef struct ForeignKey ForeignKey;

/* One member of a mapping in the file. */
typedef struct ForeignValue {
    Translation *translation;
    const char *role; /* that the mapping describes, or NULL for the job */
    const Node *map;
    const ForeignKey *key;
    const Node *node; /* not empty */
} ForeignValue;

/* A table ends with a key that has no name, and is applied in its own order. A key with none of `apply`,
 * `target` and `obstacle` is read along with another. */
struct ForeignKey {
    const char *name;
    const char *target; /* Stoker's key, as in "resources.cpu"; without `apply`, it gets the text as it is */
    bool (*apply)(const ForeignValue *value, GError **error);
    const char *fallback;      /* the text of a key that is absent */
    const char *obstacle;      /* why the key is ignored */
    const char *neutral;       /* the value that asks for nothing, and so needs no warning */
    const ForeignKey *members; /* of a mapping */
    bool is_required;
};

/* Warns of the mapping's keys that the table lacks, or in a strict dialect refuses them. */
bool foreign_keys_apply(Translation *translation, const ForeignKey *keys, const Node *map, const char *role,
                        GError **error);

/* Sets one of Stoker's keys, for the value's role if it has one. Takes over `content`. */
bool foreign_set(const ForeignValue *value, const char *target, json_t *content, GError **error);
/* A path made absolute, to be freed: from the current folder, as other tools have it, or if it is not there
 * from the file's. */
char *foreign_find_path(const ForeignValue *value, const char *typed);
/* "FILE:LINE: KEY". */
char *foreign_locate(const ForeignValue *value);
/* Both follow that with the message: the first after ": ", and it returns false. */
bool foreign_fail(const ForeignValue *value, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
void foreign_warn(const ForeignValue *value, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool foreign_expect(const ForeignValue *value, NodeKind kind, const char *wanted, GError **error);

/* A member's text; NULL if it is absent, empty or no text. */
const char *member_text(const Node *map, const char *key);
bool member_is_true(const Node *map, const char *key);
