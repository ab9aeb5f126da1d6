/* Seeded runs of the queue, in which nothing is overcommitted, nothing is wasted and nobody starves. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "queue/queue.h"
#include "queue/terms.h"

enum {
    SEEDS = 100,
    JOB_COUNT = 100,
    POOL_LIMIT = 3,
    ROLE_LIMIT = 3,
    REPLICA_LIMIT = 3,
    DEVICE_COUNT = 4, /* of each kind in a pool, at most; those with even ids are of the first model */
};

static const char *const pool_names[POOL_LIMIT] = {"a", "b", "c"};
static const char *const model_names[] = {"A10", "A100"};

typedef struct Ledger {
    int64_t millicores;
    int64_t memory;
    int shares[DEVICE_KIND_COUNT][DEVICE_COUNT];
} Ledger;

typedef struct TestJob {
    Demand demands[ROLE_LIMIT];
    size_t demand_count;
    int64_t priority;
    bool waiting;
    bool running;
    Seat seats[ROLE_LIMIT * REPLICA_LIMIT];
} TestJob;

/* Accounts kept apart from the queue's own. Ids are indexes. */
typedef struct World {
    GRand *random;
    Queue *queue;
    int pool_count;
    Ledger left[POOL_LIMIT];
    TestJob jobs[JOB_COUNT];
} World;

static void world_free(World *world)
{
    g_rand_free(world->random);
    queue_free(world->queue);
    g_free(world);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(World, world_free)

static int64_t below(World *world, int limit)
{
    return g_rand_int_range(world->random, 0, limit);
}

static void add_pool(World *world)
{
    Resources capacity = {(2 + below(world, 7)) * 1000, 2 + below(world, 7), 0, 0};
    Ledger *left = &world->left[world->pool_count];
    *left = (Ledger){.millicores = capacity.millicores, .memory = capacity.memory};
    PoolDevice devices[DEVICE_KIND_COUNT * DEVICE_COUNT];
    int count = 0;
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        for (int id = 0; id < DEVICE_COUNT; id++) {
            if (below(world, 4) == 0)
                continue;
            devices[count++] = (PoolDevice){.kind = kind, .id = id, .model = model_names[id % 2]};
            left->shares[kind][id] = WHOLE_DEVICE;
            capacity.milligpus += kind == DEVICE_GPU ? WHOLE_DEVICE : 0;
            capacity.npus += kind == DEVICE_NPU;
        }
    }
    queue_set_pool(world->queue, pool_names[world->pool_count++], capacity, devices);
}

static World *world_new(unsigned seed)
{
    World *world = g_new0(World, 1);
    world->random = g_rand_new_with_seed(seed);
    world->queue = queue_new();
    for (unsigned count = 0; count <= seed % POOL_LIMIT; count++)
        add_pool(world);
    return world;
}

static Demand random_demand(World *world, int replica_limit)
{
    Demand demand = {.count = 1 + below(world, replica_limit)};
    demand.amount.millicores = below(world, 5) * 500;
    demand.amount.memory = below(world, 3);
    switch (below(world, 8)) {
    case 0:
        demand.amount.milligpus = (1 + below(world, 3)) * 250;
        break;
    case 1:
        demand.amount.milligpus = (1 + below(world, 2)) * WHOLE_DEVICE;
        break;
    case 2:
        demand.amount.npus = 1 + below(world, 2);
        break;
    case 3:
        demand.devices = device_set_of(below(world, DEVICE_COUNT));
        demand.amount.milligpus = WHOLE_DEVICE;
        break;
    default:
        break;
    }
    if (demand_device_count(&demand) > 0 && below(world, 2))
        demand.model = model_names[below(world, 2)];
    if (below(world, 8) == 0)
        demand.pool = pool_names[below(world, world->pool_count)];
    return demand;
}

static Need need_of(const TestJob *job)
{
    return (Need){.demands = (Demand *)job->demands, .demand_count = job->demand_count};
}

static void put(World *world, int id)
{
    const TestJob *job = &world->jobs[id];
    queue_put(world->queue, &(Terms){.id = id, .priority = job->priority}, need_of(job),
              job->running ? job->seats : NULL);
}

static bool is_misfit(const World *world, const TestJob *job)
{
    g_autofree char *reason = queue_explain_misfit(world->queue, need_of(job));
    return reason != NULL;
}

/* The job is one that the pools could hold. */
static void submit(World *world, int id, int64_t priority, bool is_gang)
{
    TestJob *job = &world->jobs[id];
    do {
        *job = (TestJob){.priority = priority, .waiting = true};
        job->demand_count = is_gang ? 1 + below(world, ROLE_LIMIT) : 1;
        for (size_t role = 0; role < job->demand_count; role++)
            job->demands[role] = random_demand(world, is_gang ? REPLICA_LIMIT : 1);
    } while (is_misfit(world, job));
    put(world, id);
}

static void account_task(World *world, const Demand *demand, const Seat *seat, int sign)
{
    Ledger *left = &world->left[*seat->pool - 'a'];
    left->millicores -= sign * demand->amount.millicores;
    left->memory -= sign * demand->amount.memory;
    assert_true(left->millicores >= 0 && left->memory >= 0);
    assert_true(!demand->pool || g_str_equal(demand->pool, seat->pool));
    assert_true(!demand->model || g_str_equal(demand->model, seat->model));
    assert_true(!demand->devices || demand->devices == seat->devices);
    assert_int_equal(device_set_size(seat->devices), demand_device_count(demand));
    int *shares = left->shares[demand_device_kind(demand)];
    DEVICE_SET_FOREACH(id, seat->devices) {
        assert_string_equal(seat->model, model_names[id % 2]);
        shares[id] -= sign * demand_device_share(demand);
        assert_true(shares[id] >= 0);
    }
}

