#include "cli/login.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/files.h"
#include "base/home.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/output.h"

enum {
    FILE_LIMIT = 1024 * 1024,
    /* Of silence. A server may take two minutes to start. */
    ANSWER_SECONDS_LIMIT = 150,
    LAST_WORDS_LIMIT = 500,
};

void login_free(Login *login)
{
    g_free(login->url);
    g_strfreev(login->ssh_options);
    g_free(login->program);
    g_free(login->home);
    g_free(login->shared_home);
    g_free(login->user);
    g_free(login->token);
    g_free(login->authority);
    g_free(login);
}

static char *login_path(void)
{
    return g_strdup_printf("%s/login-%s.json", home_folder(), host_name());
}

bool login_load(Login **ret_login, GError **error)
{
    *ret_login = NULL;
    g_autofree char *path = login_path();
    if (access(path, F_OK) < 0)
        return true;
    g_autoptr(GString) text = file_read(path, FILE_LIMIT, error);
    if (!text)
        return false;
    g_autoptr(json_t) saved = json_loadb(text->str, text->len, 0, NULL);
    if (!json_get_text(saved, "url"))
        return error_set(error, ERROR_INVALID, "%s is damaged; run `stoker login` again, or `stoker logout`",
                         path);
    *ret_login = g_new(Login, 1);
    **ret_login = (Login){
        .url = json_get_bytes(saved, "url"),
        .ssh_options = json_get_strings(saved, "ssh_options"),
        .program = json_get_bytes(saved, "program"),
        .home = json_get_bytes(saved, "home"),
        .shared_home = json_get_bytes(saved, "shared_home"),
        .user = json_get_bytes(saved, "user"),
        .token = json_get_bytes(saved, "token"),
        .authority = json_get_bytes(saved, "authority"),
    };
    return true;
}

bool login_save(const Login *login, GError **error)
{
    g_autofree char *path = login_path();
    if (!login)
        return unlink(path) == 0 || errno == ENOENT || error_set_errno(error, errno, "remove %s", path);
    g_autoptr(json_t) saved =
        json_pack("{so so so so so so so so}", "url", json_from_bytes(login->url), "ssh_options",
                  json_from_strings(login->ssh_options), "program", json_from_bytes(login->program), "home",
                  json_from_bytes(login->home), "shared_home", json_from_bytes(login->shared_home), "user",
                  json_from_bytes(login->user), "token", json_from_bytes(login->token), "authority",
                  json_from_bytes(login->authority));
    g_autofree char *text = json_to_text(saved);
    return folder_make(home_folder(), error) && file_replace(path, text, strlen(text), error);
}

static SshTarget target_of(const Login *login)
{
    return (SshTarget){
        .destination = login->url, .options = login->ssh_options, .sign_in = "stoker login", .lingers = true};
}

bool login_sign_in(const Login *login, GError **error)
{
    SshTarget target = target_of(login);
    return ssh_sign_in(&target, error);
}

void login_sign_out(const Login *login)
{
    SshTarget target = target_of(login);
    (void)ssh_sign_out(&target);
}

void login_session_free(SshSession *session)
{
    ssh_session_clear(session);
    if (session->pid > 0)
        (void)TEMP_FAILURE_RETRY(waitpid(session->pid, NULL, 0));
    g_free(session);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SshSession, login_session_free)

/* Takes in complaints until the stream is readable; false if that takes too long. -1 is no limit. */
static bool await_stream(SshSession *session, int milliseconds)
{
    struct pollfd watched[] = {{.fd = session->stream, .events = POLLIN},
                               {.fd = session->complaints, .events = POLLIN}};
    while (TEMP_FAILURE_RETRY(poll(watched, G_N_ELEMENTS(watched), milliseconds)) > 0) {
        if (watched[0].revents)
            return true;
        if (!ssh_session_listen(session))
            watched[1].fd = -1;
    }
    return false;
}

static void await_last_words(SshSession *session)
{
    struct pollfd watched = {.fd = session->complaints, .events = POLLIN};
    while (poll(&watched, 1, LAST_WORDS_LIMIT) > 0 && ssh_session_listen(session))
        continue;
}

/* NULL if the session ends or falls silent first. */
static const char *await_report(SshSession *session)
{
    const char *report = NULL;
    while (ssh_session_read(session, &report) == SSH_WAITING) {
        if (!await_stream(session, ANSWER_SECONDS_LIMIT * 1000)) {
            g_string_append(session->words, "\nit does not answer");
            return NULL;
        }
    }
    if (!report)
        await_last_words(session);
    return report;
}

