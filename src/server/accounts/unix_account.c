#include "server/accounts/unix_account.h"

#include <pwd.h>
#include <unistd.h>

#include "base/files.h"
#include "cloud/user_cloud.h"
#include "loop/workers.h"
#include "server/key_pair.h"

enum {
    ACCOUNT_LENGTH_LIMIT = 32,
    ENTRY_SIZE = 16 * 1024,
    KEY_SIZE_LIMIT = 16 * 1024,
};

typedef struct KeyRequest {
    char *path;
    char *comment;
    char *key;
    KeyCallback done;
    void *data;
} KeyRequest;

/* It becomes the name of a folder, and an argument of ssh. */
static bool is_account_name(const char *name)
{
    size_t length = strlen(name);
    return length <= ACCOUNT_LENGTH_LIMIT && (g_ascii_isalnum(*name) || *name == '_') &&
           strspn(name, G_CSET_DIGITS) < length &&
           strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-") == length;
}

static bool check_account(void *task, GError **error)
{
    const char *account = task;
    if (!is_account_name(account))
        return error_set(error, ERROR_INVALID,
                         "a Unix account's name has up to %d letters, digits, dots, dashes and underscores",
                         ACCOUNT_LENGTH_LIMIT);
    char space[ENTRY_SIZE];
    struct passwd entry;
    struct passwd *found = NULL;
    (void)getpwnam_r(account, &entry, space, sizeof space, &found);
    uid_t number = found ? found->pw_uid : (uid_t)-1;
    if (number == 0 || g_str_equal(account, "root"))
        return error_set(error, ERROR_INVALID,
                         "no user's jobs may run as root; name another Unix account with --account");
    if (number == geteuid() || g_str_equal(account, g_get_user_name()))
        return error_set(
            error, ERROR_INVALID,
            "%s is the server's own Unix account, which can read every user's data; name another with --account",
            account);
    if (found && getpwuid_r(number, &entry, space, sizeof space, &found) == 0 && found &&
        !g_str_equal(found->pw_name, account))
        return error_set(error, ERROR_INVALID,
                         "%s is a second name of the Unix account %s; give that one with --account", account,
                         found->pw_name);
    return true;
}

void unix_account_check(const char *account, Lifetime *lifetime, DoneCallback done, void *data)
{
    workers_run(lifetime, check_account, g_strdup(account), g_free, done, data);
}

static bool read_key(void *task, GError **error)
{
    KeyRequest *request = task;
    g_autofree char *public = key_pair_ensure_for_ssh(request->path, request->comment, error);
    g_autoptr(GString) text = public ? file_read(public, KEY_SIZE_LIMIT, error) : NULL;
    if (!text)
        return false;
    request->key = g_strdup(g_strchomp(text->str));
    return true;
}

static void key_request_free(void *data)
{
    KeyRequest *request = data;
    g_free(request->path);
    g_free(request->comment);
    g_free(request->key);
    g_free(request);
}

static void give_key(void *data, const GError *error)
{
    const KeyRequest *request = data;
    request->done(request->data, request->key, error);
}

void unix_account_key(const User *user, Lifetime *lifetime, KeyCallback done, void *data)
{
    KeyRequest *request = g_new(KeyRequest, 1);
    *request = (KeyRequest){identity_key_path(&user->identity),
                            g_strconcat("stoker-", user->identity.name, NULL), NULL, done, data};
    workers_run(lifetime, read_key, request, key_request_free, give_key, request);
}
