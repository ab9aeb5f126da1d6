/* The state of a running task, shared by the files that drive it: run.c takes the events, startup.c brings
 * the task up, sessions.c lets its user in, and ending.c takes it down.
 *
 * Phases only advance. From PHASE_LINGERING on, the reason for the end is settled and nothing is started. The
 * task is over when, in such a phase, the runner has no child: as the subreaper it then has no descendant. */
#pragma once

#include "runner/system/process.h"
#include "runner/task/door.h"
#include "runner/task/limits.h"
#include "runner/task/logs.h"

typedef enum Phase {
    PHASE_STEPS,
    PHASE_SETUP, /* the first process has not come to its gate */
    PHASE_RUNNING,
    PHASE_LINGERING, /* what the processes left behind may end by itself */
    PHASE_GRACE,
    PHASE_KILLING,
} Phase;

typedef struct ExitStatus {
    bool known;
    int code;
    int signal_number; /* 0 unless it died of one */
} ExitStatus;

static inline bool exit_is_failure(ExitStatus status)
{
    return status.code != 0 || status.signal_number != 0;
}

typedef struct Sessions {
    Buffer snapshot; /* runner/task/snapshot.h; until the gate opens, its line so far */
    Door *door;      /* NULL unless the task is running */
    ProcessList processes;
    Timer patience; /* runs while an owner is awaited */
    pid_t owner;
} Sessions;

typedef struct Supervisor {
    Bytes plan;
    int64_t started_at; /* on the monotonic clock */
    char *scratch;      /* NULL until it is made */
    Loop loop;
    Records records;
    Logs logs;
    Limits limits;
    Sessions sessions;
    Source signals;
    Source gate;
    Timer timeout;
    Timer next_look; /* at the orders */
    Timer escalation;

    Phase phase;
    Bytes steps_left;      /* the rest of the plan, after the current step */
    Bytes processes_left;  /* the same, after the last process that was started */
    const char *title;     /* of the current step or set-up phase */
    pid_t step;            /* 0 if none is running */
    ProcessList processes; /* the plan's; 0 once reaped */
    size_t living_processes;

    EndReason reason;
    ExitStatus status;
    Failure explanation; /* the end record's text */
} Supervisor;

void supervisor_process_ended(Supervisor *supervisor, ExitStatus status);

/* Makes the folders, takes the GPUs and starts the first step, or the processes. */
void startup_begin(Supervisor *supervisor);
void startup_step_ended(Supervisor *supervisor, ExitStatus status);

/* Opens the door, and says in the running record how to come in. */
void sessions_begin(Supervisor *supervisor, Buffer *running);
/* For any child that was reaped. */
void sessions_child_ended(Supervisor *supervisor, pid_t pid);
/* Closes the door, and tells every session to end what it has started. */
void sessions_end(Supervisor *supervisor);
void sessions_clear(Sessions *sessions);

/* Each settles the reason for the end, unless that is done. The first is for a task that ended by itself,
 * the second for one that is made to, with `why` for the user. */
void ending_begin(Supervisor *supervisor, EndReason reason, ExitStatus status, const char *text);
void ending_stop(Supervisor *supervisor, EndReason reason, const char *why);
/* The stop that follows a TERM from outside. */
void ending_terminate(Supervisor *supervisor);
/* A stop without grace; it also cuts short a grace that has begun. */
void ending_kill(Supervisor *supervisor, const char *why);
/* Once nothing is left running: cleans up and writes the end record. */
void ending_finish(Supervisor *supervisor);
/* For a container that was started again because its first runner died: does the part of that runner's
 * clean-up which only root can. */
void ending_sweep_container(Supervisor *supervisor);

/* A duration from a plan or from orders, in the loop's unit. */
int64_t delay_of_milliseconds(int64_t milliseconds);
