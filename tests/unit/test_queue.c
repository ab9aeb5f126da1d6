/* The queue, by examples. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "queue/queue.h"
#include "queue/terms.h"

#define GIB (INT64_C(1) << 30)
#define SIZE(cores, gibibytes) ((Resources){.millicores = (int64_t)((cores)*1000), .memory = (gibibytes)*GIB})
#define TASKS(number, cores, gibibytes) ((Demand){.count = (number), .amount = SIZE(cores, gibibytes)})
#define GPU_TASKS(number, gpus, name) \
    ((Demand){(number), {.millicores = 1000, .milligpus = (int64_t)((gpus)*1000)}, .model = (name)})
#define GANG(...)                               \
    ((Need){.demands = (Demand[]){__VA_ARGS__}, \
            .demand_count = sizeof((Demand[]){__VA_ARGS__}) / sizeof(Demand)})
#define NEED(cores, gibibytes) GANG(TASKS(1, cores, gibibytes))
#define GPUS(gpus, name) GANG(GPU_TASKS(1, gpus, name))
#define IN(name) (&(Seat){.pool = (name)})

/* "7a0a1 ": job 7 has two tasks in pool a, on devices 0 and 1. */
static void note_start(void *text, int64_t id, const Seat *seats, size_t count)
{
    g_string_append_printf(text, "%d", (int)id);
    for (const Seat *seat = seats; seat < seats + count; seat++) {
        g_string_append(text, seat->pool);
        DEVICE_SET_FOREACH(device, seat->devices)
            g_string_append_printf(text, "%d", device);
    }
    g_string_append_c(text, ' ');
}

static void put(Queue *queue, int64_t id, int64_t priority, Need need, const Seat *seats)
{
    queue_put(queue, &(Terms){.id = id, .priority = priority}, need, seats);
}

static Need resuming_in(const char *pool, Need need)
{
    need.demands->pool = pool;
    need.resumes = true;
    return need;
}

static Need on_devices(DeviceSet devices, Need need)
{
    need.demands->devices = devices;
    return need;
}

static void assert_starts(Queue *queue, const char *expected)
{
    g_autoptr(GString) started = g_string_new(NULL);
    queue_schedule(queue, 1, &(QueueListener){.start = note_start, .data = started});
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
    put(queue, 1, -1, NEED(1, 0), NULL);
    put(queue, 2, 0, NEED(1, 1), NULL);
    put(queue, 3, 0, NEED(1, 0), NULL);
    put(queue, 4, 0, NEED(1, 0), NULL);
    put(queue, 4, INT64_MAX, NEED(1, 0), NULL);
    assert_starts(queue, "4a 2a 3a");
    assert_starts(queue, "");
    queue_remove(queue, 3);
    queue_remove(queue, 99);
    assert_starts(queue, "1a");
}

static void test_gaps_are_filled_only_with_what_the_first_will_not_need(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_pool(SIZE(4, 4));
    put(queue, 1, 0, NEED(2, 0), IN("a"));
    put(queue, 2, 0, NEED(3, 0), NULL);
    put(queue, 3, 0, NEED(1, 0), NULL);
    put(queue, 4, 0, NEED(1, 0), NULL);
    put(queue, 5, 0, NEED(0, 1), NULL);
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
    put(queue, 1, 0, NEED(8, 0), NULL);
    put(queue, 2, 0, NEED(2, 0), NULL);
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
    put(queue, 1, 0, NEED(1, 1), IN("gone"));
    queue_set_pool(queue, "a", SIZE(2, 4), NULL);
    put(queue, 2, 0, NEED(3, 4), IN("a"));
    put(queue, 3, 0, NEED(1, 1), NULL);
    put(queue, 4, 0, NEED(0, 0), NULL);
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
    put(queue, 1, 0, resuming_in("b", NEED(1, 0)), NULL);
    put(queue, 2, 0, resuming_in("b", NEED(1, 0)), NULL);
    put(queue, 3, 0, NEED(1, 0), NULL);
    assert_starts(queue, "1b 3a");
    assert_text(queue_explain_wait(queue, 2), "waiting for 1 CPU (0 of 1 free) on b, which has its files");
    assert_text(queue_explain_misfit(queue, resuming_in("b", NEED(2, 0))),
                "needs 2 CPUs, and there is only 1 on b, which has its files");
    queue_remove(queue, 1);
    assert_starts(queue, "2b");
}