static void account(World *world, const TestJob *job, int sign)
{
    const Seat *seat = job->seats;
    for (size_t role = 0; role < job->demand_count; role++) {
        for (int64_t index = 0; index < job->demands[role].count; index++)
            account_task(world, &job->demands[role], seat++, sign);
    }
}

static void finish(World *world, int64_t id)
{
    TestJob *job = &world->jobs[id];
    if (job->running)
        account(world, job, -1);
    job->running = false;
    job->waiting = false;
    queue_remove(world->queue, id);
}

static void start(void *data, int64_t id, const Seat *seats, size_t count)
{
    World *world = data;
    TestJob *job = &world->jobs[id];
    assert_true(job->waiting);
    assert_int_equal(count, need_task_count(need_of(job)));
    memcpy(job->seats, seats, count * sizeof(Seat));
    job->waiting = false;
    job->running = true;
    account(world, job, 1);
}

static void schedule(World *world)
{
    queue_schedule(world->queue, 1, &(QueueListener){.start = start, .data = world});
}

static bool has_room(const World *world, int pool, const Demand *demand)
{
    const Ledger *left = &world->left[pool];
    int usable[2] = {0};
    for (int id = 0; id < DEVICE_COUNT; id++) {
        usable[id % 2] += left->shares[demand_device_kind(demand)][id] >= demand_device_share(demand) &&
                          (!demand->model || demand->model == model_names[id % 2]) &&
                          (!demand->devices || demand->devices == device_set_of(id));
    }
    return (!demand->pool || demand->pool == pool_names[pool]) &&
           demand->amount.millicores <= left->millicores && demand->amount.memory <= left->memory &&
           demand_device_count(demand) <= MAX(usable[0], usable[1]);
}

/* The first waiting job has a reason to, which for a single task is checked against the accounts here. */
static void assert_nothing_is_wasted(const World *world)
{
    int first = -1;
    for (int id = 0; id < JOB_COUNT; id++) {
        if (world->jobs[id].waiting && (first < 0 || world->jobs[id].priority > world->jobs[first].priority))
            first = id;
    }
    if (first < 0)
        return;
    g_autofree char *reason = queue_explain_wait(world->queue, first);
    assert_true(g_str_has_prefix(reason, "waiting for ") && strchr(reason, '('));
    const TestJob *job = &world->jobs[first];
    for (int pool = 0; pool < world->pool_count && need_task_count(need_of(job)) == 1; pool++)
        assert_false(has_room(world, pool, job->demands));
}

static void test_random_traffic_is_never_overcommitted(void **state G_GNUC_UNUSED)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        g_autoptr(World) world = world_new(seed);
        for (int id = 0; id < JOB_COUNT; id++) {
            submit(world, id, below(world, 3), id % 2);
            int other = (int)below(world, id + 1);
            if (world->jobs[other].waiting || world->jobs[other].running) {
                world->jobs[other].priority = below(world, 5);
                put(world, other);
            }
            for (int64_t count = below(world, 5); count > 0; count--)
                finish(world, below(world, id + 1));
            schedule(world);
            assert_nothing_is_wasted(world);
            g_autofree char *reason = queue_explain_wait(world->queue, other);
            assert_int_equal(reason != NULL, world->jobs[other].waiting);
        }
        for (int id = 0; id < JOB_COUNT; id++)
            finish(world, id);
        Resources used = queue_used(world->queue);
        assert_true(used.millicores == 0 && used.memory == 0 && used.milligpus == 0 && used.npus == 0);
    }
}

/* Small jobs keep coming and never end, yet the gang starts once those before it have ended. */
static void test_nobody_starves(void **state G_GNUC_UNUSED)
{
    const int gang = 10;
    for (unsigned seed = 0; seed < 10 * SEEDS; seed++) {
        g_autoptr(World) world = world_new(seed);
        for (int id = 0; id < gang; id++) {
            submit(world, id, 0, false);
            schedule(world);
            if (world->jobs[id].waiting)
                finish(world, id);
        }
        submit(world, gang, 0, true);
        for (int id = gang + 1; id <= 4 * gang; id++) {
            submit(world, id, 0, false);
            if ((id - gang) % 3 == 0)
                finish(world, (id - gang) / 3 - 1);
            schedule(world);
        }
        assert_true(world->jobs[gang].running);
    }
}

/* With nothing running, something always starts. */
static void test_gangs_never_block_each_other(void **state G_GNUC_UNUSED)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        g_autoptr(World) world = world_new(seed);
        for (int id = 0; id < JOB_COUNT / 4; id++)
            submit(world, id, below(world, 3), true);
        while (!queue_is_empty(world->queue)) {
            schedule(world);
            int id = 0;
            while (id < JOB_COUNT - 1 && !world->jobs[id].running)
                id++;
            assert_true(world->jobs[id].running);
            finish(world, id);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_traffic_is_never_overcommitted),
        cmocka_unit_test(test_nobody_starves),
        cmocka_unit_test(test_gangs_never_block_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
