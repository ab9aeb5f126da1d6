/* What the runner and the root helper read. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz.h"
#include "runner/gang/hub.h"
#include "runner/serve/merged_log.h"
#include "runner/serve/operations.h"
#include "runner/system/door.h"
#include "runner/system/files.h"
#include "runner/task/values.h"
#include "runner/watch/bad_loss.h"
#include "runner/watch/event_files.h"
#include "wire/plan.h"

/* The helper is one file, which ends its process at whatever it refuses. */
static jmp_buf refusal;
int helper_main(int argc, char **argv);
#define main helper_main
#define _exit(status) longjmp(refusal, 1)
#include "helper/main.c" // NOLINT(bugprone-suspicious-include)
#undef main
#undef _exit

enum {
    GANG_SIZE = 4,
};

/* The lines are a roster, and values. */
bool fuzz_plan_values(Bytes input)
{
    Facts facts = {.scratch = "/scratch", .rank = 1};
    AUTO_BUFFER message = {0};
    take_message(&input, &message);
    roster_read(&facts.roster, buffer_bytes(&message));
    AUTO_BUFFER text = {0};
    while (take_message(&input, &message))
        value_expand(&text, buffer_bytes(&message), &facts);
    ENSURE(strlen(buffer_text(&text)) == text.size);
    roster_clear(&facts.roster);
    return text.size > 0;
}

static struct {
    DoorHandler *admit;
    void *hub;
} hub_door;

__typeof__(door_new) __real_door_new, __wrap_door_new;
__typeof__(door_listen_on_network) __wrap_door_listen_on_network;

Door *__wrap_door_new(Loop *loop, DoorHandler *handler, void *context)
{
    hub_door.admit = handler;
    hub_door.hub = context;
    return __real_door_new(loop, handler, context);
}

bool __wrap_door_listen_on_network(Door *door, bool is_loopback_only)
{
    return door && is_loopback_only;
}

static void note_turn(void *has_come)
{
    *(bool *)has_come = true;
}

static void let_loop_turn(Loop *loop)
{
    for (int turn = 0; turn < 2; turn++) {
        bool has_come = false;
        Timer timer = {.handler = note_turn, .context = &has_come};
        for (timer_start(loop, &timer, 0); !has_come;)
            loop_step(loop);
    }
}

static int call_hub(void)
{
    int ends[2];
    ENSURE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) == 0);
    hub_door.admit(hub_door.hub, ends[0], SESSION_PEER);
    close(ends[0]);
    return ends[1];
}

/* Each line is what a task sends, with its place as tag 0; it hangs up if that is all. A line without one
 * lets the next timer come due. It counts if there is a verdict. */
bool fuzz_gang_calls(Bytes input)
{
    Bytes spelled = bytes_of_text("220{2{1=1 2=1} 2{1=3} 3\"meeting\" 4=1 5=900000} 281=60000 283=150000");
    AUTO_BUFFER plan = {0};
    take_message(&spelled, &plan);
    Loop loop;
    Records records = {.file = open("/dev/null", O_WRONLY | O_CLOEXEC)};
    Logs logs;
    ENSURE(loop_init(&loop, NULL));
    logs_init(&logs, &loop, &records, NULL, 0);
    int lines[GANG_SIZE];
    Hub *hub = hub_open(&loop, buffer_bytes(&plan), &logs, &lines[0], NULL);
    ENSURE(hub);
    for (int place = 1; place < GANG_SIZE; place++)
        lines[place] = call_hub();
    for (AUTO_BUFFER line = {0}; take_message(&input, &line); let_loop_turn(&loop)) {
        Bytes calls = buffer_bytes(&line);
        Bytes place = {0};
        int *socket =
            message_take(&calls, 0, &place) ? &lines[(uint64_t)number_of_field(place) % GANG_SIZE] : NULL;
        if (socket && calls.size > 0)
            (void)write_all(*socket, calls);
        else if (socket)
            descriptor_clear(socket);
        else if (loop.timers)
            loop.timers->deadline = 0;
    }
    bool is_over = !hub_is_busy(hub);
    hub_close(hub);
    for (int place = 0; place < GANG_SIZE; place++)
        descriptor_clear(&lines[place]);
    logs_close(&logs);
    ENSURE(close(records.file) == 0 && remove_tree(LOG_NOTES, NULL, NULL));
    loop_clear(&loop);
    return is_over;
}

static Buffer mask_output(const Mask *mask, Bytes rest, Bytes (*take)(Bytes *rest))
{
    Masking masking = {0};
    Buffer shown = {0};
    while (rest.size > 0)
        masking_feed(&masking, mask, take(&rest), &shown);
    masking_finish(&masking, &shown);
    return shown;
}

static bool hides_secrets(Bytes plan, Bytes output)
{
    Mask *mask = mask_of_plan(plan);
    if (!mask)
        return false;
    AUTO_BUFFER at_once = mask_output(mask, output, take_all);
    AUTO_BUFFER in_pieces = mask_output(mask, output, take_piece);
    mask_free(mask);
    ENSURE(bytes_equal(buffer_bytes(&at_once), buffer_bytes(&in_pieces)));
    MESSAGE_FOREACH(field, plan, PLAN_SECRET) {
        const char *secret = field_text(field);
        bool is_plain = secret && strlen(secret) >= PLAN_LEAST_SECRET && !strpbrk(secret, "* \t\n\v\f\r");
        ENSURE(!is_plain || !strstr(buffer_text(&at_once), secret));
    }
    return !bytes_equal(buffer_bytes(&at_once), output);
}

