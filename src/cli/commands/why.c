#include "cli/command.h"

const Command why_command = {.name = "why", .hidden = true, .options = OPTION_TABLES(common_options)};
