/* stoker login and logout */
#include "cli/login.h"

#include "base/home.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/password.h"
#include "cli/web_login.h"
#include "server/server.h"

#define SCHEME "ssh://"

static const Option web_options[] = {
    {.names = "--user", .value = "NAME", .help = "Your name on a team's server (default: your name here)"},
    {.names = PASSWORD_FLAG, .help = "Read the password from standard input"},
    {.names = "--ca-file",
     .value = "FILE",
     .help = "Trust this certificate authority for it, and not the system's"},
    {0},
};

static const Option ssh_login_options[] = {
    {.names = "--program", .value = "PATH", .help = "With ssh: where stoker is there, if it is not found"},
    {.names = "--home", .value = "FOLDER", .help = "With ssh: its STOKER_HOME there"},
    {.names = "--ssh-options",
     .value = "WORDS",
     .help = "More arguments for ssh, such as '-F /path/to/config'"},
    {0},
};

static bool check_no_flag_of(const Arguments *arguments, const Option *table, const char *scheme,
                             GError **error)
{
    for (; table->names; table++) {
        if (arguments_have(arguments, table->names))
            return error_set(error, ERROR_USAGE, "%s is only for a login with %s", table->names, scheme);
    }
    return true;
}

static bool check_url(const char *url, GError **error)
{
    const char *host = g_str_has_prefix(url, SCHEME) ? url + strlen(SCHEME) : "";
    return (*host && *host != '-' && !strpbrk(host, "/ ") && text_is_printable(host)) ||
           error_set(error, ERROR_USAGE,
                     "write the machine as " SCHEME "HOST or " SCHEME
                     "USER@HOST:PORT, or a team's server as https://HOST:PORT");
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
    return check_url(login->url, error) && check_no_flag_of(arguments, web_options, "https://", error)
               ? g_steal_pointer(&login)
               : NULL;
}

static void print_login(const Call *call, const Login *login, json_t *server)
{
    g_autoptr(json_t) result =
        json_pack("{so so sO?}", "url", json_from_bytes(login ? login->url : NULL), "user",
                  json_from_bytes(login ? login->user : NULL), "server", server);
    g_autofree char *home = json_get_bytes(server, "home");
    if (call->json)
        print_json(result);
    else if (login && login->user)
        print_result("commands use %s, as %s; `stoker logout` returns to this machine's server", login->url,
                     login->user);
    else if (login)
        print_result("commands use the server on %s, in %s; `stoker logout` returns to this machine's",
                     login->url, home);
    else
        print_result("commands use this machine's server");
    const char *override = g_getenv("STOKER_URL");
    if (override && *override && !(login && g_str_has_prefix(override, login->url)))
        print_error("STOKER_URL is set, and commands use that while it is");
}

/* Nothing is saved unless the server answers. */
static bool adopt_login(const Call *call, const Login *login, GError **error)
{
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
    return one && other && !url_is_web(one->url) && g_str_equal(one->url, other->url) &&
           g_strv_equal((const char *const *)one->ssh_options, (const char *const *)other->ssh_options);
}

static bool ask_server(const Login *login, const char *method, const char *target, GError **error)
{
    g_autoptr(Client) client = client_new(login);
    g_autoptr(json_t) answer = client_call(client, method, target, NULL, error);
    return answer != NULL;
}

static void sign_out(const Login *login)
{
    g_autoptr(GError) error = NULL;
    if (!url_is_web(login->url))
        login_sign_out(login);
    else if (!ask_server(login, "POST", "/logout", &error) && !error_is(error, ERROR_UNAUTHENTICATED))
        print_error(
            "the login is forgotten here, but not revoked: %s; `stoker token revoke` can do that later",
            error->message);
}

/* So that nobody types a password for a server that cannot be reached or trusted, or is another program. */
static bool check_server(Client *client, GError **error)
{
    if (!client_connect_if_running(client, error))
        return false;
    g_autoptr(GError) refusal = NULL;
    g_autoptr(json_t) answer = client_call_once(client, "GET", "/whoami", NULL, &refusal);
    return error_is(refusal, ERROR_UNAUTHENTICATED) ||
           error_set(error, ERROR_FAILED,
                     "%s does not answer as a team's server does (%s); check the scheme and the port",
                     client_url(client), answer ? "it asks for no login" : refusal->message);
}

