#include "runner/serve/root.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/process.h"
#include "wire/link.h"

enum {
    PROGRAM_SIZE_LIMIT = 64 * 1024 * 1024,
};

bool root_claim(const char *root, Failure *failure)
{
    struct stat entry;
    struct stat folder;
    if (!make_folders(root, 0700, failure))
        return false;
    if (lstat(root, &entry) != 0 || stat(root, &folder) != 0)
        return fail(failure, errno, "cannot read %s", root);
    bool is_own = folder.st_uid == geteuid() && (entry.st_uid == geteuid() || entry.st_uid == 0);
    return is_own ||
           fail(failure, 0, "%s belongs to another user; ask an administrator to make it yours", root);
}

/* A good copy is never replaced, since another host may be running it over NFS. */
char *root_install_runner(const char *root, const char *name, Failure *failure)
{
    AUTO_FREE char *path = text_format("%s/" INSTALLED_RUNNERS_FOLDER "/%s", root, name);
    AUTO_BUFFER program = {0};
    if (!read_file("/proc/self/exe", PROGRAM_SIZE_LIMIT, &program, failure))
        return NULL;
    struct stat copy;
    bool is_there = stat(path, &copy) == 0 && (size_t)copy.st_size == program.size;
    if (!is_there && !(make_parent_folders(path, 0700, failure) &&
                       replace_file(path, buffer_bytes(&program), 0755, failure)))
        return NULL;
    char *absolute = realpath(path, NULL);
    if (!absolute)
        (void)fail(failure, errno, "cannot read %s", path);
    return absolute;
}
