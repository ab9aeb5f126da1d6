#include "wire/program.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

/* What the kernel appends to the path once the file has been replaced. */
#define REPLACED_MARK " (deleted)"

const char *program_path(void)
{
    static char path[PATH_MAX];
    if (*path)
        return path;
    ssize_t length = readlink("/proc/self/exe", path, sizeof path - 1);
    ssize_t mark = length - (ssize_t)strlen(REPLACED_MARK);
    if (mark > 0 && strcmp(path + mark, REPLACED_MARK) == 0)
        path[mark] = '\0';
    return path;
}
