#include "cli/command.h"

const Command stacks_command = {.name = "stacks", .hidden = true, .options = OPTION_TABLES(common_options)};
