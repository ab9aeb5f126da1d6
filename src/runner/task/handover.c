#include "runner/task/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/loop.h"

enum {
    DEPTH_LIMIT = 500,
    SEARCH_SECONDS = 5,
    BIRTH_TIME_MASK = 0x800,
};

/* The parts of statx(2)'s result that matter here; musl does not declare it. */
typedef struct Birth {
    uint32_t mask;
    uint8_t before[76];
    int64_t seconds;
    uint32_t nanoseconds;
    uint8_t after[164];
} Birth;

typedef struct Walk {
    const char *root;
    Heir heir;
    bool takes_all;
    int64_t deadline;
    bool whole;
    Failure *failure;
    bool is_private; /* nobody but the heir can enter the top folder */
} Walk;

typedef struct Level {
    DIR *folder;
    struct stat status;
    bool is_jobs; /* the job has made it */
    int depth;
} Level;

static void visit(Walk *walk, const Level *parent, const char *name, bool is_jobs);

static bool is_recent(const Walk *walk, struct timespec time)
{
    struct timespec since = walk->heir.since;
    return time.tv_sec != since.tv_sec ? time.tv_sec > since.tv_sec : time.tv_nsec >= since.tv_nsec;
}

/* A file system that keeps no time of birth leaves only that of the last change. */
static bool is_new(const Walk *walk, const Level *level, const char *name, const struct stat *status)
{
    Birth birth = {0};
    if (!is_recent(walk, status->st_ctim))
        return false;
    if (syscall(SYS_statx, dirfd(level->folder), name, AT_SYMLINK_NOFOLLOW, BIRTH_TIME_MASK, &birth) != 0 ||
        !(birth.mask & BIRTH_TIME_MASK))
        return true;
    return is_recent(walk, (struct timespec){birth.seconds, birth.nanoseconds});
}

static bool is_made_by_job(const Walk *walk, const Level *level, const char *name, const struct stat *status)
{
    if (walk->takes_all)
        return true;
    gid_t group = level->status.st_mode & S_ISGID ? level->status.st_gid : walk->heir.group;
    bool is_marked = walk->heir.user == 0 ? status->st_uid != 0
                                          : status->st_uid == 0 && status->st_gid == group && group != 0;
    return (level->is_jobs || is_marked || walk->is_private) && is_new(walk, level, name, status);
}

static void give(Walk *walk, const Level *level, const char *name, const struct stat *status)
{
    gid_t group = level->status.st_mode & S_ISGID ? level->status.st_gid : walk->heir.group;
    bool is_rootless = walk->heir.user == 0;
    /* A folder's group may have no id in a rootless container, whose root cannot take other people's files.
     */
    if (is_rootless && group != walk->heir.group)
        group = (gid_t)-1;
    if (status->st_uid == walk->heir.user ||
        fchownat(dirfd(level->folder), name, walk->heir.user, group, AT_SYMLINK_NOFOLLOW) == 0 ||
        errno == ENOENT || (is_rootless && errno == EPERM))
        return;
    walk->whole = fail(walk->failure, errno, "cannot give you %s, below %s", name, walk->root);
}

static bool look_at(const Level *level, const char *name, struct stat *ret_status)
{
    return fstatat(dirfd(level->folder), name, ret_status, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool has_changed(const Walk *walk, const struct stat *folder)
{
    return walk->takes_all || is_recent(walk, folder->st_ctim);
}

static void take_entries(Walk *walk, const Level *level)
{
    struct stat status;
    for (const struct dirent *entry; (entry = folder_next(level->folder));) {
        if (!look_at(level, entry->d_name, &status))
            continue;
        bool is_jobs = is_made_by_job(walk, level, entry->d_name, &status);
        if (S_ISDIR(status.st_mode) && has_changed(walk, &status))
            visit(walk, level, entry->d_name, is_jobs);
        /* Last, so that a walk which is cut short and repeated still knows whose the folder is. */
        if (is_jobs)
            give(walk, level, entry->d_name, &status);
    }
    rewinddir(level->folder);
}

/* A new file changes only the folder that holds it, so the others must be searched too. */
static void search_further(Walk *walk, const Level *level, bool took_entries)
{
    struct stat status;
    for (const struct dirent *entry; (entry = folder_next(level->folder));) {
        if (monotonic_time() > walk->deadline) {
            walk->whole =
                fail(walk->failure, 0,
                     "%s is too large to search in %d s, so new files deep inside it may not be yours; "
                     "mount a smaller folder for writing",
                     walk->root, SEARCH_SECONDS);
            return;
        }
        if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
            look_at(level, entry->d_name, &status) && S_ISDIR(status.st_mode) &&
            !(took_entries && has_changed(walk, &status)))
            visit(walk, level, entry->d_name, false);
    }
}

static void visit(Walk *walk, const Level *parent, const char *name, bool is_jobs)
{
    AUTO_FOLDER DIR *folder = folder_open(parent ? dirfd(parent->folder) : AT_FDCWD, name);
    Level level = {.folder = folder, .is_jobs = is_jobs, .depth = parent ? parent->depth + 1 : 0};
    if (!folder || fstat(dirfd(folder), &level.status) != 0 ||
        (parent && level.status.st_dev != parent->status.st_dev))
        return;
    if (level.depth > DEPTH_LIMIT) {
        walk->whole = fail(walk->failure, 0, "files more than %d folders below %s may not be yours",
                           DEPTH_LIMIT, walk->root);
        return;
    }
    bool changed = has_changed(walk, &level.status);
    if (changed)
        take_entries(walk, &level);
    if (!walk->takes_all)
        search_further(walk, &level, changed);
}

static bool hand_over(const char *path, Heir heir, bool takes_all, Failure *failure)
{
    int64_t deadline = monotonic_time() + (int64_t)SEARCH_SECONDS * 1000 * MILLISECOND;
    Walk walk = {path, heir, takes_all, deadline, true, failure, false};
    /* The image may have a link where a folder was mounted. */
    AUTO_FREE char *folder = path_join(path, ".");
    struct stat top;
    walk.is_private = stat(folder, &top) == 0 && top.st_uid == heir.user && (top.st_mode & 077) == 0;
    visit(&walk, NULL, folder, false);
    return walk.whole;
}

bool hand_over_all(const char *path, Heir heir, Failure *failure)
{
    return hand_over(path, heir, true, failure);
}

bool hand_over_new(const char *path, Heir heir, Failure *failure)
{
    return hand_over(path, heir, false, failure);
}
