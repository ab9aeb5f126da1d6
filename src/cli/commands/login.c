/* stoker login and logout */
#include "cli/login.h"

#include "base/home.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "server/server.h"

#define SCHEME "ssh://"

static const Option options[] = {
    {.names = "--program", .value = "PATH", .help = "Where stoker is on that machine, if it is not found"},
    {.names = "--home", .value = "FOLDER", .help = "Its STOKER_HOME there"},
    {.names = "--ssh-options",
     .value = "WORDS",
     .help = "More arguments for ssh, such as '-F /path/to/config'"},
    {0},
};

static bool check_url(const char *url, GError **error)
{
    const char *host = g_str_has_prefix(url, SCHEME) ? url + strlen(SCHEME) : "";
    return (*host && *host != '-' && !strpbrk(host, "/ ") && text_is_printable(host)) ||
           error_set(error, ERROR_USAGE, "write the machine as " SCHEME "HOST or " SCHEME "USER@HOST:PORT");
}

static Login *read_login(const Arguments *arguments, GError **error)
{
    const char *url = arguments_word(arguments, 0);
    const char *ssh_options = arguments_value(arguments, "--ssh-options");
    g_autoptr(Login) login = g_new(Login, 1);
    *login = (Login){
        .url = g_strndup(url, strlen(url) - g_str_has_suffix(url, "/")),
        .ssh_options = text_split_arguments(ssh_options ? ssh_options : ""),
        .program = g_strdup(arguments_value(arguments, "--program")),
        .home = g_strdup(arguments_value(arguments, "--home")),
        .shared_home = server_check_host(NULL) ? NULL : g_strdup(home_folder()),
    };
    if (!login->ssh_options) {
        error_set(error, ERROR_USAGE, "--ssh-options has a quote that is not closed");
        return NULL;
    }
    return check_url(login->url, error) ? g_steal_pointer(&login) : NULL;
}

static void print_login(const Call *call, const Login *login, json_t *server)
{
    g_autoptr(json_t) result =
        json_pack("{so sO?}", "url", json_from_bytes(login ? login->url : NULL), "server", server);
    g_autofree char *home = json_get_bytes(server, "home");
    if (call->json)
        print_json(result);
    else if (login)
        print_result("commands use the server on %s, in %s; `stoker logout` returns to this machine's",
                     login->url, home);
    else
        print_result("commands use this machine's server");
}

/* Nothing is saved unless the server answers. */
static bool log_in(const Call *call, const Login *login, GError **error)
{
    if (!login_sign_in(login, error))
        return false;
    g_autoptr(Client) client = client_new(login);
    g_autoptr(json_t) server = client_call(client, "GET", "/server", NULL, error);
    if (!server || !login_save(login, error))
        return false;
    print_login(call, login, server);
    const char *version = json_get_text(server, "version");
    if (g_strcmp0(version, STOKER_VERSION) != 0)
        print_error("that server is version %s, and this command " STOKER_VERSION
                    "; install the same on both",
                    version);
    return true;
}

static bool is_same_connection(const Login *one, const Login *other)
{
    return one && other && g_str_equal(one->url, other->url) &&
           g_strv_equal((const char *const *)one->ssh_options, (const char *const *)other->ssh_options);
}

static bool run_login(Call *call, GError **error)
{
    bool names_machine = arguments_word(&call->arguments, 0) != NULL;
    g_autoptr(Login) earlier = NULL;
    if (!login_load(&earlier, names_machine ? NULL : error) && !names_machine)
        return false;
    if (!names_machine && earlier)
        return log_in(call, earlier, error);
    if (!names_machine) {
        print_login(call, NULL, NULL);
        return true;
    }
    g_autoptr(Login) login = read_login(&call->arguments, error);
    bool done = login && log_in(call, login, error);
    const Login *unused = done ? earlier : login;
    if (unused && !is_same_connection(earlier, login))
        login_sign_out(unused);
    return done;
}

static bool run_logout(Call *call, GError **error)
{
    g_autoptr(Login) login = NULL;
    if (login_load(&login, NULL) && login)
        login_sign_out(login);
    if (!login_save(NULL, error))
        return false;
    print_login(call, NULL, NULL);
    return true;
}

const Command login_command = {
    .name = "login",
    .usage = "[ssh://HOST] [FLAGS]",
    .summary = "Use your server on another machine, which stays on",
    .details =
        "Stoker must be installed there. Without a machine, it signs in again to the present one, or says\n"
        "that there is none. " LOGIN_BYPASS_FLAG " makes any one command use this machine's server.",
    .examples = "login ssh://alice@workstation",
    .options = OPTION_TABLES(options, common_options),
    .most_words = 1,
    .venue = VENUE_HERE,
    .run = run_login,
};

const Command logout_command = {
    .name = "logout",
    .usage = "[FLAGS]",
    .summary = "Use this machine's server again",
    .details = "The other server and its jobs go on.",
    .examples = "logout",
    .options = OPTION_TABLES(common_options),
    .venue = VENUE_HERE,
    .run = run_logout,
};
