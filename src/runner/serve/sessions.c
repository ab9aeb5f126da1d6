/* Reaches a task's runner (wire/session.h), and carries a session's bytes to and from it. */
#include "runner/serve/sessions.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "runner/serve/commands.h"
#include "runner/serve/operations.h"
#include "runner/system/door.h"
#include "runner/system/files.h"
#include "runner/system/sockets.h"
#include "wire/message.h"
#include "wire/record.h"
#include "wire/session.h"
#include "wire/task.h"

enum {
    RECORDS_SIZE_LIMIT = 16 * 1024 * 1024,
    CONNECT_SECONDS = 3,
};

typedef struct Task {
    Buffer records;
    Bytes claim;
    Bytes running;
} Task;

/* One direction of a relay. */
typedef struct Flow {
    int from;
    int to;
    uint8_t chunk[LINK_CHUNK];
    Bytes unsent;
} Flow;

static void task_clear(Task *task)
{
    buffer_clear(&task->records);
}

static bool enter_task(const char *folder, Task *task, Failure *failure)
{
    if (chdir(folder) != 0)
        return fail(failure, errno, "cannot enter %s", folder);
    if (!read_file(TASK_RECORDS_FILE, RECORDS_SIZE_LIMIT, &task->records, failure))
        return false;
    Bytes rest = buffer_bytes(&task->records);
    for (Bytes record; record_take(&rest, &record);) {
        int64_t kind = message_number(record, RECORD_KIND);
        if (kind == RECORD_CLAIM)
            task->claim = record;
        else if (kind == RECORD_RUNNING)
            task->running = record;
        else if (kind == RECORD_STOPPING || kind == RECORD_END)
            return fail(failure, 0, "it is ending");
    }
    return message_has(task->running, RUNNING_CALLERS_SECRET) ||
           message_has(task->running, RUNNING_DOOR_TROUBLE) ||
           fail(failure, 0, "its runner is too old for terminals and tunnels; resubmit it");
}

/* From the task folder, which keeps the address short. */
static int connect_to_task_socket(const Task *task, Failure *failure)
{
    const char *folder = message_optional_text(task->running, RUNNING_SOCKET_FOLDER);
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = SESSION_SOCKET_FILE};
    AUTO_CLOSE int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (!folder)
        (void)fail(failure, 0, "%s", message_text(task->running, RUNNING_DOOR_TROUBLE));
    else if (chdir(folder) == 0 && connect(connection, (struct sockaddr *)&address, sizeof address) == 0)
        return descriptor_take(&connection);
    else if (errno == ENOENT || errno == ECONNREFUSED)
        (void)fail(failure, 0, "it is ending");
    else
        (void)fail(failure, errno, "cannot reach its runner");
    return -1;
}

static int connect_to_task_port(const Task *task, Failure *failure)
{
    const char *address_given = message_optional_text(task->running, RUNNING_ADDRESS);
    const char *host = address_given ? address_given : message_text(task->claim, CLAIM_HOST);
    AUTO_FREE char *port = text_format("%d", (int)message_number(task->running, RUNNING_PORT));
    struct addrinfo *addresses = NULL;
    int code = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (code != 0) {
        (void)fail(failure, 0, "cannot find the address of %s: %s", host, gai_strerror(code));
        return -1;
    }
    int connection = -1;
    for (const struct addrinfo *address = addresses; address && connection < 0; address = address->ai_next)
        connection = connect_to_address(address->ai_addr, address->ai_addrlen, CONNECT_SECONDS);
    if (connection < 0)
        (void)fail(failure, errno, "cannot reach port %s of %s", port, host);
    freeaddrinfo(addresses);
    return connection;
}

/* `failure` says why the port did not do. The command ends by itself once the connection is closed. */
static int take_detour(Bytes request, const Task *task, SessionRole role, Failure *failure)
{
    int ends[2] = {-1, -1};
    int errors[2] = {-1, -1};
    bool connected = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 &&
                     pipe2(errors, O_CLOEXEC | O_NONBLOCK) == 0;
    if (connected && fork() == 0)
        become_command(request, (int[]){ends[1], ends[1], errors[1]});
    descriptor_clear(&ends[1]);
    descriptor_clear(&errors[1]);
    int connection = door_knock(ends[0], task->running, role, NULL);
    /* The pipe stays open, or a complaint would kill the command. */
    if (connection >= 0)
        return connection;
    char complaint[FAILURE_TEXT_SIZE / 2] = "it did not get through";
    ssize_t count = read(errors[0], complaint, sizeof complaint - 1);
    if (count > 0)
        complaint[complaint[count - 1] == '\n' ? count - 1 : count] = '\0';
    (void)fail(failure, 0, "%s; and by another way: %s", failure->text, complaint);
    return -1;
}

/* False once the flow has ended. */
static bool advance_flow(Flow *flow)
{
    if (flow->unsent.size == 0) {
        ssize_t count = read(flow->from, flow->chunk, sizeof flow->chunk);
        if (count <= 0)
            return count < 0 && errno == EAGAIN;
        flow->unsent = (Bytes){flow->chunk, (size_t)count};
    }
    ssize_t count = write(flow->to, flow->unsent.data, flow->unsent.size);
    /* What the other flow has yet to deliver may say why this one's reader has gone. */
    if (count >= 0 || errno != EAGAIN)
        flow->unsent = bytes_after(flow->unsent, count < 0 ? flow->unsent.size : (size_t)count);
    return true;
}

static struct pollfd flow_wait(const Flow *flow)
{
    return flow->unsent.size ? (struct pollfd){flow->to, POLLOUT, 0} : (struct pollfd){flow->from, POLLIN, 0};
}

/* Between the connection and the standard descriptors, until either side has gone. */
static void relay(int connection)
{
    Flow inward = {.from = STDIN_FILENO, .to = connection};
    Flow outward = {.from = connection, .to = STDOUT_FILENO};
    (void)fcntl(connection, F_SETFL, O_NONBLOCK);
    (void)fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    (void)fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK);
    for (bool going = true; going;) {
        struct pollfd waits[] = {flow_wait(&inward), flow_wait(&outward), {STDOUT_FILENO, 0, 0}};
        (void)poll(waits, sizeof waits / sizeof *waits, -1);
        going = !waits[2].revents && (!waits[0].revents || advance_flow(&inward)) &&
                (!waits[1].revents || advance_flow(&outward));
    }
}

bool relay_session(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    __attribute__((cleanup(task_clear))) Task task = {0};
    if (!enter_task(message_text(request, REQUEST_PATH), &task, failure))
        return false;
    SessionRole role = (SessionRole)message_number(request, REQUEST_ROLE);
    bool has_port = message_has(task.running, RUNNING_PORT);
    AUTO_CLOSE int connection =
        door_knock(has_port ? connect_to_task_port(&task, failure) : connect_to_task_socket(&task, failure),
                   task.running, role, failure);
    if (connection < 0 && message_has(request, REQUEST_ARGUMENT))
        connection = take_detour(request, &task, role, failure);
    if (connection >= 0)
        relay(connection);
    return connection >= 0;
}

int attach_main(const char *folder)
{
    Failure failure;
    __attribute__((cleanup(task_clear))) Task task = {0};
    AUTO_CLOSE int connection =
        enter_task(folder, &task, &failure) ? connect_to_task_socket(&task, &failure) : -1;
    if (connection < 0) {
        (void)fprintf(stderr, "%s\n", failure.text);
        return EXIT_FAILURE;
    }
    (void)signal(SIGPIPE, SIG_IGN);
    relay(connection);
    return EXIT_SUCCESS;
}
