/* Shares, quotas, time limits and preemption: by examples, and by seeded runs in virtual time. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "queue/queue.h"
#include "queue/terms.h"

#define HOUR (INT64_C(3600) * 1000)

enum {
    SEEDS = 40,
    NODE_COUNT = 4,
    GPUS_PER_NODE = 4,
    USER_COUNT = 3,
    JOB_LIMIT = 4000,
};

static const char *const node_names[NODE_COUNT] = {"a", "b", "c", "d"};
static const char *const node_models[NODE_COUNT] = {"A100", "A100", "A100", "V100"};

typedef enum Phase {
    PHASE_NONE,
    PHASE_WAITING,
    PHASE_RUNNING,
} Phase;

typedef struct TestJob {
    Terms terms;
    Demand demand;
    int64_t length; /* how long it really runs */
    Phase phase;
    int64_t end;
    Seat seats[NODE_COUNT];
} TestJob;

/* Accounts kept apart from the queue's own. Ids are indexes, from 1. */
typedef struct World {
    GRand *random;
    Queue *queue;
    int64_t now;
    FairShare shares[USER_COUNT];
    Quota quotas[USER_COUNT + 1]; /* the last is common */
    int64_t quota_gpus[USER_COUNT + 1];
    int64_t gpu_time[USER_COUNT];
    DeviceSet busy[NODE_COUNT];
    bool is_drained[NODE_COUNT];
    GString *news; /* of the last pass: "+7" for a start, "-7" for a preemption */
    int64_t last_id;
    TestJob jobs[JOB_LIMIT];
} World;

static World *world_new(unsigned seed)
{
    World *world = g_new0(World, 1);
    world->random = g_rand_new_with_seed(seed);
    world->queue = queue_new();
    world->now = HOUR;
    world->news = g_string_new(NULL);
    for (int node = 0; node < NODE_COUNT; node++) {
        PoolDevice cards[GPUS_PER_NODE];
        for (int id = 0; id < GPUS_PER_NODE; id++)
            cards[id] = (PoolDevice){.id = id, .model = node_models[node]};
        queue_set_pool(world->queue, node_names[node],
                       (Resources){.milligpus = (int64_t)GPUS_PER_NODE * WHOLE_DEVICE}, cards);
    }
    for (int user = 0; user < USER_COUNT; user++)
        world->shares[user] = (FairShare){.weight = 1, .half_life = 24 * HOUR};
    for (int index = 0; index <= USER_COUNT; index++) {
        world->quotas[index].title = "the quota";
        for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
            world->quotas[index].limit.of[measure] = QUOTA_UNLIMITED;
    }
    return world;
}

