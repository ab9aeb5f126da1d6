#include "server/images/courier.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "cloud/container/registry.h"
#include "server/child.h"
#include "server/images/bridge.h"

enum {
    READ_SIZE = 16 * 1024,
    MESSAGE_LIMIT = 1500, /* characters */
};

static const char *const places[] = {"target", "base", "source", NULL};

typedef struct Courier {
    const Server *server;
    Errand errand;
    Lifetime *lifetime;
    LifetimeHook *hook;       /* on the caller's */
    const char *const *place; /* whose login is being looked for */

    struct bufferevent *process; /* only written to, since it would drop the sockets that come with lines */
    struct event *reading;
    Buffer unread;
    int received;  /* a socket whose line is yet to be read, or -1 */
    char *trouble; /* of a link */
} Courier;

static void courier_free(void *data)
{
    Courier *courier = data;
    lifetime_end(courier->lifetime);
    g_clear_pointer(&courier->reading, event_free);
    g_clear_pointer(&courier->process, bufferevent_free);
    descriptor_close(&courier->received);
    buffer_clear(&courier->unread);
    json_decref(courier->errand.order);
    g_free(courier->trouble);
    g_free(courier);
}

/* With a result there is no `failure`. */
static void finish(Courier *courier, const json_t *result, const char *failure)
{
    g_autoptr(GError) error = NULL;
    if (failure) {
        g_autofree char *whole = g_strconcat(failure, courier->trouble ? "; " : NULL, courier->trouble, NULL);
        g_autofree char *shown = text_shorten(whole, MESSAGE_LIMIT);
        error_set(&error, ERROR_FAILED, "%s", shown);
    }
    Errand errand = courier->errand;
    lifetime_forget(courier->hook);
    courier_free(courier);
    errand.done(errand.data, result, error);
}

static void join(Courier *courier, const char *where)
{
    const Errand *errand = &courier->errand;
    Buffer request = {0};
    Site *site = NULL;
    if (g_str_equal(where, "engine") && (site = errand->site))
        request = link_request(LINK_TUNNEL, errand->socket);
    else if (g_str_equal(where, "session") && errand->request_session)
        site = errand->request_session(errand->data, &request);
    if (site && courier->received >= 0)
        bridge_open(courier->received, site->link, &request, courier->lifetime, &courier->trouble);
    else
        descriptor_close(&courier->received);
    courier->received = -1;
    buffer_clear(&request);
}

/* False once the courier is gone. */
static bool take_line(Courier *courier, const json_t *line)
{
    g_autofree char *failure = json_get_bytes(line, "error");
    if (failure || json_object_get(line, "result")) {
        finish(courier, json_object_get(line, "result"), failure);
        return false;
    }
    if (json_get_text(line, "join"))
        join(courier, json_get_text(line, "join"));
    else if (courier->errand.report)
        courier->errand.report(courier->errand.data, line);
    return true;
}

/* The kernel ends a read with the line that brought a socket. */
static ssize_t receive(Courier *courier, int descriptor)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = {0};
    struct msghdr message = {.msg_iov =
                                 &(struct iovec){buffer_reserve(&courier->unread, READ_SIZE), READ_SIZE},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t count = recvmsg(descriptor, &message, MSG_CMSG_CLOEXEC);
    if (count > 0 && CMSG_FIRSTHDR(&message) && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&courier->received, CMSG_DATA(&control.header), sizeof(int));
    buffer_commit(&courier->unread, (size_t)MAX(count, 0));
    return count;
}

static void read_lines(evutil_socket_t descriptor, short events G_GNUC_UNUSED, void *data)
{
    Courier *courier = data;
    ssize_t count = receive(courier, descriptor);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
        finish(courier, NULL, "the process for it was killed");
        return;
    }
    Buffer *unread = &courier->unread;
    for (const uint8_t *end; (end = memchr(unread->data, '\n', unread->size));) {
        size_t size = (size_t)(end - unread->data) + 1;
        g_autoptr(json_t) line = json_loadb((const char *)unread->data, size, 0, NULL);
        buffer_discard(unread, size);
        if (!take_line(courier, line))
            return;
    }
}

static void spawn(Courier *courier)
{
    g_autoptr(GError) error = NULL;
    courier->process = child_start_buffered((const char *[]){"image", NULL}, environ, &error);
    if (!courier->process) {
        finish(courier, NULL, error->message);
        return;
    }
    int descriptor = bufferevent_getfd(courier->process);
    g_autofree char *order = json_to_text(courier->errand.order);
    bufferevent_write(courier->process, order, strlen(order));
    bufferevent_write(courier->process, "\n", 1);
    courier->reading = event_new(loop_base(), descriptor, EV_READ | EV_PERSIST, read_lines, courier);
    event_add(courier->reading, NULL);
}

static void find_next_login(void *data);

static void take_login(void *data, const char *login, const GError *error)
{
    Courier *courier = data;
    if (error) {
        finish(courier, NULL, error->message);
        return;
    }
    json_t *place = json_object_get(courier->errand.order, *courier->place++);
    if (login)
        json_object_set_new(place, "login", json_string(login));
    /* Not from here: that could end the search which is calling. */
    lifetime_after(courier->lifetime, 0, find_next_login, courier);
}

static void find_next_login(void *data)
{
    Courier *courier = data;
    for (; *courier->place; courier->place++) {
        const char *host = json_get_text(json_object_get(courier->errand.order, *courier->place), "host");
        if (host) {
            registry_find_login(server_own_site(courier->server), host, courier->lifetime, take_login,
                                courier);
            return;
        }
    }
    spawn(courier);
}

void courier_send(const Server *server, Errand errand, Lifetime *lifetime)
{
    json_object_set_new(errand.order, "max_size",
                        json_integer(image_config_max_size(&server->config->images)));
    Courier *courier = g_new(Courier, 1);
    *courier =
        (Courier){server, errand,        lifetime_new(), lifetime_on_end(lifetime, courier_free, courier),
                  places, .received = -1};
    lifetime_after(courier->lifetime, 0, find_next_login, courier);
}
