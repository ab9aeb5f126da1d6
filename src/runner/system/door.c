#include "runner/system/door.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "wire/message.h"
#include "wire/task.h"

enum {
    GREETING_TIME = 10 * SECOND,
    ANSWER_SECONDS = 30,
    /* After a lack of descriptors or memory, which would otherwise keep the loop spinning. */
    ACCEPT_PAUSE = SECOND,
};

typedef struct Caller {
    Door *door;
    Source connection;
    Timer deadline;
    uint8_t greeting[SESSION_SECRET_SIZE + 1];
    size_t received;
} Caller;

typedef struct Listener {
    Door *door;
    Source socket;
    Timer pause;
} Listener;

struct Door {
    Loop *loop;
    DoorHandler *handler;
    void *context;
    struct {
        uint8_t callers[SESSION_SECRET_SIZE];
        uint8_t runners[SESSION_SECRET_SIZE];
    } secrets;
    bool has_secrets;
    Buffer description;
    Listener local;
    Listener network;
    Caller *callers[DOOR_CALLER_LIMIT]; /* the oldest first */
    size_t caller_count;
};

static void dismiss(void *context)
{
    Caller *caller = context;
    Door *door = caller->door;
    size_t kept = 0;
    for (size_t index = 0; index < door->caller_count; index++)
        if (door->callers[index] != caller)
            door->callers[kept++] = door->callers[index];
    door->caller_count = kept;
    timer_stop(door->loop, &caller->deadline);
    loop_close(door->loop, &caller->connection);
    free(caller);
}

/* Takes the same time wherever they differ. */
static bool secrets_are_equal(const uint8_t *given, const uint8_t *wanted)
{
    volatile uint8_t difference = 0;
    for (size_t index = 0; index < SESSION_SECRET_SIZE; index++)
        difference |= given[index] ^ wanted[index];
    return difference == 0;
}

static void on_greeting(void *context, uint32_t events)
{
    (void)events;
    Caller *caller = context;
    const Door *door = caller->door;
    int connection = caller->connection.descriptor;
    ssize_t count =
        read(connection, caller->greeting + caller->received, sizeof caller->greeting - caller->received);
    if (count < 0 && errno == EAGAIN)
        return;
    caller->received += count > 0 ? (size_t)count : 0;
    if (count > 0 && caller->received < sizeof caller->greeting)
        return;
    if (count > 0 && secrets_are_equal(caller->greeting, door->secrets.callers) &&
        send(connection, door->secrets.runners, SESSION_SECRET_SIZE, MSG_NOSIGNAL) == SESSION_SECRET_SIZE)
        door->handler(door->context, connection, caller->greeting[SESSION_SECRET_SIZE]);
    dismiss(caller);
}

static void admit(Door *door, int connection)
{
    if (door->caller_count == DOOR_CALLER_LIMIT)
        dismiss(door->callers[0]);
    Caller *caller = checked_realloc(NULL, sizeof *caller);
    *caller = (Caller){
        .door = door,
        .connection = {.descriptor = connection, .handler = on_greeting, .context = caller},
        .deadline = {.handler = dismiss, .context = caller},
    };
    door->callers[door->caller_count++] = caller;
    timer_start(door->loop, &caller->deadline, GREETING_TIME);
    if (loop_watch(door->loop, &caller->connection, EPOLLIN))
        on_greeting(caller, EPOLLIN);
    else
        dismiss(caller);
}

static void resume_accepting(void *context)
{
    Listener *listener = context;
    if (listener->socket.descriptor >= 0)
        (void)loop_watch(listener->door->loop, &listener->socket, EPOLLIN);
}

static void on_connection(void *context, uint32_t events)
{
    (void)events;
    Listener *listener = context;
    int connection = accept4(listener->socket.descriptor, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection >= 0) {
        admit(listener->door, connection);
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
        (void)loop_watch(listener->door->loop, &listener->socket, 0);
        timer_start(listener->door->loop, &listener->pause, ACCEPT_PAUSE);
    }
}

static void listener_init(Listener *listener, Door *door)
{
    *listener = (Listener){
        .door = door,
        .socket = {.descriptor = -1, .handler = on_connection, .context = listener},
        .pause = {.handler = resume_accepting, .context = listener},
    };
}

static void listener_clear(Listener *listener)
{
    timer_stop(listener->door->loop, &listener->pause);
    loop_close(listener->door->loop, &listener->socket);
}

