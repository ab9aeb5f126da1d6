#include "server/child.h"

#include <errno.h>
#include <unistd.h>

#include "base/home.h"
#include "base/spawn.h"
#include "loop/loop.h"

int child_start(const char *const *words, char *const *environment, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, program_path(), "server", NULL);
    g_strv_builder_addv(builder, (const char **)words);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    pid_t child = 0;
    int descriptor = spawn_on_socket(arguments, environment, STDERR_FILENO, &child);
    if (descriptor < 0)
        error_set(error, ERROR_FAILED, "start %s: %s", program_path(), g_strerror(errno));
    else
        evutil_make_socket_nonblocking(descriptor);
    return descriptor;
}

struct bufferevent *child_start_buffered(const char *const *words, char *const *environment, GError **error)
{
    int descriptor = child_start(words, environment, error);
    return descriptor < 0 ? NULL : bufferevent_socket_new(loop_base(), descriptor, BEV_OPT_CLOSE_ON_FREE);
}
