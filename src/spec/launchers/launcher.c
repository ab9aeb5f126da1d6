/* The table of launchers. */
#include "spec/launchers/launcher.h"

static const Launcher no_launcher = {.name = "none"};

static const Launcher *const launchers[] = {
    &torch_launcher,      &torchrun_launcher,  &mpi_launcher,    &mpirun_launcher,
    &tensorflow_launcher, &jax_launcher,       &paddle_launcher, &pserver_launcher,
    &ascend_launcher,     &taskroles_launcher, &no_launcher,
};

const Launcher *launcher_find(const char *name)
{
    if (!name)
        return &no_launcher;
    for (size_t index = 0; index < G_N_ELEMENTS(launchers); index++) {
        if (g_str_equal(launchers[index]->name, name))
            return launchers[index];
    }
    return NULL;
}

char **launcher_names(void)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (size_t index = 0; index < G_N_ELEMENTS(launchers); index++)
        g_strv_builder_add(names, launchers[index]->name);
    return g_strv_builder_end(names);
}