static bool listen_at(Listener *listener, const void *address, socklen_t size)
{
    int family = ((const struct sockaddr *)address)->sa_family;
    int descriptor = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    listener->socket.descriptor = descriptor;
    if (descriptor < 0)
        return false;
    /* Connections inherit these. Each is refused by the families that it means nothing to. */
    (void)setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    (void)setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    (void)setsockopt(descriptor, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    if (bind(descriptor, address, size) == 0 && listen(descriptor, SOMAXCONN) == 0)
        return true;
    descriptor_clear(&listener->socket.descriptor);
    return false;
}

/* A socket's address holds about 100 bytes, so the folder is named by a descriptor. */
static bool listen_in_folder(Door *door, const char *path)
{
    AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SESSION_SOCKET_FILE,
                   folder);
    mode_t mask = umask(0177);
    bool listening = listen_at(&door->local, &address, sizeof address);
    (void)umask(mask);
    if (listening)
        message_add_text(&door->description, RUNNING_SOCKET_FOLDER, path);
    return listening;
}

void door_listen_in_folder(Door *door, const char *scratch)
{
    /* The task folder is also seen from outside a container, but some file systems hold no sockets. */
    if (!door->has_secrets || listen_in_folder(door, ".") || (scratch && listen_in_folder(door, scratch)))
        return;
    Failure failure;
    (void)fail(&failure, errno, "its runner could not make a socket");
    message_add_text(&door->description, RUNNING_DOOR_TROUBLE, failure.text);
}

bool door_listen_on_network(Door *door, bool is_loopback_only)
{
    if (door->network.socket.descriptor >= 0)
        return true;
    errno = EAGAIN;
    struct sockaddr_in6 both = {.sin6_family = AF_INET6};
    struct sockaddr_in old = {.sin_family = AF_INET,
                              .sin_addr.s_addr = htonl(is_loopback_only ? INADDR_LOOPBACK : INADDR_ANY)};
    bool listening =
        door->has_secrets && ((!is_loopback_only && listen_at(&door->network, &both, sizeof both)) ||
                              listen_at(&door->network, &old, sizeof old));
    /* Both families keep the port in the same place. */
    socklen_t size = sizeof both;
    if (!listening || getsockname(door->network.socket.descriptor, (struct sockaddr *)&both, &size) != 0)
        return false;
    message_add_number(&door->description, RUNNING_PORT, ntohs(both.sin6_port));
    return true;
}

Door *door_new(Loop *loop, DoorHandler *handler, void *context)
{
    Door *door = checked_realloc(NULL, sizeof *door);
    *door = (Door){.loop = loop, .handler = handler, .context = context};
    listener_init(&door->local, door);
    listener_init(&door->network, door);
    Buffer *description = &door->description;
    door->has_secrets =
        getrandom(&door->secrets, sizeof door->secrets, GRND_NONBLOCK) == sizeof door->secrets;
    if (!door->has_secrets) {
        message_add_text(description, RUNNING_DOOR_TROUBLE, "its node has no source of random numbers");
        return door;
    }
    message_add_bytes(description, RUNNING_CALLERS_SECRET,
                      (Bytes){door->secrets.callers, SESSION_SECRET_SIZE});
    message_add_bytes(description, RUNNING_RUNNERS_SECRET,
                      (Bytes){door->secrets.runners, SESSION_SECRET_SIZE});
    return door;
}

void door_admit(Door *door)
{
    resume_accepting(&door->local);
    resume_accepting(&door->network);
}

Bytes door_description(const Door *door)
{
    return buffer_bytes(&door->description);
}

void door_close(Door *door)
{
    if (!door)
        return;
    while (door->caller_count > 0)
        dismiss(door->callers[door->caller_count - 1]);
    if (door->local.socket.descriptor >= 0)
        (void)unlink(SESSION_SOCKET_FILE);
    listener_clear(&door->local);
    listener_clear(&door->network);
    buffer_clear(&door->description);
    free(door);
}

int door_knock(int descriptor, Bytes description, SessionRole role, Failure *failure)
{
    AUTO_CLOSE int connection = descriptor;
    if (connection < 0)
        return -1;
    AUTO_BUFFER greeting = {0};
    session_greeting_append(&greeting, message_bytes(description, RUNNING_CALLERS_SECRET), role);
    struct timeval patience = {.tv_sec = ANSWER_SECONDS};
    (void)setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    uint8_t answer[SESSION_SECRET_SIZE];
    Bytes wanted = message_bytes(description, RUNNING_RUNNERS_SECRET);
    if (write_all(connection, buffer_bytes(&greeting)) &&
        recv(connection, answer, sizeof answer, MSG_WAITALL) == sizeof answer &&
        wanted.size == sizeof answer && secrets_are_equal(answer, wanted.data))
        return descriptor_take(&connection);
    (void)fail(failure, 0, "its runner did not answer");
    return -1;
}
