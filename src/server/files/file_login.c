#include "server/files/file_login.h"

#include <inttypes.h>

#include "server/accounts/accounts.h"
#include "server/accounts/audit.h"
#include "server/files/home.h"
#include "store/disk_table.h"

typedef struct Check {
    FileLogin login;
    char **parts; /* of the name: the user, and perhaps the cloud and the host */
    char *password;
    char *guessed; /* the name under which attempts count */
    const User *user;
    Site *site;
} Check;

const User *file_login_user(const Server *server, const char *name)
{
    g_autofree char *user = g_strndup(name, strcspn(name, "@"));
    return users_find_named(server->users, user);
}

/* They are counted apart, so that a client which keeps trying an old file password blocks no other login. */
static char *name_attempts(const char *user)
{
    return g_strconcat("files:", user, NULL);
}

void file_login_forgive(Server *server, const User *user)
{
    g_autofree char *name = name_attempts(user->identity.name);
    attempts_forgive(server->accounts->attempts, name);
}

/* A name that is nobody's is not recorded, since it may be a password in the wrong field. */
static void record(const Check *check, bool is_known, const char *outcome)
{
    g_autofree char *action = g_strconcat(check->login.protocol, " login", NULL);
    g_autofree char *detail =
        g_strdup_printf("%s for %s", outcome, check->user ? check->user->identity.name : "an unknown user");
    audit_add(check->login.server, &(AuditEntry){.user = is_known ? check->user : NULL,
                                                 .address = check->login.address,
                                                 .action = action,
                                                 .detail = detail});
}

static void finish(void *data, const GError *error)
{
    const Check *check = data;
    check->login.done(check->login.data, error ? NULL : check->site, error);
}

static Attempts *attempts_of(const Check *check)
{
    return check->login.server->accounts->attempts;
}

static void take_verdict(void *data, const char *hash G_GNUC_UNUSED, const GError *refusal)
{
    Check *check = data;
    const FileLogin *login = &check->login;
    g_autoptr(GError) error = NULL;
    record(check, !refusal, refusal ? "file password refused" : "file password given");
    if (refusal) {
        error_set(&error, ERROR_UNAUTHENTICATED,
                  "this takes the file password, which `stoker files password` sets");
        finish(check, error);
        return;
    }
    attempts_give_back(attempts_of(check), check->guessed, login->address);
    const char *cloud = check->parts[1];
    check->site = home_find_site(login->server, check->user->identity.owner, cloud,
                                 cloud ? check->parts[2] : NULL, LASTING_USER_HOME, &error);
    if (check->site)
        home_reach(check->site, login->lifetime, finish, check);
    else
        finish(check, error);
}

static void compare(void *data, json_t *row, const GError *failure)
{
    Check *check = data;
    Passwords *passwords = check->login.server->accounts->passwords;
    g_autoptr(GError) error = NULL;
    if (failure || !passwords_have_room(passwords, &error)) {
        attempts_give_back(attempts_of(check), check->guessed, check->login.address);
        finish(check, failure ? failure : error);
        return;
    }
    const char *hash = check->user && !check->user->is_disabled ? json_get_text(row, "password") : NULL;
    password_verify(passwords, hash, check->password, check->login.lifetime, take_verdict, check);
}

static void check_clear(void *data)
{
    Check *check = data;
    g_strfreev(check->parts);
    g_free(check->guessed);
    explicit_bzero(check->password, strlen(check->password));
    g_free(check->password);
}

void file_login_check(const FileLogin *login, const char *name, const char *password)
{
    Check *check = lifetime_alloc(login->lifetime, sizeof(Check));
    *check = (Check){*login, g_strsplit(*name ? name : "?", "@", 3), g_strdup(password),
                     .user = file_login_user(login->server, name)};
    check->guessed = name_attempts(check->parts[0]);
    lifetime_on_end(login->lifetime, check_clear, check);
    int64_t seconds = attempts_take(attempts_of(check), check->guessed, login->address);
    if (seconds == 0) {
        json_int_t owner = check->user ? check->user->identity.owner : 0;
        store_read(login->server->store, login->lifetime, disk_table_password,
                   json_pack("{sI}", "owner", owner), compare, check);
        return;
    }
    if (attempts_may_record(attempts_of(check), login->address))
        record(check, false, "too many attempts");
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_THROTTLED, "too many wrong passwords; try again in %" PRId64 "s", seconds);
    finish(check, error);
}
