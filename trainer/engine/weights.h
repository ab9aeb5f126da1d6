/* Where weights come from and go to: random numbers, and v1's parameter files. */
#pragma once

#include <stdio.h>

#include "engine/machine.h"

typedef enum MissingFiles {
    MISSING_FAIL,
    MISSING_RANDOM,
    MISSING_ZERO,
} MissingFiles;

/* Of a file, which is closed with its scope. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

void weights_initialize(Machine *machine);
bool weights_load(Machine *machine, const char *folder, MissingFiles missing, GError **error);
bool weight_load(Machine *machine, const Parameter *parameter, const char *path, GError **error);
bool weight_save(Machine *machine, const Parameter *parameter, const char *path, GError **error);
/* The error names the first parameter that has a NaN or an infinity. */
bool weights_check(Machine *machine, GError **error);

/* The bare numbers of a matrix without gaps. A failure shows in ferror() or feof(). */
void matrix_write(Device *device, Matrix matrix, FILE *file);
void matrix_read(Device *device, Matrix matrix, FILE *file);
/* Reports any failure to write so far, and syncs. */
bool file_finish(FILE *file, const char *path, GError **error);
