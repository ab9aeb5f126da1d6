/* Shared libraries that are loaded on first use, since each one that is linked slows every command. */
#pragma once

#include "base/error.h"

typedef struct LibraryFunction {
    const char *name;
    void *pointer; /* the address of the function pointer to set */
} LibraryFunction;

/* `functions` ends with an entry that has no name, and `advice` ends the error's message. */
bool library_load(const char *file, const LibraryFunction *functions, const char *advice, GError **error);
