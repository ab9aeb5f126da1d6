#include "queue/share.h"

#define HOUR (60.0 * 60 * 1000)

enum {
    CORES_PER_DEVICE = 16,
    /* What runs is charged ahead, so that users with like pasts take turns within one pass. */
    HOURS_AHEAD = 1,
    LAST_HALVING = 62,
};

static double cost_of(Resources amount)
{
    return (double)amount.milligpus / WHOLE_DEVICE + (double)amount.npus +
           (double)amount.millicores / 1000 / CORES_PER_DEVICE;
}

/* As exp2(), whose library would slow the start of every command. */
static double fade(const FairShare *share, int64_t age)
{
    int64_t halvings = age / share->half_life;
    if (age <= 0 || halvings > LAST_HALVING)
        return age <= 0;
    double exponent = -G_LN2 * (double)(age % share->half_life) / (double)share->half_life;
    double sum = 1;
    double term = 1;
    for (int order = 1; ABS(term) > DBL_EPSILON; order++) {
        term *= exponent / order;
        sum += term;
    }
    return sum / (double)(INT64_C(1) << halvings);
}

static void mark(FairShare *share, double cost, int64_t time)
{
    share->balance *= fade(share, time - share->latest);
    share->latest = MAX(share->latest, time);
    share->balance += cost * fade(share, share->latest - time);
}

void share_hold(FairShare *share, Resources amount, int64_t since, int sign)
{
    share->rate += sign * cost_of(amount);
    mark(share, -sign * cost_of(amount), since);
}

void share_add_past(FairShare *share, Resources amount, int64_t start, int64_t end)
{
    mark(share, -cost_of(amount), start);
    mark(share, cost_of(amount), end);
}

void share_add_hours(FairShare *share, double hours, int64_t time)
{
    mark(share, hours * HOUR * G_LN2 / (double)share->half_life, time);
}

double share_use(const FairShare *share, int64_t now)
{
    double level = share->rate + share->balance * fade(share, now - share->latest);
    return MAX(level, 0) * (double)share->half_life / G_LN2 / HOUR;
}

double share_standing(const FairShare *share, int64_t now)
{
    return (share_use(share, now) + share->rate * HOURS_AHEAD) / share->weight;
}