static void test_a_job_keeps_off_pools_that_its_user_cannot_reach(void **state G_GNUC_UNUSED)
{
    g_autoptr(GHashTable) barred = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Queue) queue = queue_with_pool(SIZE(2, 4));
    g_hash_table_add(barred, "a");
    Need need = NEED(1, 0);
    need.barred = barred;
    put(queue, 1, 0, need, NULL);
    put(queue, 2, 0, NEED(1, 0), NULL);
    put(queue, 3, 0, NEED(1, 0), NULL);
    assert_starts(queue, "2a 3a");
    assert_null(queue_explain_misfit(queue, need));
    assert_text(queue_explain_wait(queue, 1), "waiting for a connection to the machines that could run it");
    queue_remove(queue, 2);
    assert_starts(queue, "");
    g_hash_table_remove(barred, "a");
    assert_starts(queue, "1a");
}

static Queue *queue_with_cards(void)
{
    Queue *queue = queue_new();
    queue_set_pool(queue, "a", (Resources){8000, GIB, 3000, 2},
                   (PoolDevice[]){{.id = 0, .model = "NVIDIA A100-80GB"},
                                  {.id = 1, .model = "A10"},
                                  {.id = 2, .model = "NVIDIA A100-80GB"},
                                  {.kind = DEVICE_NPU, .id = 0, .model = "Ascend910"},
                                  {.kind = DEVICE_NPU, .id = 4, .model = "Ascend910"}});
    return queue;
}

static void test_gpus_are_packed_by_model(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_cards();
    put(queue, 1, 0, GPUS(1, "a100"), NULL);
    put(queue, 2, 0, GPUS(2, NULL), NULL);
    put(queue, 3, 0, GPUS(1, NULL), NULL);
    put(queue, 4, 0, GPUS(1, "A100"), NULL);
    put(queue, 5, 0, GPUS(1, "A10"), NULL);
    put(queue, 6, 0, NEED(1, 0), NULL);
    assert_starts(queue, "1a0 3a1 6a");
    assert_text(queue_explain_wait(queue, 2), "waiting for 2 GPUs (1 of 2 free)");
    assert_text(queue_explain_wait(queue, 4),
                "waiting behind job 2, which needs the resources that are free");
    assert_text(queue_explain_wait(queue, 5), "waiting for 1 A10 GPU (0 of 1 free)");
    queue_remove(queue, 1);
    assert_starts(queue, "2a02");
}

static void test_a_lack_of_gpus_names_those_that_there_are(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_cards();
    assert_text(queue_explain_misfit(queue, GPUS(3, NULL)),
                "needs 3 GPUs of one model, and a machine has at most 1 of A10, 2 of NVIDIA A100-80GB");
    assert_text(queue_explain_misfit(queue, GPUS(1, "H100")),
                "needs 1 H100 GPU, and a machine has at most 1 of A10, 2 of NVIDIA A100-80GB");
    assert_text(queue_explain_misfit(queue, on_devices(0x9, GPUS(2, NULL))),
                "needs GPUs 0,3, and a machine has only the ids 0,1,2");
    assert_text(queue_explain_misfit(queue, on_devices(0x2, GANG(GPU_TASKS(2, 1, NULL)))),
                "has 2 tasks that each need GPU 1, and too few machines for them");
    queue_set_pool(queue, "a", SIZE(8, 1), NULL);
    assert_text(queue_explain_misfit(queue, GPUS(1, NULL)), "needs 1 GPU, and there is none");
}

