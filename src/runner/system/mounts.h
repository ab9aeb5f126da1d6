/* Reading /proc/self/mountinfo. */
#pragma once

#include <stdbool.h>

/* The parts of a line that matter here. */
typedef struct Mount {
    const char *root; /* what is mounted, as a path in its own file system */
    const char *point;
    const char *type;
    const char *options; /* the file system's */
} Mount;

/* Takes the next mount from the file's text, which it cuts up. `*rest` may be NULL. False at the end. */
bool mount_take(char **rest, Mount *ret_mount);
