/* The kernel gives one watch number to each file, so channels that follow the same file share it. */
#include "runner/serve/watch.h"

#include <limits.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "runner/serve/transport.h"
#include "runner/system/files.h"
#include "wire/message.h"

enum {
    BUCKET_COUNT = 1024,
};

static Source notifier = {.descriptor = -1};
static Watch *buckets[BUCKET_COUNT];
static bool other_hosts_write;

static Watch **bucket_of(int number)
{
    return &buckets[(unsigned)number % BUCKET_COUNT];
}

static void forget(Watch *watch)
{
    *watch->place = watch->next;
    if (watch->next)
        watch->next->place = watch->place;
    *watch = (Watch){0};
}

static void deliver_to(Watch *first, const struct inotify_event *event)
{
    for (Watch *watch = first, *next; watch; watch = next) {
        next = watch->next;
        if (watch->number != event->wd && !(event->mask & IN_Q_OVERFLOW))
            continue;
        watch->fired = true;
        channel_wake(watch->channel);
        if (event->mask & IN_IGNORED)
            forget(watch);
    }
}

static void deliver(const struct inotify_event *event)
{
    if (!(event->mask & IN_Q_OVERFLOW)) {
        deliver_to(*bucket_of(event->wd), event);
        return;
    }
    for (size_t index = 0; index < BUCKET_COUNT; index++)
        deliver_to(buckets[index], event);
}

static void on_events(void *context, uint32_t events)
{
    (void)context;
    (void)events;
    uint8_t queue[16 * (sizeof(struct inotify_event) + NAME_MAX + 1)];
    ssize_t size = read(notifier.descriptor, queue, sizeof queue);
    struct inotify_event event;
    for (ssize_t offset = 0; offset < size; offset += (ssize_t)(sizeof event + event.len)) {
        memcpy(&event, queue + offset, sizeof event);
        deliver(&event);
    }
}

static bool open_notifier(void)
{
    if (notifier.descriptor < 0)
        notifier = (Source){.descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC), .handler = on_events};
    return notifier.descriptor >= 0 && loop_watch(transport_loop(), &notifier, EPOLLIN);
}

void watch_expect_other_hosts(void)
{
    other_hosts_write = true;
}

bool watch_arm(Watch *watch, Channel *channel, const char *path)
{
    if (other_hosts_write) {
        folder_refresh(message_text(channel->request, REQUEST_PATH));
        channel_poll(channel);
    }
    bool fired = watch->fired;
    watch->fired = false;
    if (watch->channel)
        return fired || other_hosts_write;
    int number = open_notifier() ? inotify_add_watch(notifier.descriptor, path, IN_MODIFY | IN_MOVED_TO) : -1;
    if (number < 0) {
        channel_poll(channel);
        return true;
    }
    Watch **place = bucket_of(number);
    *watch = (Watch){.channel = channel, .number = number, .next = *place, .place = place};
    if (watch->next)
        watch->next->place = &watch->next;
    *place = watch;
    return true;
}

void watch_clear(Watch *watch)
{
    if (!watch->channel)
        return;
    int number = watch->number;
    forget(watch);
    for (const Watch *other = *bucket_of(number); other; other = other->next)
        if (other->number == number)
            return;
    (void)inotify_rm_watch(notifier.descriptor, number);
}
