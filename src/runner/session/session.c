#include "runner/session/session.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/session/endpoint.h"
#include "runner/system/files.h"
#include "runner/system/process.h"

enum {
    CONNECTION = 3,
    /* A command's last output is in its pipes when it exits. What others go on writing there is not waited
     * for.
     */
    LAST_OUTPUT_LIMIT = 1024 * 1024,
    /* Milliseconds from HUP to KILL: time for a shell to save its history. */
    HANG_UP_TIME = 100,
    KILL_INTERVAL = 20,
};

typedef enum Stage {
    STAGE_OPENING,
    STAGE_OPEN,
    STAGE_OVER, /* the last packet is on its way; the caller closes first, or TCP might drop it */
} Stage;

typedef struct Session {
    const SessionSetting *setting;
    Stage stage;
    int signals;
    bool connected;
    bool terminated;
    Endpoint endpoint;
    Buffer received; /* not yet a whole packet */
    Buffer unsent;
    Buffer input; /* that the endpoint has yet to take */
    bool input_ended;
} Session;

static void conclude(Session *session, PacketType type, Bytes content)
{
    if (session->stage != STAGE_OVER)
        packet_append(&session->unsent, type, content);
    session->stage = STAGE_OVER;
    endpoint_hang_up(&session->endpoint);
}

static void conclude_with_code(Session *session, int exit_code)
{
    conclude(session, PACKET_EXIT, (Bytes){&(uint8_t){(uint8_t)exit_code}, 1});
}

static void open_endpoint(Session *session, Bytes request)
{
    Failure failure;
    int exit_code = 0;
    if (endpoint_open(&session->endpoint, request, session->setting, &exit_code, &failure)) {
        session->stage = STAGE_OPEN;
        packet_append(&session->unsent, PACKET_READY, (Bytes){0});
    } else if (exit_code != 0) {
        packet_append(&session->unsent, PACKET_NOTE, bytes_of_text(failure.text));
        conclude_with_code(session, exit_code);
    } else {
        conclude(session, PACKET_FAILURE, bytes_of_text(failure.text));
    }
}

static void handle_packet(Session *session, Packet packet)
{
    Bytes content = packet.content;
    if (session->stage == STAGE_OPENING && packet.type == PACKET_OPEN)
        open_endpoint(session, content);
    else if (session->stage != STAGE_OPEN)
        return;
    else if (packet.type == PACKET_INPUT && content.size == 0)
        session->input_ended = true;
    else if (packet.type == PACKET_INPUT)
        buffer_append(&session->input, content.data, content.size);
    else if (packet.type == PACKET_RESIZE && content.size == 4)
        endpoint_resize(&session->endpoint, (int64_t)number_decode(content.data, 2),
                        (int64_t)number_decode(content.data + 2, 2));
    else if (packet.type == PACKET_SIGNAL && content.size == 1)
        endpoint_signal(&session->endpoint, content.data[0]);
}

static void receive(Session *session)
{
    Buffer *received = &session->received;
    ssize_t count = read(CONNECTION, buffer_reserve(received, SESSION_CHUNK), SESSION_CHUNK);
    if (count <= 0) {
        session->connected = count < 0 && errno == EAGAIN;
        return;
    }
    buffer_commit(received, (size_t)count);
    Bytes rest = buffer_bytes(received);
    for (Packet packet; packet_take(&rest, &packet);)
        handle_packet(session, packet);
    session->connected = packet_may_follow(rest);
    buffer_discard(received, received->size - rest.size);
}

static void send_unsent(Session *session)
{
    Buffer *unsent = &session->unsent;
    ssize_t count = unsent->size ? send(CONNECTION, unsent->data, unsent->size, MSG_NOSIGNAL) : 0;
    if (count > 0)
        buffer_discard(unsent, (size_t)count);
    else if (count < 0 && errno != EAGAIN)
        session->connected = false;
}

/* Input that the endpoint refuses is dropped, and its output is still read. */
static void feed_input(Session *session)
{
    Buffer *input = &session->input;
    ssize_t count = input->size ? write(session->endpoint.input, input->data, input->size) : 0;
    if (count < 0 && errno == EAGAIN)
        return;
    size_t taken = count < 0 ? input->size : (size_t)count;
    buffer_discard(input, taken);
    if (count < 0 || (session->input_ended && input->size == 0))
        endpoint_end_input(&session->endpoint);
    if (count > 0 && !session->endpoint.is_tunnel) {
        uint8_t credit[4];
        number_encode(credit, sizeof credit, taken);
        packet_append(&session->unsent, PACKET_CREDIT, (Bytes){credit, sizeof credit});
    }
}

/* Returns how much there was. */
static size_t relay_output(Session *session, int *descriptor, PacketType type)
{
    uint8_t chunk[SESSION_CHUNK];
    ssize_t count = read(*descriptor, chunk, sizeof chunk);
    if (*descriptor < 0 || (count < 0 && errno == EAGAIN))
        return 0;
    if (count < 0 && session->endpoint.is_tunnel) {
        conclude(session, PACKET_FAILURE, (Bytes){0});
        return 0;
    }
    size_t size = count > 0 ? (size_t)count : 0;
    if (size > 0 || session->endpoint.is_tunnel)
        packet_append(&session->unsent, type, (Bytes){chunk, size});
    if (size == 0)
        descriptor_clear(descriptor);
    return size;
}

