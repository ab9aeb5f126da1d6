/* The habits of PaddlePaddle v1's command, kept when the program is called as `paddle`. `train`, `pserver`
 * and `dump_config` are ours as they are; its other commands say what to do instead. */
#include "cli/command.h"

static bool explain_absence(const Command *command, char **words G_GNUC_UNUSED, GError **error)
{
    return error_set(error, ERROR_FAILED, "there is no %s: %s", command->name, command->summary);
}

#define ABSENT(command, advice)                                 \
    (&(const Command){.name = command,                          \
                      .summary = advice,                        \
                      .options = OPTION_TABLES(common_options), \
                      .hidden = true,                           \
                      .hand_over = explain_absence})

const Persona paddle_persona = {
    .program = "paddle",
    .commands =
        (const Command *const[]){
            ABSENT("merge_model",
                   "a pass folder holds the config and the parameters, and py_paddle loads it"),
            ABSENT("make_diagram", "dump_config prints each layer with its inputs, as JSON"),
            NULL,
        },
};
