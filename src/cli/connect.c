#include "cli/connect.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "cli/user_unit.h"
#include "server/server.h"
#include "wire/plan.h"

#define READY_DESCRIPTOR 3

enum {
    START_SECONDS_LIMIT = 120,
    START_MESSAGE_LIMIT = 4096,
};

int connect_if_running(const char *socket_path, pid_t *ret_server, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, socket_path, sizeof address.sun_path);
    struct ucred peer;
    socklen_t size = sizeof peer;
    AUTO_CLOSE connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0 ||
        TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, sizeof address)) < 0 ||
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0) {
        if (errno != ENOENT && errno != ECONNREFUSED)
            error_set_errno(error, errno, "connect to %s", socket_path);
        else if (server_check_host(error))
            error_set(error, ERROR_NOT_FOUND, "the server is not running");
        return -1;
    }
    /* A submit carries the environment, and with it the user's secrets. */
    if (peer.uid != geteuid()) {
        error_set(error, ERROR_FAILED,
                  "the server at %s belongs to user %u; set STOKER_HOME to a folder of yours", socket_path,
                  (unsigned)peer.uid);
        return -1;
    }
    *ret_server = peer.pid;
    return g_steal_fd(&connection);
}

/* Runs in the child. Whatever this command's caller ignored or blocked would otherwise reach every job. */
static void detach(void *data G_GNUC_UNUSED)
{
    (void)setsid();
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
}

static char **server_environment(void)
{
    /* If a job runs this command, its token would mark the server and all later jobs as its own. */
    char **environment = g_environ_unsetenv(g_get_environ(), PLAN_TOKEN_VARIABLE);
    const char *home = g_getenv("STOKER_HOME");
    return home && *home ? g_environ_setenv(environment, "STOKER_HOME", home_folder(), TRUE) : environment;
}

/* GLib forks twice and closes all other descriptors, so the server is no child of ours and holds no pipe that
 * our caller waits on. */
static bool spawn_server(const char *log_path, int ready, GError **error)
{
    AUTO_CLOSE log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0)
        log = open("/dev/null", O_WRONLY | O_CLOEXEC);
    const char *argv[] = {
        program_path(), "server", "run", "--ready-descriptor", G_STRINGIFY(READY_DESCRIPTOR), NULL,
    };
    g_auto(GStrv) environment = server_environment();
    g_autoptr(GError) failure = NULL;
    if (!g_spawn_async_with_pipes_and_fds("/", argv, (const char *const *)environment, G_SPAWN_DEFAULT,
                                          detach, NULL, -1, log, log, &ready, (int[]){READY_DESCRIPTOR}, 1,
                                          NULL, NULL, NULL, NULL, &failure))
        return error_set(error, ERROR_FAILED, "start the server: %s", failure->message);
    return true;
}

static bool await_server(int ready, const char *log_path, GError **error)
{
    char message[START_MESSAGE_LIMIT] = "";
    size_t length = 0;
    for (;;) {
        struct pollfd watched = {.fd = ready, .events = POLLIN};
        if (TEMP_FAILURE_RETRY(poll(&watched, 1, START_SECONDS_LIMIT * 1000)) == 0) {
            return error_set(error, ERROR_FAILED, "the server has not started in %d seconds; see %s",
                             START_SECONDS_LIMIT, log_path);
        }
        ssize_t count = read(ready, message + length, sizeof message - 1 - length);
        if (count <= 0)
            break;
        length += (size_t)count;
    }
    return length == 0 || error_set(error, ERROR_FAILED, "the server cannot start: %s", g_strchomp(message));
}

static int start_and_connect(const char *socket_path, pid_t *ret_server, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        error_set_errno(error, errno, "start the server");
        return -1;
    }
    AUTO_CLOSE ready = ends[0];
    g_autofree char *log_path = home_path("server.log");
    bool spawned = spawn_server(log_path, ends[1], error);
    descriptor_close(&ends[1]);
    if (!spawned || !await_server(ready, log_path, error))
        return -1;
    int connection = connect_if_running(socket_path, ret_server, NULL);
    if (connection < 0)
        error_set(error, ERROR_UNREACHABLE, "the server ended as it started; see %s", log_path);
    return connection;
}

int connect_or_start(const char *socket_path, pid_t *ret_server, GError **error)
{
    int connection = connect_if_running(socket_path, ret_server, NULL);
    if (connection >= 0)
        return connection;

    /* The lock only spares needless starts: the server has its own against a second one. */
    g_autofree char *folder = g_path_get_dirname(socket_path);
    AUTO_CLOSE lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    (void)TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));
    g_autoptr(GError) failure = NULL;
    connection = connect_if_running(socket_path, ret_server, &failure);
    /* The unit's server is not ours if this command has another HOME than systemd. */
    if (error_is(failure, ERROR_NOT_FOUND) && user_unit_start()) {
        g_clear_error(&failure);
        connection = connect_if_running(socket_path, ret_server, &failure);
    }
    if (error_is(failure, ERROR_NOT_FOUND))
        return start_and_connect(socket_path, ret_server, error);
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    return connection;
}
