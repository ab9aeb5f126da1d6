#include "server/accounts/issuing.h"

#include "server/accounts/audit.h"
#include "server/accounts/caller.h"
#include "store/account_table.h"

typedef struct Issue {
    char *secret;
    TokenHandler then;
} Issue;

static json_t *make_row(Call *call, const User *user, const char *name, int64_t milliseconds,
                        TokenHandler then)
{
    Issue *issue = call->state = lifetime_alloc(call->lifetime, sizeof(Issue));
    issue->then = then;
    json_t *row = token_make(user->identity.owner, name, milliseconds, &issue->secret);
    lifetime_on_end(call->lifetime, g_free, issue->secret);
    return row;
}

static void hand_over(Call *call, const User *user G_GNUC_UNUSED)
{
    const Issue *issue = call->state;
    Hash hash = hash_of(bytes_of_text(issue->secret));
    const Token *token = tokens_find(call->server->accounts->tokens, &hash);
    if (!token) {
        call_refuse(call, ERROR_INVALID, "the token has expired already; give it a longer time");
        return;
    }
    audit_note(call, "token %s: %s", token->id, token->name);
    issue->then(call, token, issue->secret);
}

void issue_api_token(Call *call, const char *name, int64_t milliseconds, TokenHandler then)
{
    accounts_change(call, account_table_add_token, make_row(call, call->user, name, milliseconds, then),
                    hand_over);
}

void issue_login(Call *call, const NewLogin *login, TokenHandler then)
{
    call->caller->actor = login->user;
    json_t *row = make_row(call, login->user, login->name, login->milliseconds, then);
    json_object_update_new(row, json_pack("{sb ss?}", "is_login", true, "password", login->password));
    accounts_change(call, account_table_add_token, row, hand_over);
}
