/* A task's part in its gang (wire/gang.h). A job of one task meets nobody, and passes every barrier at once.
 */
#include "runner/gang/network.h"
#include "runner/system/files.h"
#include "runner/task/supervisor.h"
#include "wire/message.h"

enum {
    /* For the hub to hear of the task's end. */
    FAREWELL_TIME = 5 * SECOND,
};

static bool is_alone(const Membership *membership)
{
    return membership->gang.size == 0;
}

static void leave(void *context)
{
    Supervisor *supervisor = context;
    Membership *membership = &supervisor->membership;
    seeker_stop(membership->seeker);
    line_hang_up(&membership->line);
    timer_stop(&supervisor->loop, &membership->farewell);
}

static EndReason reason_of(Verdict verdict, int64_t own_rank)
{
    if (verdict.outcome == GANG_SUCCEEDED)
        return END_GANG_SUCCEEDED;
    if (verdict.outcome == GANG_STOPPED)
        return END_STOPPED;
    if (verdict.outcome == GANG_TIMED_OUT)
        return END_TIMED_OUT;
    return verdict.outcome == GANG_LATE && verdict.rank == own_rank ? END_START_FAILED : END_GANG_FAILED;
}

static void obey(Supervisor *supervisor, Verdict verdict, const char *why)
{
    supervisor->membership.verdict = verdict;
    if (verdict.outcome == GANG_LOST || verdict.outcome == GANG_LATE)
        (void)fail(&supervisor->membership.explanation, 0, "%s", why);
    AUTO_FREE char *text = text_format("%s; stopping this task", why);
    leave(supervisor);
    /* An exit that came before the verdict is the task's own. */
    (void)supervisor_reap(supervisor);
    ending_stop(supervisor, reason_of(verdict, supervisor->facts.rank), text);
}

/* An exit that comes with the verdict may be an answer to another task's end, so nothing is reaped first. */
static void obey_hang(Supervisor *supervisor, const Hang *hang)
{
    supervisor->membership.verdict = hang->verdict;
    (void)fail(&supervisor->membership.explanation, 0, "%s", hang->text);
    leave(supervisor);
    health_end_hung(supervisor, hang);
}

static void on_verdict(void *supervisor, Bytes call)
{
    Verdict verdict = {(GangOutcome)message_number(call, CALL_OUTCOME), message_number(call, CALL_RANK)};
    const char *text = message_text(call, CALL_TEXT);
    if (verdict.outcome == GANG_HUNG || verdict.outcome == GANG_STUCK)
        obey_hang(supervisor, &(Hang){verdict, message_number(call, CALL_PID), text});
    else
        obey(supervisor, verdict, text);
}

static void on_pass(Supervisor *supervisor, Bytes roster)
{
    Membership *membership = &supervisor->membership;
    Continuation *next = membership->after_barrier;
    membership->after_barrier = NULL;
    if (roster.size > 0)
        roster_read(&supervisor->facts.roster, roster);
    if (next && supervisor->phase < PHASE_LINGERING)
        next(supervisor);
}

static void on_call(void *supervisor, CallKind kind, Bytes call)
{
    if (kind == CALL_PASS)
        on_pass(supervisor, call);
    else if (kind == CALL_VERDICT)
        on_verdict(supervisor, call);
    else if (kind == CALL_USE)
        tenancy_note_use(supervisor);
    else if (kind == CALL_CAPTURE)
        health_capture(supervisor);
}

static void on_hub_lost(void *context, int code)
{
    Supervisor *supervisor = context;
    AUTO_FREE char *why = line_explain_loss(0, code);
    if (supervisor->phase < PHASE_LINGERING)
        obey(supervisor, (Verdict){.outcome = GANG_LOST}, why);
}

static void on_hub_found(void *context, int connection)
{
    Supervisor *supervisor = context;
    line_attach(&supervisor->membership.line, connection);
}

static void on_hub_missed(void *supervisor, const Failure *failure)
{
    ending_begin(supervisor, END_START_FAILED, (ExitStatus){0}, failure->text);
}

static bool call_hub(Supervisor *supervisor, Failure *failure)
{
    static const SeekerHandlers handlers = {on_hub_found, on_verdict, on_hub_missed};
    Membership *membership = &supervisor->membership;
    if (supervisor->facts.rank > 0) {
        bool must_poll =
            message_has(supervisor->plan, PLAN_SCHEDULER) || message_has(supervisor->plan, PLAN_IS_TENANT);
        membership->seeker =
            seeker_start(&supervisor->loop, membership->gang, must_poll, &handlers, supervisor);
        return true;
    }
    int connection = -1;
    membership->hub = hub_open(&supervisor->loop, supervisor->plan, &supervisor->logs, &connection, failure);
    if (membership->hub)
        line_attach(&membership->line, connection);
    return membership->hub;
}

