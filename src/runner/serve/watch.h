/* Resumes channels when files change, through one inotify descriptor. */
#pragma once

#include "runner/serve/channel.h"

/* Starts as all zeros. */
typedef struct Watch {
    Channel *channel; /* NULL while nothing is watched */
    int number;
    bool fired;
    struct Watch *next;
    struct Watch **place; /* what points to it */
} Watch;

/* From now on every watch also polls, since a write by another host raises no event. */
void watch_expect_other_hosts(void);
/* Sees to it that the channel resumes after the next write to `path`, or to a file in that folder: by polling
 * if the path is missing or the kernel has no watch to give. Call it before every look at the files. False
 * means that nothing has been heard of them since the last call. */
bool watch_arm(Watch *watch, Channel *channel, const char *path);
void watch_clear(Watch *watch);
