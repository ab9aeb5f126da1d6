/* Removes the runners that other versions of Stoker have installed in a root. Several servers may share it,
 * from several hosts, so only the root itself can tell which are still needed. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "runner/serve/operations.h"
#include "runner/system/files.h"
#include "wire/message.h"
#include "wire/task.h"

enum {
    /* In seconds. A younger file may be on its way in, or about to be started. */
    LEAST_AGE = 60 * 60,
};

static bool has_plan(int jobs, const char *job)
{
    AUTO_FOLDER DIR *folder = folder_open(jobs, job);
    for (struct dirent *entry; folder && (entry = folder_next(folder));) {
        AUTO_FREE char *plan = path_join(entry->d_name, TASK_PLAN_FILE);
        if (fnmatch("attempt-*", entry->d_name, 0) == 0 && faccessat(dirfd(folder), plan, F_OK, 0) == 0)
            return true;
    }
    return false;
}

/* One that waits in a scheduler's queue has a runner's path, and has not opened it yet. */
static bool has_unfinished_task(const char *root)
{
    AUTO_FREE char *path = path_join(root, "jobs");
    AUTO_FOLDER DIR *jobs = opendir(path);
    for (struct dirent *job; jobs && (job = folder_next(jobs));) {
        if (has_plan(dirfd(jobs), job->d_name))
            return true;
    }
    return false;
}

/* A file that runs on this host cannot be opened for writing, and a link on any host holds a lock on its own.
 */
static bool collect_runner(const char *path, int64_t *freed)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) || time(NULL) - status.st_mtime < LEAST_AGE)
        return false;
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CLOEXEC);
    return file >= 0 && flock(file, LOCK_EX | LOCK_NB) == 0 && remove_tree(path, freed, NULL);
}

bool collect_runners(Bytes request, Buffer *reply, Failure *failure)
{
    const char *root = message_text(request, REQUEST_PATH);
    AUTO_FREE char *programs = path_join(root, INSTALLED_RUNNERS_FOLDER);
    AUTO_FOLDER DIR *folder = opendir(programs);
    if (!folder)
        return errno == ENOENT || fail(failure, errno, "cannot read %s", programs);
    if (has_unfinished_task(root))
        return true;
    int64_t count = 0;
    int64_t freed = 0;
    for (struct dirent *entry; (entry = folder_next(folder));) {
        AUTO_FREE char *path = path_join(programs, entry->d_name);
        if (fnmatch(INSTALLED_RUNNER_PREFIX "????????????????*", entry->d_name, 0) == 0)
            count += collect_runner(path, &freed);
    }
    message_add_number(reply, REPLY_COUNT, count);
    message_add_number(reply, REPLY_SIZE, freed);
    return true;
}
