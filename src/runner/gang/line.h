/* The connection between a task's runner and the hub (wire/gang.h), and the calls that go over it.
 *
 * A call is one field of an endless message: its tag is a CallKind, and it holds CallField. */
#pragma once

#include "runner/system/loop.h"
#include "wire/buffer.h"

typedef enum CallKind {
    /* To the hub. */
    CALL_JOIN = 1,   /* the first, with CALL_RANK */
    CALL_ARRIVE = 2, /* at the next barrier, with CALL_BARRIER; at the meeting, with CALL_MEMBER too */
    CALL_END = 3, /* with CALL_REASON, CALL_SUCCEEDED and CALL_DOUBT. The hub hangs up if it has no verdict */

    /* From the hub. */
    CALL_PASS = 4,    /* all have arrived; after the meeting, it holds the roster */
    CALL_VERDICT = 5, /* with CALL_OUTCOME, CALL_RANK and CALL_TEXT. The task hangs up */
    /* To the hub, which passes it on to rank 0. */
    CALL_USE = 6, /* the task is not idle */

    CALL_REPORT = 7, /* the only call on a line from a helper (runner/task/helpers.h) */

    /* To the hub, for its vigil (runner/gang/vigil.h). */
    CALL_PULSE = 8,   /* with PulseField */
    CALL_WARN = 9,    /* with a WarningKind as CALL_REASON, and a CALL_TEXT that can follow the task's name */
    CALL_STACKS = 10, /* holds a capture (wire/stacks.h), without its details */
    /* From the hub, to ask for that. */
    CALL_CAPTURE = 11,
} CallKind;

typedef enum CallField {
    CALL_RANK = 1,
    CALL_BARRIER = 2,
    CALL_MEMBER = 3, /* with MemberField, but for the address, which the hub adds */
    CALL_REASON = 4, /* an EndReason */
    CALL_SUCCEEDED = 5,
    CALL_DOUBT = 6, /* if it sounds like an echo: for how many microseconds to wait for the true failure */
    CALL_OUTCOME = 7,
    CALL_TEXT = 8,
    CALL_PID = 9, /* in a verdict of GANG_STUCK, the odd process */
} CallField;

/* All but the first are sums since the last pulse, as in runner/gang/straggler.h. */
typedef enum PulseField {
    PULSE_SILENCE = 1, /* microseconds since the task's last output */
    PULSE_OUTPUT = 2,
    PULSE_SAMPLES = 3,
    PULSE_PROCESSES = 4,
    PULSE_WORKING = 5,
    PULSE_GPU_SAMPLES = 6,
    PULSE_GPU_USE = 7,
} PulseField;

typedef enum WarningKind {
    WARNING_BAD_LOSS,
    WARNING_IDLE_GPUS,
    WARNING_STRAGGLER,
    WARNING_KIND_COUNT,
} WarningKind;

typedef enum Barrier {
    BARRIER_MEETING = 1,
    BARRIER_STEP = 2, /* has no deadline */
    BARRIER_START = 3,
} Barrier;

typedef struct LineHandlers {
    void (*call)(void *context, CallKind kind, Bytes content); /* may hang up, but not clear the line */
    void (*lost)(void *context, int code); /* the line is closed by then; `code` is an errno value, or 0 */
} LineHandlers;

typedef struct Line {
    Loop *loop;
    const LineHandlers *handlers;
    void *context;
    Source connection;
    Buffer received;
    Buffer unsent;
} Line;

void line_init(Line *line, Loop *loop, const LineHandlers *handlers, void *context);
/* Takes over a non-blocking connection, and sends the calls that were made before. */
void line_attach(Line *line, int connection);
bool line_is_open(const Line *line);
/* Never calls a handler. */
void line_call(Line *line, CallKind kind, Bytes content);
void line_hang_up(Line *line);
void line_clear(Line *line);

/* A sentence for the user, which the caller frees; `code` is as the handler got it. */
char *line_explain_loss(int64_t rank, int code);