static void test_halves_on_two_cards_make_no_whole(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_cards();
    for (int64_t id = 1; id <= 4; id++)
        put(queue, id, 0, GPUS(0.5, "A100"), NULL);
    assert_starts(queue, "1a0 2a0 3a2 4a2");
    queue_remove(queue, 2);
    queue_remove(queue, 3);
    put(queue, 5, 0, GPUS(1, "A100"), NULL);
    put(queue, 6, 0, GPUS(0.75, "A100"), NULL);
    put(queue, 7, 0, GPUS(0.5, "A100"), NULL);
    put(queue, 8, 0, GPUS(0.5, "A100"), NULL);
    assert_starts(queue, "7a2");
    assert_int_equal(queue_pool_free(queue, "a").milligpus, 1000);
    assert_text(queue_explain_wait(queue, 5), "waiting for 1 A100 GPU (0 of 2 free)");
    assert_text(queue_explain_wait(queue, 6), "waiting for 0.75 A100 GPUs (no card has that much free)");
    queue_remove(queue, 1);
    assert_starts(queue, "5a0");
}

static void test_named_devices_are_awaited_and_corrections_count(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_cards();
    put(queue, 1, 0, GPUS(1, "A100"), NULL);
    put(queue, 2, 0, on_devices(0x3, GPUS(2, NULL)), NULL);
    assert_starts(queue, "1a0");
    assert_text(queue_explain_wait(queue, 2), "waiting for GPUs 0,1 (1 of 2 free)");
    put(queue, 1, 0, GPUS(1, "A100"), &(Seat){.pool = "a", .devices = 0x4});
    assert_starts(queue, "2a01");
}

static void test_npus_are_counted_apart_from_gpus(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_cards();
    Demand one = {.count = 1, .amount.npus = 1};
    Demand three = {.count = 1, .amount.npus = 3};
    put(queue, 1, 0, GPUS(1, NULL), NULL);
    put(queue, 2, 0, GANG(one, one), NULL);
    put(queue, 3, 0, GANG(one), NULL);
    assert_starts(queue, "1a0 2a0a4");
    assert_text(queue_explain_wait(queue, 3), "waiting for 1 NPU (0 of 2 free)");
    assert_text(queue_explain_misfit(queue, GANG(three)),
                "needs 3 NPUs, and a machine has at most 2 of Ascend910");
    assert_text(queue_explain_misfit(queue, GANG(one, one, one)),
                "needs 3 NPUs for its 3 tasks, and there are only 2");
}

static void test_connected_cards_go_together(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_new();
    PoolDevice cards[4];
    for (int id = 0; id < 4; id++) {
        cards[id] = (PoolDevice){.id = id, .model = "A100"};
        cards[id].closeness[(id + 2) % 4] = 9;
    }
    queue_set_pool(queue, "a", (Resources){.millicores = 8000, .milligpus = 4000}, cards);
    put(queue, 1, 0, GANG(GPU_TASKS(2, 2, NULL)), NULL);
    assert_starts(queue, "1a02a13");
}

static void test_a_gang_starts_whole_or_not_at_all(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_pool(SIZE(4, 4));
    queue_set_pool(queue, "b", SIZE(4, 4), NULL);
    put(queue, 1, 0, NEED(1, 0), IN("a"));
    put(queue, 2, 0, NEED(1, 0), IN("b"));
    put(queue, 3, 0, GANG(TASKS(3, 2, 0)), NULL);
    put(queue, 4, 0, GANG(TASKS(1, 1, 1), TASKS(2, 3, 0)), NULL);
    assert_starts(queue, "");
    assert_int_equal(queue_used(queue).millicores, 2000);
    assert_text(queue_explain_wait(queue, 3), "waiting for room for all 3 tasks (2 would fit now)");
    assert_text(queue_explain_wait(queue, 4), "waiting for 7 CPUs (6 of 8 free) for its 3 tasks");
    queue_remove(queue, 2);
    assert_starts(queue, "3abb");
    queue_remove(queue, 3);
    assert_starts(queue, "4bab");
}

