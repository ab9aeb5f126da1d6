/* Logins and API tokens, which differ only in how they are got and how long they last. */
#include "base/text.h"
#include "server/accounts/audit.h"
#include "server/accounts/caller.h"
#include "server/accounts/issuing.h"
#include "server/accounts/sign_in.h"
#include "server/routes.h"
#include "store/account_table.h"

#define SECONDS_LIMIT (INT64_C(100) * 365 * 24 * 60 * 60)

enum {
    NAME_LIMIT = 64,   /* characters */
    TOKEN_SEGMENT = 3, /* api, v1, tokens, TOKEN */
};

static const Tokens *tokens_of(const Call *call)
{
    return call->server->accounts->tokens;
}

static bool check_name(Call *call, const char *name)
{
    bool is_valid = *name && text_is_printable(name) && g_utf8_strlen(name, -1) <= NAME_LIMIT &&
                    !strstr(name, TOKEN_PREFIX);
    if (!is_valid)
        call_refuse(call, ERROR_INVALID,
                    "a token's name has 1 to %d printable characters, and no " TOKEN_PREFIX " in it",
                    NAME_LIMIT);
    return is_valid;
}

static void reply_with_secret(Call *call, const Token *token, const char *secret)
{
    const User *user = users_find(call->server->users, token->owner);
    json_t *answer = token_view(token);
    json_object_update_new(answer, json_pack("{ss ss}", "user", user->identity.name, "secret", secret));
    call_reply(call, 201, answer);
}

static const char *name_login(const Call *call)
{
    const char *name = json_get_text(call->body, "name");
    return name ? name : "login";
}

static void log_in(Call *call, const User *user, const char *hash)
{
    issue_login(call, &(NewLogin){user, hash, name_login(call), call->server->config->team.login_time},
                reply_with_secret);
}

void route_login(Call *call)
{
    if (call_check_body(call, (const char *const[]){"Suser", "Spassword", "sname", NULL}) &&
        check_name(call, name_login(call)))
        sign_in_check(call, json_get_text(call->body, "user"), json_get_text(call->body, "password"), log_in);
}

void route_add_token(Call *call)
{
    if (!call_check_body(call, (const char *const[]){"Sname", "iexpires_in", NULL}) ||
        !check_name(call, json_get_text(call->body, "name")))
        return;
    int64_t seconds = json_get_number(call->body, "expires_in");
    if (json_is_integer(json_object_get(call->body, "expires_in")) &&
        (seconds < 1 || seconds > SECONDS_LIMIT))
        call_refuse(call, ERROR_INVALID, "a token lasts from a second to 100 years, or for ever");
    else
        issue_api_token(call, json_get_text(call->body, "name"), seconds * 1000, reply_with_secret);
}

void route_tokens(Call *call)
{
    g_autoptr(GPtrArray) tokens = tokens_list(tokens_of(call), call->owner);
    json_t *answer = json_array();
    for (guint index = 0; index < tokens->len; index++)
        json_array_append_new(answer, token_view(tokens->pdata[index]));
    call_reply(call, 200, answer);
}

static void reply_with_revoked(Call *call, const User *user G_GNUC_UNUSED)
{
    call_reply(call, 200, json_incref(call->state));
}

static void revoke_token(Call *call, const Token *token)
{
    audit_note(call, "token %s: %s", token->id, token->name);
    call->state = token_view(token);
    lifetime_on_end(call->lifetime, json_release, call->state);
    accounts_change(call, account_table_remove_token,
                    json_pack("{sI ss}", "owner", (json_int_t)token->owner, "id", token->id),
                    reply_with_revoked);
}

/* Logins share names, so only an API token goes by its name. */
static const Token *find_token(const Call *call, const char *reference)
{
    g_autoptr(GPtrArray) tokens = tokens_list(tokens_of(call), call->owner);
    const Token *named = NULL;
    for (guint index = 0; index < tokens->len; index++) {
        const Token *token = tokens->pdata[index];
        if (g_str_equal(token->id, reference))
            return token;
        if (!token->is_login && g_str_equal(token->name, reference))
            named = token;
    }
    return named;
}

void route_revoke_token(Call *call)
{
    const Token *token = find_token(call, http_request_path(call->request)[TOKEN_SEGMENT]);
    if (token)
        revoke_token(call, token);
    else
        call_refuse(call, ERROR_NOT_FOUND, "there is no such token; `stoker token list` shows their ids");
}

void route_logout(Call *call)
{
    const Token *token = tokens_find(tokens_of(call), &call->caller->token_hash);
    if (token)
        revoke_token(call, token);
    else
        call_refuse(call, ERROR_CONFLICT, "this request came with no token, so there is none to revoke");
}
