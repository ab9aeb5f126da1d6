/* What the server knows of who may use it, beside the users themselves (server/users.h). The database decides
 * every change, and memory follows it. */
#pragma once

#include "server/accounts/attempts.h"
#include "server/accounts/passwords.h"
#include "server/accounts/tokens.h"
#include "server/accounts/vouchers.h"
#include "server/call.h"

struct Accounts {
    Tokens *tokens;
    Attempts *attempts;
    Passwords *passwords;
    Vouchers *vouchers;
    GQueue callers; /* of Caller: the open requests that came with a token */
};

/* Fills the server's users too. */
Accounts *accounts_new(Server *server, DoneCallback loaded, void *data);
/* Once the server's lifetime has ended. */
void accounts_free(Accounts *accounts);

/* Makes a write of store/account_table.h, taking over `arguments`. It takes effect, and ends the other
 * requests that it has left without a right, even if the client has gone. Answers errors itself. */
typedef void (*AccountHandler)(Call *call, const User *changed);
void accounts_change(Call *call, StoreFunction function, json_t *arguments, AccountHandler then);

/* Refuses a body with a member that is not in `shape`, or is of another type. That is a list of names, each
 * after a letter: s for a text, b for true or false, i for a whole number. A capital means that it must be
 * there. */
bool call_check_body(Call *call, const char *const *shape);