static void append_word(GString *script, const char *word)
{
    g_autofree char *quoted = text_quote(word ? word : "");
    g_string_append_printf(script, " %s", quoted);
}

/* Finds Stoker there, and ends in the middle of that line. */
static GString *begin_script(const Login *login)
{
    GString *script = g_string_new(login_files[0].text);
    g_string_append(script, "prepare");
    append_word(script, login->program);
    append_word(script, program_path());
    append_word(script, login->home);
    append_word(script, login->shared_home);
    return script;
}

static void append_command(GString *script, const char *command, char **words)
{
    g_string_append_printf(script, "; exec \"$program\" %s " LOGIN_BYPASS_FLAG, command);
    for (; words && *words; words++)
        append_word(script, *words);
    g_string_append_c(script, '\n');
}

static SshSession *start_script(const Login *login, const GString *script, GError **error)
{
    SshTarget target = target_of(login);
    g_autoptr(SshSession) session = g_new(SshSession, 1);
    if (!ssh_session_start(session, &target, error))
        return NULL;
    /* A failure shows as the end of the session. */
    (void)TEMP_FAILURE_RETRY(send(session->stream, script->str, script->len, MSG_NOSIGNAL));
    const char *report = await_report(session);
    if (!report) {
        ssh_session_explain(session, &target, error);
        g_prefix_error(error, "cannot reach the server of your login (`stoker logout` ends that): ");
    } else if (!g_str_equal(report, "found")) {
        error_set(
            error, ERROR_FAILED,
            "there is no %s on %s; install Stoker there, or say where it is with `stoker login %s --program PATH`",
            login->program ? login->program : "stoker", login->url, login->url);
    } else {
        return g_steal_pointer(&session);
    }
    return NULL;
}

static SshSession *start_stoker(const Login *login, const char *command, char **words, GError **error)
{
    g_autoptr(GString) script = begin_script(login);
    append_command(script, command, words);
    return start_script(login, script, error);
}

SshSession *login_connect(const Login *login, GError **error)
{
    g_autoptr(SshSession) session = start_stoker(login, "server proxy", NULL, error);
    if (!session)
        return NULL;
    const char *report = await_report(session);
    if (g_strcmp0(report, PROXY_READY) == 0)
        return g_steal_pointer(&session);
    g_autofree char *words = ssh_session_words(session);
    if (report && g_str_has_prefix(report, PROXY_REFUSED))
        error_set(error, ERROR_FAILED, "on %s: %s", login->url, report + strlen(PROXY_REFUSED));
    else
        error_set(error, ERROR_UNREACHABLE,
                  "stoker on %s failed (%s); check that it runs there, and its version", login->url, words);
    return NULL;
}

bool login_run(const Login *login, const char *command, char **words, int *ret_status, GError **error)
{
    g_autoptr(SshSession) session = start_stoker(login, command, words, error);
    if (!session)
        return false;
    print_note("On %s:", login->url);
    uint8_t piece[BUFSIZ];
    ssize_t count = 0;
    while (await_stream(session, -1) && (count = read(session->stream, piece, sizeof piece)) > 0) {
        if (!output_write(STDOUT_FILENO, (Bytes){piece, (size_t)count}, error))
            return false;
    }
    await_last_words(session);
    int status = 0;
    bool exited = TEMP_FAILURE_RETRY(waitpid(session->pid, &status, 0)) > 0 && WIFEXITED(status);
    session->pid = 0;
    if (!exited || WEXITSTATUS(status) == SSH_FAILURE) {
        SshTarget target = target_of(login);
        return ssh_session_explain(session, &target, error);
    }
    *ret_status = WEXITSTATUS(status);
    return output_write(STDERR_FILENO, bytes_of_text(session->words->str), error);
}

/* A terminal cannot carry a script, so a first session leaves that in a file. */
bool login_run_on_terminal(const Login *login, const char *command, char **words, int *ret_status,
                           GError **error)
{
    g_autoptr(GString) kept = begin_script(login);
    g_string_append(kept, " >/dev/null");
    append_command(kept, command, words);
    g_autoptr(GString) script = begin_script(login);
    g_string_append(script, "; keep");
    append_word(script, kept->str);
    g_string_append_c(script, '\n');
    g_autoptr(SshSession) session = start_script(login, script, error);
    if (!session)
        return false;
    const char *file = await_report(session);
    SshTarget target = target_of(login);
    if (!file)
        return ssh_session_explain(session, &target, error);
    print_note("On %s:", login->url);
    return ssh_run_on_terminal(&target, file, ret_status, error);
}
