/* Rules by which failures are told from their logs: the format that docs/why.md describes. */
#pragma once

#include "base/pattern.h"
#include "spec/schema.h"

/* It applies where all of the conditions that it has are met. */
typedef struct Rule {
    Pattern *match;     /* in a line */
    Pattern *exception; /* in the name of a Python exception, on the line that gives it */
    int64_t signal;     /* that ended the process; these numbers may be SPEC_UNSET */
    int64_t lines_after;
    int64_t is_echo;
    char *category;
    char *finding; /* templates; see template_next_blank() */
    char *advice;
} Rule;

/* Kinds of line that are no error, but tell how to read those that are. */
typedef enum Marker {
    MARKER_PREFIX,   /* stands before the lines of one of several processes */
    MARKER_NOISE,    /* says nothing of whether the program went on */
    MARKER_ASIDE,    /* introduces a traceback that did not end the program */
    MARKER_RECOVERY, /* the program has dealt with an error */
    MARKER_PROGRESS, /* the program is at work */
    MARKER_COUNT,
} Marker;

/* Any of the arrays may be NULL. */
typedef struct RuleBook {
    GPtrArray *rules;                 /* of Rule */
    GPtrArray *markers[MARKER_COUNT]; /* of Pattern */
} RuleBook;

/* The section `why` of the configuration. The field is a GPtrArray of RuleBook: the section's own, and that
 * of the file that it names. */
extern const ValueType rule_books_type;

RuleBook *rule_book_read(const Document *document, GError **error);
void rule_book_free(void *book);

/* Finds the next `{name}` of a template, and gives its length with the braces; NULL if there is none. */
const char *template_next_blank(const char *text, size_t *ret_length);
