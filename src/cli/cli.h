/* The command line: finds the command, runs it and reports its error. */
#pragma once

#include "cli/help.h"

/* Returns the exit status. */
int cli_main(char **argv);

/* Of the name that the program was called by; NULL for its own. */
const Persona *cli_persona(void);
/* Our own commands. The first section has the jobs' verbs. */
const HelpSection *cli_sections(void);
/* The persona's commands and then ours, NULL-terminated. */
GPtrArray *cli_commands(void);
/* On success, moves `*words` past the command's name. */
const Command *cli_find_command(const Command *const *commands, char ***words);
