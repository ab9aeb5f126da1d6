#include "server/turns.h"

typedef struct Turn {
    GList link;
    GQueue *queue; /* that it is in */
    Turns *turns;
    int64_t owner;
    Lifetime *lifetime;
    Callback start;
    void *data;
} Turn;

static guint count_running(const Turns *turns, int64_t owner)
{
    guint count = 0;
    for (const GList *item = turns->running.head; item; item = item->next)
        count += ((const Turn *)item->data)->owner == owner;
    return count;
}

/* NULL if all must wait. A lifetime that is ending may hold several turns. */
static Turn *choose_next(const Turns *turns)
{
    Turn *chosen = NULL;
    guint fewest = turns->running.length < turns->limit ? turns->owner_limit : 0;
    for (const GList *item = turns->waiting.head; item && fewest > 0; item = item->next) {
        Turn *turn = item->data;
        guint count = count_running(turns, turn->owner);
        if (count < fewest && !lifetime_is_over(turn->lifetime)) {
            chosen = turn;
            fewest = count;
        }
    }
    return chosen;
}

static void give_turns(Turns *turns)
{
    for (Turn *turn; (turn = choose_next(turns));) {
        g_queue_unlink(turn->queue, &turn->link);
        turn->queue = &turns->running;
        g_queue_push_tail_link(turn->queue, &turn->link);
        lifetime_after(turn->lifetime, 0, turn->start, turn->data);
    }
}

static void end_turn(void *data)
{
    Turn *turn = data;
    g_queue_unlink(turn->queue, &turn->link);
    if (turn->queue == &turn->turns->running)
        give_turns(turn->turns);
}

void turns_await(Turns *turns, int64_t owner, Lifetime *lifetime, Callback start, void *data)
{
    Turn *turn = lifetime_alloc(lifetime, sizeof(Turn));
    *turn = (Turn){{.data = turn}, &turns->waiting, turns, owner, lifetime, start, data};
    g_queue_push_tail_link(turn->queue, &turn->link);
    lifetime_on_end(lifetime, end_turn, turn);
    if (count_running(turns, owner) < turns->owner_limit)
        give_turns(turns);
}
