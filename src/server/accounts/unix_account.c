#include "server/accounts/unix_account.h"

#include <errno.h>
#include <pwd.h>
#include <unistd.h>

#include "base/files.h"
#include "base/spawn.h"
#include "cloud/user_cloud.h"
#include "loop/workers.h"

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

/* The server reaps no child, so the end of the output is the sign that it has finished. */
static bool generate(const KeyRequest *request, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(request->path);
    if (!folder_make(folder, error))
        return false;
    (void)unlink(request->path);
    const char *arguments[] = {"ssh-keygen",     "-q", "-t",          "ed25519", "-N", "", "-C",
                               request->comment, "-f", request->path, NULL};
    pid_t child = 0;
    AUTO_CLOSE output = spawn_on_socket((char *const *)arguments, environ, STDERR_FILENO, &child);
    if (output < 0)
        return error_set(error, ERROR_FAILED,
                         "the server cannot run ssh-keygen: %s; install openssh-client there",
                         g_strerror(errno));
    (void)shutdown(output, SHUT_WR);
    char ignored[BUFSIZ];
    while (TEMP_FAILURE_RETRY(read(output, ignored, sizeof ignored)) > 0)
        continue;
    return true;
}

/* The public key is written last, so a pair without it was never given out. */
static bool read_key(void *task, GError **error)
{
    static GMutex lock;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    KeyRequest *request = task;
    g_autofree char *public_path = g_strconcat(request->path, ".pub", NULL);
    if (access(public_path, F_OK) < 0 && !generate(request, error))
        return false;
    g_autoptr(GString) text = file_read(public_path, KEY_SIZE_LIMIT, NULL);
    if (!text)
        return error_set(error, ERROR_FAILED, "ssh-keygen has made no key; the server's log says why");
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
