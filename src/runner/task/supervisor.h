/* The state of a running task, shared by the files that drive it: run.c takes the events, startup.c and
 * steps.c bring the task up, membership.c keeps it in step with its gang, sessions.c lets its user in,
 * tenancy.c minds a framework's jobs, watch.c and health.c look after it, warning_signal.c tells it that its
 * time is short, and exits.c and ending.c take it down.
 *
 * Phases only advance. From PHASE_LINGERING on, the reason for the end is settled and nothing is started. The
 * task is over when, in such a phase, the runner has no child but its helpers: as the subreaper it then has
 * no descendant. The runner leaves once its gang needs it no more. */
#pragma once

#include "runner/gang/hub.h"
#include "runner/gang/judge.h"
#include "runner/gang/line.h"
#include "runner/gang/ports.h"
#include "runner/gang/seeker.h"
#include "runner/gang/straggler.h"
#include "runner/gang/vigil.h"
#include "runner/system/door.h"
#include "runner/system/process.h"
#include "runner/task/helpers.h"
#include "runner/task/limits.h"
#include "runner/task/logs.h"
#include "runner/task/values.h"
#include "wire/device.h"

typedef enum Phase {
    PHASE_STEPS,
    PHASE_SETUP, /* the first process has not gone through its gate */
    PHASE_RUNNING,
    PHASE_LINGERING, /* what the processes left behind may end by itself */
    PHASE_GRACE,
    PHASE_KILLING,
} Phase;

typedef struct ExitStatus {
    bool known;
    int code;
    int signal_number;     /* 0 unless it died of one */
    int64_t process;       /* its index in the plan */
    int64_t doubted_until; /* on the monotonic clock; 0 unless it sounds like an echo (exits.c) */
} ExitStatus;

static inline bool exit_is_failure(ExitStatus status)
{
    return status.code != 0 || status.signal_number != 0;
}

/* An exit code of 0 means that there was no process. */
static inline ExitStatus status_of_failed_start(int exit_code)
{
    return (ExitStatus){.known = exit_code != 0, .code = exit_code};
}

typedef struct Supervisor Supervisor;
typedef void Continuation(Supervisor *supervisor);

typedef struct Membership {
    Bytes gang; /* with GangField; empty in a job of one task */
    Hub *hub;   /* rank 0 has this, and the others a seeker */
    Seeker *seeker;
    Vigil *vigil; /* only in a job of one task; else the hub has it */
    Line line;
    Continuation *after_barrier;
    Timer farewell;
    Verdict verdict;
    Failure explanation; /* as END_GANG_TEXT */
} Membership;

typedef struct Sessions {
    Door *door; /* admits nobody unless the task is running */
    ProcessList processes;
    ProcessList links;   /* those of them that serve the server's link */
    ProcessList guests;  /* those that are no part of the job */
    ProcessList viewers; /* those of the guests that are SESSION_VIEWER */
    Timer patience;      /* runs while an owner is awaited */
    pid_t owner;
} Sessions;

typedef struct Tenancy {
    Timer next_look;
    Timer idleness;      /* only rank 0 runs this */
    int64_t last_change; /* of the scratch folder, as last seen */
} Tenancy;

typedef struct Watch {
    int64_t began_at;    /* on the monotonic clock; 0 until the task is running */
    Timer timer;         /* until the watcher is started, and at the end while it is waited for */
    ProcessList started; /* the plan's processes, even once reaped */
    Helper watcher;
    bool has_versions; /* the driver's are recorded */
    bool has_watcher;
} Watch;

/* For how long a GPU has been seen idle. */
typedef struct Lull {
    int64_t since;
    int64_t samples;
} Lull;

typedef struct Health {
    Timer pulse;
    Pace pace;          /* since the last pulse */
    int64_t told_bytes; /* of output, by then */
    Timer look;         /* runs while a capture waits for the watcher */
    Helper capturer;
    bool is_capturing;
    Buffer capture; /* the latest (wire/stacks.h) */
    bool has_warned[WARNING_KIND_COUNT];
    Lull gpu_lulls[DEVICE_ID_LIMIT];
} Health;

typedef struct WarningSignal {
    int64_t limit; /* the one that it is set for */
    Timer timer;
    Helper sender;
    bool was_sent;
} WarningSignal;

typedef struct Reminder {
    int64_t limit; /* the one that it is set for */
    Timer timer;
} Reminder;

struct Supervisor {
    pid_t pid;
    Bytes plan;
    int64_t started_at;   /* on the monotonic clock */
    int64_t paused_at;    /* likewise; 0 unless the timeout stands still */
    const char *obstacle; /* why the task cannot start, if that is known from the outset */
    Facts facts;
    Loop loop;
    Records records;
    Logs logs;
    Limits limits;
    Ports ports;
    Membership membership;
    Sessions sessions;
    Tenancy tenancy;
    Watch watch;
    Health health;
    WarningSignal warning_signal;
    Reminder reminder;
    Source signals;
    Source gate;
    Timer timeout;
    Timer next_look; /* at the orders */
    Timer escalation;
    Timer doubt; /* runs while `echo` is held back */

