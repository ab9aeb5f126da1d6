#include "store/ownership.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "base/text.h"
#include "store/database.h"

enum {
    /* How long a server that is stopping or dying may take to let go. */
    LOCK_TRIES = 500,
    LOCK_PAUSE_MICROSECONDS = 10 * 1000,
    MACHINE_ID_PART = 12,
};

struct Ownership {
    char *home;
    char *owner_path;
    char *lock_path;
    char *identity;
    int lock;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ownership, ownership_free)

/* "HOST MACHINE": cloned nodes share a machine id, and unconfigured ones a name. */
static char *host_identity(void)
{
    g_autoptr(GString) machine = file_read("/etc/machine-id", 1024, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, machine ? machine->str : "", -1);
    return g_strdup_printf("%s %.*s", host_name(), MACHINE_ID_PART, hash);
}

static Ownership *ownership_new(const char *home)
{
    Ownership *ownership = g_new(Ownership, 1);
    *ownership = (Ownership){
        .home = g_strdup(home),
        .owner_path = g_build_filename(home, "owner", NULL),
        .lock_path = g_build_filename(home, "server.lock", NULL),
        .identity = host_identity(),
        .lock = -1,
    };
    return ownership;
}

void ownership_free(Ownership *ownership)
{
    if (!ownership)
        return;
    descriptor_close(&ownership->lock);
    g_free(ownership->home);
    g_free(ownership->owner_path);
    g_free(ownership->lock_path);
    g_free(ownership->identity);
    g_free(ownership);
}

/* The name of the host that owns the home, unless that is this one or none. */
static char *other_owner(const Ownership *ownership)
{
    g_autofree char *owner = g_file_read_link(ownership->owner_path, NULL);
    if (!owner || g_str_equal(owner, ownership->identity))
        return NULL;
    owner[strcspn(owner, " ")] = '\0';
    return text_escape(owner);
}

static bool check_owner(const Ownership *ownership, GError **error)
{
    g_autofree char *other = other_owner(ownership);
    if (!other)
        return true;
    return error_set(
        error, ERROR_CONFLICT,
        "the server for %s runs on %s, and two hosts must not open one database; reach that server "
        "with `stoker login ssh://%s`, or, if that host is dead, run `stoker server takeover` here",
        ownership->home, other, other);
}

bool ownership_check_host(const char *home, GError **error)
{
    g_autoptr(Ownership) ownership = ownership_new(home);
    return check_owner(ownership, error);
}

/* ERROR_BUSY if someone else has the lock. */
static bool take_lock(Ownership *ownership, int tries, GError **error)
{
    descriptor_close(&ownership->lock);
    ownership->lock = open(ownership->lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (ownership->lock < 0)
        return error_set_errno(error, errno, "open %s", ownership->lock_path);
    while (flock(ownership->lock, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK) {
            return error_set(error, ERROR_FAILED, "lock %s: %s; set STOKER_HOME to a file system with locks",
                             ownership->lock_path, g_strerror(errno));
        }
        if (--tries == 0)
            return error_set(error, ERROR_BUSY, "another server already has %s open", ownership->home);
        g_usleep(LOCK_PAUSE_MICROSECONDS);
    }
    return true;
}

Ownership *ownership_acquire(const char *home, GError **error)
{
    g_autoptr(Ownership) ownership = ownership_new(home);
    if (!check_owner(ownership, error))
        return NULL;
    g_autoptr(GError) lock_error = NULL;
    if (!take_lock(ownership, LOCK_TRIES, &lock_error)) {
        /* Another host may have won a race for an unowned home; that is the better thing to say. */
        if (check_owner(ownership, error))
            g_propagate_error(error, g_steal_pointer(&lock_error));
        return NULL;
    }
    /* A link is made whole or not at all, on NFS too, and needs no free block. */
    if (symlink(ownership->identity, ownership->owner_path) < 0 && errno != EEXIST) {
        error_set_errno(error, errno, "create %s", ownership->owner_path);
        return NULL;
    }
    return check_owner(ownership, error) ? g_steal_pointer(&ownership) : NULL;
}

bool ownership_is_intact(const Ownership *ownership)
{
    /* Opening, unlike stat(), makes an NFS client ask its server. */
    AUTO_CLOSE current = open(ownership->lock_path, O_RDONLY | O_CLOEXEC);
    struct stat named;
    bool found = current >= 0 ? fstat(current, &named) == 0 : stat(ownership->lock_path, &named) == 0;
    struct stat held;
    return found && fstat(ownership->lock, &held) == 0 && named.st_ino == held.st_ino;
}

void ownership_renounce(const Ownership *ownership)
{
    (void)unlink(ownership->owner_path);
}

/* Puts a copy in the file's place, so that whoever still has it open writes to nothing. */
static bool detach_file(const char *home, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(home, name, NULL);
    g_autofree char *copy_path = g_strconcat(path, ".copy", NULL);
    AUTO_CLOSE source = open(path, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return errno == ENOENT || error_set_errno(error, errno, "open %s", path);
    AUTO_CLOSE copy = open(copy_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (copy >= 0 && descriptor_copy(source, copy, G_MAXINT64) && fsync(copy) == 0 &&
        rename(copy_path, path) == 0)
        return true;
    error_set_errno(error, errno, "copy %s", path);
    (void)unlink(copy_path);
    return false;
}

static bool fence(Ownership *ownership, GError **error)
{
    if (unlink(ownership->lock_path) < 0 && errno != ENOENT)
        return error_set_errno(error, errno, "remove %s", ownership->lock_path);
    /* The log goes second: a checkpoint that runs meanwhile only repeats what the log holds. */
    if (!take_lock(ownership, 1, error) || !detach_file(ownership->home, DATABASE_FILE, error) ||
        !detach_file(ownership->home, DATABASE_FILE "-wal", error))
        return false;
    ownership_renounce(ownership);
    if (symlink(ownership->identity, ownership->owner_path) < 0)
        return error_set_errno(error, errno, "create %s", ownership->owner_path);
    return folder_sync(ownership->home, error);
}

bool ownership_take_over(const char *home, bool force, char **ret_previous, GError **error)
{
    g_autoptr(Ownership) ownership = ownership_new(home);
    g_autofree char *other = other_owner(ownership);
    g_autoptr(GError) lock_error = NULL;
    if (other && !force && !take_lock(ownership, 1, &lock_error)) {
        if (!error_is(lock_error, ERROR_BUSY))
            return error_set(error, ERROR_FAILED, "%s", lock_error->message);
        return error_set(
            error, ERROR_CONFLICT,
            "the server on %s still holds its lock, so it seems to be alive; run `stoker server stop` "
            "there, or add --force if you know that the host is dead",
            other);
    }
    if (other && !fence(ownership, error))
        return false;
    *ret_previous = g_steal_pointer(&other);
    return true;
}
