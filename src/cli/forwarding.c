/* One process accepts, with a child for each connection, and its parent waits for the job. */
#include "cli/forwarding.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/jobs.h"
#include "cli/relay.h"
#include "cli/terminal.h"
#include "net/peer.h"

enum {
    CONNECTION_LIMIT = 256, /* more wait to be accepted */
    FAILURE_PAUSE = 100 * 1000,
};

static int listen_on_loopback(Ports *ports, GError **error)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)ports->local),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    (void)setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    (void)setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0) {
        ports->local = ntohs(address.sin_port);
        return listener;
    }
    error_set(error, ERROR_FAILED, "cannot listen on port %u here: %s; choose another, or 0 for any free one",
              (unsigned)ports->local, g_strerror(errno));
    descriptor_close(&listener);
    return -1;
}

/* The child does not outlive this process. */
static pid_t fork_dependent(void)
{
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        _exit(EXIT_FAILURE);
    return pid;
}

/* Unless all goes well the connection is reset, so that a stream that was cut does not look whole. */
static _Noreturn void serve_connection(Client *client, const char *target, int connection)
{
    (void)setsockopt(connection, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                     sizeof(struct linger));
    if (!peer_is_this_user(connection)) {
        print_error("turned away a connection that is not known to be yours");
        _exit(EXIT_FAILURE);
    }
    RelayEnds ends = {.input = connection, .output = connection, .errors = -1, .is_tunnel = true};
    int exit_code = EXIT_FAILURE;
    g_autoptr(GError) error = NULL;
    if (!relay_run(client, target, &ends, &exit_code, &error) && *error->message)
        print_error("%s", error->message);
    if (exit_code == EXIT_SUCCESS)
        (void)setsockopt(connection, SOL_SOCKET, SO_LINGER, &(struct linger){0}, sizeof(struct linger));
    _exit(exit_code);
}

static _Noreturn void accept_connections(Client *client, const char *target, int listener)
{
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGCHLD, SIG_DFL);
    for (unsigned children = 0;;) {
        while (children > 0 && waitpid(-1, NULL, children < CONNECTION_LIMIT ? WNOHANG : 0) > 0)
            children--;
        AUTO_CLOSE connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        pid_t pid = connection < 0 ? -1 : fork_dependent();
        if (pid == 0) {
            descriptor_close(&listener);
            serve_connection(client, target, connection);
        }
        if (pid > 0)
            children++;
        else
            g_usleep(FAILURE_PAUSE);
    }
}

/* The server checks the job and the task before it looks for a handshake, so a plain request finds any fault.
 */
static bool check_target(Client *client, const char *target, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) answer = client_call(client, "GET", target, NULL, &failure);
    if (answer || error_is(failure, ERROR_INVALID))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool forwarding_run(Call *call, json_t *job, Ports ports, PortsAnnouncer announce, GError **error)
{
    g_autofree char *task = task_filter(&call->arguments);
    g_autofree char *rest = g_strdup_printf("/tunnel?port=%u%s", (unsigned)ports.remote, task);
    g_autofree char *target = job_target(job, rest);
    AUTO_CLOSE listener = check_target(call->client, target, error) ? listen_on_loopback(&ports, error) : -1;
    if (listener < 0)
        return false;
    announce(call, job, ports);
    if (!output_flush(error))
        return false;
    client_disconnect(call->client);
    pid_t acceptor = fork_dependent();
    if (acceptor == 0)
        accept_connections(call->client, target, listener);
    if (acceptor < 0)
        return error_set_errno(error, errno, "start a process");
    g_autoptr(json_t) ended = job_await(call->client, job, error);
    g_autofree char *outcome = ended ? job_describe_outcome(ended) : NULL;
    if (outcome)
        print_error("%s", outcome);
    return ended != NULL;
}
