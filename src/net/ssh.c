#include "net/ssh.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "base/spawn.h"
#include "base/text.h"

enum {
    NOISE_LIMIT = 1024 * 1024,
    WORDS_LIMIT = 4096,
    QUOTED_LINES = 3,
    QUOTED_LINE_LENGTH = 200,
};

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void add_all(GStrvBuilder *builder, const char *const *words)
{
    for (; words && *words; words++)
        g_strv_builder_add(builder, *words);
}

static char *control_path(const SshTarget *target, GError **error)
{
    g_autoptr(GString) purpose = g_string_new(NULL);
    g_string_printf(purpose, " ssh %s", target->destination);
    for (char *const *option = target->options; option && *option; option++)
        g_string_append_printf(purpose, " %s", *option);
    return home_private_socket_path(purpose->str, error);
}

/* ssh keeps the first value that it gets for an option, so the user's go between `fixed` and `defaults`. */
static char **build_arguments(const SshTarget *target, const char *control, const char *const *fixed,
                              const char *const *defaults, const char *file)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    add_all(builder, WORDS("ssh", "-T", "-x", "-oRemoteCommand=none", "-oClearAllForwardings=yes",
                           "-oPermitLocalCommand=no"));
    add_all(builder, fixed);
    add_all(builder, (const char *const *)target->options);
    add_all(builder, defaults);
    add_all(builder, control ? WORDS("-S", control) : NULL);
    add_all(builder, WORDS("--", target->destination, "sh", file));
    return g_strv_builder_end(builder);
}

/* In the folder that the server has, so that a relative path means the same to both. */
static bool run_to_end(char **arguments, GSpawnFlags flags, int *ret_status, GError **error)
{
    g_autoptr(GError) failure = NULL;
    return g_spawn_sync("/", arguments, NULL, flags | G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, ret_status,
                        &failure) ||
           error_set(error, ERROR_FAILED, "start ssh (OpenSSH's client): %s", failure->message);
}

bool ssh_sign_in(const SshTarget *target, GError **error)
{
    g_autofree char *control = control_path(target, error);
    if (!control)
        return false;
    /* More patient than a session: a jump host's questions count as connecting, and a loss needs a person. */
    g_auto(GStrv) arguments = build_arguments(
        target, control, WORDS("-oBatchMode=no", "-oControlMaster=auto", "-oControlPersist=yes"),
        WORDS("-oConnectTimeout=60", "-oServerAliveInterval=5", "-oServerAliveCountMax=6"), NULL);
    int status = 0;
    return run_to_end(arguments, G_SPAWN_STDOUT_TO_DEV_NULL, &status, error) &&
           (status == 0 ||
            error_set(error, ERROR_FAILED, "could not sign in to %s; ssh has said why", target->destination));
}

bool ssh_sign_out(const SshTarget *target)
{
    g_autofree char *control = control_path(target, NULL);
    if (!control)
        return false;
    g_auto(GStrv) arguments = build_arguments(target, control, WORDS("-Oexit"), NULL, NULL);
    int status = 0;
    return run_to_end(arguments, G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL, &status, NULL) &&
           status == 0;
}

/* Without a configuration, whose own forwardings would be asked for too. */
bool ssh_forward_port(const SshTarget *target, int local, int remote)
{
    g_autofree char *control = control_path(target, NULL);
    g_autofree char *ports = g_strdup_printf("-L127.0.0.1:%d:127.0.0.1:%d", local, remote);
    const char *const *arguments =
        WORDS("ssh", "-F/dev/null", "-Oforward", ports, "-S", control, "--", target->destination);
    int status = 0;
    return control &&
           run_to_end((char **)arguments, G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL, &status,
                      NULL) &&
           status == 0;
}

