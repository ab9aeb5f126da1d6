#include "loop/lifetime.h"

struct Lifetime {
    GQueue hooks;
    bool over;
};

struct LifetimeHook {
    GList link;
    Lifetime *lifetime;
    Callback callback;
    void *data;
};

typedef struct Delay {
    struct event *timer;
    LifetimeHook *hook;
    Callback callback;
    void *data;
} Delay;

Lifetime *lifetime_new(void)
{
    return g_rc_box_new0(Lifetime);
}

void lifetime_end(Lifetime *lifetime)
{
    lifetime->over = true;
    while (!g_queue_is_empty(&lifetime->hooks)) {
        g_autofree LifetimeHook *hook = g_queue_pop_tail_link(&lifetime->hooks)->data;
        hook->callback(hook->data);
    }
    lifetime_unref(lifetime);
}

bool lifetime_is_over(const Lifetime *lifetime)
{
    return lifetime->over;
}

Lifetime *lifetime_ref(Lifetime *lifetime)
{
    return g_rc_box_acquire(lifetime);
}

void lifetime_unref(Lifetime *lifetime)
{
    g_rc_box_release(lifetime);
}

LifetimeHook *lifetime_on_end(Lifetime *lifetime, Callback callback, void *data)
{
    g_assert(!lifetime->over);
    LifetimeHook *hook = g_new(LifetimeHook, 1);
    *hook = (LifetimeHook){.link.data = hook, .lifetime = lifetime, .callback = callback, .data = data};
    g_queue_push_tail_link(&lifetime->hooks, &hook->link);
    return hook;
}

void lifetime_forget(LifetimeHook *hook)
{
    g_queue_unlink(&hook->lifetime->hooks, &hook->link);
    g_free(hook);
}

void *lifetime_alloc(Lifetime *lifetime, size_t size)
{
    void *memory = g_malloc0(size);
    lifetime_on_end(lifetime, g_free, memory);
    return memory;
}

static void delay_free(void *data)
{
    Delay *delay = data;
    event_free(delay->timer);
    g_free(delay);
}

static void delay_expired(evutil_socket_t none G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *data)
{
    Delay delay = *(Delay *)data;
    lifetime_forget(delay.hook);
    delay_free(data);
    delay.callback(delay.data);
}

void lifetime_after(Lifetime *lifetime, int64_t milliseconds, Callback callback, void *data)
{
    Delay *delay = g_new(Delay, 1);
    *delay = (Delay){
        .timer = evtimer_new(loop_base(), delay_expired, delay),
        .hook = lifetime_on_end(lifetime, delay_free, delay),
        .callback = callback,
        .data = data,
    };
    struct timeval wait = {.tv_sec = milliseconds / 1000, .tv_usec = milliseconds % 1000 * 1000};
    evtimer_add(delay->timer, &wait);
}
