/* The queue: examples, and seeded runs in which nothing is overcommitted, nothing is wasted and nobody
 * starves. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "queue/queue.h"

#define GIB (INT64_C(1) << 30)
#define NEED(cores, gibibytes) ((Resources){(int64_t)((cores)*1000), (gibibytes)*GIB})

enum {
    SEEDS = 200,
    JOB_COUNT = 200,
    POOL_COUNT = 3,
};

static const char *const pool_names[POOL_COUNT] = {"a", "b", "c"};

static void note_start(void *text, int64_t id, const char *pool)
{
    g_string_append_printf(text, "%d%s ", (int)id, pool);
}

static void assert_starts(Queue *queue, const char *expected)
{
    g_autoptr(GString) started = g_string_new(NULL);
    queue_schedule(queue, note_start, started);
    assert_string_equal(g_strchomp(started->str), expected);
}

static void assert_text(char *text, const char *expected)
{
    assert_non_null(text);
    assert_string_equal(text, expected);
    g_free(text);
}

static Queue *queue_with_pool(Resources capacity)
{
    Queue *queue = queue_new();
    queue_set_pool(queue, "a", capacity);
    return queue;
}

static void test_priority_then_id(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_pool(NEED(3, 4));
    queue_put(queue, 1, -1, NEED(1, 0), NULL);
    queue_put(queue, 2, 0, NEED(1, 1), NULL);
    queue_put(queue, 3, 0, NEED(1, 0), NULL);
    queue_put(queue, 4, 0, NEED(1, 0), NULL);
    queue_put(queue, 4, INT64_MAX, NEED(1, 0), NULL);
    assert_starts(queue, "4a 2a 3a");
    assert_starts(queue, "");
    queue_remove(queue, 3);
    queue_remove(queue, 99);
    assert_starts(queue, "1a");
}

static void test_gaps_are_filled_only_with_what_the_first_will_not_need(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_pool(NEED(4, 4));
    queue_put(queue, 1, 0, NEED(2, 0), "a");
    queue_put(queue, 2, 0, NEED(3, 0), NULL);
    queue_put(queue, 3, 0, NEED(1, 0), NULL);
    queue_put(queue, 4, 0, NEED(1, 0), NULL);
    queue_put(queue, 5, 0, NEED(0, 1), NULL);
    assert_starts(queue, "3a 5a");
    assert_starts(queue, "");
    assert_null(queue_explain_wait(queue, 3));
    assert_text(queue_explain_wait(queue, 2), "waiting for 3 CPUs (1 of 4 free)");
    assert_text(queue_explain_wait(queue, 4),
                "waiting behind job 2, which needs the resources that are free");
    queue_remove(queue, 1);
    assert_starts(queue, "2a");
}

static void test_a_misfit_holds_up_nobody_and_starts_when_a_pool_grows(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_pool(NEED(2, 4));
    queue_put(queue, 1, 0, NEED(8, 0), NULL);
    queue_put(queue, 2, 0, NEED(2, 0), NULL);
    assert_starts(queue, "2a");
    assert_text(queue_explain_wait(queue, 1), "needs 8 CPUs, and there are only 2");
    assert_text(queue_explain_misfit(queue, NEED(1, 5)), "needs 5G of memory, and there is only 4G");
    assert_null(queue_explain_misfit(queue, NEED(2, 4)));
    queue_set_pool(queue, "b", NEED(8, 1));
    assert_text(queue_explain_misfit(queue, NEED(8, 4)),
                "needs 8 CPUs and 4G of memory, and no machine has both");
    assert_starts(queue, "1b");
}

static void test_recovered_jobs_may_exceed_the_capacity(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_new();
    queue_put(queue, 1, 0, NEED(1, 1), "gone");
    queue_set_pool(queue, "a", NEED(2, 4));
    queue_put(queue, 2, 0, NEED(3, 4), "a");
    queue_put(queue, 3, 0, NEED(1, 1), NULL);
    queue_put(queue, 4, 0, NEED(0, 0), NULL);
    assert_starts(queue, "4a");
    assert_int_equal(queue_used(queue).millicores, 4000);
    assert_int_equal(queue_capacity(queue).millicores, 2000);
    g_autofree char *reason = queue_explain_wait(queue, 3);
    assert_true(g_str_has_prefix(reason, "waiting for 1 CPU (0 of 2 free) and 1G of memory"));
}

/* Accounts kept apart from the queue's own. Ids are indexes. */
typedef struct World {
    GRand *random;
    Queue *queue;
    Resources capacity[POOL_COUNT];
    Resources used[POOL_COUNT];
    int pool_count;
    struct {
        Resources need;
        int64_t priority;
        bool waiting;
        bool running;
        int pool;
    } jobs[JOB_COUNT];
} World;

