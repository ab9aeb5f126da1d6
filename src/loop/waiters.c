#include "loop/waiters.h"

typedef struct Waiter {
    GList link;
    GQueue *queue;
    LifetimeHook *hook;
    DoneCallback done;
    void *data;
} Waiter;

static void remove_waiter(void *data)
{
    g_autofree Waiter *waiter = data;
    g_queue_unlink(waiter->queue, &waiter->link);
}

void waiters_add(Waiters *waiters, Lifetime *lifetime, DoneCallback done, void *data)
{
    Waiter *waiter = g_new(Waiter, 1);
    *waiter = (Waiter){
        {.data = waiter}, &waiters->queue, lifetime_on_end(lifetime, remove_waiter, waiter), done, data};
    g_queue_push_tail_link(&waiters->queue, &waiter->link);
}

void waiters_release(Waiters *waiters, const GError *error)
{
    /* Whoever a callback adds waits for the next release. */
    GQueue released = waiters->queue;
    g_queue_init(&waiters->queue);
    for (const GList *link = released.head; link; link = link->next)
        ((Waiter *)link->data)->queue = &released;
    while (!g_queue_is_empty(&released)) {
        g_autofree Waiter *waiter = g_queue_pop_head_link(&released)->data;
        lifetime_forget(waiter->hook);
        waiter->done(waiter->data, error);
    }
}
