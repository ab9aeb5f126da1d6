#include "runner/gang/hub.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runner/gang/judge.h"
#include "runner/gang/line.h"
#include "runner/gang/network.h"
#include "runner/gang/vigil.h"
#include "runner/system/door.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "wire/message.h"
#include "wire/plan.h"
#include "wire/record.h"

enum {
    /* A shorter wait is not worth a word. */
    NOTABLE_WAIT = 2 * SECOND,
    /* For the tasks to hang up after the verdict, which shows that it has reached them. */
    FAREWELL_TIME = 5 * SECOND,
};

typedef struct Seat Seat;

/* A connection that has given the secret. A task may try several before it joins on one. */
typedef struct Guest {
    Hub *hub;
    struct Guest *next;
    Line line;
    Seat *seat; /* NULL until it joins */
} Guest;

struct Seat {
    Guest *guest;    /* NULL until it joins */
    Address address; /* empty if it shares the hub's network */
    Buffer member;
    Barrier barrier; /* at which it waits, or 0 */
    bool has_ended;
    int trouble; /* the errno value with which its line was lost */
};

struct Hub {
    Loop *loop;
    Bytes plan;
    Bytes gang;
    Logs *logs;
    Door *door; /* NULL once all have met */
    Guest *guests;
    Seat *seats;
    Address address; /* as the first task from another network called it */
    int64_t arrived_count;
    int64_t open_count; /* of the lines of tasks that have joined */
    bool is_waiting;    /* at a barrier with a deadline */
    bool has_started;
    Judge judge;
    Vigil *vigil;     /* NULL until they have started */
    const Hang *hang; /* while it is being heard */
    Buffer verdict;   /* the call, once it is made */
    Timer long_wait;
    Timer patience;
    Timer doubt;
    Timer farewell;
};

static int64_t rank_of(const Hub *hub, const Seat *seat)
{
    return seat - hub->seats;
}

static bool write_meeting_file(const Hub *hub, const Buffer *meeting, Failure *failure)
{
    AUTO_BUFFER framed = {0};
    record_append(&framed, buffer_bytes(meeting));
    return replace_file(message_text(hub->gang, GANG_MEETING_FILE), buffer_bytes(&framed), 0600, failure);
}

static char *explain(const Hub *hub, Verdict verdict)
{
    const Seat *seat = &hub->seats[verdict.rank];
    switch (verdict.outcome) {
    case GANG_SUCCEEDED:
        return text_format("the job's work is done");
    case GANG_LOST:
        return line_explain_loss(verdict.rank, seat->trouble);
    case GANG_LATE:
        return text_format("rank %" PRId64 " %s within start_timeout", verdict.rank,
                           !seat->guest ? "did not join the others"
                           : hub->door  ? "did not get its devices"
                                        : "did not finish its setup");
    case GANG_STOPPED:
        return text_format("the job was asked to stop");
    case GANG_TIMED_OUT:
        return text_format("the job has reached its timeout");
    case GANG_HUNG:
    case GANG_STUCK:
        return text_format("%s", hub->hang->text);
    default:
        return text_format("rank %" PRId64 " has failed", verdict.rank);
    }
}

static void end_wait(Hub *hub)
{
    hub->is_waiting = false;
    timer_stop(hub->loop, &hub->long_wait);
    timer_stop(hub->loop, &hub->patience);
}

static void note_failure(const Hub *hub, GangOutcome outcome, const char *text)
{
    AUTO_FREE char *note = text_format("%s; stopping the job", text);
    if (outcome == GANG_FAILED || outcome == GANG_LOST || outcome == GANG_LATE)
        logs_note(hub->logs, note);
}

static void give_verdict(void *context)
{
    Hub *hub = context;
    Verdict verdict = hub->judge.verdict;
    AUTO_FREE char *text = explain(hub, verdict);
    message_add_number(&hub->verdict, CALL_OUTCOME, verdict.outcome);
    message_add_number(&hub->verdict, CALL_RANK, verdict.rank);
    message_add_text(&hub->verdict, CALL_TEXT, text);
    if (verdict.outcome == GANG_STUCK)
        message_add_number(&hub->verdict, CALL_PID, hub->hang->odd_pid);
    vigil_stop(hub->vigil);
    for (Guest *guest = hub->guests; guest; guest = guest->next)
        if (guest->seat && line_is_open(&guest->line))
            line_call(&guest->line, CALL_VERDICT, buffer_bytes(&hub->verdict));
    note_failure(hub, verdict.outcome, text);
    end_wait(hub);
    timer_stop(hub->loop, &hub->doubt);
    timer_start(hub->loop, &hub->farewell, FAREWELL_TIME);
    if (!hub->door)
        return;
    AUTO_BUFFER meeting = {0};
    message_add_bytes(&meeting, MEETING_VERDICT, buffer_bytes(&hub->verdict));
    (void)write_meeting_file(hub, &meeting, NULL);
}

