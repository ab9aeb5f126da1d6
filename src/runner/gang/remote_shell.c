#include "runner/gang/remote_shell.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/gang/network.h"
#include "runner/system/door.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "wire/gang.h"
#include "wire/message.h"
#include "wire/plan.h"
#include "wire/task.h"

#define ROSTER_FILE ".stoker-roster"
#define SSH_OPTIONS_WITH_VALUE "BbcDEeFIiJLlmOoPpQRSWw"

enum {
    EXIT_NO_SESSION = 255,
    EXIT_UNKNOWN = -1,
    CONNECT_MILLISECONDS = 30 * 1000,
};

typedef struct Call {
    int connection;
    int input; /* -1 once it has ended */
    int64_t credit;
    Buffer received;
    int exit_code;
} Call;

bool remote_shell_install(const char *scratch, const Roster *roster, Failure *failure)
{
    if (!scratch || !*program_path())
        return fail(failure, 0, "cannot provide " PLAN_REMOTE_SHELL);
    AUTO_FREE char *program = path_join(scratch, PLAN_REMOTE_SHELL);
    AUTO_FREE char *path = path_join(scratch, ROSTER_FILE);
    if (symlink(program_path(), program) != 0)
        return fail(failure, errno, "cannot create %s", program);
    return replace_file(path, buffer_bytes(&roster->message), 0600, failure);
}

bool remote_shell_is_called(const char *program)
{
    const char *slash = strrchr(program, '/');
    return strcmp(slash ? slash + 1 : program, PLAN_REMOTE_SHELL) == 0;
}

static char **skip_options(char **arguments)
{
    for (; *arguments && **arguments == '-'; arguments++) {
        const char *letter = strpbrk(*arguments, SSH_OPTIONS_WITH_VALUE);
        if (letter && !letter[1] && arguments[1])
            arguments++;
    }
    return arguments;
}

/* Of several tasks on one host, the first. Empty if there is none. */
static Bytes find_member(Bytes roster, const char *host)
{
    int rank = 0;
    MESSAGE_FOREACH(member, roster, ROSTER_MEMBER) {
        AUTO_FREE char *name = text_format(PLAN_TASK_NAME_PREFIX "%d", rank++);
        if (strcmp(host, name) == 0 || strcmp(host, message_text(member, MEMBER_ADDRESS)) == 0 ||
            strcmp(host, message_text(member, MEMBER_HOST)) == 0)
            return member;
    }
    return (Bytes){0};
}

