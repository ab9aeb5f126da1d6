/* Every user can read a command line. So the browser is given only a port of this process, which redirects to
 * the link, and answers nobody but this user. */
#include "cli/browser.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "net/peer.h"
#include "net/tcp.h"

enum {
    PATIENCE = 30 * G_USEC_PER_SEC,
    PAUSE_MILLISECONDS = 100,
    VISITOR_LIMIT = 8, /* a browser opens connections that it does not use */
    PATH_DIGITS = 16,
    HEAD_LIMIT = 64 * 1024,
};

typedef struct Relay {
    struct pollfd sockets[1 + VISITOR_LIMIT]; /* the listener first */
    unsigned visits;
    char *request; /* how the browser's begins */
    char *answer;
} Relay;

static void relay_clear(Relay *relay)
{
    for (size_t index = 0; index < G_N_ELEMENTS(relay->sockets); index++)
        descriptor_close(&relay->sockets[index].fd);
    g_free(relay->request);
    g_free(relay->answer);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Relay, relay_clear)

static bool is_set(const char *variable)
{
    const char *value = g_getenv(variable);
    return value && *value;
}

bool browser_is_likely(void)
{
    return is_set("BROWSER") || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
}

static void leave_session(void *unused G_GNUC_UNUSED)
{
    (void)setsid();
}

/* As is the custom, $BROWSER lists commands with colons between them, and %s in one stands for the address.
 */
static bool start(const char *url, GPid *ret_child, GError **error)
{
    g_auto(GStrv) commands = g_strsplit(is_set("BROWSER") ? g_getenv("BROWSER") : "xdg-open", ":", -1);
    for (char **command = commands; *command; command++) {
        g_autoptr(GString) line = g_string_new(*command);
        if (g_string_replace(line, "%s", url, 0) == 0)
            g_string_append_printf(line, " %s", url);
        g_auto(GStrv) words = text_split_arguments(line->str);
        GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                            G_SPAWN_STDERR_TO_DEV_NULL;
        if (words && g_spawn_async(NULL, words, NULL, flags, leave_session, NULL, ret_child, NULL))
            return true;
    }
    return error_set(error, ERROR_NOT_FOUND, "%s",
                     is_set("BROWSER") ? "$BROWSER names no program"
                                       : "there is no xdg-open, and no $BROWSER");
}

static void admit(Relay *relay)
{
    AUTO_CLOSE visitor = accept4(relay->sockets[0].fd, NULL, NULL, SOCK_CLOEXEC);
    if (visitor < 0 || !peer_is_this_user(visitor))
        return;
    int *place = &relay->sockets[1 + relay->visits++ % VISITOR_LIMIT].fd;
    descriptor_close(place);
    *place = g_steal_fd(&visitor);
}

static bool answer(const Relay *relay, int *socket)
{
    AUTO_CLOSE visitor = g_steal_fd(socket);
    g_autofree char *head = g_malloc0(HEAD_LIMIT + 1);
    return read(visitor, head, HEAD_LIMIT) > 0 && g_str_has_prefix(head, relay->request) &&
           send(visitor, relay->answer, strlen(relay->answer), MSG_NOSIGNAL) > 0;
}

static bool await_browser(Relay *relay, GPid child, GError **error)
{
    for (int64_t end = g_get_monotonic_time() + PATIENCE; g_get_monotonic_time() < end;) {
        (void)poll(relay->sockets, G_N_ELEMENTS(relay->sockets), PAUSE_MILLISECONDS);
        for (size_t index = 1; index < G_N_ELEMENTS(relay->sockets); index++) {
            if (relay->sockets[index].revents && answer(relay, &relay->sockets[index].fd))
                return true;
        }
        if (relay->sockets[0].revents)
            admit(relay);
        int status = 0;
        if (waitpid(child, &status, WNOHANG) == child && status != 0)
            return error_set(error, ERROR_FAILED, "the browser failed to start");
    }
    return error_set(error, ERROR_FAILED, "no browser came for the link");
}

bool browser_open(const char *url, GError **error)
{
    g_autofree char *path = random_token(PATH_DIGITS);
    g_auto(Relay) relay = {
        .request = g_strdup_printf("GET /%s ", path),
        .answer = g_strdup_printf("HTTP/1.1 303 See Other\r\nLocation: %s\r\nCache-Control: no-store\r\n"
                                  "Content-Length: 0\r\nConnection: close\r\n\r\n",
                                  url),
    };
    for (size_t index = 0; index < G_N_ELEMENTS(relay.sockets); index++)
        relay.sockets[index] = (struct pollfd){.fd = -1, .events = POLLIN};
    relay.sockets[0].fd = tcp_listen("127.0.0.1:0", error);
    if (relay.sockets[0].fd < 0)
        return false;
    g_autofree char *address = g_strdup_printf("http://127.0.0.1:%d/%s", tcp_port(relay.sockets[0].fd), path);
    GPid child = 0;
    return start(address, &child, error) && await_browser(&relay, child, error);
}
