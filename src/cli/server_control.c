#include "cli/server_control.h"

#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/home.h"

enum {
    STOP_SECONDS_LIMIT = 60,
    STOP_POLL_INTERVAL = 2 * 1000,
    PROCESS_STATUS_LIMIT = 64 * 1024,
};

/* A server that is absent, or ends before it has answered, gives NULL and is no failure. */
static bool call_if_running(Client *client, const char *method, const char *target, json_t **ret_answer,
                            GError **error)
{
    g_autoptr(GError) failure = NULL;
    *ret_answer = client_connect_if_running(client, &failure)
                      ? client_call_once(client, method, target, NULL, &failure)
                      : NULL;
    if (!failure)
        return true;
    client_disconnect(client);
    if (error_is(failure, ERROR_NOT_FOUND) || error_is(failure, ERROR_UNREACHABLE))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool server_probe(Client *client, json_t **ret_server, GError **error)
{
    return call_if_running(client, "GET", "/server", ret_server, error);
}

/* A zombie counts as gone once its threads are, since not every container's first process reaps. */
static bool process_is_gone(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", (int)pid);
    g_autoptr(GString) status = file_read(path, PROCESS_STATUS_LIMIT, NULL);
    return !status || (strstr(status->str, "\nState:\tZ") && strstr(status->str, "\nThreads:\t1\n"));
}

bool server_stop(Client *client, pid_t *ret_pid, GError **error)
{
    g_autoptr(json_t) answer = NULL;
    if (!call_if_running(client, "POST", "/server/stop", &answer, error))
        return false;
    client_disconnect(client);
    pid_t pid = client_server_pid(client);
    int64_t deadline = g_get_monotonic_time() + (int64_t)STOP_SECONDS_LIMIT * G_USEC_PER_SEC;
    while (pid != 0 && !process_is_gone(pid)) {
        if (g_get_monotonic_time() > deadline) {
            return error_set(error, ERROR_FAILED,
                             "the server has not ended in %d seconds; `kill -9 %d` ends it, and harms no job",
                             STOP_SECONDS_LIMIT, (int)pid);
        }
        g_usleep(STOP_POLL_INTERVAL);
    }
    *ret_pid = pid;
    return true;
}

static bool is_newer(const char *path, const struct stat *other)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return false;
    if (status.st_mtim.tv_sec != other->st_mtim.tv_sec)
        return status.st_mtim.tv_sec > other->st_mtim.tv_sec;
    return status.st_mtim.tv_nsec > other->st_mtim.tv_nsec;
}

bool server_config_is_stale(const Client *client)
{
    struct stat socket;
    g_autofree char *opus = opus_config_path();
    return !client_is_remote(client) && stat(client_socket_path(client), &socket) == 0 &&
           (is_newer(home_config_path(), &socket) || is_newer(opus, &socket));
}
