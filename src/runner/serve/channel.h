/* Channels: each is one request, from its frame to its end, and the three ways to write an operation. */
#pragma once

#include "runner/system/loop.h"
#include "wire/link.h"

typedef struct Channel Channel;

/* Does a whole request, adding any ReplyField to `reply`. */
typedef bool Action(Bytes request, Buffer *reply, Failure *failure);

/* A bool converts to this, so `return fail(...)` works here too. */
typedef enum Progress {
    PROGRESS_FAILED = false,
    PROGRESS_DONE = true,
    PROGRESS_WAITING,
} Progress;

/* An operation that waits on the loop. Only `resume` is required. */
typedef struct ChannelHandlers {
    size_t state_size; /* of Channel.state, which starts as all zeros */
    bool (*start)(Channel *channel, Failure *failure);
    /* Does what can be done now. It is called after `start` and after anything that may matter: credit, data,
     * a ready source, a changed file, a timer. It must not mind being called for nothing. */
    Progress (*resume)(Channel *channel, Failure *failure);
    /* Takes the server's data, and calls channel_give_credit() once that is consumed. */
    bool (*receive)(Channel *channel, Bytes data, Failure *failure);
    /* Called however the channel ends, also after a failed `start`. */
    void (*clear)(Channel *channel);
} ChannelHandlers;

/* One of `quick`, `evented` and `helper` is set. */
typedef struct Operation {
    Action *quick; /* runs on the loop */
    const ChannelHandlers *evented;
    Action *helper; /* runs in a process of its own and may block (helper.h) */
    /* Optional: true if there is nothing to do, which spares the helper. */
    bool (*is_done)(Bytes request);
    bool path_is_optional;
} Operation;

struct Channel {
    const Operation *operation;
    Bytes request;
    Buffer reply;
    void *state;
    bool input_ended;

    /* The rest is private. */
    uint32_t number;
    const ChannelHandlers *handlers;
    int64_t credit;
    Timer timer;
    int64_t poll_interval;
    Channel *next;
};

/* The link's FrameHandler. */
bool channel_handle_frame(FrameHeader header, Bytes payload, Failure *failure);

bool channel_can_send(const Channel *channel);
void channel_send(Channel *channel, Bytes data);
void channel_give_credit(Channel *channel, size_t count);

/* A source that resumes the channel whenever it is ready. */
Source channel_source(Channel *channel, int descriptor);
/* Gathers what a non-blocking pipe has to say, up to about `limit` bytes. It is done once the pipe has no
 * writer. */
Progress channel_read_to_end(Source *source, Buffer *contents, size_t limit, Failure *failure);
/* Resumes the channel on a coming step of the loop. */
void channel_wake(Channel *channel);
/* For what sends no event: resumes the channel after a while, which grows until it next sends data. */
void channel_poll(Channel *channel);

/* Makes the reply say only that the request failed. */
void reply_set_failure(Buffer *reply, const Failure *failure);
