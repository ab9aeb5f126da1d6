#include "queue/resources.h"

/* Many tasks that each ask for absurdly much stay absurd, and do not wrap round. */
static int64_t add(int64_t left, int64_t right)
{
    int64_t sum = 0;
    return __builtin_add_overflow(left, right, &sum) ? INT64_MAX : sum;
}

static int64_t multiply(int64_t left, int64_t right)
{
    int64_t product = 0;
    return __builtin_mul_overflow(left, right, &product) ? INT64_MAX : product;
}

Resources resources_plus(Resources left, Resources right)
{
    return (Resources){add(left.millicores, right.millicores), add(left.memory, right.memory),
                       add(left.milligpus, right.milligpus), add(left.npus, right.npus)};
}

Resources resources_times(Resources amount, int64_t factor)
{
    return (Resources){multiply(amount.millicores, factor), multiply(amount.memory, factor),
                       multiply(amount.milligpus, factor), multiply(amount.npus, factor)};
}

/* By whole words, since an A10 is not an A100. */
bool model_has_words(const char *model, const char *words)
{
    if (!words)
        return true;
    size_t length = strlen(words);
    for (const char *start = model; *start; start++) {
        if ((start == model || !g_ascii_isalnum(start[-1])) &&
            g_ascii_strncasecmp(start, words, length) == 0 && !g_ascii_isalnum(start[length]))
            return true;
    }
    return false;
}

int64_t need_task_count(Need need)
{
    int64_t count = 0;
    for (size_t index = 0; index < need.demand_count; index++)
        count += need.demands[index].count;
    return count;
}

Resources need_total(Need need)
{
    Resources total = {0};
    for (const Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++)
        total = resources_plus(total, resources_times(demand->amount, demand->count));
    return total;
}

bool need_is_barred_from(Need need, const char *pool)
{
    return need.barred && g_hash_table_size(need.barred) > 0 && g_hash_table_contains(need.barred, pool);
}

bool need_equal(Need left, Need right)
{
    return left.demand_count == right.demand_count && left.barred == right.barred &&
           memcmp(left.demands, right.demands, left.demand_count * sizeof(Demand)) == 0;
}

uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    uint64_t product = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return product ^ (product >> 32);
}

uint64_t need_hash(Need need)
{
    uint64_t hash = 0;
    for (const Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++) {
        const uint64_t parts[] = {demand->count, demand->amount.millicores, demand->amount.memory,
                                  demand->amount.milligpus, (uintptr_t)demand->pool};
        for (size_t index = 0; index < G_N_ELEMENTS(parts); index++)
            hash = hash_mix(hash, parts[index]);
    }
    return hash;
}

Need need_copy(Need need)
{
    Demand *demands = g_memdup2(need.demands, need.demand_count * sizeof(Demand));
    for (size_t index = 0; index < need.demand_count; index++) {
        demands[index].model = g_intern_string(demands[index].model);
        demands[index].pool = g_intern_string(demands[index].pool);
        demands[index].avoided = g_intern_string(demands[index].avoided);
    }
    need.demands = demands;
    return need;
}

void need_clear(Need *need)
{
    g_free(need->demands);
    *need = (Need){0};
}
