#include "server/key_pair.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/spawn.h"

enum {
    COMPLAINT_SIZE = 256,
};

/* A key without its public file is what an interrupted try has left, and was never given out. The server
 * reaps no child, so the end of the output is the sign that the command has finished. */
bool key_pair_ensure(const char *key, const char *public, const char *const *command, GError **error)
{
    static GMutex lock;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    if (access(public, F_OK) == 0)
        return true;
    g_autofree char *folder = g_path_get_dirname(key);
    if (!folder_make(folder, error))
        return false;
    (void)unlink(key);
    pid_t child = 0;
    AUTO_CLOSE output = spawn_on_socket((char *const *)command, environ, STDOUT_FILENO, &child);
    if (output < 0)
        return error_set(error, ERROR_FAILED, "the server cannot run %s: %s; install it there", command[0],
                         g_strerror(errno));
    (void)shutdown(output, SHUT_WR);
    char said[COMPLAINT_SIZE] = "";
    char ignored[COMPLAINT_SIZE];
    while (TEMP_FAILURE_RETRY(read(output, *said ? ignored : said, COMPLAINT_SIZE - 1)) > 0)
        continue;
    return access(public, F_OK) == 0 ||
           error_set(error, ERROR_FAILED, "%s did not make %s: %s", command[0], public, g_strstrip(said));
}

char *key_pair_ensure_for_ssh(const char *key, const char *comment, GError **error)
{
    g_autofree char *public = g_strconcat(key, ".pub", NULL);
    const char *command[] = {"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", comment, "-f", key, NULL};
    return key_pair_ensure(key, public, command, error) ? g_steal_pointer(&public) : NULL;
}
