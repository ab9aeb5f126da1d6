/* What runs a target, for libfuzzer.c too. */
#pragma once

#include "fuzz.h"

typedef struct Target {
    const char *name;
    bool (*run)(Bytes input); /* NULL if it is another program's */
} Target;

/* Ends with one that has no name. */
extern const Target targets[];

/* Makes the folder in $TMPDIR. It is removed at exit. */
void harness_enter_folder(void);
bool harness_run(const Target *target, Bytes input);
/* Runs each of the program's targets on its seeds. */
void harness_replay(const char *seeds_folder);