static void world_free(World *world)
{
    g_rand_free(world->random);
    queue_free(world->queue);
    g_string_free(world->news, TRUE);
    g_free(world);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(World, world_free)

static int64_t below(World *world, int limit)
{
    return g_rand_int_range(world->random, 0, limit);
}

static void limit_gpus(World *world, int quota, int64_t gpus)
{
    world->quotas[quota].limit.of[MEASURE_GPUS] = gpus * WHOLE_DEVICE;
}

static void put_waiting(World *world, TestJob *job)
{
    job->phase = PHASE_WAITING;
    job->terms.is_leaving = false;
    queue_put(world->queue, &job->terms, (Need){.demands = &job->demand, .demand_count = 1}, NULL);
}

typedef struct Wish {
    int64_t user;
    int64_t gpus; /* more than a node has make a gang of whole nodes */
    int64_t hours;
    int64_t limit; /* in hours, or 0 */
    int64_t priority;
    bool is_preemptible;
    const char *model;
} Wish;

static TestJob *submit(World *world, Wish wish)
{
    assert_true(++world->last_id < JOB_LIMIT);
    TestJob *job = &world->jobs[world->last_id];
    int64_t each = MIN(wish.gpus, GPUS_PER_NODE);
    job->demand = (Demand){wish.gpus / each, {.milligpus = each * WHOLE_DEVICE}, .model = wish.model};
    job->length = wish.hours * HOUR;
    job->terms = (Terms){
        .id = world->last_id,
        .priority = wish.priority,
        .duration = wish.limit * HOUR,
        .amount.milligpus = wish.gpus * WHOLE_DEVICE,
        .share = &world->shares[wish.user],
        .quotas =
            {[QUOTA_OF_USER] = &world->quotas[wish.user], [QUOTA_OF_GROUP] = &world->quotas[USER_COUNT]},
        .is_preemptible = wish.is_preemptible,
    };
    put_waiting(world, job);
    return job;
}

static void account(World *world, const TestJob *job, int sign)
{
    for (const Seat *seat = job->seats; seat < job->seats + job->demand.count; seat++) {
        DeviceSet *busy = &world->busy[*seat->pool - 'a'];
        assert_int_equal(*busy & seat->devices, sign > 0 ? 0 : seat->devices);
        assert_int_equal(device_set_size(seat->devices), demand_device_count(&job->demand));
        assert_true(sign < 0 || !world->is_drained[*seat->pool - 'a']);
        *busy ^= seat->devices;
    }
    for (QuotaScope scope = QUOTA_OF_USER; scope < QUOTA_SCOPE_COUNT; scope++) {
        int64_t *used = &world->quota_gpus[job->terms.quotas[scope] - world->quotas];
        *used += sign * job->terms.amount.milligpus;
        assert_true(*used <= job->terms.quotas[scope]->limit.of[MEASURE_GPUS]);
    }
}

static void start(void *data, int64_t id, const Seat *seats, size_t count)
{
    World *world = data;
    TestJob *job = &world->jobs[id];
    assert_int_equal(job->phase, PHASE_WAITING);
    memcpy(job->seats, seats, count * sizeof(Seat));
    job->phase = PHASE_RUNNING;
    job->terms.since = world->now;
    job->end = world->now + job->length;
    account(world, job, 1);
    g_string_append_printf(world->news, "+%d", (int)id);
}

static void preempt(void *data, int64_t id)
{
    World *world = data;
    TestJob *victim = &world->jobs[id];
    assert_true(victim->phase == PHASE_RUNNING && victim->terms.is_preemptible && !victim->terms.is_leaving);
    bool is_outranked = false;
    for (const TestJob *job = world->jobs; job <= world->jobs + world->last_id; job++)
        is_outranked |= job->phase == PHASE_WAITING && job->terms.priority > victim->terms.priority;
    assert_true(is_outranked);
    victim->terms.is_leaving = true;
    victim->end = world->now + (1 + below(world, 2)) * HOUR;
    g_string_append_printf(world->news, "-%d", (int)id);
}

static const char *schedule(World *world)
{
    g_string_truncate(world->news, 0);
    queue_schedule(world->queue, world->now, &(QueueListener){start, preempt, world});
    return world->news->str;
}

static void finish(World *world, TestJob *job)
{
    account(world, job, -1);
    queue_remove(world->queue, job->terms.id);
    share_add_past(job->terms.share, job->terms.amount, job->terms.since, world->now);
    world->gpu_time[job->terms.share - world->shares] +=
        job->terms.amount.milligpus * (world->now - job->terms.since);
    job->phase = PHASE_NONE;
    if (job->terms.is_leaving)
        put_waiting(world, job);
}

static const char *pass_an_hour(World *world)
{
    world->now += HOUR;
    for (TestJob *job = world->jobs; job <= world->jobs + world->last_id; job++) {
        if (job->phase == PHASE_RUNNING && job->end <= world->now)
            finish(world, job);
    }
    return schedule(world);
}

static void assert_waits(const World *world, int64_t id, const char *expected)
{
    g_autofree char *reason = queue_explain_wait(world->queue, id);
    assert_string_equal(reason, expected);
}

/* Examples */

static void test_use_fades_by_half_however_it_was_entered(void **state G_GNUC_UNUSED)
{
    const Resources gpu = {.milligpus = WHOLE_DEVICE};
    FairShare share = {.weight = 1, .half_life = 1000 * HOUR};
    FairShare restored = share;
    share_hold(&share, gpu, 5 * HOUR, 1);
    share_add_past(&share, gpu, HOUR, 3 * HOUR);
    assert_float_equal(share_use(&share, 6 * HOUR), 3, 0.01);
    share_hold(&share, gpu, 5 * HOUR, -1);
    share_add_hours(&restored, share_use(&share, 3 * HOUR), 3 * HOUR);
    assert_float_equal(share_use(&share, 1003 * HOUR), 1, 0.01);
    assert_float_equal(share_use(&restored, 2003 * HOUR), 0.5, 0.01);
}

static void test_users_take_turns_within_a_pass_and_priority_comes_first(void **state G_GNUC_UNUSED)
{
    g_autoptr(World) world = world_new(0);
    for (int user = 0; user < 2; user++) {
        for (int count = 0; count < 3; count++)
            submit(world, (Wish){user, .gpus = 4, .hours = 1});
    }
    submit(world, (Wish){.gpus = 4, .hours = 1, .priority = 1});
    assert_string_equal(schedule(world), "+7+4+1+5");
}

static void test_each_model_has_a_reservation_which_short_jobs_may_use(void **state G_GNUC_UNUSED)
{
    g_autoptr(World) world = world_new(0);
    submit(world, (Wish){.gpus = 1, .hours = 5, .limit = 5, .model = "A100"});
    submit(world, (Wish){.gpus = 1, .hours = 2, .limit = 2, .model = "V100"});
    submit(world, (Wish){.gpus = 12, .hours = 1, .limit = 1, .model = "A100"});
    submit(world, (Wish){.gpus = 4, .hours = 1, .model = "V100"});
    submit(world, (Wish){.gpus = 1, .hours = 3, .limit = 3, .model = "V100"});
    submit(world, (Wish){.gpus = 1, .hours = 2, .limit = 2, .model = "V100"});
    submit(world, (Wish){.gpus = 1, .hours = 1});
    submit(world, (Wish){.gpus = 4, .hours = 5, .limit = 5});
    assert_string_equal(schedule(world), "+1+2+6+8");
    assert_int_equal(queue_forecast(world->queue, 3, world->now), world->now + 5 * HOUR);
    assert_int_equal(queue_forecast(world->queue, 4, world->now), world->now + 2 * HOUR);
    assert_int_equal(queue_forecast(world->queue, 5, world->now), 0);
}

static void test_a_quota_holds_up_only_those_who_share_it(void **state G_GNUC_UNUSED)
{
    g_autoptr(World) world = world_new(0);
    limit_gpus(world, 0, 4);
    submit(world, (Wish){.gpus = 8, .hours = 1});
    submit(world, (Wish){.gpus = 1, .hours = 1});
    submit(world, (Wish){.gpus = 4, .hours = 1});
    submit(world, (Wish){.gpus = 1, .hours = 1});
    submit(world, (Wish){1, .gpus = 12, .hours = 9});
    assert_string_equal(schedule(world), "+2+5");
    assert_waits(world, 1, "needs 8 GPUs, and the quota is 4");
    assert_waits(world, 3, "waiting for 4 GPUs within the quota (1 of 4 GPUs in use)");
    assert_waits(world, 4, "waiting behind a job that needs what is left of the quota");
    assert_string_equal(pass_an_hour(world), "+3");
}

static void test_only_jobs_in_the_way_are_preempted_and_all_at_once(void **state G_GNUC_UNUSED)
{
    g_autoptr(World) world = world_new(0);
    for (int count = 1; count <= 16; count++)
        submit(world, (Wish){.gpus = 1, .hours = 99, .is_preemptible = count != 16});
    (void)schedule(world);
    submit(world, (Wish){1, .gpus = 1, .hours = 99});
    assert_string_equal(schedule(world), "");
    submit(world, (Wish){1, .gpus = 4, .hours = 99, .priority = 1});
    submit(world, (Wish){1, .gpus = 4, .hours = 99, .priority = 1});
    assert_string_equal(schedule(world), "-9-10-11-12-5-6-7-8");
    assert_string_equal(schedule(world), "");
    g_autofree char *first = g_strdup(pass_an_hour(world));
    g_autofree char *both = g_strconcat(first, pass_an_hour(world), NULL);
    assert_string_equal(both, "+18+19");
}

/* Seeded runs */

static Wish random_wish(World *world)
{
    static const int64_t sizes[] = {1, 1, 1, 2, 3, 4, 8};
    Wish wish = {.user = below(world, USER_COUNT), .gpus = sizes[below(world, G_N_ELEMENTS(sizes))]};
    wish.hours = 1 + below(world, 6);
    wish.limit = wish.hours + below(world, 3);
    return wish;
}

static void test_nothing_is_exceeded_and_every_job_gets_its_turn(void **state G_GNUC_UNUSED)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        g_autoptr(World) world = world_new(seed);
        for (int quota = 0; quota <= USER_COUNT; quota++)
            limit_gpus(world, quota, 8 + below(world, 10));
        for (int hour = 0; hour < 100; hour++) {
            for (int64_t count = below(world, 4); count > 0; count--) {
                Wish wish = random_wish(world);
                wish.limit *= below(world, 2);
                wish.priority = below(world, 3);
                wish.is_preemptible = below(world, 2);
                wish.model = wish.gpus <= GPUS_PER_NODE && below(world, 2)
                                 ? node_models[below(world, NODE_COUNT)]
                                 : NULL;
                submit(world, wish);
            }
            int64_t node = below(world, NODE_COUNT);
            world->is_drained[node] = below(world, 8) == 0;
            queue_drain(world->queue, node_names[node], world->is_drained[node]);
            (void)pass_an_hour(world);
            (void)queue_forecast(world->queue, world->last_id, world->now);
        }
        for (int node = 0; node < NODE_COUNT; node++)
            queue_drain(world->queue, node_names[node], world->is_drained[node] = false);
        for (int hour = 0; hour < 2000 && !queue_is_empty(world->queue); hour++)
            (void)pass_an_hour(world);
        assert_true(queue_is_empty(world->queue));
        assert_int_equal(world->quotas[USER_COUNT].used.of[MEASURE_JOBS], 0);
    }
}

