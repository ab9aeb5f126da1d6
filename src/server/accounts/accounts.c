#include "server/accounts/accounts.h"

#include "base/text.h"
#include "server/accounts/caller.h"
#include "server/accounts/disabling.h"
#include "store/account_table.h"

typedef struct Loading {
    Server *server;
    DoneCallback loaded;
    void *data;
} Loading;

typedef struct Change {
    Server *server;
    Call *call;
    Lifetime *lifetime; /* the call's */
    AccountHandler then;
    LifetimeHook *hook;
} Change;

static const User *adopt(Server *server, const json_t *account)
{
    tokens_adopt(server->accounts->tokens, json_get_number(account, "id"),
                 json_object_get(account, "tokens"));
    return users_adopt(server->users, account);
}

/* For jobs that were submitted while the change was on its way to the disk. */
static void note_change(void *server, const User *user)
{
    if (user->is_disabled)
        stop_jobs_of(server, user);
}

static void take_accounts(void *data, json_t *accounts, const GError *error)
{
    const Loading *loading = data;
    for (size_t index = 0; index < json_array_size(accounts); index++)
        (void)adopt(loading->server, json_array_get(accounts, index));
    users_listen(loading->server->users, loading->server->lifetime, note_change, loading->server);
    loading->loaded(loading->data, error);
}

Accounts *accounts_new(Server *server, DoneCallback loaded, void *data)
{
    Accounts *accounts = g_new(Accounts, 1);
    *accounts = (Accounts){tokens_new(), attempts_new(), passwords_new(server), vouchers_new(), G_QUEUE_INIT};
    Loading *loading = lifetime_alloc(server->lifetime, sizeof(Loading));
    *loading = (Loading){server, loaded, data};
    store_read(server->store, server->lifetime, account_table_load, NULL, take_accounts, loading);
    return accounts;
}

void accounts_free(Accounts *accounts)
{
    tokens_free(accounts->tokens);
    attempts_free(accounts->attempts);
    passwords_free(accounts->passwords);
    vouchers_free(accounts->vouchers);
    g_free(accounts);
}

static void change_free(void *data)
{
    Change *change = data;
    lifetime_unref(change->lifetime);
    g_free(change);
}

static void take_change(void *data, json_t *account, const GError *error)
{
    Change *change = data;
    const char *refusal = json_get_text(account, "refusal");
    const User *user = account && !refusal ? adopt(change->server, account) : NULL;
    callers_review(change->server, lifetime_is_over(change->lifetime) ? NULL : change->call);
    if (!lifetime_is_over(change->lifetime)) {
        if (error)
            call_fail(change->call, error);
        else if (refusal)
            call_refuse(change->call, ERROR_CONFLICT, "%s", refusal);
        else
            change->then(change->call, user);
    }
    lifetime_forget(change->hook);
    change_free(change);
}

void accounts_change(Call *call, StoreFunction function, json_t *arguments, AccountHandler then)
{
    Server *server = call->server;
    Change *change = g_new(Change, 1);
    *change = (Change){server, call, lifetime_ref(call->lifetime), then,
                       lifetime_on_end(server->lifetime, change_free, change)};
    store_write(server->store, server->lifetime, function, arguments, take_change, change);
}

/* What the member must be, if it is something else. */
static const char *find_mismatch(const json_t *member, char letter)
{
    if (g_ascii_islower(letter) && (!member || json_is_null(member)))
        return NULL;
    switch (g_ascii_tolower(letter)) {
    case 's':
        return json_is_string(member) ? NULL : "a text";
    case 'b':
        return json_is_boolean(member) ? NULL : "true or false";
    default:
        return json_is_integer(member) ? NULL : "a whole number";
    }
}

bool call_check_body(Call *call, const char *const *shape)
{
    g_autoptr(json_t) unknown = json_copy(call->body);
    for (; *shape; shape++) {
        const char *name = *shape + 1;
        const char *wanted = find_mismatch(json_object_get(call->body, name), **shape);
        if (wanted) {
            call_refuse(call, ERROR_INVALID, "%s must be %s", name, wanted);
            return false;
        }
        json_object_del(unknown, name);
    }
    if (json_object_size(unknown) == 0)
        return true;
    g_autofree char *shown = text_excerpt(json_object_iter_key(json_object_iter(unknown)));
    call_refuse(call, ERROR_INVALID, "the body has an unknown member '%s'", shown);
    return false;
}