static void relay_last_output(Session *session, int *descriptor, PacketType type)
{
    for (size_t total = 0, size = 1; size > 0 && total < LAST_OUTPUT_LIMIT; total += size)
        size = relay_output(session, descriptor, type);
}

/* Returns whether any child is left. */
static bool reap(Session *session)
{
    for (;;) {
        int status = 0;
        pid_t pid = waitpid(-1, &status, WNOHANG | __WALL);
        if (pid <= 0)
            return pid == 0;
        if (pid != session->endpoint.command)
            continue;
        session->endpoint.command = 0;
        relay_last_output(session, &session->endpoint.output, PACKET_OUTPUT);
        relay_last_output(session, &session->endpoint.errors, PACKET_ERRORS);
        conclude_with_code(session, process_exit_code(status));
    }
}

static void take_signals(Session *session)
{
    for (struct signalfd_siginfo received; read(session->signals, &received, sizeof received) > 0;)
        session->terminated |= received.ssi_signo == SIGTERM;
}

static void step(Session *session)
{
    Endpoint *endpoint = &session->endpoint;
    bool has_room = session->unsent.size < SESSION_CHUNK;
    bool wants_input = session->input.size <= SESSION_WINDOW;
    struct pollfd waits[] = {
        {session->signals, POLLIN, 0},
        {CONNECTION, (short)((wants_input ? POLLIN : POLLRDHUP) | (session->unsent.size ? POLLOUT : 0)), 0},
        {has_room ? endpoint->output : -1, POLLIN, 0},
        {has_room ? endpoint->errors : -1, POLLIN, 0},
        {session->input.size ? endpoint->input : -1, POLLOUT, 0},
    };
    (void)poll(waits, sizeof waits / sizeof *waits, -1);
    if (waits[2].revents)
        (void)relay_output(session, &endpoint->output, PACKET_OUTPUT);
    if (waits[3].revents)
        (void)relay_output(session, &endpoint->errors, PACKET_ERRORS);
    if (waits[0].revents) {
        take_signals(session);
        (void)reap(session);
    }
    if (waits[1].revents & ~POLLOUT)
        receive(session);
    /* A terminal that nobody has open any more stays full instead of refusing input. */
    if (waits[4].revents == POLLHUP)
        endpoint_end_input(endpoint);
    feed_input(session);
    if (endpoint->is_tunnel && endpoint->input < 0 && endpoint->output < 0)
        conclude_with_code(session, 0);
    send_unsent(session);
}

/* A negative time has no limit. */
static void await_signal(Session *session, int milliseconds)
{
    (void)poll(&(struct pollfd){session->signals, POLLIN, 0}, 1, milliseconds);
    take_signals(session);
}

static void signal_descendants(int signal_number)
{
    AUTO_PROCESS_LIST descendants = {0};
    process_find_descendants(getpid(), &descendants);
    process_list_signal(&descendants, signal_number);
}

static void end_descendants(Session *session)
{
    signal_descendants(SIGHUP);
    int64_t deadline = monotonic_time() + (int64_t)HANG_UP_TIME * MILLISECOND;
    while (reap(session)) {
        if (monotonic_time() >= deadline)
            signal_descendants(SIGKILL);
        await_signal(session, KILL_INTERVAL);
    }
}

static bool leaves_descendants_running(const Session *session)
{
    const SessionSetting *setting = session->setting;
    return setting->is_link ? getppid() == setting->runner : !session->terminated && !setting->is_owner;
}

static bool leave_runner(Session *session, int connection)
{
    (void)setpgid(0, 0);
    (void)prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != session->setting->runner || dup3(connection, CONNECTION, O_CLOEXEC) < 0)
        return false;
    close_descriptors_from(CONNECTION + 1);
    sigset_t taken;
    (void)sigemptyset(&taken);
    (void)sigaddset(&taken, SIGTERM);
    (void)sigaddset(&taken, SIGCHLD);
    session->signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
    return session->signals >= 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

void session_serve(int connection, const SessionSetting *setting)
{
    Session session = {
        .setting = setting,
        .connected = true,
        .endpoint = {.input = -1, .output = -1, .errors = -1},
    };
    if (!leave_runner(&session, connection))
        _exit(EXIT_FAILURE);
    while (session.connected && !session.terminated)
        step(&session);
    conclude(&session, PACKET_FAILURE, bytes_of_text(session.endpoint.is_tunnel ? "" : "it is ending"));
    send_unsent(&session);
    (void)close(CONNECTION);
    while (leaves_descendants_running(&session) && reap(&session))
        await_signal(&session, -1);
    end_descendants(&session);
    _exit(EXIT_SUCCESS);
}

void session_refuse(int connection, const Failure *failure)
{
    AUTO_BUFFER packet = {0};
    packet_append(&packet, PACKET_FAILURE, bytes_of_text(failure->text));
    (void)send(connection, packet.data, packet.size, MSG_NOSIGNAL);
}
