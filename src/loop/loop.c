#include "loop/loop.h"

#include <sys/eventfd.h>

typedef struct Letter {
    Callback callback;
    void *data;
} Letter;

static struct {
    struct event_base *base;
    GMutex lock;
    GQueue letters;
    int doorbell;
} loop;

static void deliver_letters(evutil_socket_t doorbell, short events G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
    eventfd_t rings = 0;
    (void)eventfd_read(doorbell, &rings);
    g_mutex_lock(&loop.lock);
    GQueue letters = loop.letters;
    g_queue_init(&loop.letters);
    g_mutex_unlock(&loop.lock);
    while (!g_queue_is_empty(&letters)) {
        g_autofree Letter *letter = g_queue_pop_head(&letters);
        letter->callback(letter->data);
    }
}

struct event_base *loop_base(void)
{
    if (!loop.base) {
        loop.base = event_base_new();
        loop.doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (!loop.base || loop.doorbell < 0)
            g_error("cannot create the event loop");
        event_add(event_new(loop.base, loop.doorbell, EV_READ | EV_PERSIST, deliver_letters, NULL), NULL);
    }
    return loop.base;
}

void loop_post(Callback callback, void *data)
{
    Letter *letter = g_new(Letter, 1);
    *letter = (Letter){callback, data};
    g_mutex_lock(&loop.lock);
    gboolean first = g_queue_is_empty(&loop.letters);
    g_queue_push_tail(&loop.letters, letter);
    g_mutex_unlock(&loop.lock);
    if (first)
        (void)eventfd_write(loop.doorbell, 1);
}
