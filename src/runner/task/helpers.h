/* Children that do for the runner what may block: reading the user's folders, its processes' memory, a
 * driver.
 *
 * They are none of the task's processes: they are not limited, signalled or waited for with those. `ps` shows
 * them as `stoker-runner aid`. */
#pragma once

#include "runner/gang/line.h"
#include "runner/system/process.h"

/* The owner sets the first two members and zeroes the rest. */
typedef struct Helper {
    void (*heard)(void *context, Bytes report);
    void *context;
    void (*gone)(void *context); /* may be set too */
    Line line;
} Helper;

enum {
    HELPER_GIFT = 3,
};

/* As fork(). Of the runner's descriptors the child has only `connection`, as its stdin and stdout, and
 * `gift`, as HELPER_GIFT, unless that is -1. */
pid_t helper_fork(int connection, int gift);
/* Runs `work` in such a child. */
void helper_start(Helper *helper, Loop *loop, void (*work)(void *argument), void *argument, int gift);
/* Until its work has returned. */
bool helper_is_at_work(const Helper *helper);
/* Gives the helper a byte to read on its stdin, or the end of that. */
void helper_nudge(const Helper *helper);
void helper_dismiss(const Helper *helper);
void helper_clear(Helper *helper);

/* In a helper: has its owner hear this. */
void helper_report(Bytes report);

/* The runner's descendants, less the helpers and theirs. Any child of the runner may ask, too. */
void find_task_processes(pid_t runner, ProcessList *found);
/* For any child that was reaped. Returns whether it was a helper. */
bool helpers_forget(pid_t pid);
/* Whether the runner has helpers, and no other child. */
bool helpers_are_alone(void);
/* Kills them all. One that is stuck in the kernel is waited for only briefly. */
void helpers_end(void);
