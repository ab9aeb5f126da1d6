#include "queue/quota.h"

#include "base/units.h"

static const struct {
    const char *noun;
    int64_t unit;
} measures[MEASURE_COUNT] = {
    [MEASURE_GPUS] = {"GPU", WHOLE_DEVICE}, [MEASURE_NPUS] = {"NPU", 1}, [MEASURE_CORES] = {"CPU", 1000},
    [MEASURE_MEMORY] = {"of memory", 0},    [MEASURE_JOBS] = {"job", 1},
};

/* So large that no quota is met by it, and so small that sums do not wrap round. */
static int64_t bounded(int64_t amount)
{
    return MIN(amount, INT64_C(1) << 50);
}

Load load_of_job(Resources amount)
{
    return (Load){{
        [MEASURE_GPUS] = bounded(amount.milligpus),
        [MEASURE_NPUS] = bounded(amount.npus),
        [MEASURE_CORES] = bounded(amount.millicores),
        [MEASURE_MEMORY] = bounded(amount.memory),
        [MEASURE_JOBS] = 1,
    }};
}

void load_add(Load *load, const Load *other, int sign)
{
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
        load->of[measure] += sign * other->of[measure];
}

/* MEASURE_COUNT if there is none. */
static Measure find_excess(const Quota *quota, const Load *taken, const Load *load)
{
    Measure measure = 0;
    while (measure < MEASURE_COUNT &&
           (load->of[measure] == 0 || taken->of[measure] + load->of[measure] <= quota->limit.of[measure]))
        measure++;
    return measure;
}

bool quota_has_room(const Quota *quota, const Load *taken, const Load *load)
{
    return find_excess(quota, taken, load) == MEASURE_COUNT;
}

Load quota_taken_until(const Quota *quota, int64_t end)
{
    Load taken = quota->used;
    if (end > quota->needed_at)
        load_add(&taken, &quota->earmarked, 1);
    return taken;
}

bool quota_is_earmarked(const Quota *quota)
{
    return quota->earmarked.of[MEASURE_JOBS] > 0;
}

static char *describe_number(const Load *load, Measure measure)
{
    if (measure == MEASURE_MEMORY)
        return size_describe(load->of[measure]);
    return cores_format(load->of[measure] * (1000 / measures[measure].unit));
}

/* "1 GPU", "32G of memory". */
static char *describe_amount(const Load *load, Measure measure)
{
    g_autofree char *number = describe_number(load, measure);
    bool is_plural = measure != MEASURE_MEMORY && load->of[measure] != measures[measure].unit;
    return g_strconcat(number, " ", measures[measure].noun, is_plural ? "s" : "", NULL);
}

char *quota_explain_misfit(const Quota *quota, const Load *load)
{
    Measure measure = find_excess(quota, &(Load){0}, load);
    if (measure == MEASURE_COUNT)
        return NULL;
    g_autofree char *wanted = describe_amount(load, measure);
    g_autofree char *limit = describe_number(&quota->limit, measure);
    return g_strdup_printf("needs %s, and %s is %s", wanted, quota->title, limit);
}

char *quota_explain_shortage(const Quota *quota, const Load *load)
{
    Measure measure = find_excess(quota, &quota->used, load);
    if (measure == MEASURE_COUNT)
        return NULL;
    g_autofree char *wanted = measure == MEASURE_JOBS ? g_strdup("a place") : describe_amount(load, measure);
    g_autofree char *used = describe_number(&quota->used, measure);
    g_autofree char *limit = describe_amount(&quota->limit, measure);
    return g_strdup_printf("waiting for %s within %s (%s of %s in use)", wanted, quota->title, used, limit);
}