static void test_a_gang_that_can_never_fit_is_told_why(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_pool(SIZE(3, 4));
    queue_set_pool(queue, "b", SIZE(3, 4), NULL);
    assert_text(queue_explain_misfit(queue, GANG(TASKS(1, 1, 0), TASKS(1, 4, 0))),
                "has a task that needs 4 CPUs, and there are only 3");
    assert_text(queue_explain_misfit(queue, GANG(TASKS(7, 1, 0))),
                "needs 7 CPUs for its 7 tasks, and there are only 6");
    assert_text(queue_explain_misfit(queue, GANG(TASKS(3, 0, 3))),
                "needs 9G of memory for its 3 tasks, and there is only 8G");
    assert_text(queue_explain_misfit(queue, GANG(TASKS(3, 2, 0))),
                "needs room for 3 tasks at once, and only 2 would fit");
    assert_null(queue_explain_misfit(queue, GANG(TASKS(1024, 0, 0))));
}

static void test_unlike_tasks_fit_where_the_first_choice_fails(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_pool(SIZE(4, 4));
    queue_set_pool(queue, "b", SIZE(3, 4), NULL);
    put(queue, 1, 0, GANG(TASKS(2, 2, 0), TASKS(1, 3, 0)), NULL);
    assert_starts(queue, "1aab");
}

static void test_whole_gangs_take_turns_among_small_jobs(void **state G_GNUC_UNUSED)
{
    g_autoptr(Queue) queue = queue_with_pool(SIZE(2, 4));
    queue_set_pool(queue, "b", SIZE(2, 4), NULL);
    put(queue, 1, 0, NEED(1, 0), IN("b"));
    put(queue, 2, 0, GANG(TASKS(4, 1, 0)), NULL);
    put(queue, 3, 0, NEED(1, 0), NULL);
    put(queue, 4, 0, GANG(TASKS(2, 2, 0)), NULL);
    put(queue, 5, 0, NEED(1, 0), NULL);
    const char *turns[] = {"", "2aabb", "3a", "4ab", "5a"};
    for (int64_t id = 1; id <= 5; id++) {
        assert_starts(queue, turns[id - 1]);
        queue_remove(queue, id);
    }
}

static void note_next(void *next, int64_t id, const Seat *seats G_GNUC_UNUSED, size_t count G_GNUC_UNUSED)
{
    assert_int_equal(id, (*(int64_t *)next)++);
}

/* Half a core stays free, so no pass can stop for want of room. */
static void test_a_long_line_drains_in_order(void **state G_GNUC_UNUSED)
{
    const int64_t count = INT64_C(100) * 1000;
    g_autoptr(Queue) queue = queue_with_pool(SIZE(4.5, 4));
    for (int64_t id = 0; id < count; id++)
        put(queue, id, 0, GANG(TASKS(1 + id % 3, 1, 0), TASKS(1, 1, 1)), NULL);
    put(queue, count, 0, NEED(0.1, 5), NULL);
    int64_t next = 0;
    for (int64_t id = 0; id < count; id++) {
        queue_schedule(queue, 1, &(QueueListener){.start = note_next, .data = &next});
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
        cmocka_unit_test(test_a_job_keeps_off_pools_that_its_user_cannot_reach),
        cmocka_unit_test(test_gpus_are_packed_by_model),
        cmocka_unit_test(test_a_lack_of_gpus_names_those_that_there_are),
        cmocka_unit_test(test_halves_on_two_cards_make_no_whole),
        cmocka_unit_test(test_named_devices_are_awaited_and_corrections_count),
        cmocka_unit_test(test_npus_are_counted_apart_from_gpus),
        cmocka_unit_test(test_connected_cards_go_together),
        cmocka_unit_test(test_a_gang_starts_whole_or_not_at_all),
        cmocka_unit_test(test_a_gang_that_can_never_fit_is_told_why),
        cmocka_unit_test(test_unlike_tasks_fit_where_the_first_choice_fails),
        cmocka_unit_test(test_whole_gangs_take_turns_among_small_jobs),
        cmocka_unit_test(test_a_long_line_drains_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
