/* The queue: examples, and seeded runs in which nothing is overcommitted, nothing is wasted and nobody
 * starves. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "queue/queue.h"

#define GIB (INT64_C(1) << 30)
#define SIZE(cores, gibibytes) ((Resources){(int64_t)((cores)*1000), (gibibytes)*GIB, 0})
#define NEED(cores, gibibytes) ((Need){.amount = SIZE(cores, gibibytes)})
#define GPUS(count, model) ((Need){{1000, 0, count}, .gpu_model = (model)})

enum {
    SEEDS = 200,
    JOB_COUNT = 200,
    POOL_COUNT = 3,
    MODEL_COUNT = 2,
    CARD_LIMIT = 4, /* of one model in one pool */
};

static const char *const pool_names[POOL_COUNT] = {"a", "b", "c"};
static const char *const model_names[MODEL_COUNT] = {"A10", "A100"};

static void note_start(void *text, int64_t id, const char *pool, const char *model)
{
    g_string_append_printf(text, "%d%s%s%s ", (int)id, pool, model ? ":" : "", model ? model : "");
}

static Need in_pool(const char *pool, Need need)
{
    need.pool = pool;
    return need;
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
    queue_set_pool(queue, "a", capacity, NULL);
    return queue;
}

static void test_priority_then_id(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_pool(SIZE(3, 4));
    queue_put(queue, 1, -1, NEED(1, 0), false);
    queue_put(queue, 2, 0, NEED(1, 1), false);
    queue_put(queue, 3, 0, NEED(1, 0), false);
    queue_put(queue, 4, 0, NEED(1, 0), false);
    queue_put(queue, 4, INT64_MAX, NEED(1, 0), false);
    assert_starts(queue, "4a 2a 3a");
    assert_starts(queue, "");
    queue_remove(queue, 3);
    queue_remove(queue, 99);
    assert_starts(queue, "1a");
}

static void test_gaps_are_filled_only_with_what_the_first_will_not_need(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_pool(SIZE(4, 4));
    queue_put(queue, 1, 0, in_pool("a", NEED(2, 0)), true);
    queue_put(queue, 2, 0, NEED(3, 0), false);
    queue_put(queue, 3, 0, NEED(1, 0), false);
    queue_put(queue, 4, 0, NEED(1, 0), false);
    queue_put(queue, 5, 0, NEED(0, 1), false);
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
    g_autoptr(Queue) queue = queue_with_pool(SIZE(2, 4));
    queue_put(queue, 1, 0, NEED(8, 0), false);
    queue_put(queue, 2, 0, NEED(2, 0), false);
    assert_starts(queue, "2a");
    assert_text(queue_explain_wait(queue, 1), "needs 8 CPUs, and there are only 2");
    assert_text(queue_explain_misfit(queue, NEED(1, 5)), "needs 5G of memory, and there is only 4G");
    assert_null(queue_explain_misfit(queue, NEED(2, 4)));
    queue_set_pool(queue, "b", SIZE(8, 1), NULL);
    assert_text(queue_explain_misfit(queue, NEED(8, 4)),
                "needs 8 CPUs and 4G of memory, and no machine has both");
    assert_starts(queue, "1b");
}

static void test_recovered_jobs_may_exceed_the_capacity(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_new();
    queue_put(queue, 1, 0, in_pool("gone", NEED(1, 1)), true);
    queue_set_pool(queue, "a", SIZE(2, 4), NULL);
    queue_put(queue, 2, 0, in_pool("a", NEED(3, 4)), true);
    queue_put(queue, 3, 0, NEED(1, 1), false);
    queue_put(queue, 4, 0, NEED(0, 0), false);
    assert_starts(queue, "4a");
    assert_int_equal(queue_used(queue).millicores, 4000);
    assert_int_equal(queue_capacity(queue).millicores, 2000);
    g_autofree char *reason = queue_explain_wait(queue, 3);
    assert_true(g_str_has_prefix(reason, "waiting for 1 CPU (0 of 2 free) and 1G of memory"));
}

