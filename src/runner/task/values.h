/* Fills in the references of a plan's values (wire/plan.h). */
#pragma once

#include "runner/gang/roster.h"

/* What a plan cannot know. */
typedef struct Facts {
    char *scratch; /* NULL until it is made */
    char *metrics; /* the FIFO; likewise */
    int64_t rank;
    Roster roster; /* empty until the tasks have met */
} Facts;

/* Appends the value's text, which holds no NUL. */
void value_expand(Buffer *text, Bytes value, const Facts *facts);
/* As VALUE_SHELL. */
const char *find_shell(void);