void membership_init(Supervisor *supervisor)
{
    static const LineHandlers handlers = {on_call, on_hub_lost};
    Membership *membership = &supervisor->membership;
    membership->farewell = (Timer){.handler = leave, .context = supervisor};
    line_init(&membership->line, &supervisor->loop, &handlers, supervisor);
}

bool membership_begin(Supervisor *supervisor, Failure *failure)
{
    Membership *membership = &supervisor->membership;
    membership->gang = message_bytes(supervisor->plan, PLAN_GANG);
    if (is_alone(membership))
        return true;
    supervisor->facts.rank = message_number(membership->gang, GANG_RANK);
    AUTO_BUFFER call = {0};
    message_add_number(&call, CALL_RANK, supervisor->facts.rank);
    line_call(&membership->line, CALL_JOIN, buffer_bytes(&call));
    return call_hub(supervisor, failure);
}

static void meet_nobody(Supervisor *supervisor, Bytes member)
{
    AUTO_BUFFER roster = {0};
    size_t field = message_begin(&roster, ROSTER_MEMBER);
    buffer_append(&roster, member.data, member.size);
    message_add_text(&roster, MEMBER_ADDRESS, LOOPBACK_ADDRESS);
    message_end(&roster, field);
    roster_read(&supervisor->facts.roster, buffer_bytes(&roster));
}

static void arrive(Supervisor *supervisor, Barrier barrier, Bytes member, Continuation *next)
{
    Membership *membership = &supervisor->membership;
    if (is_alone(membership)) {
        next(supervisor);
        return;
    }
    AUTO_BUFFER call = {0};
    message_add_number(&call, CALL_BARRIER, barrier);
    message_add_bytes(&call, CALL_MEMBER, member);
    line_call(&membership->line, CALL_ARRIVE, buffer_bytes(&call));
    membership->after_barrier = next;
}

void membership_meet(Supervisor *supervisor, Bytes member, Continuation *next)
{
    if (is_alone(&supervisor->membership))
        meet_nobody(supervisor, member);
    arrive(supervisor, BARRIER_MEETING, member, next);
}

void membership_wait(Supervisor *supervisor, Barrier barrier, Continuation *next)
{
    arrive(supervisor, barrier, (Bytes){0}, next);
}

void membership_report(Supervisor *supervisor, EndReason reason, ExitStatus status)
{
    Membership *membership = &supervisor->membership;
    seeker_stop(membership->seeker);
    vigil_stop(membership->vigil);
    if (!line_is_open(&membership->line) || membership->farewell.running)
        return;
    AUTO_BUFFER call = {0};
    message_add_number(&call, CALL_REASON, reason);
    message_add_number(&call, CALL_SUCCEEDED, reason == END_EXITED && !exit_is_failure(status));
    if (status.doubted_until > 0)
        message_add_number(&call, CALL_DOUBT, status.doubted_until - monotonic_time());
    line_call(&membership->line, CALL_END, buffer_bytes(&call));
    if (!membership->hub)
        timer_start(&supervisor->loop, &membership->farewell, FAREWELL_TIME);
}

void membership_report_use(Supervisor *supervisor)
{
    if (supervisor->facts.rank == 0)
        tenancy_note_use(supervisor);
    else if (line_is_open(&supervisor->membership.line))
        line_call(&supervisor->membership.line, CALL_USE, (Bytes){0});
}

static void capture_alone(void *supervisor)
{
    health_capture(supervisor);
}

static void end_hung_alone(void *supervisor, const Hang *hang)
{
    health_end_hung(supervisor, hang);
}

void membership_begin_vigil(Supervisor *supervisor)
{
    static const VigilHandlers handlers = {capture_alone, end_hung_alone};
    if (is_alone(&supervisor->membership))
        supervisor->membership.vigil =
            vigil_begin(&supervisor->loop, supervisor->plan, &supervisor->logs, &handlers, supervisor);
}

void membership_tell_vigil(Supervisor *supervisor, CallKind kind, Bytes call)
{
    Membership *membership = &supervisor->membership;
    if (line_is_open(&membership->line))
        line_call(&membership->line, kind, call);
    else
        vigil_hear(membership->vigil, 0, kind, call);
}

bool membership_is_busy(const Membership *membership)
{
    return line_is_open(&membership->line) || (membership->hub && hub_is_busy(membership->hub));
}

void membership_describe_verdict(const Membership *membership, Buffer *end)
{
    if (membership->verdict.outcome == GANG_UNDECIDED)
        return;
    message_add_number(end, END_GANG_OUTCOME, membership->verdict.outcome);
    message_add_number(end, END_GANG_RANK, membership->verdict.rank);
    if (*membership->explanation.text)
        message_add_text(end, END_GANG_TEXT, membership->explanation.text);
}

void membership_clear(Membership *membership)
{
    seeker_free(membership->seeker);
    hub_close(membership->hub);
    vigil_free(membership->vigil);
    line_clear(&membership->line);
}
