#include "cloud/helper_link.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/utsname.h>

#include "base/files.h"
#include "cloud/runner_file.h"
#include "loop/workers.h"
#include "wire/descriptor.h"
#include "wire/helper.h"

/* Counted, since a worker uses the last four members. */
typedef struct Opening {
    Site *site;
    SiteOpened opened;
    char *socket_path;
    GStrvBuilder *words;
    bool is_shared;
    int connection;
} Opening;

static void clear_opening(void *data)
{
    Opening *opening = data;
    g_free(opening->socket_path);
    g_strv_builder_unref(opening->words);
    descriptor_close(&opening->connection);
}

static void release_opening(void *opening)
{
    g_rc_box_release_full(opening, clear_opening);
}

static bool connect_to_helper(Opening *opening, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, opening->socket_path, sizeof address.sun_path);
    struct ucred peer;
    socklen_t size = sizeof peer;
    opening->connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (opening->connection < 0 ||
        connect(opening->connection, (struct sockaddr *)&address, sizeof address) < 0 ||
        getsockopt(opening->connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return error_set(error, ERROR_FAILED,
                         "stoker-helper does not answer at %s (%s); ask an administrator to start it",
                         opening->socket_path, g_strerror(errno));
    return peer.uid == 0 ||
           error_set(error, ERROR_FAILED, "what listens at %s is not root's helper", opening->socket_path);
}

/* Where tasks run on other hosts, the runner puts a copy of itself into the root, under this name. */
static bool add_runner_name(Opening *opening, GError **error)
{
    struct utsname here = {0};
    (void)uname(&here);
    g_autoptr(GString) program = runner_file_read(here.machine, error);
    if (!program)
        return false;
    g_autofree char *name = runner_file_name(program);
    g_strv_builder_add_many(opening->words, "--name", name, NULL);
    return true;
}

static bool ask_helper(void *task, GError **error)
{
    Opening *opening = task;
    if ((opening->is_shared && !add_runner_name(opening, error)) || !connect_to_helper(opening, error))
        return false;
    g_auto(GStrv) words = g_strv_builder_end(opening->words);
    AUTO_BUFFER request = {0};
    for (char **word = words; *word; word++)
        buffer_append(&request, *word, strlen(*word) + 1);
    buffer_append(&request, "", 1);
    /* If the helper has refused already, the link will read why. */
    (void)write_all(opening->connection, buffer_bytes(&request));
    return true;
}

static void finish(void *data, const GError *error)
{
    Opening *opening = data;
    opening->opened(opening->site, error ? -1 : g_steal_fd(&opening->connection), error);
}

void helper_link_open(Site *site, const char *const *arguments, Lifetime *lifetime, SiteOpened opened)
{
    const Cloud *cloud = site->cloud;
    const char *socket_path = cloud->config->helper ? cloud->config->helper : DEFAULT_HELPER_SOCKET;
    Opening *opening = g_rc_box_new(Opening);
    *opening = (Opening){site, opened, g_strdup(socket_path), g_strv_builder_new(), .connection = -1};
    opening->is_shared = g_strv_contains(arguments, "--shared");
    g_strv_builder_add_many(opening->words, cloud->identity->account, "--root", cloud->config->root, NULL);
    g_strv_builder_addv(opening->words, (const char **)arguments);
    lifetime_on_end(lifetime, release_opening, opening);
    workers_run(lifetime, ask_helper, g_rc_box_acquire(opening), release_opening, finish, opening);
}
