/* stoker user add, list, disable, enable, promote, demote, password and key; stoker whoami */
#include "base/user_name.h"
#include "cli/command.h"
#include "cli/fields.h"
#include "cli/password.h"
#include "cli/table.h"

static const Option add_options[] = {
    {.names = "--account",
     .value = "UNIX",
     .help = "The Unix account that the user's jobs run as (default: NAME)"},
    {.names = "--admin", .help = "Make the user an administrator"},
    {.names = PASSWORD_FLAG, .help = "Read the password from standard input"},
    {0},
};

static const Option password_options[] = {
    {.names = PASSWORD_FLAG,
     .help = "Read it from standard input; your own goes on the line after your current one"},
    {.names = "--remove", .help = "Leave the user to tokens, or to PAM"},
    {0},
};

static const char *name_user(const Call *call, GError **error)
{
    const char *name = arguments_word(&call->arguments, 0);
    if (!name || !*name)
        error_set(error, ERROR_USAGE, "name a user");
    return name && *name ? name : NULL;
}

static json_t *call_user(const Call *call, const char *method, const char *name, const char *rest,
                         const json_t *body, GError **error)
{
    g_autofree char *encoded = g_uri_escape_string(name, NULL, FALSE);
    g_autofree char *target = g_strconcat("/users/", encoded, rest, NULL);
    return client_call(call->client, method, target, body, error);
}

static bool report(const Call *call, const json_t *user, const char *news)
{
    if (user && call->json)
        print_json(user);
    else if (user)
        print_result("%s %s", json_get_text(user, "name"), news);
    return user != NULL;
}

static bool add(Call *call, GError **error)
{
    const Arguments *arguments = &call->arguments;
    const char *name = name_user(call, error);
    if (name && !user_name_check(name, error))
        return error_as_usage(error);
    bool asks = name && password_is_at_hand(arguments);
    g_autofree char *password =
        asks ? password_read(arguments, "Password (empty for none)", true, error) : NULL;
    if (!name || (asks && !password))
        return false;
    const char *account = arguments_value(arguments, "--account");
    bool has_password = password && (*password || arguments_have(arguments, PASSWORD_FLAG));
    g_autoptr(json_t) body =
        json_pack("{so so* sb so*}", "name", json_from_bytes(name), "account",
                  account ? json_from_bytes(account) : NULL, "admin", arguments_have(arguments, "--admin"),
                  "password", has_password ? json_from_bytes(password) : NULL);
    g_autoptr(json_t) user = client_call(call->client, "POST", "/users", body, error);
    g_autofree char *news =
        user ? g_strdup_printf("is added, with the Unix account %s", json_get_text(user, "account")) : NULL;
    if (g_strcmp0(json_get_text(user, "password"), "none") == 0)
        print_note("%s has no password, and cannot log in until `stoker user password %s` sets one.", name,
                   name);
    return report(call, user, news);
}

static const char *describe_role(const json_t *user)
{
    return json_get_flag(user, "admin") ? "administrator" : "user";
}

static bool list(Call *call, GError **error)
{
    g_autoptr(json_t) users = client_call(call->client, "GET", "/users", NULL, error);
    if (users && call->json)
        print_json(users);
    if (!users || call->json)
        return users != NULL;
    g_autoptr(Table) table = table_new();
    table_add_header(table, "NAME ACCOUNT ROLE STATE PASSWORD ADDED");
    for (size_t index = 0; index < json_array_size(users); index++) {
        const json_t *user = json_array_get(users, index);
        bool is_disabled = json_get_flag(user, "disabled");
        table_take(table, STYLE_PLAIN, json_get_bytes(user, "name"));
        table_take(table, STYLE_PLAIN, json_get_bytes(user, "account"));
        table_add(table, STYLE_PLAIN, "%s", describe_role(user));
        table_add(table, is_disabled ? STYLE_BAD : STYLE_GOOD, "%s", is_disabled ? "disabled" : "enabled");
        table_take(table, STYLE_PLAIN, json_get_bytes(user, "password"));
        table_take(table, STYLE_FAINT, field_time(user, "created_at"));
        table_end_row(table);
    }
    table_print(table, stdout);
    return true;
}

static bool update(Call *call, const char *member, bool value, const char *news, GError **error)
{
    const char *name = name_user(call, error);
    g_autoptr(json_t) body = json_pack("{sb}", member, value);
    g_autoptr(json_t) user = name ? call_user(call, "PATCH", name, "", body, error) : NULL;
    return report(call, user, news);
}

static bool disable(Call *call, GError **error)
{
    return update(call, "disabled", true,
                  "is disabled; logins and tokens are revoked, and jobs are being stopped", error);
}

static bool enable(Call *call, GError **error)
{
    return update(call, "disabled", false, "may log in again", error);
}

static bool promote(Call *call, GError **error)
{
    return update(call, "admin", true, "is an administrator", error);
}

static bool demote(Call *call, GError **error)
{
    return update(call, "admin", false, "is not an administrator", error);
}

/* The user who is named, or else the one for whom the command runs. */
static const char *choose_user(const Call *call, const json_t *self)
{
    const char *name = arguments_word(&call->arguments, 0);
    return name ? name : json_get_text(json_object_get(self, "user"), "name");
}

static bool needs_current_password(const Call *call, const json_t *self)
{
    const json_t *user = json_object_get(self, "user");
    return json_is_object(json_object_get(self, "token")) && !json_get_text(self, "actor") &&
           g_strcmp0(choose_user(call, self), json_get_text(user, "name")) == 0 &&
           g_strcmp0(json_get_text(user, "password"), "set") == 0;
}