static void test_later_jobs_never_delay_the_first_beyond_its_forecast(void **state G_GNUC_UNUSED)
{
    for (unsigned seed = 0; seed < 5 * SEEDS; seed++) {
        g_autoptr(World) world = world_new(seed);
        const TestJob *first = NULL;
        while (!first || first->phase != PHASE_WAITING) {
            Wish wish = random_wish(world);
            wish.user = 0;
            first = submit(world, wish);
            (void)schedule(world);
        }
        int64_t promised = queue_forecast(world->queue, first->terms.id, world->now);
        while (first->phase == PHASE_WAITING) {
            assert_true(world->now < promised);
            Wish wish = random_wish(world);
            wish.user = 0;
            submit(world, wish);
            (void)schedule(world);
            (void)pass_an_hour(world);
        }
    }
}

/* Its user has had far more than the others, whose jobs never stop coming. */
static void test_a_heavy_users_gang_does_not_starve(void **state G_GNUC_UNUSED)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        g_autoptr(World) world = world_new(seed);
        share_add_hours(&world->shares[0], 1e9, world->now);
        const TestJob *gang = NULL;
        for (int hour = 0; !gang || gang->phase == PHASE_WAITING; hour++) {
            assert_true(hour < 10 + 24 + 4 * 8);
            for (int count = 0; count < 4; count++) {
                Wish wish = random_wish(world);
                wish.user = 1 + below(world, USER_COUNT - 1);
                wish.limit *= seed % 2;
                submit(world, wish);
            }
            gang = hour == 10 ? submit(world, (Wish){.gpus = (int64_t)NODE_COUNT * GPUS_PER_NODE, .hours = 1})
                              : gang;
            (void)pass_an_hour(world);
        }
    }
}

