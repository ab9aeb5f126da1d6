#include "cli/user_unit.h"

#include <unistd.h>

#include "base/home.h"

#define UNIT "stoker.service"

bool user_unit_start(void)
{
    const char *chosen_home = g_getenv("STOKER_HOME");
    g_autofree char *enabled =
        g_build_filename(g_get_user_config_dir(), "systemd/user/default.target.wants", UNIT, NULL);
    if ((chosen_home && *chosen_home) || access(enabled, F_OK) < 0)
        return false;

    /* `su` and cron leave this unset even where the user has a manager. */
    g_autofree char *runtime = g_strdup_printf("/run/user/%u", (unsigned)geteuid());
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "XDG_RUNTIME_DIR", runtime, FALSE);
    char *argv[] = {"systemctl", "--user", "start", UNIT, NULL};
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    int status = 0;
    return g_spawn_sync(NULL, argv, environment, flags, NULL, NULL, NULL, NULL, &status, NULL) && status == 0;
}
