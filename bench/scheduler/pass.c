/* One pass over a long line of unlike jobs, of many users with quotas, for a large cluster. */
#include <stdio.h>
#include <time.h>

#include "scheduler.h"

enum {
    NODE_COUNT = 1000,
    WAITING_COUNT = 10000,
    USER_COUNT = 200,
    ENDS_PER_ROUND = 20,
    BUSY_ROUNDS = 20, /* for each round on an idle cluster */
};

static const char *const models[][2] = {
    {"NVIDIA A100-SXM4-80GB", "A100"}, {"NVIDIA H100 80GB HBM3", "H100"}, {"Tesla V100-SXM2-32GB", "V100"}};

typedef struct Cluster {
    GRand *random;
    Queue *queue;
    FairShare shares[USER_COUNT];
    Quota user_quotas[USER_COUNT];
    Quota queue_quotas[G_N_ELEMENTS(models)];
    GArray *running; /* of ids */
    int64_t waiting;
    int64_t last_id;
    int64_t now;
} Cluster;

static int64_t below(Cluster *cluster, int limit)
{
    return g_rand_int_range(cluster->random, 0, limit);
}

static Demand invent_demand(Cluster *cluster, const char *model)
{
    static const int64_t milligpus[] = {0,    0,    250,  500,  1000, 1000, 1000,
                                        1000, 2000, 2000, 4000, 4000, 8000, 8000};
    Demand demand = {.count = 1, .amount.milligpus = milligpus[below(cluster, G_N_ELEMENTS(milligpus))]};
    int64_t scale = MAX(demand.amount.milligpus / WHOLE_DEVICE, 1);
    demand.amount.millicores = (1 + below(cluster, 12)) * scale * 1000;
    demand.amount.memory = (1024 + below(cluster, 120 * 1024)) * scale << 20;
    demand.model = demand.amount.milligpus && below(cluster, 4) ? model : NULL;
    if (scale >= 4 && below(cluster, 4) == 0)
        demand.count = INT64_C(2) << below(cluster, below(cluster, 8) ? 2 : 6);
    return demand;
}

/* Hardly any two are alike. Some gangs have servers without GPUs beside their workers. */
static void submit(Cluster *cluster)
{
    int64_t user = below(cluster, USER_COUNT);
    int64_t group = below(cluster, G_N_ELEMENTS(models));
    Demand demands[] = {invent_demand(cluster, models[group][1]),
                        {.count = 2, .amount = {.millicores = 4000, .memory = INT64_C(8) << 30}}};
    Need need = {.demands = demands, .demand_count = demands->count > 1 && below(cluster, 4) == 0 ? 2 : 1};
    Terms terms = {
        .id = ++cluster->last_id,
        .priority = below(cluster, 10) == 0,
        .duration = below(cluster, 10) ? (1 + below(cluster, 48 * 60)) * 60 * SECOND : 0,
        .amount = need_total(need),
        .share = &cluster->shares[user],
        .quotas =
            {[QUOTA_OF_USER] = &cluster->user_quotas[user], [QUOTA_OF_GROUP] = &cluster->queue_quotas[group]},
        .is_preemptible = below(cluster, 10) == 0,
    };
    queue_put(cluster->queue, &terms, need, NULL);
    cluster->waiting++;
}

static Quota quota_of(int64_t gpus)
{
    Quota quota = {0};
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
        quota.limit.of[measure] = measure == MEASURE_GPUS ? gpus * WHOLE_DEVICE : QUOTA_UNLIMITED;
    return quota;
}

static Cluster *cluster_new(unsigned seed)
{
    Cluster *cluster = g_new(Cluster, 1);
    *cluster = (Cluster){g_rand_new_with_seed(seed), queue_new(),
                         .running = g_array_new(false, false, sizeof(int64_t)), .now = 1000 * HOUR};
    for (int64_t node = 0; node < NODE_COUNT; node++)
        add_node(cluster->queue, node, models[node * G_N_ELEMENTS(models) / NODE_COUNT][0]);
    for (int user = 0; user < USER_COUNT; user++) {
        cluster->shares[user] = (FairShare){.weight = 1, .half_life = HOUR * 24 * 7};
        share_add_hours(&cluster->shares[user], (double)below(cluster, 100), cluster->now);
        cluster->user_quotas[user] = quota_of(user % 4 ? 512 : 32);
    }
    for (size_t group = 0; group < G_N_ELEMENTS(models); group++)
        cluster->queue_quotas[group] = quota_of(4000);
    return cluster;
}

static void cluster_free(Cluster *cluster)
{
    queue_free(cluster->queue);
    g_rand_free(cluster->random);
    g_array_unref(cluster->running);
    g_free(cluster);
}

static void note_start(void *data, int64_t id, const Seat *seats G_GNUC_UNUSED, size_t count G_GNUC_UNUSED)
{
    Cluster *cluster = data;
    g_array_append_val(cluster->running, id);
    cluster->waiting--;
}

/* It goes on holding its seats until it is among those that end. */
static void ignore_preemption(void *data G_GNUC_UNUSED, int64_t id G_GNUC_UNUSED)
{
}

static double time_pass(Cluster *cluster)
{
    while (cluster->waiting < WAITING_COUNT)
        submit(cluster);
    clock_t began = clock();
    queue_schedule(cluster->queue, cluster->now, &(QueueListener){note_start, ignore_preemption, cluster});
    return (double)(clock() - began) * 1000 / CLOCKS_PER_SEC;
}

static void end_some(Cluster *cluster)
{
    cluster->now += 60 * SECOND;
    for (int count = 0; count < ENDS_PER_ROUND; count++) {
        guint index = (guint)below(cluster, (int)cluster->running->len);
        queue_remove(cluster->queue, g_array_index(cluster->running, int64_t, index));
        g_array_remove_index_fast(cluster->running, index);
    }
}

static void add_sample(GString *samples, double value)
{
    g_string_append_printf(samples, "%s%.3f", samples->len ? ", " : "", value);
}

void pass_report(int rounds)
{
    g_autoptr(GString) idle = g_string_new(NULL);
    g_autoptr(GString) started = g_string_new(NULL);
    g_autoptr(GString) busy = g_string_new(NULL);
    for (int round = 0; round < rounds; round++) {
        Cluster *cluster = cluster_new(round);
        add_sample(idle, time_pass(cluster));
        add_sample(started, cluster->running->len);
        for (int count = 0; count < BUSY_ROUNDS; count++) {
            end_some(cluster);
            add_sample(busy, time_pass(cluster));
        }
        cluster_free(cluster);
    }
    printf("{\"idle\": [%s], \"started\": [%s], \"busy\": [%s]}\n", idle->str, started->str, busy->str);
}
