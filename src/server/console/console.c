/* The port on loopback. Its number is kept in the home, so that a page finds the server after a restart. */
#include "server/console/console.h"

#include "base/files.h"
#include "base/home.h"
#include "loop/workers.h"
#include "server/accounts/accounts.h"
#include "server/console/assets.h"
#include "server/console/guard.h"

#define LOOPBACK "127.0.0.1"
#define PORT_FILE "console.port"

enum {
    /* Below those that the kernel gives to connections, one of which could be in the way after a restart. */
    FIRST_PORT = 10000,
    LAST_PORT = 19999,
    PORT_TRIES = 20,
    PORT_FILE_LIMIT = 16,
};

struct Console {
    Server *server;
    HttpHandler handler;
    HttpServer *listener; /* NULL until it is needed */
    int port;             /* the latest that it had, or 0 */
};

static int read_port(void)
{
    g_autofree char *path = home_path(PORT_FILE);
    g_autoptr(GString) text = file_read(path, PORT_FILE_LIMIT, NULL);
    guint64 port = 0;
    (void)g_ascii_string_to_unsigned(text ? g_strstrip(text->str) : "", 10, 1, G_MAXUINT16, &port, NULL);
    return (int)port;
}

static bool write_port(void *port, GError **error)
{
    g_autofree char *path = home_path(PORT_FILE);
    g_autofree char *text = g_strdup_printf("%d\n", GPOINTER_TO_INT(port));
    return file_replace(path, text, strlen(text), error);
}

static void report_unwritten(void *data G_GNUC_UNUSED, const GError *error)
{
    if (error)
        g_printerr("stoker: the console will have another port after a restart: %s\n", error->message);
}

/* With a numeric address and no certificate, this does not block. */
static bool listen_on(Console *console, int port, GError **error)
{
    g_autofree char *address = g_strdup_printf(LOOPBACK ":%d", port);
    console->listener = http_server_listen(&(HttpListening){.address = address, .is_private = true},
                                           console->handler, console->server, error);
    return console->listener != NULL;
}

static bool open_port(Console *console, GError **error)
{
    if (console->listener || (console->port && listen_on(console, console->port, NULL)))
        return true;
    for (int tries = 1; tries <= PORT_TRIES; tries++) {
        int port = g_random_int_range(FIRST_PORT, LAST_PORT + 1);
        if (listen_on(console, port, tries == PORT_TRIES ? error : NULL)) {
            console->port = port;
            workers_run(console->server->lifetime, write_port, GINT_TO_POINTER(port), NULL, report_unwritten,
                        NULL);
            return true;
        }
    }
    return false;
}

static bool may_be_open_somewhere(const Server *server)
{
    g_autoptr(GPtrArray) tokens = tokens_list(server->accounts->tokens, PERSONAL_OWNER);
    for (guint index = 0; index < tokens->len; index++) {
        if (((const Token *)tokens->pdata[index])->is_login)
            return true;
    }
    return false;
}

Console *console_new(Server *server, HttpHandler handler)
{
    Console *console = g_new(Console, 1);
    *console = (Console){.server = server, .handler = handler, .port = read_port()};
    g_autoptr(GError) error = NULL;
    if (console->port && may_be_open_somewhere(server) && !listen_on(console, console->port, &error))
        g_printerr("stoker: the console needs `stoker open` again: %s\n", error->message);
    return console;
}

void console_free(Console *console)
{
    if (console)
        http_server_free(console->listener);
    g_free(console);
}

char *console_origin(Console *console, const HttpRequest *request, GError **error)
{
    const char *url = console->server->config->team.url;
    if (!assets_check(error))
        return NULL;
    if (url)
        return g_strdup(url);
    if (http_request_peer(request))
        return request_origin(request);
    return open_port(console, error) ? g_strdup_printf("http://" LOOPBACK ":%d", console->port) : NULL;
}
