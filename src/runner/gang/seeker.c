#include "runner/gang/seeker.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runner/gang/network.h"
#include "runner/system/files.h"
#include "wire/gang.h"
#include "wire/message.h"
#include "wire/record.h"
#include "wire/session.h"
#include "wire/task.h"

enum {
    FIRST_PAUSE = 5 * MILLISECOND,
    LONGEST_PAUSE = 500 * MILLISECOND,
    /* The first round is quick, since an address on another network often stays silent. */
    FIRST_CONNECT_TIME = SECOND,
    CONNECT_TIME = 5 * SECOND,
    ANSWER_TIME = 30 * SECOND,
    /* From the first round until the hub counts as out of reach. */
    REACH_TIME = 60 * SECOND,
};

struct Seeker {
    Loop *loop;
    Bytes gang;
    const SeekerHandlers *handlers;
    void *context;
    char *folder;
    Source changes; /* in the folder */
    int watch;
    Timer closing; /* of `changes` */
    Timer next_look;
    int64_t pause;
    Timer patience;

    Buffer file;
    Bytes meeting;
    int64_t first_round_at; /* 0 before it */
    int rounds;
    Buffer addresses;
    Bytes addresses_left;
    const char *address;
    Source connection;
    Timer silence;
    uint8_t answer[SESSION_SECRET_SIZE];
    size_t answer_size;
    Failure trouble; /* with the likeliest address */
};

static void try_next_address(Seeker *seeker);

static Bytes door_of(const Seeker *seeker)
{
    return message_bytes(seeker->meeting, MEETING_DOOR);
}

static void close_changes(void *context)
{
    Seeker *seeker = context;
    loop_close(seeker->loop, &seeker->changes);
}

/* Closing an inotify instance blocks for some milliseconds, unless its watch has been gone for as long. */
static void stop_watching(Seeker *seeker)
{
    if (seeker->watch < 0)
        return;
    (void)loop_watch(seeker->loop, &seeker->changes, 0);
    (void)inotify_rm_watch(seeker->changes.descriptor, seeker->watch);
    seeker->watch = -1;
    timer_start(seeker->loop, &seeker->closing, SECOND);
}

void seeker_stop(Seeker *seeker)
{
    if (!seeker)
        return;
    stop_watching(seeker);
    loop_close(seeker->loop, &seeker->connection);
    timer_stop(seeker->loop, &seeker->next_look);
    timer_stop(seeker->loop, &seeker->patience);
    timer_stop(seeker->loop, &seeker->silence);
}

static void give_up(Seeker *seeker, const Failure *failure)
{
    seeker_stop(seeker);
    seeker->handlers->failed(seeker->context, failure);
}

static void look_later(Seeker *seeker)
{
    timer_start(seeker->loop, &seeker->next_look, seeker->pause);
    seeker->pause = seeker->pause < LONGEST_PAUSE / 2 ? seeker->pause * 2 : LONGEST_PAUSE;
}

static void note_trouble(Seeker *seeker, int code)
{
    if (!*seeker->trouble.text)
        (void)fail(&seeker->trouble, code, "%s, port %" PRId64, seeker->address,
                   message_number(door_of(seeker), RUNNING_PORT));
}

static void drop_address(Seeker *seeker, int code)
{
    note_trouble(seeker, code);
    loop_close(seeker->loop, &seeker->connection);
    timer_stop(seeker->loop, &seeker->silence);
    try_next_address(seeker);
}

static void on_silence(void *seeker)
{
    drop_address(seeker, ETIMEDOUT);
}

static void on_answer(void *context, uint32_t events)
{
    (void)events;
    Seeker *seeker = context;
    ssize_t count = read(seeker->connection.descriptor, seeker->answer + seeker->answer_size,
                         sizeof seeker->answer - seeker->answer_size);
    if (count < 0 && errno == EAGAIN)
        return;
    seeker->answer_size += count > 0 ? (size_t)count : 0;
    if (count > 0 && seeker->answer_size < sizeof seeker->answer)
        return;
    Bytes wanted = message_bytes(door_of(seeker), RUNNING_RUNNERS_SECRET);
    if (count <= 0 || wanted.size != sizeof seeker->answer ||
        memcmp(seeker->answer, wanted.data, wanted.size) != 0) {
        drop_address(seeker, count < 0 ? errno : ECONNRESET);
        return;
    }
    (void)loop_watch(seeker->loop, &seeker->connection, 0);
    int connection = descriptor_take(&seeker->connection.descriptor);
    seeker_stop(seeker);
    seeker->handlers->found(seeker->context, connection);
}

static void on_connected(void *context, uint32_t events)
{
    (void)events;
    Seeker *seeker = context;
    AUTO_BUFFER greeting = {0};
    session_greeting_append(&greeting, message_bytes(door_of(seeker), RUNNING_CALLERS_SECRET), SESSION_PEER);
    if (send(seeker->connection.descriptor, greeting.data, greeting.size, MSG_NOSIGNAL) < 0) {
        drop_address(seeker, errno);
        return;
    }
    seeker->answer_size = 0;
    seeker->connection.handler = on_answer;
    (void)loop_watch(seeker->loop, &seeker->connection, EPOLLIN);
    timer_start(seeker->loop, &seeker->silence, ANSWER_TIME);
}

static void end_round(Seeker *seeker)
{
    seeker->rounds++;
    if (seeker->addresses.size > 0 && monotonic_time() - seeker->first_round_at < REACH_TIME) {
        look_later(seeker);
        return;
    }
    Failure failure;
    (void)fail(&failure, 0,
               "cannot reach rank 0 on %s (%s); the tasks' machines must take TCP from one another",
               message_text(seeker->meeting, MEETING_HOST),
               *seeker->trouble.text ? seeker->trouble.text : "it has no address that this machine lacks");
    give_up(seeker, &failure);
}