static bool fetch_token(const Call *call, Login *login, GError **error)
{
    g_autoptr(Client) client = client_new(login);
    if (!check_server(client, error))
        return false;
    g_autofree char *user = text_escape(login->user);
    g_autofree char *prompt = g_strdup_printf("Password of %s at %s", user, login->url);
    g_autofree char *password = password_read(&call->arguments, prompt, false, error);
    if (!password)
        return false;
    g_autoptr(json_t) body = json_pack("{so so so}", "user", json_from_bytes(login->user), "password",
                                       json_from_bytes(password), "name", json_from_bytes(host_name()));
    g_autoptr(json_t) token = client_call(client, "POST", "/login", body, error);
    login->token = json_get_bytes(token, "secret");
    return token != NULL;
}

/* What is not given is as in an earlier login to the same server. */
static Login *read_web_login(const Arguments *arguments, const char *url, const Login *earlier,
                             GError **error)
{
    const char *authority_file = arguments_value(arguments, "--ca-file");
    if (!authority_file && g_strcmp0(g_getenv("STOKER_CA_FILE"), "") != 0)
        authority_file = g_getenv("STOKER_CA_FILE");
    Login *login = check_no_flag_of(arguments, ssh_login_options, SCHEME, error)
                       ? web_login_new(url, authority_file, error)
                       : NULL;
    if (!login)
        return NULL;
    bool is_same = earlier && earlier->user && g_str_equal(earlier->url, login->url);
    const char *usual_user = is_same ? earlier->user : g_get_user_name();
    const char *user = arguments_value(arguments, "--user");
    login->user = g_strdup(user ? user : usual_user);
    if (is_same && !login->authority)
        login->authority = g_strdup(earlier->authority);
    return login;
}

static bool log_in_to_team(const Call *call, const char *url, const Login *earlier, GError **error)
{
    g_autoptr(Login) login = read_web_login(&call->arguments, url, earlier, error);
    if (!login || !fetch_token(call, login, error))
        return false;
    bool done = adopt_login(call, login, error);
    const Login *unused = done ? earlier : login;
    if (unused)
        sign_out(unused);
    return done;
}

static bool log_in_by_ssh(const Call *call, const Login *earlier, GError **error)
{
    g_autoptr(Login) login = read_login(&call->arguments, error);
    bool done = login && login_sign_in(login, error) && adopt_login(call, login, error);
    const Login *unused = done ? earlier : login;
    if (unused && !is_same_connection(earlier, login))
        sign_out(unused);
    return done;
}

static bool log_in_again(const Call *call, const Login *login, GError **error)
{
    if (!url_is_web(login->url))
        return login_sign_in(login, error) && adopt_login(call, login, error);
    if (check_no_flag_of(&call->arguments, web_options, "", NULL) &&
        ask_server(login, "GET", "/whoami", NULL))
        return adopt_login(call, login, error);
    return log_in_to_team(call, login->url, login, error);
}

static bool run_login(Call *call, GError **error)
{
    const char *url = arguments_word(&call->arguments, 0);
    g_autoptr(Login) earlier = NULL;
    if (!login_load(&earlier, url ? NULL : error) && !url)
        return false;
    if (url)
        return url_is_web(url) ? log_in_to_team(call, url, earlier, error)
                               : log_in_by_ssh(call, earlier, error);
    if (earlier)
        return log_in_again(call, earlier, error);
    print_login(call, NULL, NULL);
    return true;
}

static bool run_logout(Call *call, GError **error)
{
    g_autoptr(Login) login = NULL;
    if (login_load(&login, NULL) && login)
        sign_out(login);
    if (!login_save(NULL, error))
        return false;
    print_login(call, NULL, NULL);
    return true;
}

const Command login_command = {
    .name = "login",
    .usage = "[URL] [FLAGS]",
    .summary = "Use a team's server, or your own on another machine",
    .details =
        "A team's is https://HOST:PORT. Your own is ssh://HOST, where Stoker must be installed. Without a URL,\n"
        "it signs in again to the present one if need be, or says that there is none.\n" LOGIN_BYPASS_FLAG
        " makes any one command use this machine's server.",
    .examples = "login https://stoker.example.org:8443 --user alice\nlogin ssh://alice@workstation",
    .options = OPTION_TABLES(web_options, ssh_login_options, common_options),
    .most_words = 1,
    .venue = VENUE_HERE,
    .run = run_login,
};

const Command logout_command = {
    .name = "logout",
    .usage = "[FLAGS]",
    .summary = "Use this machine's server again",
    .details = "The other server and its jobs go on. A team's server revokes the login.",
    .examples = "logout",
    .options = OPTION_TABLES(common_options),
    .venue = VENUE_HERE,
    .run = run_logout,
};