    Phase phase;
    Bytes steps_left;     /* the rest of the plan, after the current step */
    Bytes processes_left; /* the same, after the last process that was started */
    const char *title;    /* of the current step or set-up phase */
    Bytes step;
    pid_t step_process;    /* 0 if none is running */
    ProcessList processes; /* the plan's; 0 once reaped */
    size_t living_processes;
    Buffer snapshot; /* runner/task/snapshot.h; until the gate is reached, its line so far */

    ExitStatus echo;
    EndReason reason;
    ExitStatus status;
    Failure explanation; /* the end record's text */
};

/* Returns whether any child is left, helpers aside. */
bool supervisor_reap(Supervisor *supervisor);
/* The time between these does not count against the timeout. The second returns it, or 0 without a pause. */
void supervisor_pause_timeout(Supervisor *supervisor);
int64_t supervisor_resume_timeout(Supervisor *supervisor);

/* Makes the folders, takes the devices and the ports, meets the gang and runs the steps. */
void startup_begin(Supervisor *supervisor);
void startup_after_steps(Supervisor *supervisor);

/* Goes on with the next step. */
void steps_run(Supervisor *supervisor);
void steps_child_ended(Supervisor *supervisor, ExitStatus status);

void membership_init(Supervisor *supervisor);
/* Opens the hub, or begins to look for it. */
bool membership_begin(Supervisor *supervisor, Failure *failure);
/* Each calls `next` once all tasks have arrived, unless the task ends first. The meeting gives the roster. */
void membership_meet(Supervisor *supervisor, Bytes member, Continuation *next);
void membership_wait(Supervisor *supervisor, Barrier barrier, Continuation *next);
/* Tells the hub how the task has ended. Rank 0 may call again, to end the gang that it has stayed for. */
void membership_report(Supervisor *supervisor, EndReason reason, ExitStatus status);
/* Lets rank 0 know that the gang is not idle. */
void membership_report_use(Supervisor *supervisor);
/* When the task's command starts. */
void membership_begin_vigil(Supervisor *supervisor);
void membership_tell_vigil(Supervisor *supervisor, CallKind kind, Bytes call);
bool membership_is_busy(const Membership *membership);
void membership_describe_verdict(const Membership *membership, Buffer *end);
void membership_clear(Membership *membership);

/* With PLAN_PEER_SESSIONS, listens already, and says in the task's entry for the roster how to come in. */
bool sessions_invite_peers(Supervisor *supervisor, Buffer *member, Failure *failure);
/* Opens the door, and says in the running record how to come in. */
void sessions_begin(Supervisor *supervisor, Buffer *running);
/* For any child that was reaped. */
void sessions_child_ended(Supervisor *supervisor, pid_t pid);
/* The task's processes, less its sessions and what its guests have started. Any of its children may ask. */
void sessions_find_job_processes(const Supervisor *supervisor, ProcessList *found);
/* Closes the door, and tells every session to end what it has started. */
void sessions_end(Supervisor *supervisor);
void sessions_clear(Sessions *sessions);

/* For a framework's task, once it is running: begins to watch for idleness. */
void tenancy_begin(Supervisor *supervisor);
/* On rank 0: begins the idle time anew. */
void tenancy_note_use(Supervisor *supervisor);
/* Takes what lies below a tenant's runner out of a list of the runner's descendants. */
void tenancy_leave_out_processes(ProcessList *descendants);

/* Once the task is running: has its usage and its event files collected. */
void watch_begin(Supervisor *supervisor);
/* Once its processes are gone: takes the last of those. */
void watch_finish(Supervisor *supervisor);
/* The time between looks of some kind: `longest`, unless PLAN_WARNING_SPAN would then hold too few. */
int64_t watch_interval(Bytes plan, int64_t longest);

void health_begin(Supervisor *supervisor);
/* Takes a report of the watcher (runner/watch/watcher.h) that has a sample. */
void health_take_sample(Supervisor *supervisor, Bytes report);
/* The watcher has looked, as a capture asked it to. */
void health_take_answer(Supervisor *supervisor);
/* Looks for a bad loss in what has come since the last time. */
void health_check_output(Supervisor *supervisor);
/* For a child, since it blocks. */
void health_write_stacks(const Supervisor *supervisor, Buffer *capture);
/* Has a helper do that, and tells the vigil. */
void health_capture(Supervisor *supervisor);
/* Keeps the capture, and stops the task. */
void health_end_hung(Supervisor *supervisor, const Hang *hang);
void health_clear(Health *health);

/* `limit` is the present timeout, from the runner's start; or 0. */
void warning_signal_schedule(Supervisor *supervisor, int64_t limit);
void reminder_schedule(Supervisor *supervisor, int64_t limit);

/* For one of the plan's processes. */
void exits_process_ended(Supervisor *supervisor, ExitStatus status);
/* Ends the task with the failure that is being held back, if any. */
void exits_stop_doubting(Supervisor *supervisor);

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
