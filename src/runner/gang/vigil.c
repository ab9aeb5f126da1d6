#include "runner/gang/vigil.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runner/gang/straggler.h"
#include "runner/system/files.h"
#include "runner/watch/capture.h"
#include "wire/message.h"
#include "wire/odd_one.h"
#include "wire/plan.h"

enum {
    CAPTURE_PATIENCE = CAPTURE_TIME_LIMIT + 10 * SECOND,
    /* A straggler is one in each of so many stretches in a row, which make up PLAN_WARNING_SPAN. */
    STRETCHES = 3,
};

typedef struct Ward {
    int64_t role;
    bool has_ended;
    bool has_answered;
    Buffer capture;
    int slow_stretches;
} Ward;

struct Vigil {
    Loop *loop;
    Bytes plan;
    Logs *logs;
    const VigilHandlers *handlers;
    void *context;
    int64_t size;
    Ward *wards;
    Pace *paces;     /* of the present stretch */
    unsigned warned; /* a bit for each WarningKind */
    bool is_stopped;
    int64_t heard_at; /* the job's last sign of life, on the monotonic clock */
    Timer silence;
    Timer capture; /* runs while stacks are awaited */
    Timer stretch;
};

static void warn(Vigil *vigil, WarningKind kind, int64_t rank, const char *text)
{
    if (kind >= WARNING_KIND_COUNT || vigil->warned & 1U << kind)
        return;
    vigil->warned |= 1U << kind;
    AUTO_FREE char *line = vigil->size > 1 ? text_format("warning: rank %" PRId64 " %s", rank, text)
                                           : text_format("warning: the job %s", text);
    logs_announce(vigil->logs, RECORD_NOTICE, line);
}

/* Hangs */

static void note_life(Vigil *vigil, int64_t time)
{
    int64_t timeout = delay_of_milliseconds(message_number(vigil->plan, PLAN_HANG_TIMEOUT));
    if (timeout == 0 || time <= vigil->heard_at)
        return;
    vigil->heard_at = time;
    timer_stop(vigil->loop, &vigil->capture);
    timer_start(vigil->loop, &vigil->silence, time + timeout - monotonic_time());
}

static void on_silence(void *context)
{
    Vigil *vigil = context;
    for (int64_t rank = 0; rank < vigil->size; rank++)
        vigil->wards[rank].has_answered = false;
    timer_start(vigil->loop, &vigil->capture, CAPTURE_PATIENCE);
    vigil->handlers->capture(vigil->context);
}

/* -1 if there is none. */
static int64_t first_rank_awaited(const Vigil *vigil)
{
    for (int64_t rank = 0; rank < vigil->size; rank++)
        if (!vigil->wards[rank].has_ended && !vigil->wards[rank].has_answered)
            return rank;
    return -1;
}

/* The others may be waiting for one that has left early. */
static void mention_ended_rank(const Vigil *vigil, Buffer *text)
{
    for (int64_t rank = 0; rank < vigil->size; rank++) {
        if (vigil->wards[rank].has_ended) {
            buffer_print(text, "; rank %" PRId64 " had already ended", rank);
            return;
        }
    }
}

static Hang compare_captures(const Vigil *vigil, Buffer *text)
{
    AUTO_STACKS stacks = {0};
    for (int64_t rank = 0; rank < vigil->size; rank++)
        if (vigil->wards[rank].has_answered)
            stacks_add(&stacks, rank, vigil->wards[rank].role, buffer_bytes(&vigil->wards[rank].capture));
    AUTO_COMPARISON comparison = stacks_compare(&stacks, vigil->size > 1);
    buffer_print(text, "%s", buffer_text(&comparison.text));
    if (comparison.odd)
        return (Hang){{GANG_STUCK, comparison.odd->task}, .odd_pid = comparison.odd->pid};
    mention_ended_rank(vigil, text);
    return (Hang){.verdict.outcome = GANG_HUNG};
}

static void conclude(void *context)
{
    Vigil *vigil = context;
    vigil_stop(vigil);
    AUTO_BUFFER text = {0};
    buffer_print(&text, "silent for %s; ", message_text(vigil->plan, PLAN_HANG_TEXT));
    Hang hang = {.verdict = {GANG_STUCK, first_rank_awaited(vigil)}};
    if (hang.verdict.rank < 0)
        hang = compare_captures(vigil, &text);
    else if (vigil->size > 1)
        buffer_print(&text, "rank %" PRId64 " is the odd one out: its node does not answer",
                     hang.verdict.rank);
    else
        buffer_print(&text, "its stacks could not be captured");
    hang.text = buffer_text(&text);
    AUTO_FREE char *note = text_format("the job hangs: %s; stopping it", hang.text);
    logs_note(vigil->logs, note);
    vigil->handlers->hung(vigil->context, &hang);
}

static void hear_stacks(Vigil *vigil, Ward *ward, Bytes capture)
{
    if (!vigil->capture.running)
        return;
    buffer_clear(&ward->capture);
    buffer_append(&ward->capture, capture.data, capture.size);
    ward->has_answered = true;
    if (first_rank_awaited(vigil) < 0)
        conclude(vigil);
}

/* Stragglers */