static int connect_to_member(Bytes member, Failure *failure)
{
    const char *address = message_text(member, MEMBER_ADDRESS);
    Bytes door = message_bytes(member, MEMBER_DOOR);
    AUTO_CLOSE int connection = network_connect(address, message_number(door, RUNNING_PORT));
    int code = connection < 0 ? errno : ETIMEDOUT;
    if (connection >= 0 && poll(&(struct pollfd){connection, POLLOUT, 0}, 1, CONNECT_MILLISECONDS) == 1)
        (void)getsockopt(connection, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
    if (code != 0 || fcntl(connection, F_SETFL, 0) != 0) {
        (void)fail(failure, code, "cannot connect to %s", address);
        return -1;
    }
    network_keep_alive(connection);
    return door_knock(descriptor_take(&connection), door, SESSION_PEER, failure);
}

static int connect_to_host(const char *host, Failure *failure)
{
    const char *scratch = getenv(PLAN_SCRATCH_VARIABLE);
    AUTO_FREE char *path = path_join(scratch ? scratch : "$" PLAN_SCRATCH_VARIABLE, ROSTER_FILE);
    AUTO_BUFFER roster = {0};
    if (!read_file(path, PLAN_SIZE_LIMIT, &roster, failure))
        return -1;
    Bytes member = find_member(buffer_bytes(&roster), host);
    if (member.size > 0)
        return connect_to_member(member, failure);
    (void)fail(failure, 0, "no task of this job is there");
    return -1;
}

static void send_packet(const Call *call, PacketType type, Bytes content)
{
    AUTO_BUFFER packet = {0};
    packet_append(&packet, type, content);
    (void)send(call->connection, packet.data, packet.size, MSG_NOSIGNAL);
}

/* As with ssh, the words are shell code. */
static void send_command(const Call *call, char **words)
{
    AUTO_BUFFER code = {0};
    for (; *words; words++) {
        buffer_append(&code, " ", code.size > 0);
        buffer_append(&code, *words, strlen(*words));
    }
    AUTO_BUFFER request = {0};
    message_add_text(&request, OPEN_SHELL_CODE, code.size > 0 ? buffer_text(&code) : NULL);
    send_packet(call, PACKET_OPEN, buffer_bytes(&request));
}

/* Within its credit the session always reads, so this never blocks for long. */
static void forward_input(Call *call)
{
    uint8_t chunk[SESSION_CHUNK];
    ssize_t count = read(call->input, chunk, sizeof chunk);
    if (count < 0 && errno == EAGAIN)
        return;
    size_t size = count > 0 ? (size_t)count : 0;
    send_packet(call, PACKET_INPUT, (Bytes){chunk, size});
    call->credit -= (int64_t)size;
    if (size == 0)
        call->input = -1;
}

static bool handle_packet(Call *call, Packet packet, Failure *failure)
{
    Bytes content = packet.content;
    if (packet.type == PACKET_OUTPUT || packet.type == PACKET_ERRORS)
        return write_all(packet.type == PACKET_OUTPUT ? STDOUT_FILENO : STDERR_FILENO, content) ||
               fail(failure, errno, "cannot pass on the output");
    if (packet.type == PACKET_FAILURE)
        return fail(failure, 0, "%.*s", (int)content.size, (const char *)content.data);
    if (packet.type == PACKET_NOTE)
        (void)fprintf(stderr, "%.*s\n", (int)content.size, (const char *)content.data);
    else if (packet.type == PACKET_CREDIT && content.size == 4)
        call->credit += (int64_t)number_decode(content.data, 4);
    else if (packet.type == PACKET_EXIT && content.size == 1)
        call->exit_code = content.data[0];
    return true;
}

static bool receive(Call *call, Failure *failure)
{
    Buffer *received = &call->received;
    ssize_t count = read(call->connection, buffer_reserve(received, SESSION_CHUNK), SESSION_CHUNK);
    if (count <= 0)
        return fail(failure, count < 0 ? errno : 0, "connection closed by the task");
    buffer_commit(received, (size_t)count);
    Bytes rest = buffer_bytes(received);
    for (Packet packet; packet_take(&rest, &packet);)
        if (!handle_packet(call, packet, failure))
            return false;
    buffer_discard(received, received->size - rest.size);
    return true;
}

static bool converse(Call *call, Failure *failure)
{
    while (call->exit_code == EXIT_UNKNOWN) {
        struct pollfd waits[] = {
            {call->connection, POLLIN, 0},
            {call->credit >= SESSION_CHUNK ? call->input : -1, POLLIN, 0},
        };
        (void)poll(waits, sizeof waits / sizeof *waits, -1);
        if (waits[1].revents)
            forward_input(call);
        if (waits[0].revents && !receive(call, failure))
            return false;
    }
    return true;
}

static void call_clear(Call *call)
{
    descriptor_clear(&call->connection);
    buffer_clear(&call->received);
}

int remote_shell_main(char **arguments)
{
    arguments = skip_options(arguments);
    if (!*arguments) {
        (void)fputs("usage: " PLAN_REMOTE_SHELL " HOST [WORD]...\n", stderr);
        return EXIT_NO_SESSION;
    }
    const char *at = strrchr(*arguments, '@');
    const char *host = at ? at + 1 : *arguments;
    pid_t caller = getppid();
    Failure failure;
    __attribute__((cleanup(call_clear))) Call call = {
        .connection = connect_to_host(host, &failure),
        .input = STDIN_FILENO,
        .credit = SESSION_WINDOW,
        .exit_code = EXIT_UNKNOWN,
    };
    if (call.connection >= 0) {
        send_command(&call, arguments + 1);
        if (converse(&call, &failure))
            return call.exit_code;
    }
    /* mpirun does not wait for its daemons, so the end of a job that went well may cut one off. */
    if (getppid() == caller)
        (void)fprintf(stderr, PLAN_REMOTE_SHELL ": %s: %s\n", host, failure.text);
    return EXIT_NO_SESSION;
}
