/* How the runner's functions say what went wrong: they return false (or -1) and fill in a Failure. */
#pragma once

#include <stdbool.h>

enum {
    FAILURE_TEXT_SIZE = 1024,
};

typedef struct Failure {
    int code; /* an errno value, or 0 */
    char text[FAILURE_TEXT_SIZE];
} Failure;

/* Sets the text, followed by ": " and the description of `code` unless that is 0. Returns false, for
 * `return fail(failure, errno, "cannot open %s", path)`. `failure` may be NULL, and its present text may be
 * among the arguments. */
bool fail(Failure *failure, int code, const char *format, ...) __attribute__((format(printf, 3, 4)));
