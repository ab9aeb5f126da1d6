#include "server/accounts/sign_in.h"

#include <inttypes.h>

#include "base/user_name.h"
#include "server/accounts/audit.h"

typedef struct SignIn {
    Call *call;
    const User *user;
    SignInHandler then;
} SignIn;

/* A name that is nobody's is not recorded, since it may be a password in the wrong field. */
static void note_outcome(Call *call, const User *user, const char *outcome)
{
    audit_note(call, "%s for %s", outcome, user ? user->identity.name : "an unknown user");
}

static void take_verdict(void *data, const char *hash, const GError *error)
{
    const SignIn *sign_in = data;
    Call *call = sign_in->call;
    if (error) {
        note_outcome(call, sign_in->user, "password refused");
        call_fail(call, error);
        return;
    }
    attempts_give_back(call->server->accounts->attempts, sign_in->user->identity.name,
                       http_request_peer(call->request));
    sign_in->then(call, sign_in->user, hash);
}

static void refuse_for_now(Call *call, const User *user, int64_t seconds)
{
    if (attempts_may_record(call->server->accounts->attempts, http_request_peer(call->request)))
        note_outcome(call, user, "too many attempts");
    g_autofree char *text = g_strdup_printf("%" PRId64, seconds);
    http_add_header(call->request, "Retry-After", text);
    call_refuse(call, ERROR_THROTTLED, "too many wrong passwords; try again in %ss", text);
}

void sign_in_check(Call *call, const char *name, const char *password, SignInHandler then)
{
    Accounts *accounts = call->server->accounts;
    g_autoptr(GError) error = NULL;
    if (strlen(password) > PASSWORD_SIZE_LIMIT)
        error_set(&error, ERROR_INVALID, "no password is longer than %d bytes", PASSWORD_SIZE_LIMIT);
    if (error || !user_name_check(name, &error) || !passwords_have_room(accounts->passwords, &error)) {
        call_fail(call, error);
        return;
    }
    const User *user = users_find_named(call->server->users, name);
    int64_t seconds = attempts_take(accounts->attempts, name, http_request_peer(call->request));
    if (seconds > 0) {
        refuse_for_now(call, user, seconds);
        return;
    }
    SignIn *sign_in = lifetime_alloc(call->lifetime, sizeof(SignIn));
    *sign_in = (SignIn){call, user, then};
    note_outcome(call, user, "password given");
    password_check(accounts->passwords, user, password, call->lifetime, take_verdict, sign_in);
}