/* With a `file`, the session is on a terminal. */
static char **session_arguments(const SshTarget *target, const char *file)
{
    /* With no connection of ours, ssh may use one that the user's configuration names. */
    g_autofree char *control = control_path(target, NULL);
    bool shares = control && (target->lingers || access(control, F_OK) == 0);
    const char *master = shares && target->lingers ? "-oControlMaster=auto" : "-oControlMaster=no";
    const char *persistence = shares && target->lingers ? "-oControlPersist=10m" : "-oControlPersist=no";
    return build_arguments(
        target, shares ? control : NULL, WORDS("-oBatchMode=yes", master, persistence, file ? "-qt" : NULL),
        WORDS("-oConnectTimeout=10", "-oServerAliveInterval=3", "-oServerAliveCountMax=3"), file);
}

bool ssh_run_on_terminal(const SshTarget *target, const char *file, int *ret_status, GError **error)
{
    if (*file != '/' || file[strspn(file, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/.-_")])
        return error_set(error, ERROR_FAILED, "mktemp on %s gave no plain path", target->destination);
    g_auto(GStrv) arguments = session_arguments(target, file);
    int status = 0;
    if (!run_to_end(arguments, G_SPAWN_CHILD_INHERITS_STDIN, &status, error))
        return false;
    if (!WIFEXITED(status) || WEXITSTATUS(status) == SSH_FAILURE)
        return error_set(error, ERROR_UNREACHABLE, "the connection to %s ended early", target->destination);
    *ret_status = WEXITSTATUS(status);
    return true;
}

bool ssh_session_start(SshSession *session, const SshTarget *target, GError **error)
{
    *session = (SshSession){.lingers = target->lingers,
                            .stream = -1,
                            .complaints = -1,
                            .words = g_string_new(NULL),
                            .line = g_string_new(NULL)};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_set_errno(error, errno, "start ssh");
    session->complaints = ends[0];
    AUTO_CLOSE complaints = ends[1];
    (void)fcntl(session->complaints, F_SETFL, O_NONBLOCK);

    g_auto(GStrv) arguments =
        target->destination ? session_arguments(target, NULL) : g_strdupv((char *[]){"/bin/sh", NULL});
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
    /* As long as someone holds the pipe, the number has not gone to another process. The rest of the
     * group is the way through a jump host, which a lingering connection still needs. */
    if (session->pid > 0 && ssh_session_listen(session))
        (void)kill(session->lingers ? session->pid : -session->pid, SIGKILL);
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

static bool blames_network(const char *words)
{
    static const char *const phrases[] = {"Could not resolve hostname", "connect to host", "timed out",
                                          "not responding", "Connection reset"};
    for (size_t index = 0; index < G_N_ELEMENTS(phrases); index++) {
        if (strstr(words, phrases[index]))
            return true;
    }
    return false;
}

static bool refuses_key(const char *words)
{
    return strstr(words, "Permission denied (") || strstr(words, "Too many authentication failures");
}

static char *advise(const char *words, const SshTarget *target)
{
    if (target->is_for_team && refuses_key(words))
        return g_strdup("add the line that `stoker user key` prints to ~/.ssh/authorized_keys there");
    if (target->is_for_team)
        return g_strdup("tell an administrator of this server");
    if (strstr(words, "has changed and you have requested"))
        return g_strdup("if its administrator confirms the new key, remove the old one with `ssh-keygen -R`");
    if (strstr(words, "Host key verification failed"))
        return g_strdup_printf("its host key is unknown: check and accept it with `%s`", target->sign_in);
    if (refuses_key(words))
        return g_strdup_printf("it refused your key: install one with `ssh-copy-id`, or sign in with `%s`",
                               target->sign_in);
    if (blames_network(words))
        return g_strdup("check the host's name and port, that it is up, and your network");
    return g_strdup_printf("check that `ssh %s sh` works", target->destination);
}

bool ssh_session_explain(const SshSession *session, const SshTarget *target, GError **error)
{
    g_autofree char *words = ssh_session_words(session);
    g_autofree char *advice = advise(session->words->str, target);
    ErrorCode code = blames_network(session->words->str) ? ERROR_UNREACHABLE : ERROR_FAILED;
    return error_set(error, code, "ssh to %s failed (%s); %s", target->destination, words, advice);
}
