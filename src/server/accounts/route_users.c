/* Users, their passwords and their ssh keys. */
#include "base/text.h"
#include "base/user_name.h"
#include "server/accounts/audit.h"
#include "server/accounts/caller.h"
#include "server/accounts/disabling.h"
#include "server/accounts/sign_in.h"
#include "server/accounts/unix_account.h"
#include "server/routes.h"
#include "server/view.h"
#include "store/account_table.h"

static json_t *view_user(const Server *server, const User *user)
{
    const char *otherwise = password_is_pams(server, user) ? "pam" : "none";
    return json_pack("{ss so sb sb ss so}", "name", user->identity.name, "account",
                     json_from_bytes(user->identity.account), "admin", user->is_admin, "disabled",
                     user->is_disabled, "password", user->password ? "set" : otherwise, "created_at",
                     view_time(user->created_at));
}

static void reply_with_user(Call *call, const User *user)
{
    call_reply(call, 200, view_user(call->server, user));
}

json_t *caller_view(const Call *call)
{
    const Token *token = tokens_find(call->server->accounts->tokens, &call->caller->token_hash);
    return json_pack("{so ss? so ss?}", "user", view_user(call->server, call->user), "actor",
                     caller_is_acting(call) ? call->caller->actor->identity.name : NULL, "token",
                     token ? token_view(token) : json_null(), "url", call->server->config->team.url);
}

void route_whoami(Call *call)
{
    call_reply(call, 200, caller_view(call));
}

void route_users(Call *call)
{
    const GPtrArray *users = users_list(call->server->users);
    json_t *answer = json_array();
    for (guint index = 0; index < users->len; index++)
        json_array_append_new(answer, view_user(call->server, users->pdata[index]));
    call_reply(call, 200, answer);
}

/* Gives NULL for a body without a password. Answers errors itself. */
static void hash_new_password(Call *call, PasswordCallback then)
{
    Passwords *passwords = call->server->accounts->passwords;
    const char *password = json_get_text(call->body, "password");
    g_autoptr(GError) error = NULL;
    if (password && password_is_acceptable(password, &error) && passwords_have_room(passwords, &error))
        password_hash(passwords, password, call->lifetime, then, call);
    else
        then(call, NULL, error);
}

/* The user is there even if the key is not, and asking for that tries again. */
static void reply_with_new_user(void *data, const char *key G_GNUC_UNUSED, const GError *error)
{
    Call *call = data;
    if (error)
        g_printerr("stoker: a new user has no ssh key: %s\n", error->message);
    call_reply(call, 201, view_user(call->server, call->state));
}

static void make_key(Call *call, const User *user)
{
    call->state = (void *)user;
    unix_account_key(user, call->lifetime, reply_with_new_user, call);
}

static const char *account_of_new_user(const Call *call)
{
    const char *account = json_get_text(call->body, "account");
    return account ? account : json_get_text(call->body, "name");
}

static void store_user(void *data, const char *hash, const GError *error)
{
    Call *call = data;
    if (error) {
        call_fail(call, error);
        return;
    }
    const char *name = json_get_text(call->body, "name");
    bool is_admin = json_get_flag(call->body, "admin");
    audit_note(call, "%s %s, Unix account %s", is_admin ? "administrator" : "user", name,
               account_of_new_user(call));
    accounts_change(call, account_table_add,
                    json_pack("{ss ss sb ss? sI}", "name", name, "account", account_of_new_user(call),
                              "is_admin", is_admin, "password", hash, "created_at",
                              (json_int_t)g_get_real_time()),
                    make_key);
}

static void take_account_verdict(void *data, const GError *error)
{
    if (error)
        call_fail(data, error);
    else
        hash_new_password(data, store_user);
}

void route_add_user(Call *call)
{
    if (!call_check_body(call, (const char *const[]){"Sname", "saccount", "badmin", "spassword", NULL}))
        return;
    g_autoptr(GError) error = NULL;
    if (user_name_check(json_get_text(call->body, "name"), &error))
        unix_account_check(account_of_new_user(call), call->lifetime, take_account_verdict, call);
    else
        call_fail(call, error);
}

