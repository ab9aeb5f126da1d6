/* A YAML or JSON document as a tree of text. No scalar is given a type here: its key decides (schema.h). */
#pragma once

#include "base/error.h"
#include "base/json.h"

enum {
    DOCUMENT_SIZE_LIMIT = 1024 * 1024,
    DOCUMENT_DEPTH_LIMIT = 32,
    DOCUMENT_NODE_LIMIT = 100000, /* with aliases expanded */
};

typedef enum NodeKind {
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP,
} NodeKind;

typedef struct Node {
    NodeKind kind;
    size_t line;       /* from 1; 0 if unknown */
    char *text;        /* bytes (base/json.h), as typed, for a null too */
    bool is_null;      /* `null`, `~` or nothing, without quotes */
    bool is_plain;     /* a YAML scalar without quotes */
    GPtrArray *keys;   /* of a map: text nodes, no two alike */
    GPtrArray *values; /* of a list or a map */
} Node;

typedef struct Document {
    char *source;     /* what its errors begin with */
    char *folder;     /* where its relative paths start, or NULL */
    Node *root;       /* NULL if it is empty */
    GPtrArray *nodes; /* owns them all; an alias is a second pointer to one */
    bool last_key_wins;
} Document;

/* "-" is standard input. */
Document *document_read_file(const char *path, GError **error);
/* The same for a format in which a repeated key is legal, and the last one wins. */
Document *document_read_file_with_repeats(const char *path, GError **error);
Document *document_from_text(const char *text, size_t size, const char *source, GError **error);
Document *document_from_json(const json_t *value, const char *source, GError **error);
void document_free(Document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_free)

/* Sets "SOURCE:LINE: message" and returns false. */
bool document_fail(const Document *document, size_t line, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* What to do about a character in the text that only looks like YAML's punctuation, or NULL if it has none.
 */
const char *lookalike_advice(const char *text);

/* Whether the node is absent, null, or an empty text, list or map. */
bool node_is_empty(const Node *node);
/* NULL unless `map` is a map with that key. */
const Node *node_member(const Node *map, const char *key);

/* For the parsers. A text node's Unicode is turned into bytes. */
Node *document_add_node(Document *document, NodeKind kind, size_t line);
Node *document_add_text(Document *document, const char *unicode, size_t line);