static void judge_role(Vigil *vigil, int64_t first, size_t count)
{
    if (!paces_suffice(vigil->paces + first, count))
        return;
    Straggler straggler = straggler_find(vigil->paces + first, count);
    memset(vigil->paces + first, 0, count * sizeof *vigil->paces);
    for (size_t index = 0; index < count; index++) {
        Ward *ward = &vigil->wards[first + (int64_t)index];
        ward->slow_stretches = straggler.sign && straggler.index == index ? ward->slow_stretches + 1 : 0;
        if (ward->slow_stretches < STRETCHES)
            continue;
        AUTO_FREE char *text = text_format("is straggling: for %s %s",
                                           message_text(vigil->plan, PLAN_WARNING_SPAN_TEXT), straggler.sign);
        warn(vigil, WARNING_STRAGGLER, first + (int64_t)index, text);
    }
}

static void begin_stretch(Vigil *vigil)
{
    int64_t span = delay_of_milliseconds(message_number(vigil->plan, PLAN_WARNING_SPAN));
    if (span > 0 && vigil->size > 1 && !message_has(vigil->plan, PLAN_HAS_TENANTS))
        timer_start(vigil->loop, &vigil->stretch, span / STRETCHES);
}

static void on_stretch_over(void *context)
{
    Vigil *vigil = context;
    for (int64_t first = 0, end = 0; first < vigil->size; first = end) {
        while (end < vigil->size && vigil->wards[end].role == vigil->wards[first].role)
            end++;
        judge_role(vigil, first, (size_t)(end - first));
    }
    begin_stretch(vigil);
}

/* Bounded, so that sums of them cannot overflow. */
static int64_t read_sum(Bytes pulse, PulseField field)
{
    int64_t sum = message_number(pulse, field);
    return sum < 0 ? 0 : sum < INT32_MAX ? sum : INT32_MAX;
}

static void hear_pulse(Vigil *vigil, int64_t rank, Bytes pulse)
{
    Pace pace = {
        .pulses = 1,
        .pulses_with_output = read_sum(pulse, PULSE_OUTPUT) > 0,
        .output = read_sum(pulse, PULSE_OUTPUT),
        .samples = read_sum(pulse, PULSE_SAMPLES),
        .processes = read_sum(pulse, PULSE_PROCESSES),
        .working = read_sum(pulse, PULSE_WORKING),
        .gpu_samples = read_sum(pulse, PULSE_GPU_SAMPLES),
        .gpu_use = read_sum(pulse, PULSE_GPU_USE),
    };
    pace_add(&vigil->paces[rank], pace);
    int64_t silence = message_number(pulse, PULSE_SILENCE);
    if (pace.output > 0 && silence >= 0)
        note_life(vigil, monotonic_time() - silence);
}

static void add_wards(Vigil *vigil, int64_t role, int64_t count)
{
    vigil->wards = checked_realloc(vigil->wards, (size_t)(vigil->size + count) * sizeof *vigil->wards);
    vigil->paces = checked_realloc(vigil->paces, (size_t)(vigil->size + count) * sizeof *vigil->paces);
    for (; count > 0; count--) {
        vigil->paces[vigil->size] = (Pace){0};
        vigil->wards[vigil->size++] = (Ward){.role = role};
    }
}

Vigil *vigil_begin(Loop *loop, Bytes plan, Logs *logs, const VigilHandlers *handlers, void *context)
{
    Vigil *vigil = checked_realloc(NULL, sizeof *vigil);
    *vigil = (Vigil){
        .loop = loop,
        .plan = plan,
        .logs = logs,
        .handlers = handlers,
        .context = context,
        .silence = {.handler = on_silence, .context = vigil},
        .capture = {.handler = conclude, .context = vigil},
        .stretch = {.handler = on_stretch_over, .context = vigil},
    };
    int64_t role = 0;
    MESSAGE_FOREACH(field, message_bytes(plan, PLAN_GANG), GANG_ROLE)
        add_wards(vigil, role++, ending_rule_read_role(field).count);
    if (vigil->size == 0)
        add_wards(vigil, role, 1);
    note_life(vigil, monotonic_time());
    begin_stretch(vigil);
    return vigil;
}

void vigil_hear(Vigil *vigil, int64_t rank, CallKind kind, Bytes call)
{
    if (vigil && kind == CALL_WARN)
        warn(vigil, (WarningKind)message_number(call, CALL_REASON), rank, message_text(call, CALL_TEXT));
    else if (!vigil || vigil->is_stopped)
        return;
    else if (kind == CALL_PULSE)
        hear_pulse(vigil, rank, call);
    else if (kind == CALL_STACKS)
        hear_stacks(vigil, &vigil->wards[rank], call);
}

/* An end is a sign of life: the others may only now have something to do. */
void vigil_hear_end(Vigil *vigil, int64_t rank)
{
    if (!vigil || vigil->is_stopped)
        return;
    vigil->wards[rank].has_ended = true;
    note_life(vigil, monotonic_time());
}

void vigil_stop(Vigil *vigil)
{
    if (!vigil)
        return;
    vigil->is_stopped = true;
    timer_stop(vigil->loop, &vigil->silence);
    timer_stop(vigil->loop, &vigil->capture);
    timer_stop(vigil->loop, &vigil->stretch);
}

void vigil_free(Vigil *vigil)
{
    if (!vigil)
        return;
    vigil_stop(vigil);
    for (int64_t rank = 0; rank < vigil->size; rank++)
        buffer_clear(&vigil->wards[rank].capture);
    free(vigil->wards);
    free(vigil->paces);
    free(vigil);
}
