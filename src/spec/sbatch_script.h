/* An sbatch script taken apart: its #SBATCH options, its interpreter and its code. */
#pragma once

#include "base/error.h"

typedef struct SbatchOption {
    char *name;  /* the long one, as it was written */
    char *value; /* NULL if it has none */
    size_t line;
} SbatchOption;

typedef struct SbatchScript {
    char *source;       /* what messages begin with */
    char *text;         /* with plain line ends */
    char *interpreter;  /* what follows #!, or NULL */
    size_t header_size; /* of the comments and blank lines before the first command */
    size_t header_lines;
    GPtrArray *options;  /* of SbatchOption, in order */
    GPtrArray *warnings; /* of texts */
} SbatchScript;

/* Here and below, a `content` that is not NULL stands for that of the file. */
SbatchScript *sbatch_script_read(const char *path, const char *content, GError **error);
void sbatch_script_free(SbatchScript *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SbatchScript, sbatch_script_free)

void sbatch_script_warn(SbatchScript *script, size_t line, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* By its name, or by an #SBATCH line before its first command. */
bool is_sbatch_script(const char *path, const char *content);
