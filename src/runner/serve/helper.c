/* Forks a helper, pumps its data through a socket, and takes its reply from a pipe. */
#include "runner/serve/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runner/serve/transport.h"
#include "runner/system/files.h"
#include "wire/message.h"

enum {
    RESULT_DESCRIPTOR = 3,
    /* The reply travels as this one field, so that an empty reply differs from a crash. */
    RESULT_REPLY = 1,
    UNREAD_LIMIT = LINK_WINDOW + FRAME_PAYLOAD_LIMIT,
};

typedef struct Helper {
    Source data; /* closed at the end of the helper's output */
    Source result;
    Buffer unread; /* the server's data that the helper has yet to take */
    Buffer result_so_far;
} Helper;

bool helper_send(Bytes data, Failure *failure)
{
    return write_all(STDOUT_FILENO, data) || fail(failure, errno, "cannot send data");
}

bool helper_sleep(int milliseconds, Failure *failure)
{
    struct pollfd listener = {.fd = RESULT_DESCRIPTOR};
    return poll(&listener, 1, milliseconds) <= 0 || fail(failure, ECANCELED, "nobody is waiting");
}

static _Noreturn void run_helper(const Channel *channel, int data, int result)
{
    /* The server ends a link on its own machine by killing the process group. */
    (void)setpgid(0, 0);
    if (dup2(data, STDIN_FILENO) < 0 || dup2(data, STDOUT_FILENO) < 0 || dup2(result, RESULT_DESCRIPTOR) < 0)
        _exit(1);
    close_descriptors_from(RESULT_DESCRIPTOR + 1);
    (void)fcntl(RESULT_DESCRIPTOR, F_SETFD, FD_CLOEXEC);
    (void)fcntl(RESULT_DESCRIPTOR, F_SETFL, 0);
    (void)sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);

    Buffer reply = {0};
    Failure failure;
    if (!channel->operation->helper(channel->request, &reply, &failure))
        reply_set_failure(&reply, &failure);
    (void)shutdown(STDOUT_FILENO, SHUT_RDWR);
    Buffer wrapped = {0};
    message_add_bytes(&wrapped, RESULT_REPLY, buffer_bytes(&reply));
    _exit(write_all(RESULT_DESCRIPTOR, buffer_bytes(&wrapped)) ? 0 : 1);
}

static bool start_helper(Channel *channel, Failure *failure)
{
    int data[2] = {-1, -1};
    int result[2] = {-1, -1};
    bool connected = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, data) == 0 &&
                     pipe2(result, O_CLOEXEC | O_NONBLOCK) == 0;
    pid_t pid = connected ? fork() : -1;
    if (pid == 0)
        run_helper(channel, data[1], result[1]);
    descriptor_clear(&data[1]);
    descriptor_clear(&result[1]);
    Helper *helper = channel->state;
    helper->data = channel_source(channel, data[0]);
    helper->result = channel_source(channel, result[0]);
    return pid > 0 || fail(failure, errno, "cannot start a helper process");
}

static void pump_to_helper(Channel *channel, Helper *helper)
{
    Buffer *unread = &helper->unread;
    if (unread->size > 0) {
        ssize_t count = send(helper->data.descriptor, unread->data, unread->size, MSG_DONTWAIT);
        if (count < 0 && errno == EAGAIN)
            return;
        /* A helper that has stopped reading says why in its reply. */
        size_t taken = count < 0 ? unread->size : (size_t)count;
        buffer_discard(unread, taken);
        channel_give_credit(channel, taken);
    }
    if (unread->size == 0 && channel->input_ended)
        (void)shutdown(helper->data.descriptor, SHUT_WR);
}

/* False at the end of the helper's output. */
static bool pump_from_helper(Channel *channel, Helper *helper)
{
    uint8_t chunk[LINK_CHUNK];
    while (channel_can_send(channel)) {
        ssize_t count = recv(helper->data.descriptor, chunk, sizeof chunk, MSG_DONTWAIT);
        if (count <= 0)
            return count < 0 && errno == EAGAIN;
        channel_send(channel, (Bytes){chunk, (size_t)count});
    }
    return true;
}

static Progress take_result(Channel *channel, Helper *helper, Failure *failure)
{
    Progress progress =
        channel_read_to_end(&helper->result, &helper->result_so_far, FRAME_PAYLOAD_LIMIT, failure);
    if (progress != PROGRESS_DONE)
        return progress;
    Bytes result = buffer_bytes(&helper->result_so_far);
    Bytes reply = {0};
    if (!message_take(&result, RESULT_REPLY, &reply))
        return fail(failure, ENOLINK, "a helper process died before it could answer");
    buffer_append(&channel->reply, reply.data, reply.size);
    return PROGRESS_DONE;
}

static Progress resume_helper(Channel *channel, Failure *failure)
{
    Helper *helper = channel->state;
    if (helper->data.descriptor < 0)
        return take_result(channel, helper, failure);
    pump_to_helper(channel, helper);
    if (!pump_from_helper(channel, helper)) {
        loop_close(transport_loop(), &helper->data);
        return take_result(channel, helper, failure);
    }
    uint32_t events = (channel_can_send(channel) ? EPOLLIN : 0) | (helper->unread.size > 0 ? EPOLLOUT : 0);
    if (!loop_watch(transport_loop(), &helper->data, events))
        return fail(failure, errno, "cannot wait for a helper process");
    return PROGRESS_WAITING;
}

static bool receive_for_helper(Channel *channel, Bytes data, Failure *failure)
{
    Helper *helper = channel->state;
    if (helper->unread.size + data.size > UNREAD_LIMIT)
        return fail(failure, EPROTO, "the server sent data without credit");
    buffer_append(&helper->unread, data.data, data.size);
    return true;
}

static void clear_helper(Channel *channel)
{
    Helper *helper = channel->state;
    loop_close(transport_loop(), &helper->data);
    loop_close(transport_loop(), &helper->result);
    buffer_clear(&helper->unread);
    buffer_clear(&helper->result_so_far);
}

const ChannelHandlers helper_handlers = {
    .state_size = sizeof(Helper),
    .start = start_helper,
    .resume = resume_helper,
    .receive = receive_for_helper,
    .clear = clear_helper,
};
