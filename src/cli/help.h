/* Help, made from the commands' own tables. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

/* An array of these ends with {0}. */
typedef struct HelpSection {
    const char *title;
    const Command *const *commands;
} HelpSection;

void help_print_overview(FILE *stream, const HelpSection *sections);
void help_print_section(FILE *stream, const HelpSection *section);
void help_print_command(const Command *command);
bool help_shows_option(const Option *const *tables, const Option *option);
