/* The event loop: descriptors and timers, with no wake-up unless one of them is due.
 *
 * Sources and timers are embedded in their owners. Each step calls one handler, so a handler may close and
 * free any of them, its own included, once it has unwatched or stopped it. */
#pragma once

#include <stdint.h>
#include <sys/epoll.h>

#include "runner/system/failure.h"

/* Times and delays are in microseconds. */
enum {
    MILLISECOND = 1000,
    SECOND = 1000 * MILLISECOND,
};

/* The owner sets the first three members and zeroes the rest. */
typedef struct Source {
    int descriptor;
    void (*handler)(void *context, uint32_t events);
    void *context;
    uint32_t watched;
} Source;

/* The owner sets the first two members and zeroes the rest. */
typedef struct Timer {
    void (*handler)(void *context);
    void *context;
    bool running;
    int64_t deadline;
    struct Timer *next;
    struct Timer *previous;
} Timer;

typedef struct Loop {
    int descriptor;
    Timer *timers; /* the earliest first */
    Timer *newest; /* the last to be started, or one before it; the next is likely to belong near it */
    bool timer_went_last;
} Loop;

int64_t monotonic_time(void);
/* Since 1970. */
int64_t wall_time(void);
/* What this process has used. */
int64_t own_cpu_time(void);
/* A duration from a plan or from orders, in the loop's unit. */
int64_t delay_of_milliseconds(int64_t milliseconds);

bool loop_init(Loop *loop, Failure *failure);
void loop_clear(Loop *loop);
/* Waits for one event or timer and calls its handler. Neither kind can starve the other. */
void loop_step(Loop *loop);

/* Sets the events (EPOLLIN, EPOLLOUT; level-triggered) that the source waits for; 0 unwatches it, hang-ups
 * included. Costs nothing if they are unchanged. False sets errno: EPERM for a regular file. */
bool loop_watch(Loop *loop, Source *source, uint32_t events);
/* Unwatches the source, closes its descriptor unless that is -1, and sets it to -1. */
void loop_close(Loop *loop, Source *source);

/* Fires once, after `delay`. Starting a running timer moves it; stopping a stopped one does nothing. */
void timer_start(Loop *loop, Timer *timer, int64_t delay);
void timer_stop(Loop *loop, Timer *timer);