static void test_a_pinned_job_starts_only_in_its_pool(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_pool(SIZE(4, 4));
    queue_set_pool(queue, "b", SIZE(1, 4), NULL);
    queue_put(queue, 1, 0, in_pool("b", NEED(1, 0)), false);
    queue_put(queue, 2, 0, in_pool("b", NEED(1, 0)), false);
    queue_put(queue, 3, 0, NEED(1, 0), false);
    assert_starts(queue, "1b 3a");
    assert_text(queue_explain_wait(queue, 2), "waiting for 1 CPU (0 of 1 free) on b, which has its files");
    assert_text(queue_explain_misfit(queue, in_pool("b", NEED(2, 0))),
                "needs 2 CPUs, and there is only 1 on b, which has its files");
    queue_remove(queue, 1);
    assert_starts(queue, "2b");
}

static Queue *queue_with_cards(void)
{
    Queue *queue = queue_new();
    queue_set_pool(queue, "a", (Resources){8000, GIB, 3},
                   (const char *[]){"NVIDIA A100-80GB", "A10", "NVIDIA A100-80GB"});
    return queue;
}

static void test_gpus_are_packed_by_model(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_cards();
    queue_put(queue, 1, 0, GPUS(1, "a100"), false);
    queue_put(queue, 2, 0, GPUS(2, NULL), false);
    queue_put(queue, 3, 0, GPUS(1, NULL), false);
    queue_put(queue, 4, 0, GPUS(1, "A100"), false);
    queue_put(queue, 5, 0, GPUS(1, "A10"), false);
    queue_put(queue, 6, 0, NEED(1, 0), false);
    assert_starts(queue, "1a:NVIDIA A100-80GB 3a:A10 6a");
    assert_text(queue_explain_wait(queue, 2), "waiting for 2 GPUs (1 of 2 free)");
    assert_text(queue_explain_wait(queue, 4),
                "waiting behind job 2, which needs the resources that are free");
    assert_text(queue_explain_wait(queue, 5), "waiting for 1 A10 GPU (0 of 1 free)");
    queue_remove(queue, 1);
    assert_starts(queue, "2a:NVIDIA A100-80GB");
}

static void test_a_lack_of_gpus_names_those_that_there_are(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_cards();
    assert_text(queue_explain_misfit(queue, GPUS(3, NULL)),
                "needs 3 GPUs of one model, and a machine has at most 1 of A10, 2 of NVIDIA A100-80GB");
    assert_text(queue_explain_misfit(queue, GPUS(1, "H100")),
                "needs 1 H100 GPU, and a machine has at most 1 of A10, 2 of NVIDIA A100-80GB");
    queue_set_pool(queue, "a", SIZE(8, 1), NULL);
    assert_text(queue_explain_misfit(queue, GPUS(1, NULL)), "needs 1 GPU, and there is none");
}

/* Accounts kept apart from the queue's own. Ids are indexes. */
typedef struct World {
    GRand *random;
    Queue *queue;
    Resources room[POOL_COUNT];
    int64_t free_cards[POOL_COUNT][MODEL_COUNT];
    int pool_count;
    struct {
        Need need;
        int64_t priority;
        bool waiting;
        bool running;
        int pool;
        int model;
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
        Resources capacity = pool == 0 ? SIZE(8, 8) : SIZE(1 + below(&world, 7), 1 + below(&world, 7));
        const char *cards[MODEL_COUNT * CARD_LIMIT];
        for (int model = 0; model < MODEL_COUNT; model++) {
            world.free_cards[pool][model] = pool == 0 ? CARD_LIMIT : below(&world, CARD_LIMIT);
            for (int card = 0; card < world.free_cards[pool][model]; card++)
                cards[capacity.gpus++] = model_names[model];
        }
        world.room[pool] = capacity;
        queue_set_pool(world.queue, pool_names[pool], capacity, cards);
    }
    return world;
}

/* Adds fewer GPUs than `limit`, perhaps of a model, and perhaps a pin to the first pool. */
static Need vary(World *world, Need need, int limit)
{
    need.amount.gpus = below(world, 2) ? below(world, limit) : 0;
    need.gpu_model = need.amount.gpus > 0 && below(world, 2) ? model_names[below(world, MODEL_COUNT)] : NULL;
    return in_pool(below(world, 5) == 0 ? pool_names[0] : NULL, need);
}

static void submit(World *world, int id, int64_t priority, Need need)
{
    world->jobs[id].need = need;
    world->jobs[id].priority = priority;
    world->jobs[id].waiting = true;
    queue_put(world->queue, id, priority, need, false);
}

