/* The two ends take turns, so no shell reads ahead into what is not meant for it:
 *
 *     handshake.sh, `describe`  ->  "machine Linux x86_64"
 *     `serve FILE ...`          ->  "send", only if the runner is not there
 *     the runner's bytes        ->  "ready"; all that follows is the link
 */
#include "cloud/handshake.h"

#include <errno.h>
#include <event2/buffer.h>

#include "base/embedded.h"
#include "base/hash.h"
#include "base/text.h"
#include "cloud/runner_file.h"
#include "loop/workers.h"
#include "net/ssh.h"

#define MACHINE_REPORT "machine "
#define SYSTEM "Linux "

enum {
    DRAFT_DIGITS = 16,
    /* How long ssh's complaints may trail the end of its output. */
    LAST_WORDS_LIMIT = 500,
};

/* Counted, since a worker fills it in. */
typedef struct Runner {
    char *machine;
    GString *content;
    char *name;
} Runner;

typedef struct Handshake {
    Site *site;
    Lifetime *lifetime;
    SiteOpened opened; /* NULL once called */
    char **arguments;
    char *sign_in;
    SshTarget target;
    SshSession session;
    struct event *readable;
    struct event *writable;
    struct event *complaining;
    struct evbuffer *output;
    Runner *runner;
    bool ended;
} Handshake;

static void clear_runner(void *data)
{
    Runner *runner = data;
    g_free(runner->machine);
    g_free(runner->name);
    if (runner->content)
        g_string_free(runner->content, TRUE);
}

static void release_runner(void *runner)
{
    g_rc_box_release_full(runner, clear_runner);
}

static bool load_runner(void *task, GError **error)
{
    Runner *runner = task;
    if (!g_str_has_prefix(runner->machine, SYSTEM))
        return error_set(error, ERROR_FAILED, "it is %s, and jobs run on Linux only", runner->machine);
    runner->content = runner_file_read(runner->machine + strlen(SYSTEM), error);
    if (runner->content)
        runner->name = runner_file_name(runner->content);
    return runner->content != NULL;
}

static void finish(Handshake *handshake, const GError *error)
{
    SiteOpened opened = handshake->opened;
    handshake->opened = NULL;
    event_del(handshake->readable);
    event_del(handshake->writable);
    g_clear_pointer(&handshake->runner, release_runner);
    if (opened)
        opened(handshake->site, error ? -1 : g_steal_fd(&handshake->session.stream), error);
}

static const char *name_of(const Site *site)
{
    return site->destination ? site->destination : "this machine";
}

static void report_end(void *data)
{
    Handshake *handshake = data;
    g_autoptr(GError) error = NULL;
    g_autofree char *words = ssh_session_words(&handshake->session);
    const CloudConfig *config = handshake->site->cloud->config;
    ssh_session_explain(&handshake->session, &handshake->target, &error);
    if (handshake->runner && !error_is(error, ERROR_UNREACHABLE)) {
        g_clear_error(&error);
        error_set(&error, ERROR_FAILED,
                  "cannot install stoker-runner in %s on %s (%s); give cloud %s a `root` where you may write "
                  "and run programs",
                  config->root, name_of(handshake->site), words, config->name);
    }
    finish(handshake, error);
}

static void send_bytes(Handshake *handshake, const char *bytes, size_t size)
{
    evbuffer_add(handshake->output, bytes, size);
    event_add(handshake->writable, NULL);
}

static void send_text(Handshake *handshake, const char *text)
{
    send_bytes(handshake, text, strlen(text));
}

static void send_word(Handshake *handshake, const char *word)
{
    g_autofree char *quoted = text_quote(word);
    send_text(handshake, " ");
    send_text(handshake, quoted);
}

static void call_serve(void *data, const GError *failure)
{
    Handshake *handshake = data;
    if (!handshake->opened)
        return;
    if (failure) {
        g_autoptr(GError) error = NULL;
        error_set(&error, ERROR_FAILED, "no runner for %s: %s", name_of(handshake->site), failure->message);
        finish(handshake, error);
        return;
    }
    const char *root = handshake->site->cloud->config->root;
    g_autofree char *folder = g_strconcat(*root == '/' ? "" : "./", root, NULL);
    g_autofree char *file = g_build_filename(folder, INSTALLED_RUNNERS_FOLDER, handshake->runner->name, NULL);
    g_autofree char *size = g_strdup_printf("%zu", handshake->runner->content->len);
    g_autofree char *token = random_token(DRAFT_DIGITS);
    g_autofree char *draft = g_strdup_printf("%s.%s", file, token);
    if (handshake->site->cloud->identity) {
        send_text(handshake, "claim");
        send_word(handshake, folder);
        send_text(handshake, "; ");
    }
    send_text(handshake, "serve");
    send_word(handshake, file);
    send_word(handshake, size);
    send_word(handshake, draft);
    for (char **argument = handshake->arguments; *argument; argument++)
        send_word(handshake, *argument);
    send_text(handshake, "\n");
    event_add(handshake->readable, NULL);
}

