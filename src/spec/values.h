/* The types of value that job files and the configuration share. */
#pragma once

#include "spec/schema.h"

enum {
    NAME_LENGTH_LIMIT = 128, /* characters */
    WORD_LIMIT = 256,        /* bytes, like the rest that are not counts */
    PATH_LIMIT = 4000,
    /* Linux allows one argument 128 KiB, and a plan puts these two and a path or two into one. */
    COMMAND_LIMIT = 96 * 1024,
    CLOUD_SETUP_LIMIT = 16 * 1024,
    ARGUMENT_COUNT_LIMIT = 10000,
    VARIABLE_LIMIT = 64 * 1024,
    VARIABLE_COUNT_LIMIT = 1000,
    VARIABLES_LIMIT = 512 * 1024,
    PRIORITY_LIMIT = 1000000,
    COUNT_LIMIT = 1000000000,
    LEAST_MILLICORES = 10, /* the smallest share that the kernel can enforce */
};

/* The field is a `char *`. */
extern const ValueType word_type;        /* printable, within WORD_LIMIT or the key's limit */
extern const ValueType name_type;        /* of a job */
extern const ValueType shell_code_type;  /* within the key's limit once quoted */
extern const ValueType path_type;        /* from the document's folder, or from the home after "~/" */
extern const ValueType package_type;     /* the same, an address, or "none" */
extern const ValueType address_type;     /* in an object store */
extern const ValueType bucket_type;      /* the same, or a bucket's bare name */
extern const ValueType endpoint_type;    /* of an object store */
extern const ValueType remote_path_type; /* absolute, or else from the home on another machine */
extern const ValueType cloud_path_type;  /* as path_type, but "~/" is kept until the job has been placed */
extern const ValueType program_type;     /* such a path if it has a slash, else a name to look up */

/* The field is a `char **`. */
extern const ValueType arguments_type; /* a list, or one text to split */
extern const ValueType variables_type;

/* The field is an `int64_t`. */
extern const ValueType size_type;
extern const ValueType duration_type;
extern const ValueType timeout_type; /* 0 for "none" */
extern const ValueType cores_type;
extern const ValueType count_type;    /* from 1, to the key's limit if it has one */
extern const ValueType tally_type;    /* from 0 to the key's limit */
extern const ValueType priority_type; /* 0 when unset */
extern const ValueType flag_type;

/* For the `write` and `clear` of further types, by their field: a `char *`, a `char **`, an `int64_t` and a
 * `GPtrArray *`. */
json_t *text_field_write(const void *field);
void text_field_clear(void *field);
json_t *strings_field_write(const void *field);
void strings_field_clear(void *field);
void number_field_clear(void *field);
void array_field_clear(void *field);

/* The members of a SlurmOptions. */
extern const Key slurm_option_keys[];

/* A node that is no list counts as a list of one. */
size_t node_item_count(const Node *node);
const Node *node_item_at(const Node *node, size_t index);
/* For a field that may be SPEC_UNSET. */
int64_t number_or(int64_t number, int64_t fallback);

bool is_variable_name(const char *name);
bool variables_check_size(char *const *variables, GError **error);
/* A number in plain digits: programs that write JSON may spell 0.5 as 5e-1, and 2 as 2.0. */
char *plain_number(const char *text);
/* A path as a document in `folder` means it. A relative one stays so if there is no folder. */
char *resolve_path(const char *path, const char *folder);
/* The bytes that a text takes in a script, or 0 for NULL. */
size_t quoted_size(const char *text);
/* Whether it is "~" or begins with "~/". */
bool path_is_from_home(const char *path);
/* Replaces that beginning; any other path, or NULL, is copied. */
char *path_expand_home(const char *path, const char *home);
