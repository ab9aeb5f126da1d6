#include "net/ssh.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/spawn.h"
#include "base/text.h"

enum {
    NOISE_LIMIT = 1024 * 1024,
    WORDS_LIMIT = 4096,
    QUOTED_LINES = 3,
    QUOTED_LINE_LENGTH = 200,
};

/* ssh keeps the first value that it gets for an option. So these come before the user's, */
static const char *const fixed_options[] = {
    "-T", "-x", "-oRemoteCommand=none", "-oClearAllForwardings=yes", "-oPermitLocalCommand=no", NULL,
};

/* and these after. */
static const char *const default_options[] = {
    "-oConnectTimeout=10",
    "-oServerAliveInterval=3",
    "-oServerAliveCountMax=3",
    NULL,
};

bool ssh_check_destination(const char *destination, GError **error)
{
    return (*destination && *destination != '-' && !strchr(destination, ' ') &&
            text_is_printable(destination)) ||
           error_set(error, ERROR_INVALID, "a host is written as for ssh: NAME or USER@NAME");
}

static void add_all(GStrvBuilder *builder, const char *const *words)
{
    for (; words && *words; words++)
        g_strv_builder_add(builder, *words);
}

static char **session_arguments(const SshTarget *target)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "ssh", "-oBatchMode=yes", "-oControlMaster=no", NULL);
    add_all(builder, fixed_options);
    add_all(builder, (const char *const *)target->options);
    add_all(builder, default_options);
    g_strv_builder_add_many(builder, "--", target->destination, "sh", NULL);
    return g_strv_builder_end(builder);
}

bool ssh_session_start(SshSession *session, const SshTarget *target, GError **error)
{
    *session =
        (SshSession){.stream = -1, .complaints = -1, .words = g_string_new(NULL), .line = g_string_new(NULL)};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_set_errno(error, errno, "start ssh");
    session->complaints = ends[0];
    AUTO_CLOSE complaints = ends[1];
    (void)fcntl(session->complaints, F_SETFL, O_NONBLOCK);

    g_auto(GStrv) arguments = session_arguments(target);
    /* BatchMode does not reach the ssh that serves a ProxyJump. */
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "SSH_ASKPASS_REQUIRE", "never", TRUE);
    session->stream = spawn_on_socket(arguments, environment, complaints, &session->pid);
    return session->stream >= 0 ||
           error_set_errno(error, errno, "start ssh (OpenSSH's client) to reach %s", target->destination);
}

bool ssh_session_listen(SshSession *session)
{
    char piece[WORDS_LIMIT];
    ssize_t count = read(session->complaints, piece, sizeof piece);
    if (count <= 0)
        return count < 0 && (errno == EAGAIN || errno == EINTR);
    g_string_append_len(session->words, piece, count);
    if (session->words->len > WORDS_LIMIT)
        g_string_erase(session->words, 0, (gssize)(session->words->len - WORDS_LIMIT));
    return true;
}

void ssh_session_clear(SshSession *session)
{
    /* As long as someone holds the pipe, the number has not gone to another process. */
    if (session->pid > 0 && ssh_session_listen(session))
        (void)kill(-session->pid, SIGKILL);
    descriptor_close(&session->stream);
    descriptor_close(&session->complaints);
    g_string_free(session->words, TRUE);
    g_string_free(session->line, TRUE);
}

SshProgress ssh_session_read(SshSession *session, const char **ret_report)
{
    GString *line = session->line;
    while (session->noise < NOISE_LIMIT) {
        if (line->len > 0 && line->str[line->len - 1] == '\0')
            g_string_truncate(line, 0);
        char piece[WORDS_LIMIT];
        ssize_t count = recv(session->stream, piece, sizeof piece, MSG_PEEK | MSG_DONTWAIT);
        if (count <= 0)
            return count < 0 && (errno == EAGAIN || errno == EINTR) ? SSH_WAITING : SSH_ENDED;
        const char *end = memchr(piece, '\n', (size_t)count);
        count = recv(session->stream, piece, (size_t)(end ? end + 1 - piece : count), MSG_DONTWAIT);
        session->noise += (size_t)count;
        g_string_append_len(line, piece, count);
        if (!end)
            continue;
        line->str[line->len - 1] = '\0';
        const char *mark = memmem(line->str, line->len, SSH_MARK, strlen(SSH_MARK));
        if (mark) {
            *ret_report = mark + strlen(SSH_MARK);
            return SSH_REPORTED;
        }
    }
    g_string_assign(session->words, "the login prints without end");
    return SSH_ENDED;
}

char *ssh_session_words(const SshSession *session)
{
    g_auto(GStrv) lines = g_strsplit_set(session->words->str, "\r\n", -1);
    GString *words = g_string_new(NULL);
    unsigned quoted = 0;
    for (guint index = g_strv_length(lines); index-- > 0 && quoted < QUOTED_LINES;) {
        char *line = g_strstrip(lines[index]);
        if (!*line || g_str_has_prefix(line, "Warning: Permanently added"))
            continue;
        if (g_str_has_suffix(line, "."))
            line[strlen(line) - 1] = '\0';
        g_autofree char *shown = text_shorten(line, QUOTED_LINE_LENGTH);
        g_string_prepend(words, quoted++ ? ". " : "");
        g_string_prepend(words, shown);
    }
    if (quoted == 0)
        g_string_assign(words, "it ended without a word");
    return g_string_free(words, FALSE);
}

static char *advise(const char *words, const SshTarget *target)
{
    if (strstr(words, "has changed and you have requested"))
        return g_strdup("if its administrator confirms the new key, remove the old one with `ssh-keygen -R`");
    if (strstr(words, "Host key verification failed"))
        return g_strdup_printf("its host key is unknown: check and accept it with `%s`", target->sign_in);
    if (strstr(words, "Permission denied (") || strstr(words, "Too many authentication failures"))
        return g_strdup_printf("it refused your key: install one with `ssh-copy-id`, or sign in with `%s`",
                               target->sign_in);
    if (strstr(words, "Could not resolve hostname"))
        return g_strdup("check the host's name, and your network");
    if (strstr(words, "connect to host") || strstr(words, "timed out"))
        return g_strdup("check that the host is up, and its name and port");
    return g_strdup_printf("check that `ssh %s sh` works", target->destination);
}

bool ssh_session_explain(const SshSession *session, const SshTarget *target, GError **error)
{
    g_autofree char *words = ssh_session_words(session);
    g_autofree char *advice = advise(session->words->str, target);
    return error_set(error, ERROR_FAILED, "ssh to %s failed (%s); %s", target->destination, words, advice);
}
