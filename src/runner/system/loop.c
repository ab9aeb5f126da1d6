#include "runner/system/loop.h"

#include <errno.h>
#include <limits.h>
#include <time.h>

#include "runner/system/files.h"

static int64_t read_clock(clockid_t clock)
{
    struct timespec now = {0};
    (void)clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * SECOND + now.tv_nsec / 1000;
}

int64_t monotonic_time(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t wall_time(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t own_cpu_time(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

int64_t delay_of_milliseconds(int64_t milliseconds)
{
    const int64_t longest = INT64_MAX / 4 / MILLISECOND;
    if (milliseconds < 0)
        return 0;
    return (milliseconds < longest ? milliseconds : longest) * MILLISECOND;
}

bool loop_init(Loop *loop, Failure *failure)
{
    *loop = (Loop){.descriptor = epoll_create1(EPOLL_CLOEXEC)};
    return loop->descriptor >= 0 || fail(failure, errno, "cannot make an event loop");
}

void loop_clear(Loop *loop)
{
    descriptor_clear(&loop->descriptor);
}

static int milliseconds_to_wait(const Loop *loop)
{
    if (!loop->timers)
        return -1;
    int64_t delay = (loop->timers->deadline - monotonic_time() + MILLISECOND - 1) / MILLISECOND;
    if (delay < 0)
        return 0;
    return delay > INT_MAX ? INT_MAX : (int)delay;
}

void loop_step(Loop *loop)
{
    int wait = milliseconds_to_wait(loop);
    if (wait == 0 && !loop->timer_went_last) {
        Timer *timer = loop->timers;
        loop->timer_went_last = true;
        timer_stop(loop, timer);
        timer->handler(timer->context);
        return;
    }
    loop->timer_went_last = false;
    struct epoll_event event;
    if (epoll_wait(loop->descriptor, &event, 1, wait) == 1) {
        Source *source = event.data.ptr;
        source->handler(source->context, event.events);
    }
}

bool loop_watch(Loop *loop, Source *source, uint32_t events)
{
    if (events == source->watched)
        return true;
    int change = source->watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    struct epoll_event event = {.events = events, .data.ptr = source};
    if (epoll_ctl(loop->descriptor, events ? change : EPOLL_CTL_DEL, source->descriptor, &event) != 0)
        return false;
    source->watched = events;
    return true;
}

void loop_close(Loop *loop, Source *source)
{
    (void)loop_watch(loop, source, 0);
    descriptor_clear(&source->descriptor);
}

void timer_start(Loop *loop, Timer *timer, int64_t delay)
{
    timer_stop(loop, timer);
    timer->deadline = monotonic_time() + delay;
    Timer *previous = loop->newest && loop->newest->deadline <= timer->deadline ? loop->newest : NULL;
    Timer **place = previous ? &previous->next : &loop->timers;
    for (; *place && (*place)->deadline <= timer->deadline; place = &previous->next)
        previous = *place;
    timer->previous = previous;
    timer->next = *place;
    if (timer->next)
        timer->next->previous = timer;
    timer->running = true;
    *place = timer;
    loop->newest = timer;
}

void timer_stop(Loop *loop, Timer *timer)
{
    if (!timer->running)
        return;
    *(timer->previous ? &timer->previous->next : &loop->timers) = timer->next;
    if (timer->next)
        timer->next->previous = timer->previous;
    if (loop->newest == timer)
        loop->newest = timer->previous;
    timer->running = false;
}