static bool has_events(Bytes output)
{
    AUTO_BUFFER plan = {0};
    message_add_text(&plan, PLAN_PRIVATE_FOLDER, fuzz_folder());
    fuzz_write("events.out.tfevents.made", output);
    EventFiles files = {buffer_bytes(&plan), fuzz_folder(), .is_alone_on_host = true,
                        .started = &(ProcessList){0}};
    event_files_search(&files, 1000);
    AUTO_BUFFER frames = {0};
    ENSURE(event_files_read(&files, &frames) && frames.size <= output.size);
    event_files_clear(&files);
    return frames.size > 0;
}

/* The first line is a plan with secrets. The rest is read as the task's output, and as its event file. */
bool fuzz_task_output(Bytes input)
{
    AUTO_BUFFER plan = {0};
    take_message(&input, &plan);
    Bytes loss = find_bad_loss(input, input.size % 2);
    ENSURE(loss.size == 0 || (loss.data >= input.data && loss.data + loss.size <= input.data + input.size));
    return hides_secrets(buffer_bytes(&plan), input) + has_events(input) + loss.size;
}

static void search_stream(const MergedStream *stream, Bytes text)
{
    fuzz_write("stdout" LOG_INDEX_SUFFIX,
               (Bytes){stream->index, (size_t)stream->entries * LOG_INDEX_ENTRY_SIZE});
    const char *path = fuzz_write("stdout", text);
    int64_t middle = stream->size / 2;
    ENSURE(log_find_span(path, middle).end > middle && merged_stream_span(stream, middle).end > middle);
    int64_t start = log_find_time(path, middle, stream->size);
    ENSURE(start >= 0 && start <= stream->size);
    LogTail tail = log_tail_begin(stream->size, 2);
    while (log_tail_continue(&tail, path, NULL) == PROGRESS_WAITING)
        continue;
    ENSURE(tail.position >= 0 && tail.position <= stream->size);
}

/* Each line is a stream: its bytes as tag 0, and the numbers of its index as tag 1. A job can write those. */
bool fuzz_log_index(Bytes input)
{
    MergedStream streams[3] = {0};
    Buffer indexes[3] = {0};
    MergedLog log = {.streams = streams};
    for (AUTO_BUFFER line = {0}; log.count < 3 && take_message(&input, &line); log.count++) {
        Buffer *index = &indexes[log.count];
        MESSAGE_FOREACH(number, buffer_bytes(&line), 1)
            buffer_append(index, number.data, number.size);
        Bytes text = message_bytes(buffer_bytes(&line), 0);
        int64_t entries = text.size ? (int64_t)index->size / LOG_INDEX_ENTRY_SIZE : 0;
        streams[log.count] =
            (MergedStream){.size = (int64_t)text.size, .index = index->data, .entries = entries};
        log.size += (int64_t)text.size;
        if (text.size > 0 && log.count == 0)
            search_stream(streams, text);
    }
    merged_log_select(&log, log.size / 3, log.size / 2);
    for (const MergedStream *stream = streams; stream < streams + log.count; stream++) {
        ENSURE(stream->start >= 0 && stream->start <= stream->size && stream->end <= stream->size);
        ENSURE(stream->size == 0 || merged_log_position(&log, stream, stream->size / 2) <= log.size);
    }
    for (size_t index = 0; index < log.count; index++)
        buffer_clear(&indexes[index]);
    return log.size > 0;
}

/* Nothing may appear beside the folder. */
bool fuzz_arriving_files(Bytes input)
{
    AUTO_BUFFER packed = pack_lines(input);
    AUTO_CLOSE int peer = -1;
    AUTO_CLOSE int stream = fuzz_socket(buffer_bytes(&packed), &peer);
    ENSURE(dup2(stream, STDIN_FILENO) >= 0);
    AUTO_BUFFER request = {0};
    message_add_text(&request, REQUEST_PATH, "outside/inside");
    bool is_received = receive_changes(buffer_bytes(&request), &(Buffer){0}, &(Failure){0});
    ENSURE(remove_tree("outside/inside", NULL, NULL) && rmdir("outside") == 0);
    return is_received;
}

static bool read_helper_request(Bytes input)
{
    static char text[HELPER_REQUEST_LIMIT];
    static char *words[HELPER_WORD_LIMIT];
    if (setjmp(refusal) != 0) // NOLINT(cert-err52-cpp)
        return false;
    size_t count = read_request(text, words);
    ENSURE(count > 0 && count < HELPER_WORD_LIMIT);
    /* What follows is the runner's. */
    size_t size = (size_t)(strchr(words[count - 1], '\0') - text) + 2;
    ENSURE(memcmp(text, input.data, size) == 0);
    ENSURE(recv(asker, text, sizeof text, 0) == (ssize_t)(input.size - size) || input.size > sizeof text);
    return true;
}

bool fuzz_helper_request(Bytes input)
{
    AUTO_CLOSE int peer = -1;
    asker = fuzz_socket(input, &peer);
    bool is_read = read_helper_request(input);
    descriptor_clear(&asker);
    return is_read;
}