static bool ask_into(json_t *body, const char *member, const Call *call, bool is_new, GError **error)
{
    g_autofree char *password =
        password_read(&call->arguments, is_new ? "New password" : "Current password", is_new, error);
    return password && json_object_set_new(body, member, json_from_bytes(password)) == 0;
}

static bool set_password(Call *call, GError **error)
{
    g_autoptr(json_t) self = client_call(call->client, "GET", "/whoami", NULL, error);
    g_autoptr(json_t) body = json_pack("{sn}", "password");
    bool removes = arguments_have(&call->arguments, "--remove");
    if (!self ||
        (!removes && needs_current_password(call, self) && !ask_into(body, "current", call, false, error)) ||
        (!removes && !ask_into(body, "password", call, true, error)))
        return false;
    g_autoptr(json_t) user = call_user(call, "PUT", choose_user(call, self), "/password", body, error);
    return report(call, user,
                  removes ? "has no password in Stoker, and earlier logins have ended"
                          : "has a new password, and other logins have ended");
}

static bool show_key(Call *call, GError **error)
{
    g_autoptr(json_t) self = client_call(call->client, "GET", "/whoami", NULL, error);
    g_autoptr(json_t) key =
        self ? call_user(call, "GET", choose_user(call, self), "/key", NULL, error) : NULL;
    if (key && call->json)
        print_json(key);
    else if (key)
        print_result("%s", json_get_text(key, "key"));
    return key != NULL;
}

static bool whoami(Call *call, GError **error)
{
    g_autoptr(json_t) self = client_call(call->client, "GET", "/whoami", NULL, error);
    if (self && call->json)
        print_json(self);
    if (!self || call->json)
        return self != NULL;
    const json_t *user = json_object_get(self, "user");
    const json_t *token = json_object_get(self, "token");
    g_autoptr(Table) table = table_new();
    table_take_field(table, "User", json_get_bytes(user, "name"));
    table_take_field(table, "Role", g_strdup(describe_role(user)));
    table_take_field(table, "Unix account", json_get_bytes(user, "account"));
    table_take_field(table, "Acted for by", json_get_bytes(self, "actor"));
    table_take_field(table, "Server",
                     g_strdup(client_url(call->client) ? client_url(call->client) : "this machine's"));
    table_take_field(table, "Token", json_get_bytes(token, "id"));
    table_take_field(table, "Expires", field_time(token, "expires_at"));
    table_print(table, stdout);
    return true;
}

const Command user_add_command = {
    .name = "user add",
    .usage = "NAME [FLAGS]",
    .summary = "Add a user to a team's server (administrators)",
    .details =
        "On a terminal it asks for a password. The Unix account is not made; it must exist on the clouds.",
    .examples = "user add alice --admin\nuser add bob --account bsmith",
    .options = OPTION_TABLES(add_options, common_options),
    .most_words = 1,
    .run = add,
};

const Command user_list_command = {
    .name = "user list",
    .usage = "[FLAGS]",
    .summary = "List the users (administrators)",
    .examples = "user list",
    .options = OPTION_TABLES(common_options),
    .run = list,
};

const Command user_disable_command = {
    .name = "user disable",
    .usage = "NAME [FLAGS]",
    .summary = "Shut a user out, and stop the user's jobs (administrators)",
    .details =
        "Logins, tokens and open terminals end at once. Jobs get their grace; their logs and files stay.",
    .examples = "user disable bob",
    .options = OPTION_TABLES(common_options),
    .most_words = 1,
    .run = disable,
};

const Command user_enable_command = {
    .name = "user enable",
    .usage = "NAME [FLAGS]",
    .summary = "Let a disabled user log in again (administrators)",
    .examples = "user enable bob",
    .options = OPTION_TABLES(common_options),
    .most_words = 1,
    .run = enable,
};

const Command user_promote_command = {
    .name = "user promote",
    .usage = "NAME [FLAGS]",
    .summary = "Make a user an administrator (administrators)",
    .examples = "user promote bob",
    .options = OPTION_TABLES(common_options),
    .most_words = 1,
    .run = promote,
};

const Command user_demote_command = {
    .name = "user demote",
    .usage = "NAME [FLAGS]",
    .summary = "Make an administrator an ordinary user (administrators)",
    .examples = "user demote bob",
    .options = OPTION_TABLES(common_options),
    .most_words = 1,
    .run = demote,
};

const Command user_password_command = {
    .name = "user password",
    .usage = "[NAME] [FLAGS]",
    .summary = "Change your password, or as an administrator set another's",
    .details = "The user's other logins end. API tokens stay.",
    .examples = "user password\nuser password bob",
    .options = OPTION_TABLES(password_options, common_options),
    .most_words = 1,
    .run = set_password,
};

const Command user_key_command = {
    .name = "user key",
    .usage = "[NAME] [FLAGS]",
    .summary = "Print the public key with which the server signs in to hosts as a user",
    .details = "It belongs in the user's ~/.ssh/authorized_keys on SSH hosts and Slurm's login nodes.",
    .examples = "user key",
    .options = OPTION_TABLES(common_options),
    .most_words = 1,
    .run = show_key,
};

const Command whoami_command = {
    .name = "whoami",
    .usage = "[FLAGS]",
    .summary = "Show who the server takes you for",
    .examples = "whoami",
    .options = OPTION_TABLES(common_options),
    .run = whoami,
};
