/* Opens, resumes and ends channels, and keeps their credit. */
#include "runner/serve/channel.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/serve/helper.h"
#include "runner/serve/operations.h"
#include "runner/serve/transport.h"
#include "wire/message.h"

enum {
    BUCKET_COUNT = 256,
    CREDIT_WIDTH = 4,
    LONGEST_POLL_INTERVAL = 400 * MILLISECOND,
};

static Channel *buckets[BUCKET_COUNT];

/* Where the channel is linked, or would be. */
static Channel **find_place(uint32_t number)
{
    Channel **place = &buckets[number % BUCKET_COUNT];
    while (*place && (*place)->number != number)
        place = &(*place)->next;
    return place;
}

void reply_set_failure(Buffer *reply, const Failure *failure)
{
    buffer_clear(reply);
    message_add_text(reply, REPLY_ERROR, failure->text);
    message_add_number(reply, REPLY_ERRNO, failure->code);
}

/* `failure` is NULL after a success. */
static void send_end(uint32_t number, Buffer *reply, const Failure *failure)
{
    if (failure)
        reply_set_failure(reply, failure);
    transport_send(number, FRAME_END, buffer_bytes(reply));
}

static void end_channel(Channel *channel, const Failure *failure)
{
    send_end(channel->number, &channel->reply, failure);
    if (channel->handlers->clear)
        channel->handlers->clear(channel);
    timer_stop(transport_loop(), &channel->timer);
    *find_place(channel->number) = channel->next;
    buffer_clear(&channel->reply);
    free(channel->state);
    free(channel);
}

static void resume_channel(void *context)
{
    Channel *channel = context;
    Failure failure;
    timer_stop(transport_loop(), &channel->timer);
    Progress progress = channel->handlers->resume(channel, &failure);
    if (progress != PROGRESS_WAITING)
        end_channel(channel, progress == PROGRESS_FAILED ? &failure : NULL);
}

static void open_channel(uint32_t number, const Operation *operation, Bytes request)
{
    const ChannelHandlers *handlers = operation->helper ? &helper_handlers : operation->evented;
    Channel *channel = checked_realloc(NULL, sizeof *channel + request.size);
    *channel = (Channel){
        .operation = operation,
        .request = {memcpy(channel + 1, request.data, request.size), request.size},
        .state = memset(checked_realloc(NULL, handlers->state_size), 0, handlers->state_size),
        .number = number,
        .handlers = handlers,
        .credit = LINK_WINDOW,
        .timer = {.handler = resume_channel, .context = channel},
    };
    *find_place(number) = channel;
    Failure failure;
    if (!handlers->start || handlers->start(channel, &failure))
        resume_channel(channel);
    else
        end_channel(channel, &failure);
}

static void handle_request(uint32_t number, Bytes request)
{
    AUTO_BUFFER reply = {0};
    Failure failure;
    const Operation *operation = operation_find(request, &failure);
    if (!operation)
        send_end(number, &reply, &failure);
    else if (operation->quick)
        send_end(number, &reply, operation->quick(request, &reply, &failure) ? NULL : &failure);
    else if (operation->is_done && operation->is_done(request))
        send_end(number, &reply, NULL);
    else
        open_channel(number, operation, request);
}

static void handle_data(Channel *channel, Bytes data)
{
    Failure failure;
    if (data.size == 0) {
        channel->input_ended = true;
    } else if (!channel->handlers->receive) {
        channel_give_credit(channel, data.size);
    } else if (!channel->handlers->receive(channel, data, &failure)) {
        end_channel(channel, &failure);
        return;
    }
    resume_channel(channel);
}

static void handle_cancel(Channel *channel)
{
    Failure failure;
    (void)fail(&failure, ECANCELED, "the request did not finish");
    end_channel(channel, &failure);
}

bool channel_handle_frame(FrameHeader header, Bytes payload, Failure *failure)
{
    Channel *channel = *find_place(header.channel);
    if (!channel) {
        if (header.type == FRAME_REQUEST)
            handle_request(header.channel, payload);
    } else if (header.type == FRAME_DATA) {
        handle_data(channel, payload);
    } else if (header.type == FRAME_CREDIT && payload.size == CREDIT_WIDTH) {
        channel->credit += (int64_t)number_decode(payload.data, CREDIT_WIDTH);
        channel_wake(channel);
    } else if (header.type == FRAME_CANCEL) {
        handle_cancel(channel);
    } else {
        return fail(failure, 0, "unexpected frame of type %d on the open channel %" PRIu32, (int)header.type,
                    header.channel);
    }
    return true;
}

bool channel_can_send(const Channel *channel)
{
    return channel->credit > 0;
}

void channel_send(Channel *channel, Bytes data)
{
    channel->credit -= (int64_t)data.size;
    channel->poll_interval = 0;
    transport_send(channel->number, FRAME_DATA, data);
}

void channel_give_credit(Channel *channel, size_t count)
{
    uint8_t payload[CREDIT_WIDTH];
    number_encode(payload, sizeof payload, count);
    transport_send(channel->number, FRAME_CREDIT, (Bytes){payload, sizeof payload});
}

static void on_source_ready(void *context, uint32_t events)
{
    (void)events;
    resume_channel(context);
}

Source channel_source(Channel *channel, int descriptor)
{
    return (Source){.descriptor = descriptor, .handler = on_source_ready, .context = channel};
}

Progress channel_read_to_end(Source *source, Buffer *contents, size_t limit, Failure *failure)
{
    uint8_t piece[LINK_CHUNK];
    ssize_t count;
    while ((count = read(source->descriptor, piece, sizeof piece)) > 0)
        if (contents->size < limit)
            buffer_append(contents, piece, (size_t)count);
    if (count == 0)
        return PROGRESS_DONE;
    if (errno != EAGAIN || !loop_watch(transport_loop(), source, EPOLLIN))
        return fail(failure, errno, "cannot read from a child process");
    return PROGRESS_WAITING;
}

void channel_wake(Channel *channel)
{
    timer_start(transport_loop(), &channel->timer, 0);
}

void channel_poll(Channel *channel)
{
    if (channel->timer.running)
        return;
    int64_t longer = 2 * channel->poll_interval + MILLISECOND;
    channel->poll_interval = longer < LONGEST_POLL_INTERVAL ? longer : LONGEST_POLL_INTERVAL;
    timer_start(transport_loop(), &channel->timer, channel->poll_interval);
}
