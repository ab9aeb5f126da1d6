#include "server/accounts/attempts.h"

#include "net/tcp.h"

enum {
    DEBT_COUNT_LIMIT = 100000,
    SWEEP_SECONDS = 60,
};

typedef struct Allowance {
    bool is_by_name;
    bool is_by_address;
    int64_t burst;
    int64_t seconds; /* until one more is allowed */
} Allowance;

static const Allowance allowances[] = {
    {.is_by_name = true, .is_by_address = true, .burst = 5, .seconds = 60},
    {.is_by_name = true, .burst = 30, .seconds = 30},
    {.is_by_address = true, .burst = 30, .seconds = 10},
};

static const Allowance recording = {.is_by_name = true, .is_by_address = true, .burst = 10, .seconds = 60};
/* Nobody's, since a user's begins with a letter. */
#define RECORDING_NAME "*"

struct Attempts {
    GHashTable *debts; /* by "NAME ADDRESS", the second at which that allowance will be whole again */
    int64_t swept_at;
};

Attempts *attempts_new(void)
{
    Attempts *attempts = g_new(Attempts, 1);
    *attempts = (Attempts){.debts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return attempts;
}

void attempts_free(Attempts *attempts)
{
    g_hash_table_unref(attempts->debts);
    g_free(attempts);
}

static int64_t now(void)
{
    return g_get_monotonic_time() / G_USEC_PER_SEC;
}

static char *make_key(const Allowance *allowance, const char *name, const char *address)
{
    g_autofree char *party = tcp_address_party(address ? address : "socket");
    return g_strconcat(allowance->is_by_name ? name : "", " ", allowance->is_by_address ? party : "", NULL);
}

static int64_t debt_of(const Attempts *attempts, const char *key)
{
    int64_t seconds = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(attempts->debts, key)) - now();
    return MAX(seconds, 0);
}

static gboolean is_paid(void *key G_GNUC_UNUSED, void *time, void *unused G_GNUC_UNUSED)
{
    return (int64_t)GPOINTER_TO_SIZE(time) <= now();
}

static int64_t seconds_to_wait(Attempts *attempts, const Allowance *allowance, const char *name,
                               const char *address)
{
    if (now() - attempts->swept_at >= SWEEP_SECONDS) {
        g_hash_table_foreach_remove(attempts->debts, is_paid, NULL);
        attempts->swept_at = now();
    }
    if (g_hash_table_size(attempts->debts) >= DEBT_COUNT_LIMIT)
        return SWEEP_SECONDS;
    g_autofree char *key = make_key(allowance, name, address);
    int64_t seconds = debt_of(attempts, key) - (allowance->burst - 1) * allowance->seconds;
    return MAX(seconds, 0);
}

static void charge(Attempts *attempts, const Allowance *allowance, const char *name, const char *address,
                   int64_t count)
{
    char *key = make_key(allowance, name, address);
    int64_t debt = debt_of(attempts, key) + count * allowance->seconds;
    g_hash_table_replace(attempts->debts, key, GSIZE_TO_POINTER(now() + MAX(debt, 0)));
}

int64_t attempts_take(Attempts *attempts, const char *name, const char *address)
{
    int64_t longest = 0;
    for (size_t index = 0; index < G_N_ELEMENTS(allowances); index++) {
        int64_t seconds = seconds_to_wait(attempts, &allowances[index], name, address);
        longest = MAX(longest, seconds);
    }
    for (size_t index = 0; index < G_N_ELEMENTS(allowances) && longest == 0; index++)
        charge(attempts, &allowances[index], name, address, 1);
    return longest;
}

void attempts_give_back(Attempts *attempts, const char *name, const char *address)
{
    for (size_t index = 0; index < G_N_ELEMENTS(allowances); index++)
        charge(attempts, &allowances[index], name, address, -1);
}

static gboolean has_prefix(void *key, void *time G_GNUC_UNUSED, void *prefix)
{
    return g_str_has_prefix(key, prefix);
}

void attempts_forgive(Attempts *attempts, const char *name)
{
    g_autofree char *prefix = g_strconcat(name, " ", NULL);
    g_hash_table_foreach_remove(attempts->debts, has_prefix, prefix);
}

bool attempts_may_record(Attempts *attempts, const char *address)
{
    if (seconds_to_wait(attempts, &recording, RECORDING_NAME, address) > 0)
        return false;
    charge(attempts, &recording, RECORDING_NAME, address, 1);
    return true;
}