static void world_clear(World *world)
{
    g_rand_free(world->random);
    queue_free(world->queue);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(World, world_clear)

static int below(World *world, int limit)
{
    return g_rand_int_range(world->random, 0, limit);
}

/* The first pool can hold every job. */
static World world_of(unsigned seed)
{
    World world = {.random = g_rand_new_with_seed(seed), .queue = queue_new()};
    world.pool_count = 1 + below(&world, POOL_COUNT);
    g_assert(world.pool_count <= POOL_COUNT);
    for (int pool = 0; pool < world.pool_count; pool++) {
        world.capacity[pool] = pool == 0 ? NEED(8, 8) : NEED(1 + below(&world, 7), 1 + below(&world, 7));
        queue_set_pool(world.queue, pool_names[pool], world.capacity[pool]);
    }
    return world;
}

static void submit(World *world, int id, int64_t priority, Resources need)
{
    world->jobs[id].need = need;
    world->jobs[id].priority = priority;
    world->jobs[id].waiting = true;
    queue_put(world->queue, id, priority, need, NULL);
}

static void account(World *world, int id, int sign)
{
    Resources *used = &world->used[world->jobs[id].pool];
    used->millicores += sign * world->jobs[id].need.millicores;
    used->memory += sign * world->jobs[id].need.memory;
}

static void finish(World *world, int id)
{
    if (world->jobs[id].running)
        account(world, id, -1);
    world->jobs[id].running = world->jobs[id].waiting = false;
    queue_remove(world->queue, id);
}

static bool has_room(const World *world, int pool, Resources need)
{
    return world->used[pool].millicores + need.millicores <= world->capacity[pool].millicores &&
           world->used[pool].memory + need.memory <= world->capacity[pool].memory;
}

static void start(void *data, int64_t id, const char *pool_name)
{
    World *world = data;
    int pool = *pool_name - 'a';
    assert_true(world->jobs[id].waiting);
    assert_true(has_room(world, pool, world->jobs[id].need));
    world->jobs[id].waiting = false;
    world->jobs[id].running = true;
    world->jobs[id].pool = pool;
    account(world, (int)id, 1);
}

/* The first waiting job fits nowhere, and the others fit at most in the pool that it has reserved. */
static void assert_nothing_is_wasted(const World *world)
{
    int first = -1;
    for (int id = 0; id < JOB_COUNT; id++) {
        if (!world->jobs[id].waiting)
            continue;
        if (first < 0 || world->jobs[id].priority > world->jobs[first].priority)
            first = id;
        for (int pool = 1; pool < world->pool_count; pool++)
            assert_false(has_room(world, pool, world->jobs[id].need));
    }
    assert_true(first < 0 || !has_room(world, 0, world->jobs[first].need));
}

static void test_random_traffic_is_never_overcommitted(void **state G_GNUC_UNUSED)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        g_auto(World) world = world_of(seed);
        for (int id = 0; id < JOB_COUNT; id++) {
            submit(&world, id, below(&world, 3), NEED(below(&world, 17) / 2.0, below(&world, 9)));
            int other = below(&world, id + 1);
            if (world.jobs[other].waiting && below(&world, 2))
                submit(&world, other, below(&world, 5), world.jobs[other].need);
            for (int count = below(&world, 5); count > 0; count--)
                finish(&world, below(&world, id + 1));
            queue_schedule(world.queue, start, &world);
            assert_nothing_is_wasted(&world);
            g_autofree char *reason = queue_explain_wait(world.queue, other);
            assert_int_equal(reason != NULL, world.jobs[other].waiting);
        }
        for (int id = 0; id < JOB_COUNT; id++)
            finish(&world, id);
        assert_int_equal(queue_used(world.queue).millicores, 0);
        assert_int_equal(queue_used(world.queue).memory, 0);
    }
}

/* Small jobs keep coming and never end, yet the large one starts once those before it have. */
static void test_nobody_starves(void **state G_GNUC_UNUSED)
{
    const int large = 10;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        g_auto(World) world = world_of(seed);
        for (int id = 0; id < large; id++) {
            submit(&world, id, 0, NEED(below(&world, 4), below(&world, 4)));
            queue_schedule(world.queue, start, &world);
            if (world.jobs[id].waiting)
                finish(&world, id);
        }
        submit(&world, large, 0, NEED(4 + below(&world, 5), 4 + below(&world, 5)));
        for (int id = large + 1; id <= 6 * large; id++) {
            submit(&world, id, 0, NEED(below(&world, 3) / 2.0, below(&world, 2)));
            if (id % 5 == 0)
                finish(&world, (id - large) / 5 - 1);
            queue_schedule(world.queue, start, &world);
        }
        assert_true(world.jobs[large].running);
    }
}

static void note_next(void *next, int64_t id, const char *pool G_GNUC_UNUSED)
{
    assert_int_equal(id, (*(int64_t *)next)++);
}

/* Half a core stays free, so no pass can stop for want of room. */
static void test_a_long_line_drains_in_order(void **state G_GNUC_UNUSED)
{
    const int64_t count = 100 * 1000;
    g_autoptr(Queue) queue = queue_with_pool(NEED(4.5, 4));
    for (int64_t id = 0; id < count; id++)
        queue_put(queue, id, 0, NEED(1, 0), NULL);
    queue_put(queue, count, 0, NEED(0.1, 5), NULL);
    int64_t next = 0;
    for (int64_t id = 0; id < count; id++) {
        queue_schedule(queue, note_next, &next);
        queue_remove(queue, id);
    }
    assert_int_equal(next, count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_priority_then_id),
        cmocka_unit_test(test_gaps_are_filled_only_with_what_the_first_will_not_need),
        cmocka_unit_test(test_a_misfit_holds_up_nobody_and_starts_when_a_pool_grows),
        cmocka_unit_test(test_recovered_jobs_may_exceed_the_capacity),
        cmocka_unit_test(test_random_traffic_is_never_overcommitted),
        cmocka_unit_test(test_nobody_starves),
        cmocka_unit_test(test_a_long_line_drains_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
