/* Watches over a whole job: decides that it hangs, finds a straggler, and gives each warning once.
 *
 * The hub keeps it, or the task itself in a job of one. It knows only what the tasks tell it, by CALL_PULSE,
 * CALL_STACKS and CALL_WARN (runner/gang/line.h). */
#pragma once

#include "runner/gang/judge.h"
#include "runner/gang/line.h"
#include "runner/task/logs.h"

typedef struct Vigil Vigil;

typedef struct Hang {
    Verdict verdict; /* GANG_HUNG or GANG_STUCK */
    int64_t odd_pid; /* in the task of that rank, or 0 */
    const char *text;
} Hang;

typedef struct VigilHandlers {
    void (*capture)(void *context); /* every running task is to send a pulse, and later its stacks */
    void (*hung)(void *context, const Hang *hang);
} VigilHandlers;

/* Call it when the tasks' commands start. */
Vigil *vigil_begin(Loop *loop, Bytes plan, Logs *logs, const VigilHandlers *handlers, void *context);
/* The rest take NULL. */
void vigil_hear(Vigil *vigil, int64_t rank, CallKind kind, Bytes call);
void vigil_hear_end(Vigil *vigil, int64_t rank);
/* From now on it only passes on warnings. */
void vigil_stop(Vigil *vigil);
void vigil_free(Vigil *vigil);
