#include "runner/session/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "runner/session/changes.h"
#include "runner/session/page_socket.h"
#include "runner/system/files.h"
#include "runner/system/sockets.h"
#include "runner/task/container.h"
#include "runner/task/spawn.h"
#include "wire/message.h"

enum {
    CONNECT_SECONDS = 10,
};

static bool use_for_both_ways(Endpoint *endpoint, int descriptor)
{
    endpoint->output = descriptor;
    endpoint->input = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return endpoint->input >= 0 && fcntl(descriptor, F_SETFL, O_NONBLOCK) == 0;
}

static bool open_tunnel(Endpoint *endpoint, uint16_t port, Failure *failure)
{
    endpoint->is_tunnel = true;
    struct sockaddr_in old = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr_in6 new = {
        .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    int connection = connect_to_address(&old, sizeof old, CONNECT_SECONDS);
    int code = errno;
    if (connection < 0 && code == ECONNREFUSED)
        connection = connect_to_address(&new, sizeof new, CONNECT_SECONDS);
    if (connection < 0 && code == ECONNREFUSED)
        return fail(failure, 0, "nothing listens on its port %d; have it listen on localhost or 0.0.0.0",
                    port);
    if (connection < 0)
        return fail(failure, code, "cannot connect to its port %d", port);
    return use_for_both_ways(endpoint, connection) || fail(failure, errno, "cannot use a connection");
}

static bool open_page(Endpoint *endpoint, const char *scratch, Failure *failure)
{
    endpoint->is_tunnel = true;
    int connection = page_socket_connect(scratch, failure);
    return connection >= 0 &&
           (use_for_both_ways(endpoint, connection) || fail(failure, errno, "cannot use a connection"));
}

/* This and the next give the command's ends in `spawn`. */
static bool open_terminal(Endpoint *endpoint, Bytes request, Spawn *spawn, Failure *failure)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    bool made = master >= 0 && use_for_both_ways(endpoint, master) && unlockpt(master) == 0;
    const char *name = made ? ptsname(master) : NULL;
    int terminal = name ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (terminal < 0)
        return fail(failure, errno, "cannot make a terminal from /dev/ptmx");
    struct termios modes;
    if (tcgetattr(terminal, &modes) == 0) {
        modes.c_iflag |= IUTF8;
        (void)tcsetattr(terminal, TCSANOW, &modes);
    }
    endpoint_resize(endpoint, message_number(request, OPEN_ROWS), message_number(request, OPEN_COLUMNS));
    spawn->input = terminal;
    spawn->output = fcntl(terminal, F_DUPFD_CLOEXEC, 0);
    spawn->errors = fcntl(terminal, F_DUPFD_CLOEXEC, 0);
    return true;
}

static bool open_pipe(int *ret_reader, int *ret_writer, const int *ours)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *ret_reader = ends[0];
    *ret_writer = ends[1];
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

static bool open_pipes(Endpoint *endpoint, Spawn *spawn, Failure *failure)
{
    return (open_pipe(&spawn->input, &endpoint->input, &endpoint->input) &&
            open_pipe(&endpoint->output, &spawn->output, &endpoint->output) &&
            open_pipe(&endpoint->errors, &spawn->errors, &endpoint->errors)) ||
           fail(failure, errno, "cannot make a pipe");
}

static bool print_stacks(void *context, Failure *failure)
{
    const SessionSetting *setting = context;
    container_leave_user();
    close_descriptors_from(STDERR_FILENO + 1);
    AUTO_BUFFER capture = {0};
    setting->write_stacks(setting->context, &capture);
    return write_all(STDOUT_FILENO, buffer_bytes(&capture)) ||
           fail(failure, errno, "cannot write the stacks");
}

static bool print_changes(void *setting, Failure *failure)
{
    container_leave_user();
    close_descriptors_from(STDERR_FILENO + 1);
    return changes_print(setting, failure);
}

/* The runner's own work stays outside the task's limits, which a task that hangs may well have used up. */
static pid_t spawn_request(Spawn spawn, Bytes request, const SessionSetting *setting, int *ret_exit_code,
                           Failure *failure)
{
    SpawnedWork *work = message_number(request, OPEN_STACKS)    ? print_stacks
                        : message_number(request, OPEN_CHANGES) ? print_changes
                                                                : NULL;
    if (work) {
        spawn.limits = NULL;
        return spawn_work(&spawn, work, (void *)setting, failure);
    }
    AUTO_COMMAND command = command_of_session(setting->plan, setting->snapshot, request, setting->facts);
    return spawn_command(&spawn, &command, ret_exit_code, failure);
}

bool endpoint_open(Endpoint *endpoint, Bytes request, const SessionSetting *setting, int *ret_exit_code,
                   Failure *failure)
{
    *ret_exit_code = 0;
    if (message_has(request, OPEN_PORT))
        return open_tunnel(endpoint, (uint16_t)message_number(request, OPEN_PORT), failure);
    if (message_number(request, OPEN_PAGE))
        return open_page(endpoint, setting->facts->scratch, failure);
    Spawn spawn = {
        .plan = setting->plan,
        .input = -1,
        .output = -1,
        .errors = -1,
        .gate = -1,
        .limits = setting->limits,
        .snapshot = setting->snapshot,
        .is_for_session = true,
    };
    bool connected = message_has(request, OPEN_TERMINAL) ? open_terminal(endpoint, request, &spawn, failure)
                                                         : open_pipes(endpoint, &spawn, failure);
    pid_t pid = connected ? spawn_request(spawn, request, setting, ret_exit_code, failure) : -1;
    descriptor_clear(&spawn.input);
    descriptor_clear(&spawn.output);
    descriptor_clear(&spawn.errors);
    endpoint->command = pid > 0 ? pid : 0;
    return pid > 0;
}

void endpoint_resize(const Endpoint *endpoint, int64_t rows, int64_t columns)
{
    struct winsize size = {.ws_row = (unsigned short)rows, .ws_col = (unsigned short)columns};
    (void)ioctl(endpoint->output, TIOCSWINSZ, &size);
}

void endpoint_signal(const Endpoint *endpoint, int signal_number)
{
    pid_t foreground = tcgetpgrp(endpoint->output);
    if (endpoint->command > 0)
        (void)kill(foreground > 1 ? -foreground : -endpoint->command, signal_number);
}

void endpoint_end_input(Endpoint *endpoint)
{
    if (endpoint->is_tunnel)
        (void)shutdown(endpoint->input, SHUT_WR);
    descriptor_clear(&endpoint->input);
}

void endpoint_hang_up(Endpoint *endpoint)
{
    if (endpoint->command > 0) {
        (void)kill(-endpoint->command, SIGHUP);
        (void)kill(-endpoint->command, SIGCONT);
    }
    descriptor_clear(&endpoint->input);
    descriptor_clear(&endpoint->output);
    descriptor_clear(&endpoint->errors);
}
