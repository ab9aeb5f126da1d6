/* stoker forward. One process accepts, with a child for each connection, and its parent waits for the job. */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/jobs.h"
#include "cli/peer.h"
#include "cli/relay.h"
#include "cli/terminal.h"

enum {
    CONNECTION_LIMIT = 256, /* more wait to be accepted */
    FAILURE_PAUSE = 100 * 1000,
};

typedef struct Ports {
    guint64 local; /* 0 for any */
    guint64 remote;
} Ports;

static bool parse_ports(const char *text, Ports *ret_ports, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text ? text : "", ":", 2);
    const char *remote = parts[0] && parts[1] ? parts[1] : parts[0];
    if (remote && g_ascii_string_to_unsigned(parts[0], 10, 0, G_MAXUINT16, &ret_ports->local, NULL) &&
        g_ascii_string_to_unsigned(remote, 10, 1, G_MAXUINT16, &ret_ports->remote, NULL))
        return true;
    return error_set(error, ERROR_USAGE, "give the job's port, from 1 to %d, as in 8888 or LOCAL:8888",
                     G_MAXUINT16);
}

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
    error_set(error, ERROR_FAILED,
              "cannot listen on port %u here: %s; choose another with LOCAL:%u, or any free one with 0:%u",
              (unsigned)ports->local, g_strerror(errno), (unsigned)ports->remote, (unsigned)ports->remote);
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

static bool announce(const Call *call, const json_t *job, Ports ports, GError **error)
{
    g_autofree char *label = job_label(job);
    g_autoptr(json_t) result = json_pack("{sI si si}", "id", (json_int_t)job_id(job), "local_port",
                                         (int)ports.local, "port", (int)ports.remote);
    if (call->json)
        print_json_line(result);
    else
        print_result("127.0.0.1:%u leads to port %u of job %s; Ctrl-C ends this", (unsigned)ports.local,
                     (unsigned)ports.remote, label);
    return output_flush(error);
}

static bool forward(Call *call, GError **error)
{
    Ports ports = {0};
    if (!parse_ports(arguments_word(&call->arguments, 1), &ports, error))
        return false;
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(&call->arguments, 0), error);
    if (!job)
        return false;
    g_autofree char *task = task_filter(&call->arguments);
    g_autofree char *rest = g_strdup_printf("/tunnel?port=%u%s", (unsigned)ports.remote, task);
    g_autofree char *target = job_target(job, rest);
    AUTO_CLOSE listener = check_target(call->client, target, error) ? listen_on_loopback(&ports, error) : -1;
    if (listener < 0 || !announce(call, job, ports, error))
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

const Command forward_command = {
    .name = "forward",
    .usage = "JOB [LOCAL:]PORT",
    .summary = "Make a port of a running job a port of this machine",
    .details = "It listens on 127.0.0.1, takes only your own connections, and ends with the job.\n"
               "A LOCAL of 0 is any free port.",
    .examples = "forward notebook 8888\n"
                "forward 7 16006:6006",
    .options = OPTION_TABLES(task_options, common_options),
    .least_words = 1,
    .most_words = 2,
    .run = forward,
};