static void account(World *world, int id, int sign)
{
    Resources amount = world->jobs[id].need.amount;
    int pool = world->jobs[id].pool;
    world->room[pool].millicores -= sign * amount.millicores;
    world->room[pool].memory -= sign * amount.memory;
    world->free_cards[pool][world->jobs[id].model] -= sign * amount.gpus;
}

static void finish(World *world, int id)
{
    if (world->jobs[id].running)
        account(world, id, -1);
    world->jobs[id].running = world->jobs[id].waiting = false;
    queue_remove(world->queue, id);
}

static bool has_room_of_model(const World *world, int pool, int model, Need need)
{
    return pool < (int)G_N_ELEMENTS(pool_names) && (!need.pool || need.pool == pool_names[pool]) &&
           (!need.gpu_model || need.gpu_model == model_names[model]) &&
           need.amount.millicores <= world->room[pool].millicores &&
           need.amount.memory <= world->room[pool].memory &&
           need.amount.gpus <= world->free_cards[pool][model];
}

static bool has_room(const World *world, int pool, Need need)
{
    return has_room_of_model(world, pool, 0, need) || has_room_of_model(world, pool, 1, need);
}

static void start(void *data, int64_t id, const char *pool_name, const char *model_name)
{
    World *world = data;
    int pool = *pool_name - 'a';
    int model = g_strcmp0(model_name, model_names[1]) == 0;
    assert_true(world->jobs[id].waiting);
    assert_int_equal(model_name != NULL, world->jobs[id].need.amount.gpus > 0);
    assert_true(has_room_of_model(world, pool, model, world->jobs[id].need));
    world->jobs[id].waiting = false;
    world->jobs[id].running = true;
    world->jobs[id].pool = pool;
    world->jobs[id].model = model;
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
            Need need = vary(&world, NEED(below(&world, 17) / 2.0, below(&world, 9)), CARD_LIMIT + 1);
            submit(&world, id, below(&world, 3), need);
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
        Resources used = queue_used(world.queue);
        assert_true(used.millicores == 0 && used.memory == 0 && used.gpus == 0);
    }
}

/* Small jobs keep coming and never end, yet the large one starts once those before it have. */
static void test_nobody_starves(void **state G_GNUC_UNUSED)
{
    const int large = 10;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        g_auto(World) world = world_of(seed);
        for (int id = 0; id < large; id++) {
            submit(&world, id, 0, vary(&world, NEED(below(&world, 4), below(&world, 4)), CARD_LIMIT));
            queue_schedule(world.queue, start, &world);
            if (world.jobs[id].waiting)
                finish(&world, id);
        }
        submit(&world, large, 0, vary(&world, NEED(below(&world, 9), below(&world, 9)), CARD_LIMIT + 1));
        for (int id = large + 1; id <= 6 * large; id++) {
            submit(&world, id, 0, vary(&world, NEED(below(&world, 3) / 2.0, below(&world, 2)), 2));
            if (id % 5 == 0)
                finish(&world, (id - large) / 5 - 1);
            queue_schedule(world.queue, start, &world);
        }
        assert_true(world.jobs[large].running);
    }
}

static void note_next(void *next, int64_t id, const char *pool G_GNUC_UNUSED, const char *model G_GNUC_UNUSED)
{
    assert_int_equal(id, (*(int64_t *)next)++);
}

/* Half a core stays free, so no pass can stop for want of room. */
static void test_a_long_line_drains_in_order(void **state G_GNUC_UNUSED)
{
    const int64_t count = 100 * 1000;
    g_autoptr(Queue) queue = queue_with_pool(SIZE(4.5, 4));
    for (int64_t id = 0; id < count; id++)
        queue_put(queue, id, 0, NEED(1, 0), false);
    queue_put(queue, count, 0, NEED(0.1, 5), false);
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
        cmocka_unit_test(test_a_pinned_job_starts_only_in_its_pool),
        cmocka_unit_test(test_gpus_are_packed_by_model),
        cmocka_unit_test(test_a_lack_of_gpus_names_those_that_there_are),
        cmocka_unit_test(test_random_traffic_is_never_overcommitted),
        cmocka_unit_test(test_nobody_starves),
        cmocka_unit_test(test_a_long_line_drains_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
