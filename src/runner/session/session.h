/* The process that serves one session (wire/session.h).
 *
 * It is the subreaper of what it starts. What its command leaves running, such as a tmux server, lives on
 * below it until the task ends; TERM then makes it end them all at once. So the runner never takes them for
 * the task's, and never gives them its grace. */
#pragma once

#include "runner/task/limits.h"
#include "runner/task/values.h"
#include "wire/session.h"

typedef struct SessionSetting {
    Bytes plan;
    Bytes snapshot; /* runner/task/snapshot.h; empty without a set-up phase */
    const Facts *facts;
    Limits *limits;
    pid_t runner;
    bool is_owner; /* it leaves nothing running, since the task waits for it */
    bool is_link;  /* it leaves the runners that it has started to the task's own, while that lives */
    void (*write_stacks)(const void *context, Buffer *capture); /* for OPEN_STACKS; it blocks */
    const void *context;
} SessionSetting;

/* For a new child of the runner, in which TERM, CHLD and PIPE are blocked. */
_Noreturn void session_serve(int connection, const SessionSetting *setting);
/* Says why there is no session. Never blocks. */
void session_refuse(int connection, const Failure *failure);
