#include "server/accounts/caller.h"

#include "base/text.h"
#include "server/accounts/accounts.h"
#include "server/accounts/audit.h"
#include "server/accounts/browser.h"
#include "store/account_table.h"

#define SCHEME "Bearer "

enum {
    OPEN_CALL_LIMIT = 1024, /* of one user */
    USE_STORING_INTERVAL = 60 * G_USEC_PER_SEC,
};

static void note_use(Server *server, Token *token)
{
    token->used_at = g_get_real_time();
    if (token->used_at - token->stored_used_at < USE_STORING_INTERVAL)
        return;
    token->stored_used_at = token->used_at;
    store_jot(server->store, server->lifetime, account_table_touch_token,
              json_pack("{ss sI}", "id", token->id, "used_at", (json_int_t)token->used_at), NULL, NULL);
}

static void leave(void *data)
{
    Caller *caller = data;
    g_queue_unlink(&caller->call->server->accounts->callers, &caller->link);
}

static void break_off(void *data)
{
    const Call *call = data;
    http_abort(call->request);
}

static unsigned count_open_calls(const Accounts *accounts, const User *actor)
{
    unsigned count = 0;
    for (const GList *item = accounts->callers.head; item; item = item->next)
        count += ((const Caller *)item->data)->actor == actor;
    return count;
}

static bool enter(Call *call, Token *token, GError **error)
{
    Accounts *accounts = call->server->accounts;
    Caller *caller = call->caller;
    caller->actor = users_find(call->server->users, token->owner);
    caller->token_hash = token->hash;
    g_strlcpy(caller->token_id, token->id, sizeof caller->token_id);
    if (accounts->callers.length >= OPEN_CALL_LIMIT &&
        count_open_calls(accounts, caller->actor) >= OPEN_CALL_LIMIT)
        return error_set(error, ERROR_THROTTLED, "you have %d requests open; try again once one has ended",
                         OPEN_CALL_LIMIT);
    caller->link.data = caller;
    g_queue_push_tail_link(&accounts->callers, &caller->link);
    lifetime_on_end(call->lifetime, leave, caller);
    if (token->expires_at)
        lifetime_after(call->lifetime, MAX(token->expires_at - g_get_real_time(), 0) / 1000, break_off, call);
    note_use(call->server, token);
    http_request_vouch(call->request);
    return true;
}

static Token *find_bearer(const Accounts *accounts, const char *header)
{
    g_autofree char *secret = g_strstrip(g_strdup(header + strlen(SCHEME)));
    Hash hash = hash_of(bytes_of_text(secret));
    return tokens_find(accounts->tokens, &hash);
}

/* A pass also says for whom the request is made. */
static Token *redeem_pass(Call *call, const char *secret)
{
    const Accounts *accounts = call->server->accounts;
    Voucher pass = {0};
    if (!vouchers_redeem(accounts->vouchers, VOUCHER_PASS, secret, &pass))
        return NULL;
    call->user = pass.user;
    return tokens_find(accounts->tokens, &pass.token);
}

static bool identify(Call *call, GError **error)
{
    Accounts *accounts = call->server->accounts;
    const HttpRequest *request = call->request;
    const char *header = http_request_header(request, "Authorization");
    const char *proof = http_request_header(request, PROOF_HEADER);
    const char *pass =
        g_str_equal(http_request_method(request), "GET") ? http_request_query(request, "pass", 0) : NULL;
    const char *peer = http_request_peer(request);
    if (!header && !peer) {
        call->caller->actor = users_find(call->server->users, PERSONAL_OWNER);
        return true;
    }
    Token *token = NULL;
    if (pass)
        token = redeem_pass(call, pass);
    else if (proof)
        token = browser_find_token(accounts->tokens, request, proof);
    else if (header && g_ascii_strncasecmp(header, SCHEME, strlen(SCHEME)) == 0)
        token = find_bearer(accounts, header);
    else
        return error_set(
            error, ERROR_UNAUTHENTICATED,
            "this needs a login: run `stoker login`, or send a token as `Authorization: Bearer TOKEN`");
    if (token)
        return enter(call, token, error);
    if (attempts_may_record(accounts->attempts, peer))
        audit_note(call, "a token that is not valid");
    return error_set(
        error, ERROR_UNAUTHENTICATED,
        "the login or token has expired, was revoked, or is not this server's; run `stoker login`");
}

/* A job of the server's own account could read and change everything that the server keeps. */
static bool choose_user(Call *call, GError **error)
{
    const User *actor = call->caller->actor;
    const char *name = http_request_header(call->request, ACTING_HEADER);
    const User *unnamed = call->user ? call->user : actor;
    const User *user = name ? users_find_named(call->server->users, name) : unnamed;
    call->caller->needs_admin |= user != actor;
    if (user != actor && !actor->is_admin)
        return error_set(error, ERROR_FORBIDDEN, "only an administrator may act for another user");
    if (!user) {
        g_autofree char *shown = text_excerpt(name);
        return error_set(error, ERROR_INVALID, "there is no user %s; `stoker user list` shows them", shown);
    }
    if (user != actor && user->identity.owner == PERSONAL_OWNER)
        return error_set(error, ERROR_FORBIDDEN, "nobody may act for the server's own account");
    call->user = user;
    call->owner = user->identity.owner;
    return true;
}

bool caller_admit(Call *call, bool needs_admin)
{
    g_autoptr(GError) error = NULL;
    call->caller->needs_admin = needs_admin;
    if (identify(call, &error) && choose_user(call, &error) && needs_admin && !call->user->is_admin)
        error_set(&error, ERROR_FORBIDDEN, "only an administrator may do that");
    if (!error)
        return true;
    if (error_is(error, ERROR_UNAUTHENTICATED))
        http_add_header(call->request, "WWW-Authenticate", "Bearer");
    call_fail(call, error);
    return false;
}

bool caller_is_acting(const Call *call)
{
    return call->owner && call->user != call->caller->actor;
}

static const Caller *find_unentitled(const Accounts *accounts, const Call *spared)
{
    for (const GList *item = accounts->callers.head; item; item = item->next) {
        const Caller *caller = item->data;
        bool is_entitled = tokens_find(accounts->tokens, &caller->token_hash) &&
                           (!caller->needs_admin || caller->actor->is_admin);
        if (!is_entitled && caller->call != spared)
            return caller;
    }
    return NULL;
}

void callers_review(Server *server, const Call *spared)
{
    for (const Caller *caller; (caller = find_unentitled(server->accounts, spared));)
        break_off(caller->call);
}
