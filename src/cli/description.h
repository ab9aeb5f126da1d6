/* A command as its users are told of it, for manual pages and completion. It comes from the command's table
 * or, if the command is handed over to another program, from the help that that prints from its own. */
#pragma once

#include "cli/command.h"

typedef struct Description {
    const char *usage;    /* what follows the name */
    const char *details;  /* may be NULL */
    const char *examples; /* lines without the program's name; may be NULL */
    GArray *options;      /* of Option: those that the help shows */
    GStringChunk *texts;
} Description;

Description *description_new(const Command *command);
void description_free(Description *description);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Description, description_free)