static void take_report(Handshake *handshake, const char *report)
{
    Runner *runner = handshake->runner;
    if (!runner && g_str_has_prefix(report, MACHINE_REPORT)) {
        /* Nothing is read while the worker has the runner. */
        event_del(handshake->readable);
        handshake->runner = g_rc_box_new0(Runner);
        handshake->runner->machine = text_excerpt(report + strlen(MACHINE_REPORT));
        workers_run(handshake->lifetime, load_runner, g_rc_box_acquire(handshake->runner), release_runner,
                    call_serve, handshake);
    } else if (runner && g_str_equal(report, "send") && evbuffer_get_length(handshake->output) == 0) {
        send_bytes(handshake, runner->content->str, runner->content->len);
    } else if (runner && g_str_equal(report, "ready")) {
        finish(handshake, NULL);
    }
}

static void read_reports(evutil_socket_t stream G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *data)
{
    Handshake *handshake = data;
    const char *report = NULL;
    SshProgress progress = ssh_session_read(&handshake->session, &report);
    if (progress == SSH_REPORTED)
        take_report(handshake, report);
    if (progress != SSH_ENDED)
        return;
    event_del(handshake->readable);
    handshake->ended = true;
    bool may_complain = event_pending(handshake->complaining, EV_READ, NULL);
    lifetime_after(handshake->lifetime, may_complain ? LAST_WORDS_LIMIT : 0, report_end, handshake);
}

/* Goes on as long as the link, since ssh would stall on a full pipe. */
static void read_complaints(evutil_socket_t pipe G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *data)
{
    Handshake *handshake = data;
    if (ssh_session_listen(&handshake->session))
        return;
    event_del(handshake->complaining);
    if (handshake->ended)
        report_end(handshake);
}

/* A failure needs no handling here: the reading side sees the end. */
static void write_output(evutil_socket_t stream, short events G_GNUC_UNUSED, void *data)
{
    Handshake *handshake = data;
    bool failed = evbuffer_write(handshake->output, stream) < 0 && errno != EAGAIN && errno != EINTR;
    if (!failed && evbuffer_get_length(handshake->output) > 0)
        event_add(handshake->writable, NULL);
}

static void clear_handshake(void *data)
{
    Handshake *handshake = data;
    g_clear_pointer(&handshake->readable, event_free);
    g_clear_pointer(&handshake->writable, event_free);
    g_clear_pointer(&handshake->complaining, event_free);
    g_clear_pointer(&handshake->runner, release_runner);
    evbuffer_free(handshake->output);
    ssh_session_clear(&handshake->session);
    g_strfreev(handshake->arguments);
    g_free(handshake->sign_in);
}

void handshake_start(Site *site, const char *const *arguments, Lifetime *lifetime, SiteOpened opened)
{
    const CloudConfig *config = site->cloud->config;
    Handshake *handshake = lifetime_alloc(lifetime, sizeof(Handshake));
    *handshake = (Handshake){
        .site = site,
        .lifetime = lifetime,
        .opened = opened,
        .arguments = g_strdupv((char **)arguments),
        .sign_in = g_strdup_printf("stoker cloud connect %s", config->name),
        .output = evbuffer_new(),
    };
    handshake->target = (SshTarget){.destination = site->destination,
                                    .options = config->ssh_options,
                                    .sign_in = handshake->sign_in,
                                    .is_for_team = site->cloud->identity != NULL};
    lifetime_on_end(lifetime, clear_handshake, handshake);

    g_autoptr(GError) error = NULL;
    if (!ssh_session_start(&handshake->session, &handshake->target, &error)) {
        opened(site, -1, error);
        return;
    }
    int stream = handshake->session.stream;
    evutil_make_socket_nonblocking(stream);
    handshake->readable = event_new(loop_base(), stream, EV_READ | EV_PERSIST, read_reports, handshake);
    handshake->writable = event_new(loop_base(), stream, EV_WRITE, write_output, handshake);
    handshake->complaining = event_new(loop_base(), handshake->session.complaints, EV_READ | EV_PERSIST,
                                       read_complaints, handshake);
    event_add(handshake->readable, NULL);
    event_add(handshake->complaining, NULL);
    send_text(handshake, handshake_files[0].text);
    send_text(handshake, "describe\n");
}
