/* Who makes a request, and for whom. A token says who, or a pass for one; without one it is the server's own
 * account on the unix socket, and a stranger on TCP. A request lasts only as long as its right to be made. */
#pragma once

#include "base/hash.h"
#include "server/accounts/tokens.h"
#include "server/call.h"

/* Names the user for whom an administrator makes a request. */
#define ACTING_HEADER "Stoker-As"

struct Caller {
    Call *call;
    const User *actor;                  /* NULL for a stranger */
    char token_id[TOKEN_ID_DIGITS + 1]; /* empty without a token */
    Hash token_hash;
    bool needs_admin;
    GList link;

    /* For server/accounts/audit.h. */
    bool only_reads;
    char *note;
    bool is_recorded;
};

/* Fills in the call's user and owner, and its caller's actor; or answers with a refusal, and returns false.
 */
bool caller_admit(Call *call, bool needs_admin);
/* Whether the call is made for someone other than its actor. */
bool caller_is_acting(const Call *call);
/* As GET /whoami answers. */
json_t *caller_view(const Call *call);
/* Breaks off every request but `spared` whose token or rank has gone. */
void callers_review(Server *server, const Call *spared);
