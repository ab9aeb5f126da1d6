#include "net/dial.h"

#include <errno.h>
#include <netinet/tcp.h>

#include "base/files.h"
#include "loop/waiters.h"
#include "loop/workers.h"
#include "net/tcp.h"

enum {
    CONNECT_SECONDS = 8, /* for each address */
    SILENCE_MILLISECONDS = 50 * 1000,
};

/* Counted. All who dial one place at one time share it, so a resolver that hangs holds only one worker. */
typedef struct Lookup {
    char *host;
    int port;
    struct addrinfo *addresses;
    Lifetime *lifetime;
    Waiters waiters;
} Lookup;

typedef struct Dialling {
    Lookup *lookup;
    const struct addrinfo *next;
    int socket;
    struct event *outcome;
    int last_failure;
    DialCallback done;
    void *data;
} Dialling;

static GList *pending_lookups;

static void try_next_address(Dialling *dialling);

static bool look_up(void *task, GError **error)
{
    Lookup *lookup = task;
    lookup->addresses = tcp_look_up(lookup->host, lookup->port, error);
    return lookup->addresses != NULL;
}

static void clear_lookup(void *data)
{
    Lookup *lookup = data;
    g_free(lookup->host);
    g_clear_pointer(&lookup->addresses, freeaddrinfo);
}

static void release_lookup(void *lookup)
{
    g_rc_box_release_full(lookup, clear_lookup);
}

static void finish_lookup(void *data, const GError *error)
{
    Lookup *lookup = data;
    pending_lookups = g_list_remove(pending_lookups, lookup);
    lifetime_end(lookup->lifetime);
    waiters_release(&lookup->waiters, error);
}

static Lookup *acquire_lookup(const char *host, int port)
{
    for (const GList *item = pending_lookups; item; item = item->next) {
        Lookup *pending = item->data;
        if (g_str_equal(pending->host, host) && pending->port == port)
            return g_rc_box_acquire(pending);
    }
    Lookup *lookup = g_rc_box_new(Lookup);
    *lookup = (Lookup){.host = g_strdup(host), .port = port, .lifetime = lifetime_new()};
    pending_lookups = g_list_prepend(pending_lookups, lookup);
    workers_run(lookup->lifetime, look_up, g_rc_box_acquire(lookup), release_lookup, finish_lookup, lookup);
    return lookup;
}

static void take_outcome(evutil_socket_t socket, short events, void *data)
{
    Dialling *dialling = data;
    g_clear_pointer(&dialling->outcome, event_free);
    dialling->last_failure = ETIMEDOUT;
    if (events & EV_WRITE)
        (void)getsockopt(socket, SOL_SOCKET, SO_ERROR, &dialling->last_failure, &(socklen_t){sizeof(int)});
    if (dialling->last_failure != 0) {
        try_next_address(dialling);
        return;
    }
    tcp_tune(socket);
    (void)setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){SILENCE_MILLISECONDS}, sizeof(int));
    dialling->socket = -1;
    dialling->done(dialling->data, socket, NULL);
}

static bool begin_connecting(Dialling *dialling, const struct addrinfo *address)
{
    descriptor_close(&dialling->socket);
    dialling->socket = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (dialling->socket < 0 ||
        (connect(dialling->socket, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS)) {
        dialling->last_failure = errno;
        return false;
    }
    dialling->outcome = event_new(loop_base(), dialling->socket, EV_WRITE, take_outcome, dialling);
    event_add(dialling->outcome, &(struct timeval){.tv_sec = CONNECT_SECONDS});
    return true;
}

static void try_next_address(Dialling *dialling)
{
    while (dialling->next) {
        const struct addrinfo *address = dialling->next;
        dialling->next = address->ai_next;
        if (begin_connecting(dialling, address))
            return;
    }
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_UNREACHABLE, "cannot connect: %s", g_strerror(dialling->last_failure));
    dialling->done(dialling->data, -1, error);
}

static void take_addresses(void *data, const GError *error)
{
    Dialling *dialling = data;
    dialling->next = dialling->lookup->addresses;
    if (error)
        dialling->done(dialling->data, -1, error);
    else
        try_next_address(dialling);
}

static void clear_dialling(void *data)
{
    Dialling *dialling = data;
    g_clear_pointer(&dialling->outcome, event_free);
    descriptor_close(&dialling->socket);
    release_lookup(dialling->lookup);
}

void dial(const char *host, int port, Lifetime *lifetime, DialCallback done, void *data)
{
    Lookup *lookup = acquire_lookup(host, port);
    Dialling *dialling = lifetime_alloc(lifetime, sizeof(Dialling));
    *dialling = (Dialling){.lookup = lookup, .socket = -1, .done = done, .data = data};
    lifetime_on_end(lifetime, clear_dialling, dialling);
    waiters_add(&lookup->waiters, lifetime, take_addresses, dialling);
}