static void hear(Hub *hub, TaskEnd end, int64_t doubt)
{
    if (hub->verdict.size > 0)
        return;
    judge_hear(&hub->judge, end);
    if (hub->judge.is_in_doubt && !hub->doubt.running)
        timer_start(hub->loop, &hub->doubt, doubt);
    else if (!hub->judge.is_in_doubt && hub->judge.verdict.outcome != GANG_UNDECIDED)
        give_verdict(hub);
}

static void on_hang(void *context, const Hang *hang)
{
    Hub *hub = context;
    hub->hang = hang;
    hear(hub, (TaskEnd){.rank = hang->verdict.rank, .outcome = hang->verdict.outcome}, 0);
    hub->hang = NULL;
}

static void ask_for_stacks(void *context)
{
    Hub *hub = context;
    for (Seat *seat = hub->seats; seat < hub->seats + hub->judge.size; seat++)
        if (!seat->has_ended)
            line_call(&seat->guest->line, CALL_CAPTURE, (Bytes){0});
}

static void start(Hub *hub)
{
    static const VigilHandlers handlers = {ask_for_stacks, on_hang};
    hub->has_started = true;
    hub->vigil = vigil_begin(hub->loop, hub->plan, hub->logs, &handlers, hub);
}

static int64_t first_missing_rank(const Hub *hub)
{
    Barrier awaited = hub->door ? BARRIER_MEETING : BARRIER_START;
    int64_t rank = 0;
    while (rank + 1 < hub->judge.size && hub->seats[rank].barrier == awaited)
        rank++;
    return rank;
}

static void on_long_wait(void *context)
{
    const Hub *hub = context;
    int64_t more = hub->judge.size - hub->arrived_count - 1;
    AUTO_FREE char *others = more > 0 ? text_format(" and %" PRId64 " more", more) : NULL;
    AUTO_FREE char *text = text_format("waiting for rank %" PRId64 "%s to %s", first_missing_rank(hub),
                                       others ? others : "", hub->door ? "join" : "be set up");
    logs_announce(hub->logs, RECORD_STEP, text);
}

static void on_patience_over(void *hub)
{
    hear(hub, (TaskEnd){.rank = first_missing_rank(hub), .outcome = GANG_LATE}, 0);
}

static void begin_wait(Hub *hub)
{
    if (hub->is_waiting)
        return;
    hub->is_waiting = true;
    timer_start(hub->loop, &hub->long_wait, NOTABLE_WAIT);
    int64_t patience = message_number(hub->gang, GANG_PATIENCE);
    if (patience > 0)
        timer_start(hub->loop, &hub->patience, delay_of_milliseconds(patience));
}

static void end_meeting(Hub *hub, Buffer *roster)
{
    const char *own_address = *hub->address.text ? hub->address.text : LOOPBACK_ADDRESS;
    for (Seat *seat = hub->seats; seat < hub->seats + hub->judge.size; seat++) {
        message_add_text(&seat->member, MEMBER_ADDRESS,
                         *seat->address.text ? seat->address.text : own_address);
        message_add_bytes(roster, ROSTER_MEMBER, buffer_bytes(&seat->member));
        buffer_clear(&seat->member);
    }
    door_close(hub->door);
    hub->door = NULL;
    (void)unlink(message_text(hub->gang, GANG_MEETING_FILE));
}

