/* Sends a task's records, and follows them as they are written. */
#include <errno.h>
#include <stdlib.h>

#include "runner/serve/operations.h"
#include "runner/serve/task_files.h"
#include "runner/serve/watch.h"
#include "wire/message.h"
#include "wire/record.h"
#include "wire/task.h"

_Static_assert(LINK_CHUNK >= 2 * RECORD_SIZE_LIMIT, "a chunk holds any record with its framing");

typedef struct RecordFollower {
    char *path;
    int64_t offset;
    bool follows;
    Watch watch;
} RecordFollower;

static bool start_records(Channel *channel, Failure *failure)
{
    RecordFollower *follower = channel->state;
    follower->path = task_file_path(channel->request, TASK_RECORDS_FILE);
    follower->offset = message_number(channel->request, REQUEST_OFFSET);
    follower->follows = message_number(channel->request, REQUEST_FOLLOW) != 0;
    return follower->offset >= 0 || fail(failure, EINVAL, "the offset is negative");
}

/* How many of these bytes are whole records, up to the end record if that is among them. */
static size_t measure_records(Bytes bytes, bool *ret_ended)
{
    Bytes rest = bytes;
    bool ended = false;
    for (Bytes record; !ended && record_take(&rest, &record);)
        ended = message_number(record, RECORD_KIND) == RECORD_END;
    *ret_ended = ended;
    return bytes.size - rest.size;
}

static Progress resume_records(Channel *channel, Failure *failure)
{
    RecordFollower *follower = channel->state;
    if (follower->follows)
        watch_arm(&follower->watch, channel, follower->path);
    uint8_t chunk[LINK_CHUNK];
    while (channel_can_send(channel)) {
        ssize_t count = task_file_read(follower->path, follower->offset, chunk, sizeof chunk, failure);
        if (count < 0)
            return PROGRESS_FAILED;
        bool ended = false;
        size_t size = measure_records((Bytes){chunk, (size_t)count}, &ended);
        if (size > 0)
            channel_send(channel, (Bytes){chunk, size});
        follower->offset += (int64_t)size;
        if (ended)
            return PROGRESS_DONE;
        if (size == 0 || count < LINK_CHUNK)
            return follower->follows ? PROGRESS_WAITING : PROGRESS_DONE;
    }
    return PROGRESS_WAITING;
}

static void clear_records(Channel *channel)
{
    RecordFollower *follower = channel->state;
    watch_clear(&follower->watch);
    free(follower->path);
}

const ChannelHandlers records_handlers = {
    .state_size = sizeof(RecordFollower),
    .start = start_records,
    .resume = resume_records,
    .clear = clear_records,
};