/* The jobs' stops share a commit with the change, so that no crash leaves one without the other. */
static void update(Call *call, const User *user, json_t *admin, json_t *disabled)
{
    g_autoptr(GError) error = NULL;
    if (!jobs_check_ready(call->server->jobs, &error)) {
        call_fail(call, error);
        return;
    }
    if (json_is_true(disabled))
        stop_jobs_of(call->server, user);
    json_t *arguments = json_pack("{sI sO? sO?}", "owner", (json_int_t)user->identity.owner, "is_admin",
                                  admin, "is_disabled", disabled);
    accounts_change(call, account_table_update, arguments, reply_with_user);
}

void route_update_user(Call *call)
{
    const User *user = call_named_user(call);
    if (!user || !call_check_body(call, (const char *const[]){"badmin", "bdisabled", NULL}))
        return;
    json_t *admin = json_object_get(call->body, "admin");
    json_t *disabled = json_object_get(call->body, "disabled");
    g_autofree char *change = json_to_text(call->body);
    audit_note(call, "%s", change);
    if (user->identity.owner == PERSONAL_OWNER)
        call_refuse(call, ERROR_CONFLICT, "%s is the server's own account, which is always an administrator",
                    user->identity.name);
    else if (user == call->caller->actor && (json_is_true(disabled) || json_is_false(admin)))
        call_refuse(call, ERROR_CONFLICT, "you could not undo that; ask another administrator");
    else
        update(call, user, admin, disabled);
}

static void store_password(void *data, const char *hash, const GError *error)
{
    Call *call = data;
    if (error) {
        call_fail(call, error);
        return;
    }
    const User *user = call->state;
    audit_note(call, hash ? "password set" : "password removed");
    attempts_forgive(call->server->accounts->attempts, user->identity.name);
    accounts_change(call, account_table_set_password,
                    json_pack("{sI ss? ss}", "owner", (json_int_t)user->identity.owner, "password", hash,
                              "kept", call->caller->token_id),
                    reply_with_user);
}

static void change_own_password(Call *call, const User *user G_GNUC_UNUSED, const char *hash G_GNUC_UNUSED)
{
    hash_new_password(call, store_password);
}

/* A token alone must not be enough to take an account from its user. */
void route_set_password(Call *call)
{
    const User *user = call_named_user(call);
    if (!user || !call_check_body(call, (const char *const[]){"spassword", "scurrent", NULL}))
        return;
    const char *current = json_get_text(call->body, "current");
    bool is_own = user == call->caller->actor;
    call->state = (void *)user;
    if (!json_object_get(call->body, "password"))
        call_refuse(call, ERROR_INVALID, "give a password, or null for none");
    else if (!is_own && user->identity.owner == PERSONAL_OWNER)
        call_refuse(call, ERROR_FORBIDDEN, "only the server's own account sets its password");
    else if (!is_own || !*call->caller->token_id)
        hash_new_password(call, store_password);
    else if (!user->password)
        call_refuse(call, ERROR_CONFLICT, "%s",
                    password_is_pams(call->server, user)
                        ? "your password is that of your Unix account; change it there"
                        : "you have no password; an administrator can set one");
    else if (!current || !json_get_text(call->body, "password"))
        call_refuse(call, ERROR_INVALID, "give your current password, and a new one");
    else
        sign_in_check(call, user->identity.name, current, change_own_password);
}

static void reply_with_key(void *data, const char *key, const GError *error)
{
    if (error)
        call_fail(data, error);
    else
        call_reply(data, 200, json_pack("{so}", "key", json_from_bytes(key)));
}

void route_user_key(Call *call)
{
    const User *user = call_named_user(call);
    if (user && user->identity.owner == PERSONAL_OWNER)
        call_refuse(call, ERROR_CONFLICT,
                    "the server's own account uses its own ssh configuration; name another user");
    else if (user)
        unix_account_key(user, call->lifetime, reply_with_key, call);
}
