#include "cli/command.h"

const Command metrics_command = {.name = "metrics", .hidden = true, .options = OPTION_TABLES(common_options)};
