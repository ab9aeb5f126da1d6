#include "net/tls_bridge.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"

enum {
    TRANSFER_SIZE = 128 * 1024,
    HANDSHAKE_MILLISECONDS = 30 * 1000,
};

struct TlsBridge {
    int remote;
    int local; /* -1 during the handshake */
    Tls *tls;
    GThread *thread;
    Buffer inbound;
    Buffer outbound;
    GError *end; /* why no more will come from the server */
    uint8_t block[TRANSFER_SIZE];
};

/* What a socket refuses is dropped; its end shows when it is read. */
static void send_some(int socket, Buffer *waiting)
{
    ssize_t count =
        waiting->size ? send(socket, waiting->data, waiting->size, MSG_DONTWAIT | MSG_NOSIGNAL) : 0;
    if (count >= 0 || errno != EAGAIN)
        buffer_discard(waiting, count < 0 ? waiting->size : (size_t)count);
}

static void read_remote(TlsBridge *bridge)
{
    ssize_t count = recv(bridge->remote, bridge->block, TRANSFER_SIZE, MSG_DONTWAIT);
    if (count > 0)
        (void)tls_receive(bridge->tls, (Bytes){bridge->block, (size_t)count}, &bridge->inbound, &bridge->end);
    else if (count == 0 || errno != EAGAIN)
        error_set(&bridge->end, ERROR_UNREACHABLE, "it closed the connection");
}

static bool read_local(TlsBridge *bridge)
{
    ssize_t count = recv(bridge->local, bridge->block, TRANSFER_SIZE, MSG_DONTWAIT);
    if (count > 0)
        tls_send(bridge->tls, (Bytes){bridge->block, (size_t)count});
    return count > 0 || (count < 0 && errno == EAGAIN);
}

/* Waits, and moves what can be moved. A side is read only once the other has taken all that came from it.
 * False if the plain socket is closed, or the time is up. */
static bool step(TlsBridge *bridge, int milliseconds)
{
    tls_take_output(bridge->tls, &bridge->outbound);
    send_some(bridge->remote, &bridge->outbound);
    bool is_sending = bridge->outbound.size > 0;
    bool is_delivering = bridge->inbound.size > 0;
    struct pollfd waits[] = {
        {is_delivering || bridge->end ? -1 : bridge->remote, POLLIN, 0},
        {bridge->local, is_sending || bridge->end ? 0 : POLLIN, 0},
        {is_sending ? bridge->remote : -1, POLLOUT, 0},
        {is_delivering ? bridge->local : -1, POLLOUT, 0},
    };
    if (TEMP_FAILURE_RETRY(poll(waits, G_N_ELEMENTS(waits), milliseconds)) <= 0)
        return false;
    if (waits[0].revents)
        read_remote(bridge);
    if (bridge->local >= 0)
        send_some(bridge->local, &bridge->inbound);
    return !waits[1].revents || read_local(bridge);
}

static void *carry(void *data)
{
    TlsBridge *bridge = data;
    while (step(bridge, -1) && !(bridge->end && bridge->inbound.size == 0))
        continue;
    (void)shutdown(bridge->local, SHUT_RDWR);
    return NULL;
}

static bool shake_hands(TlsBridge *bridge, GError **error)
{
    while (!tls_is_established(bridge->tls) && !bridge->end) {
        if (!step(bridge, HANDSHAKE_MILLISECONDS))
            return error_set(error, ERROR_UNREACHABLE, "it does not answer");
    }
    if (!bridge->end)
        return true;
    g_propagate_error(error, g_steal_pointer(&bridge->end));
    return false;
}

/* The thread takes no signal, since a terminal reads those that its own thread has blocked. */
static bool start_thread(TlsBridge *bridge, int *ret_plain, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set_errno(error, errno, "make a socket");
    bridge->local = ends[1];
    *ret_plain = ends[0];
    sigset_t all;
    sigset_t before;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    bridge->thread = g_thread_new("tls", carry, bridge);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    return true;
}

TlsBridge *tls_bridge_new(int remote, TlsContext *context, const char *name, int *ret_plain, GError **error)
{
    TlsBridge *bridge = g_malloc(sizeof *bridge);
    memset(bridge, 0, offsetof(TlsBridge, block));
    bridge->remote = remote;
    bridge->local = -1;
    bridge->tls = tls_new(context, name);
    if (!shake_hands(bridge, error) || !start_thread(bridge, ret_plain, error))
        g_clear_pointer(&bridge, tls_bridge_free);
    return bridge;
}

void tls_bridge_free(TlsBridge *bridge)
{
    if (bridge->thread) {
        (void)shutdown(bridge->local, SHUT_RDWR);
        g_thread_join(bridge->thread);
    }
    descriptor_close(&bridge->local);
    descriptor_close(&bridge->remote);
    tls_free(bridge->tls);
    buffer_clear(&bridge->inbound);
    buffer_clear(&bridge->outbound);
    g_clear_error(&bridge->end);
    g_free(bridge);
}
