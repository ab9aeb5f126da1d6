/* stoker train, pserver and dump_config, which are the program stoker-train. It has their help too. */
#include <errno.h>
#include <unistd.h>

#include "base/home.h"
#include "cli/command.h"

static const Option help_options[] = {
    {.names = "-h, --help", .help = "Show the help"},
    {0},
};

static bool become_trainer(const Command *command, char **words, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(program_path());
    g_autofree char *path = g_build_filename(folder, "stoker-train", NULL);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    g_ptr_array_add(arguments, path);
    g_ptr_array_add(arguments, (void *)command->name);
    for (; *words; words++)
        g_ptr_array_add(arguments, *words);
    g_ptr_array_add(arguments, NULL);
    execv(path, (char **)arguments->pdata);
    if (errno != ENOENT)
        return error_set_errno(error, errno, "run %s", path);
    return error_set(
        error, ERROR_NOT_FOUND,
        "this Stoker was built without its trainer, %s; install python3-dev, libopenblas-dev, libclblast-dev "
        "and libzmq3-dev, and build it with -DSTOKER_TRAINER=ON",
        path);
}

const Command train_command = {
    .name = "train",
    .summary = "Train or test a PaddlePaddle v1 model",
    .options = OPTION_TABLES(help_options),
    .hand_over = become_trainer,
};

const Command pserver_command = {
    .name = "pserver",
    .summary = "Be a parameter server for `train` on several machines",
    .options = OPTION_TABLES(help_options),
    .hand_over = become_trainer,
};

const Command dump_config_command = {
    .name = "dump_config",
    .summary = "Print the model that a PaddlePaddle v1 config describes",
    .options = OPTION_TABLES(help_options),
    .hand_over = become_trainer,
};