static void try_next_address(Seeker *seeker)
{
    for (Bytes field; message_take(&seeker->addresses_left, MEETING_ADDRESS, &field);) {
        seeker->address = field_text(field);
        seeker->connection.descriptor =
            network_connect(seeker->address, message_number(door_of(seeker), RUNNING_PORT));
        seeker->connection.handler = on_connected;
        if (seeker->connection.descriptor >= 0 && loop_watch(seeker->loop, &seeker->connection, EPOLLOUT)) {
            timer_start(seeker->loop, &seeker->silence, seeker->rounds ? CONNECT_TIME : FIRST_CONNECT_TIME);
            return;
        }
        note_trouble(seeker, errno);
        descriptor_clear(&seeker->connection.descriptor);
    }
    end_round(seeker);
}

/* An address that both machines have, such as that of Docker's bridge, would lead back here. */
static void choose_addresses(Seeker *seeker)
{
    buffer_clear(&seeker->addresses);
    AUTO_FREE char *network = network_identity();
    if (message_number(seeker->gang, GANG_IS_LOCAL) ||
        strcmp(network, message_text(seeker->meeting, MEETING_NETWORK)) == 0) {
        message_add_text(&seeker->addresses, MEETING_ADDRESS, LOOPBACK_ADDRESS);
        return;
    }
    MESSAGE_FOREACH(field, seeker->meeting, MEETING_ADDRESS) {
        const char *address = field_text(field);
        AUTO_FREE char *interface = address ? network_interface_of(address) : NULL;
        message_add_text(&seeker->addresses, MEETING_ADDRESS, interface ? NULL : address);
    }
}

static void begin_round(Seeker *seeker)
{
    stop_watching(seeker);
    timer_stop(seeker->loop, &seeker->next_look);
    if (seeker->first_round_at == 0)
        seeker->first_round_at = monotonic_time();
    seeker->trouble = (Failure){0};
    choose_addresses(seeker);
    seeker->addresses_left = buffer_bytes(&seeker->addresses);
    try_next_address(seeker);
}

static bool read_meeting(Seeker *seeker)
{
    AUTO_BUFFER file = {0};
    folder_refresh(seeker->folder);
    (void)read_file(message_text(seeker->gang, GANG_MEETING_FILE), RECORD_SIZE_LIMIT, &file, NULL);
    Bytes rest = buffer_bytes(&file);
    if (record_take(&rest, &seeker->meeting)) {
        Buffer old = seeker->file;
        seeker->file = file;
        file = old;
    }
    return seeker->file.size > 0;
}

/* The file is read anew for each round, since a hub that leaves early puts its verdict there. */
static void look(void *context)
{
    Seeker *seeker = context;
    if (!read_meeting(seeker)) {
        look_later(seeker);
    } else if (message_has(seeker->meeting, MEETING_VERDICT)) {
        seeker_stop(seeker);
        seeker->handlers->too_late(seeker->context, message_bytes(seeker->meeting, MEETING_VERDICT));
    } else {
        begin_round(seeker);
    }
}

static void on_change(void *context, uint32_t events)
{
    (void)events;
    Seeker *seeker = context;
    char news[4096];
    (void)!read(seeker->changes.descriptor, news, sizeof news);
    look(seeker);
}

/* A user has few inotify instances, and a shared folder may raise no event; so it is looked at now and then
 * too. */
static void start_watching(Seeker *seeker)
{
    seeker->changes.descriptor = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    seeker->watch =
        inotify_add_watch(seeker->changes.descriptor, seeker->folder, IN_MOVED_TO | IN_CLOSE_WRITE);
    if (seeker->watch >= 0 && loop_watch(seeker->loop, &seeker->changes, EPOLLIN))
        seeker->pause = LONGEST_PAUSE;
}

static void on_patience_over(void *seeker)
{
    Failure failure;
    (void)fail(&failure, 0, "rank 0 did not appear within start_timeout");
    give_up(seeker, &failure);
}

Seeker *seeker_start(Loop *loop, Bytes gang, bool must_poll, const SeekerHandlers *handlers, void *context)
{
    const char *path = message_text(gang, GANG_MEETING_FILE);
    Seeker *seeker = checked_realloc(NULL, sizeof *seeker);
    *seeker = (Seeker){
        .loop = loop,
        .gang = gang,
        .handlers = handlers,
        .context = context,
        .folder = path_parent(path),
        .changes = {.descriptor = -1, .handler = on_change, .context = seeker},
        .watch = -1,
        .closing = {.handler = close_changes, .context = seeker},
        .next_look = {.handler = look, .context = seeker},
        .pause = FIRST_PAUSE,
        .patience = {.handler = on_patience_over, .context = seeker},
        .connection = {.descriptor = -1, .context = seeker},
        .silence = {.handler = on_silence, .context = seeker},
    };
    if (!must_poll && access(path, F_OK) != 0)
        start_watching(seeker);
    timer_start(loop, &seeker->next_look, 0);
    if (message_number(gang, GANG_PATIENCE) > 0)
        timer_start(loop, &seeker->patience, delay_of_milliseconds(message_number(gang, GANG_PATIENCE)));
    return seeker;
}

void seeker_free(Seeker *seeker)
{
    if (!seeker)
        return;
    seeker_stop(seeker);
    timer_stop(seeker->loop, &seeker->closing);
    close_changes(seeker);
    buffer_clear(&seeker->file);
    buffer_clear(&seeker->addresses);
    free(seeker->folder);
    free(seeker);
}
