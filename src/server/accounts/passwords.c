#include "server/accounts/passwords.h"

#include <sodium.h>

#include "loop/workers.h"
#include "server/accounts/pam.h"

enum {
    OPEN_LIMIT = 64,
    /* PAM takes a time of its own, which would tell who exists. So with it, no refusal comes sooner than
     * this. */
    PAM_REFUSAL_MILLISECONDS = 1000,
};

struct Passwords {
    const Server *server;
    GQueue waiting; /* of Work */
    bool is_working;
    unsigned open;
};

/* Counted, since the worker may outlast the lifetime. */
typedef struct Work {
    Passwords *passwords;
    Lifetime *lifetime;
    PasswordCallback done;
    void *data;
    bool is_check;
    const User *pam_user;
    int64_t begun_at;

    char *password;
    char *stored; /* the hash to check against; without one, the password is hashed */
    char made[crypto_pwhash_STRBYTES];
    bool matches;
} Work;

static void begin_next(Passwords *passwords);

Passwords *passwords_new(const Server *server)
{
    Passwords *passwords = g_new(Passwords, 1);
    *passwords = (Passwords){.server = server};
    return passwords;
}

void passwords_free(Passwords *passwords)
{
    g_free(passwords);
}

bool passwords_have_room(const Passwords *passwords, GError **error)
{
    return passwords->open < OPEN_LIMIT ||
           error_set(error, ERROR_BUSY, "many passwords are being checked; try again in a moment");
}

bool password_is_acceptable(const char *password, GError **error)
{
    return (g_utf8_strlen(password, -1) >= PASSWORD_LEAST_LENGTH &&
            strlen(password) <= PASSWORD_SIZE_LIMIT) ||
           error_set(error, ERROR_INVALID, "a password needs at least %d characters, and at most %d bytes",
                     PASSWORD_LEAST_LENGTH, PASSWORD_SIZE_LIMIT);
}

bool password_is_pams(const Server *server, const User *user)
{
    return server->config->team.pam && !user->password && user->identity.owner != PERSONAL_OWNER;
}

static bool compute(void *task, GError **error)
{
    Work *work = task;
    size_t size = strlen(work->password);
    if (sodium_init() < 0)
        return error_set(error, ERROR_FAILED, "cannot initialise libsodium");
    if (work->stored) {
        work->matches = crypto_pwhash_str_verify(work->stored, work->password, size) == 0;
        return true;
    }
    return crypto_pwhash_str_alg(work->made, work->password, size, crypto_pwhash_OPSLIMIT_INTERACTIVE,
                                 crypto_pwhash_MEMLIMIT_INTERACTIVE, crypto_pwhash_ALG_ARGON2ID13) == 0 ||
           error_set(error, ERROR_FAILED, "the server has too little memory to hash a password");
}

static void clear_work(void *data)
{
    Work *work = data;
    sodium_memzero(work->password, strlen(work->password));
    g_free(work->password);
    g_free(work->stored);
    lifetime_unref(work->lifetime);
}

static void release_work(void *work)
{
    g_rc_box_release_full(work, clear_work);
}

static void refuse(void *data)
{
    const Work *work = data;
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_UNAUTHENTICATED, "the name or the password is wrong");
    work->done(work->data, NULL, error);
}

static void conclude_check(void *data, bool is_right)
{
    Work *work = data;
    int64_t left = PAM_REFUSAL_MILLISECONDS - (g_get_monotonic_time() - work->begun_at) / 1000;
    if (is_right)
        work->done(work->data, work->stored, NULL);
    else if (work->passwords->server->config->team.pam && left > 0)
        lifetime_after(work->lifetime, left, refuse, work);
    else
        refuse(work);
}

static void take_result(void *data, const GError *error)
{
    Work *work = data;
    Passwords *passwords = work->passwords;
    passwords->is_working = false;
    begin_next(passwords);
    if (lifetime_is_over(work->lifetime))
        return;
    work->begun_at = g_get_monotonic_time();
    if (error || !work->is_check)
        work->done(work->data, error ? NULL : work->made, error);
    else if (work->pam_user)
        pam_ask(passwords->server->config->team.pam, work->pam_user->identity.account, work->password,
                work->lifetime, conclude_check, work);
    else
        conclude_check(work, work->matches);
}

static void begin_next(Passwords *passwords)
{
    Work *work = passwords->is_working ? NULL : g_queue_pop_head(&passwords->waiting);
    if (!work)
        return;
    passwords->is_working = true;
    workers_run(passwords->server->lifetime, compute, g_rc_box_acquire(work), release_work, take_result,
                work);
}

static void abandon(void *data)
{
    Work *work = data;
    work->passwords->open--;
    g_queue_remove(&work->passwords->waiting, work);
    release_work(work);
}

static void enqueue(Work filled, const char *password)
{
    Work *work = g_rc_box_dup(sizeof filled, &filled);
    work->password = g_strdup(password);
    lifetime_on_end(lifetime_ref(work->lifetime), abandon, work);
    work->passwords->open++;
    g_queue_push_tail(&work->passwords->waiting, work);
    begin_next(work->passwords);
}

void password_hash(Passwords *passwords, const char *password, Lifetime *lifetime, PasswordCallback done,
                   void *data)
{
    enqueue((Work){passwords, lifetime, done, data, .is_check = false}, password);
}

void password_check(Passwords *passwords, const User *user, const char *password, Lifetime *lifetime,
                    PasswordCallback done, void *data)
{
    Work work = {passwords, lifetime, done, data, .is_check = true};
    if (user && !user->is_disabled) {
        work.stored = g_strdup(user->password);
        work.pam_user = password_is_pams(passwords->server, user) ? user : NULL;
    }
    enqueue(work, password);
}

void password_verify(Passwords *passwords, const char *hash, const char *password, Lifetime *lifetime,
                     PasswordCallback done, void *data)
{
    enqueue((Work){passwords, lifetime, done, data, .is_check = true, .stored = g_strdup(hash)}, password);
}