/* A task with fewer steps than others is at a later barrier already, and stays there. */
static void open_earliest_barrier(Hub *hub)
{
    Seat *end = hub->seats + hub->judge.size;
    Barrier barrier = BARRIER_START;
    for (const Seat *seat = hub->seats; seat < end; seat++)
        barrier = seat->barrier < barrier ? seat->barrier : barrier;
    AUTO_BUFFER roster = {0};
    if (barrier == BARRIER_MEETING)
        end_meeting(hub, &roster);
    if (barrier != BARRIER_STEP)
        end_wait(hub);
    if (barrier == BARRIER_START && !hub->has_started)
        start(hub);
    for (Seat *seat = hub->seats; seat < end; seat++) {
        if (seat->barrier != barrier)
            continue;
        seat->barrier = 0;
        hub->arrived_count--;
        line_call(&seat->guest->line, CALL_PASS, buffer_bytes(&roster));
    }
}

static bool lies_ahead(const Hub *hub, int64_t barrier)
{
    return hub->door ? barrier == BARRIER_MEETING : barrier == BARRIER_STEP || barrier == BARRIER_START;
}

static void on_arrival(Hub *hub, Seat *seat, Bytes call)
{
    int64_t barrier = message_number(call, CALL_BARRIER);
    if (seat->barrier || !lies_ahead(hub, barrier) || hub->judge.verdict.outcome != GANG_UNDECIDED)
        return;
    Bytes member = message_bytes(call, CALL_MEMBER);
    buffer_append(&seat->member, member.data, member.size);
    seat->barrier = (Barrier)barrier;
    if (seat->barrier == BARRIER_START)
        begin_wait(hub);
    if (++hub->arrived_count == hub->judge.size)
        open_earliest_barrier(hub);
}

static GangOutcome outcome_of(const Seat *seat, Bytes call)
{
    int64_t reason = message_number(call, CALL_REASON);
    if (reason == END_STOPPED)
        return GANG_STOPPED;
    if (reason == END_TIMED_OUT)
        return GANG_TIMED_OUT;
    /* Only rank 0 calls twice: when its runner, which has stayed for the others, must go. */
    if (seat->has_ended)
        return GANG_LOST;
    return message_number(call, CALL_SUCCEEDED) ? GANG_SUCCEEDED : GANG_FAILED;
}

static void dismiss(Guest *guest)
{
    line_hang_up(&guest->line);
    guest->hub->open_count -= guest->seat != NULL;
}

static void on_end(Hub *hub, Seat *seat, Bytes call)
{
    int64_t rank = rank_of(hub, seat);
    int64_t doubt = message_number(call, CALL_DOUBT);
    bool takes_hub_along = rank == 0 && message_number(call, CALL_REASON) == END_TERMINATED;
    TaskEnd end = {rank, outcome_of(seat, call), message_has(call, CALL_DOUBT),
                   !hub->has_started || takes_hub_along};
    seat->has_ended = true;
    vigil_hear_end(hub->vigil, rank);
    hear(hub, end, doubt);
    if (rank != 0 && hub->judge.verdict.outcome == GANG_UNDECIDED)
        dismiss(seat->guest);
}

static void on_join(Guest *guest, int64_t rank)
{
    Hub *hub = guest->hub;
    if (rank < 0 || rank >= hub->judge.size || hub->seats[rank].guest) {
        dismiss(guest);
        return;
    }
    guest->seat = &hub->seats[rank];
    guest->seat->guest = guest;
    hub->open_count++;
    Address near;
    Address far;
    if (network_read_ends(guest->line.connection.descriptor, &near, &far)) {
        guest->seat->address = far;
        hub->address = *hub->address.text ? hub->address : near;
    }
    if (hub->verdict.size > 0)
        line_call(&guest->line, CALL_VERDICT, buffer_bytes(&hub->verdict));
}

static void on_call(void *context, CallKind kind, Bytes call)
{
    Guest *guest = context;
    if (kind == CALL_JOIN && !guest->seat)
        on_join(guest, message_number(call, CALL_RANK));
    else if (kind == CALL_ARRIVE && guest->seat)
        on_arrival(guest->hub, guest->seat, call);
    else if (kind == CALL_END && guest->seat)
        on_end(guest->hub, guest->seat, call);
    else if (kind == CALL_USE && guest->seat && guest->hub->has_started && guest->hub->verdict.size == 0)
        line_call(&guest->hub->seats[0].guest->line, CALL_USE, call);
    else if (guest->seat)
        vigil_hear(guest->hub->vigil, rank_of(guest->hub, guest->seat), kind, call);
}

