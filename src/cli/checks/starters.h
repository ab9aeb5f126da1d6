/* The programs that start a script, a module or another command, and how each takes its options. No I/O. */
#pragma once

#include "cli/checks/shell_text.h"

typedef enum Target {
    TARGET_UNKNOWN,
    TARGET_SCRIPT,
    TARGET_SHELL_SCRIPT, /* without a slash it is also sought on the PATH */
    TARGET_MODULE,
    TARGET_COMMAND, /* that word and all after it */
    TARGET_SHELL_CODE,
} Target;

typedef struct Start {
    Target target;
    size_t index;     /* of the word that names it */
    const char *text; /* that word, or its end */
    bool moves;       /* it may run in another folder */
} Start;

/* What the program in the first word starts. An option that is not known here makes that unknown. */
Start starter_find_target(const Word *words, size_t count);
/* The same for the arguments of a Python module, which is the first word. */
Start starter_find_target_of_module(const char *module, const Word *words, size_t count);
