/* The structure of a log's last lines: who printed each, and which of them make up a Python traceback. */
#pragma once

#include "why/rules.h"
#include "why/transcript.h"

typedef enum Part {
    PART_PLAIN,
    PART_FRAME,     /* of a stack, or what introduces one; it may quote any source code */
    PART_EXCEPTION, /* "ValueError: ..." */
    PART_MESSAGE,   /* follows that at once, and so may be more of its text */
} Part;

typedef struct Entry Entry;

struct Entry {
    const Line *line;
    const char *text; /* the line after its prefix */
    Part part;
    const Entry *before;    /* the previous one of the same stream and prefix, or NULL */
    const Entry *exception; /* of PART_EXCEPTION and PART_MESSAGE */
    bool is_overtaken;      /* see outline_allow_for_overtaking() */

    /* Of PART_EXCEPTION. */
    bool has_stack;
    bool is_aside;      /* see MARKER_ASIDE */
    const Entry *cause; /* the exception that it was raised `from`, or NULL */
};

typedef struct Outline {
    Entry *entries;
    size_t count;
} Outline;

/* It points into the lines. */
Outline outline_make(const GPtrArray *lines, const Rules *rules);
void outline_clear(Outline *outline);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outline, outline_clear)

/* Streams are read one at a time, so a traceback that joins older text in its pipe overtakes what waits in
 * the other. This marks the lines to which that may have happened. */
void outline_allow_for_overtaking(Outline *outline);

bool entry_has_prefix(const Entry *entry);
bool entries_share_prefix(const Entry *entry, const Entry *other);
bool entry_is_indented(const Entry *entry);
/* For PART_EXCEPTION, to be freed: its name, and "train.py, line 12" or NULL. The latter is the innermost
 * frame in the user's own code. */
char *entry_exception_name(const Entry *entry);
char *entry_exception_place(const Entry *entry);
