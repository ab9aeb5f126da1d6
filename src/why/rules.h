/* Looking a line up in the site's rule books and then in Stoker's own (rules.yaml). Any thread may. */
#pragma once

#include "spec/rule_book.h"

typedef struct Rules {
    const GPtrArray *site_books; /* of RuleBook; may be NULL */
    int64_t signal;              /* that ended the process, or 0 */
    int64_t deadline;            /* on the monotonic clock; from then on nothing matches */
} Rules;

typedef enum Meaning {
    MEANING_NONE,
    MEANING_NOISE,
    MEANING_RECOVERY,
    MEANING_PROGRESS,
    MEANING_ERROR,
} Meaning;

/* `exception` is the name of the one that this line of a traceback gives, or NULL. The rule is set for
 * MEANING_ERROR. */
Meaning rules_read(const Rules *rules, const char *line, const char *exception, const Rule **ret_rule);
/* The first rule that asks for nothing but the signal, or NULL. */
const Rule *rules_for_signal(const Rules *rules);
bool rules_mark(const Rules *rules, Marker marker, const char *line);
/* How much of the line's start only says which process printed it. */
size_t rules_prefix_length(const Rules *rules, const char *line);

/* A rule's finding or advice with its blanks filled, to be freed. */
char *rule_fill(const Rule *rule, const char *template, const char *line, const char *place);
