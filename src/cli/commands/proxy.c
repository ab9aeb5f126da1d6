/* stoker server proxy: the far end of a login. It joins standard input and output to this home's server. */
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/home.h"
#include "cli/command.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "wire/descriptor.h"

enum {
    PIECE_SIZE = 64 * 1024,
};

static void copy(int from, int to)
{
    char piece[PIECE_SIZE];
    ssize_t count = 0;
    do
        count = TEMP_FAILURE_RETRY(read(from, piece, sizeof piece));
    while (count > 0 && write_all(to, (Bytes){(const uint8_t *)piece, (size_t)count}));
}

/* The end of the input means that the client is gone, and the server must hear of that. */
static void *relay_requests(void *data)
{
    int server = GPOINTER_TO_INT(data);
    copy(STDIN_FILENO, server);
    (void)shutdown(server, SHUT_RDWR);
    return NULL;
}

static bool proxy(Call *call, GError **error)
{
    g_autoptr(GError) failure = NULL;
    pid_t pid = 0;
    g_autofree char *path = home_socket_path(&failure);
    int server = path ? connect_or_start(path, &pid, &failure) : -1;
    if (server < 0) {
        print_result(SSH_MARK PROXY_REFUSED "%s", failure->message);
        call->exit_status = EXIT_FAILURE;
        return true;
    }
    print_result(SSH_MARK PROXY_READY);
    if (!output_flush(error))
        return false;
    /* A server that refuses a request early still has an answer to be relayed. */
    (void)signal(SIGPIPE, SIG_IGN);
    g_thread_unref(g_thread_new("requests", relay_requests, GINT_TO_POINTER(server)));
    copy(server, STDOUT_FILENO);
    return true;
}

const Command server_proxy_command = {
    .name = "server proxy",
    .usage = "[FLAGS]",
    .summary = "Join standard input and output to the server, for `stoker login`",
    .hidden = true,
    .examples = "server proxy",
    .options = OPTION_TABLES(common_options),
    .venue = VENUE_HERE,
    .run = proxy,
};
