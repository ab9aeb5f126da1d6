/* Signing a browser in and out. Its session is a login like any other. */
#include "server/accounts/audit.h"
#include "server/accounts/browser.h"
#include "server/accounts/caller.h"
#include "server/accounts/issuing.h"
#include "server/accounts/sign_in.h"
#include "server/console/console.h"
#include "server/routes.h"
#include "server/view.h"

#define LOGIN_NAME "browser"

void route_ways_in(Call *call)
{
    call_reply(call, 200,
               json_pack("{ss}", "method", call->server->config->team.listen ? "password" : "ticket"));
}

static void reply_with_session(Call *call, const Token *token, const char *secret)
{
    call->user = call->caller->actor;
    call->caller->token_hash = token->hash;
    json_t *answer = caller_view(call);
    json_object_set_new(answer, "proof", json_string(browser_give_token(call->request, token, secret)));
    http_request_vouch(call->request);
    call_reply(call, 201, answer);
}

static void open_for_password(Call *call, const User *user, const char *hash)
{
    issue_login(call, &(NewLogin){user, hash, LOGIN_NAME, call->server->config->team.login_time},
                reply_with_session);
}

static void refuse_ticket(Call *call)
{
    if (attempts_may_record(call->server->accounts->attempts, http_request_peer(call->request)))
        audit_note(call, "a link that is not valid");
    call_refuse(call, ERROR_UNAUTHENTICATED,
                "this link has been used, or is too old; `stoker open` gives a new one");
}

/* The session lasts no longer than the token that asked for the ticket would have. */
static void open_for_ticket(Call *call, const char *secret)
{
    const Accounts *accounts = call->server->accounts;
    Voucher ticket = {0};
    bool is_good = vouchers_redeem(accounts->vouchers, VOUCHER_TICKET, secret, &ticket);
    const Token *parent = tokens_find(accounts->tokens, &ticket.token);
    if (!is_good || (*ticket.token.text && !parent)) {
        refuse_ticket(call);
        return;
    }
    int64_t milliseconds = call->server->config->team.login_time;
    if (parent && parent->expires_at)
        milliseconds = CLAMP((parent->expires_at - g_get_real_time()) / 1000, 1, milliseconds);
    issue_login(call, &(NewLogin){ticket.user, ticket.user->password, LOGIN_NAME, milliseconds},
                reply_with_session);
}

void route_open_session(Call *call)
{
    if (json_object_get(call->body, "ticket")) {
        if (call_check_body(call, (const char *const[]){"Sticket", NULL}))
            open_for_ticket(call, json_get_text(call->body, "ticket"));
    } else if (call_check_body(call, (const char *const[]){"Suser", "Spassword", NULL})) {
        sign_in_check(call, json_get_text(call->body, "user"), json_get_text(call->body, "password"),
                      open_for_password);
    }
}

void route_close_session(Call *call)
{
    browser_take_token_back(call->request);
    route_logout(call);
}

static Voucher voucher_of(const Call *call, VoucherKind kind)
{
    return (Voucher){kind, call->caller->actor, call->user, call->caller->token_hash, 0};
}

void route_add_pass(Call *call)
{
    if (!*call->caller->token_id) {
        call_refuse(call, ERROR_CONFLICT, "this request came with no token, so it needs no pass");
        return;
    }
    Voucher pass = voucher_of(call, VOUCHER_PASS);
    g_autofree char *secret = vouchers_add(call->server->accounts->vouchers, &pass);
    call_reply(call, 201, json_pack("{ss so}", "pass", secret, "expires_at", view_time(pass.expires_at)));
}

void route_add_ticket(Call *call)
{
    if (caller_is_acting(call)) {
        call_refuse(call, ERROR_FORBIDDEN,
                    "a link signs in whoever asked for it, so it cannot be got for another user");
        return;
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *origin = console_origin(call->server->console, call->request, &error);
    if (!origin) {
        call_fail(call, error);
        return;
    }
    Voucher ticket = voucher_of(call, VOUCHER_TICKET);
    g_autofree char *secret = vouchers_add(call->server->accounts->vouchers, &ticket);
    call_reply(call, 201,
               json_pack("{ss so ss so}", "ticket", secret, "url",
                         json_sprintf("%s/#ticket=%s", origin, secret), "origin", origin, "expires_at",
                         view_time(ticket.expires_at)));
}
