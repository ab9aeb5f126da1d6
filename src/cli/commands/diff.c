#include "cli/command.h"

const Command diff_command = {.name = "diff", .hidden = true, .options = OPTION_TABLES(common_options)};