static void on_lost(void *context, int code)
{
    Guest *guest = context;
    Hub *hub = guest->hub;
    Seat *seat = guest->seat;
    dismiss(guest);
    if (!seat || seat->has_ended)
        return;
    seat->has_ended = true;
    seat->trouble = code;
    vigil_hear_end(hub->vigil, rank_of(hub, seat));
    hear(hub, (TaskEnd){.rank = rank_of(hub, seat), .outcome = GANG_LOST, .is_fatal = !hub->has_started}, 0);
}

/* Takes `connection`. */
static void add_guest(Hub *hub, int connection)
{
    static const LineHandlers handlers = {on_call, on_lost};
    Guest *guest = checked_realloc(NULL, sizeof *guest);
    *guest = (Guest){.hub = hub, .next = hub->guests};
    hub->guests = guest;
    line_init(&guest->line, hub->loop, &handlers, guest);
    line_attach(&guest->line, connection);
}

static void on_visit(void *hub, int connection, SessionRole role)
{
    (void)role;
    int own = fcntl(connection, F_DUPFD_CLOEXEC, 0);
    if (own >= 0)
        add_guest(hub, own);
}

static void on_farewell_over(void *context)
{
    Hub *hub = context;
    hub->open_count = 0;
}

static bool publish(Hub *hub, Failure *failure)
{
    bool is_local = message_number(hub->gang, GANG_IS_LOCAL) != 0;
    if (!door_listen_on_network(hub->door, is_local))
        return fail(failure, errno, "cannot listen for the other tasks");
    door_admit(hub->door);
    AUTO_BUFFER meeting = record_new(RECORD_MEETING, NULL);
    AUTO_FREE char *network = network_identity();
    message_add_text(&meeting, MEETING_HOST, host_name());
    message_add_text(&meeting, MEETING_NETWORK, network);
    message_add_bytes(&meeting, MEETING_DOOR, door_description(hub->door));
    if (!is_local)
        network_list_addresses(&meeting, MEETING_ADDRESS);
    if (!write_meeting_file(hub, &meeting, failure))
        return false;
    records_add(hub->logs->records, &meeting);
    return true;
}

static bool seat_rank_zero(Hub *hub, int *ret_connection, Failure *failure)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        return fail(failure, errno, "cannot make a socket");
    add_guest(hub, ends[0]);
    *ret_connection = ends[1];
    return true;
}

Hub *hub_open(Loop *loop, Bytes plan, Logs *logs, int *ret_connection, Failure *failure)
{
    Hub *hub = checked_realloc(NULL, sizeof *hub);
    *hub = (Hub){
        .loop = loop,
        .plan = plan,
        .gang = message_bytes(plan, PLAN_GANG),
        .logs = logs,
        .long_wait = {.handler = on_long_wait, .context = hub},
        .door = door_new(loop, on_visit, hub),
        .patience = {.handler = on_patience_over, .context = hub},
        .doubt = {.handler = give_verdict, .context = hub},
        .farewell = {.handler = on_farewell_over, .context = hub},
    };
    judge_init(&hub->judge, hub->gang);
    descriptors_raise_limit();
    size_t seats_size = (size_t)hub->judge.size * sizeof *hub->seats;
    hub->seats = memset(checked_realloc(NULL, seats_size), 0, seats_size);
    if (!publish(hub, failure) || !seat_rank_zero(hub, ret_connection, failure)) {
        hub_close(hub);
        return NULL;
    }
    begin_wait(hub);
    return hub;
}

bool hub_is_busy(const Hub *hub)
{
    return hub->verdict.size == 0 || hub->open_count > 0;
}

void hub_close(Hub *hub)
{
    if (!hub)
        return;
    while (hub->guests) {
        Guest *guest = hub->guests;
        hub->guests = guest->next;
        line_clear(&guest->line);
        free(guest);
    }
    for (int64_t rank = 0; rank < hub->judge.size; rank++)
        buffer_clear(&hub->seats[rank].member);
    end_wait(hub);
    timer_stop(hub->loop, &hub->doubt);
    timer_stop(hub->loop, &hub->farewell);
    door_close(hub->door);
    vigil_free(hub->vigil);
    judge_clear(&hub->judge);
    buffer_clear(&hub->verdict);
    free(hub->seats);
    free(hub);
}