static void test_busy_users_get_time_by_their_weights(void **state G_GNUC_UNUSED)
{
    g_autoptr(World) world = world_new(0);
    world->shares[2].weight = 2;
    for (int user = 0; user < USER_COUNT; user++) {
        for (int count = 0; count < 1000; count++)
            submit(world, (Wish){user, .gpus = 1 + below(world, 2 + user), .hours = 1 + below(world, 6)});
    }
    for (int hour = 0; hour < 500; hour++)
        (void)pass_an_hour(world);
    assert_float_equal((double)world->gpu_time[1] / (double)world->gpu_time[0], 1, 0.1);
    assert_float_equal((double)world->gpu_time[2] / (double)world->gpu_time[0], 2, 0.2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_use_fades_by_half_however_it_was_entered),
        cmocka_unit_test(test_users_take_turns_within_a_pass_and_priority_comes_first),
        cmocka_unit_test(test_each_model_has_a_reservation_which_short_jobs_may_use),
        cmocka_unit_test(test_a_quota_holds_up_only_those_who_share_it),
        cmocka_unit_test(test_only_jobs_in_the_way_are_preempted_and_all_at_once),
        cmocka_unit_test(test_nothing_is_exceeded_and_every_job_gets_its_turn),
        cmocka_unit_test(test_later_jobs_never_delay_the_first_beyond_its_forecast),
        cmocka_unit_test(test_a_heavy_users_gang_does_not_starve),
        cmocka_unit_test(test_busy_users_get_time_by_their_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
