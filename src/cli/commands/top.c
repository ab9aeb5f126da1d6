#include "cli/command.h"

const Command top_command = {.name = "top", .hidden = true, .options = OPTION_TABLES(common_options)};
