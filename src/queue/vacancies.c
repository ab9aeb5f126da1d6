#include "queue/vacancies.h"

#include "queue/packing.h"

enum {
    WORD_BITS = 64,
    /* Amounts of cores and of memory are graded by their four highest bits. */
    GRADE_BITS = 3,
    GRADE_COUNT = 64 << GRADE_BITS,
};

typedef uint64_t Word;

typedef struct Keep {
    int64_t time;
    Room spare;
} Keep;

/* Each list has a bit for each pool, which is cleared once that is known to lack what the list is about. */
typedef struct Shortlists {
    GHashTable *by_devices; /* from a Demand with nothing else */
    Word *by_cores[GRADE_COUNT];
    Word *by_memory[GRADE_COUNT];
} Shortlists;

struct Vacancies {
    Pools *pools;
    size_t word_count;
    Keep **keeps;           /* by pool; NULL where nothing is kept */
    int64_t last_keep_time; /* 0 without any */
    Shortlists of_free;     /* for jobs that end by then */
    Shortlists of_spare;    /* for the others */
    GPtrArray *owned;
    Word *chosen;  /* the pools that the present search will try */
    Place *places; /* the same */
};

/* For one demand. */
typedef struct Inquiry {
    const Demand *demand;
    Demand devices; /* what it asks for of those, and nothing else */
    int64_t end;
    bool is_brief; /* the lists are those of the free rooms */
    Word *by_devices;
    Word *by_cores;
    Word *by_memory;
} Inquiry;

static guint hash_devices(const void *key)
{
    const Demand *demand = key;
    return (guint)hash_mix((uintptr_t)demand->model, demand->amount.milligpus - demand->amount.npus);
}

static gboolean have_same_devices(const void *left_key, const void *right_key)
{
    const Demand *left = left_key;
    const Demand *right = right_key;
    return left->model == right->model && left->amount.milligpus == right->amount.milligpus &&
           left->amount.npus == right->amount.npus;
}

static void *own(Vacancies *vacancies, void *memory)
{
    g_ptr_array_add(vacancies->owned, memory);
    return memory;
}

Vacancies *vacancies_new(Pools *pools)
{
    Vacancies *vacancies = g_new0(Vacancies, 1);
    vacancies->pools = pools;
    vacancies->word_count = pools->count / WORD_BITS + 1;
    vacancies->owned = g_ptr_array_new_with_free_func(g_free);
    vacancies->keeps = own(vacancies, g_new0(Keep *, pools->count));
    vacancies->chosen = own(vacancies, g_new0(Word, vacancies->word_count));
    vacancies->places = own(vacancies, g_new(Place, pools->count));
    vacancies->of_free.by_devices = g_hash_table_new(hash_devices, have_same_devices);
    vacancies->of_spare.by_devices = g_hash_table_new(hash_devices, have_same_devices);
    return vacancies;
}

void vacancies_free(Vacancies *vacancies)
{
    g_hash_table_unref(vacancies->of_free.by_devices);
    g_hash_table_unref(vacancies->of_spare.by_devices);
    g_ptr_array_unref(vacancies->owned);
    g_free(vacancies);
}

static Word *list_all_pools(Vacancies *vacancies)
{
    Word *list = own(vacancies, g_new(Word, vacancies->word_count));
    memset(list, 0xff, vacancies->word_count * sizeof(Word));
    list[vacancies->word_count - 1] = ((Word)1 << (vacancies->pools->count % WORD_BITS)) - 1;
    return list;
}

static int ignored_bits(int64_t amount)
{
    return MAX(WORD_BITS - 1 - __builtin_clzll(amount | 1) - GRADE_BITS, 0);
}

static int64_t least_of_grade(int64_t amount)
{
    return amount >> ignored_bits(amount) << ignored_bits(amount);
}

static Word *list_by_grade(Vacancies *vacancies, Word **lists, int64_t amount)
{
    Word **list = &lists[(ignored_bits(amount) << GRADE_BITS) + (amount >> ignored_bits(amount))];
    if (!*list)
        *list = list_all_pools(vacancies);
    return *list;
}

static void begin_inquiry(Inquiry *inquiry, Vacancies *vacancies, const Demand *demand, int64_t end)
{
    inquiry->demand = demand;
    inquiry->devices =
        (Demand){.amount = {.milligpus = demand->amount.milligpus, .npus = demand->amount.npus},
                 .model = demand->model};
    inquiry->end = end;
    inquiry->is_brief = end <= vacancies->last_keep_time;
    Shortlists *lists = inquiry->is_brief ? &vacancies->of_free : &vacancies->of_spare;
    inquiry->by_cores = list_by_grade(vacancies, lists->by_cores, demand->amount.millicores);
    inquiry->by_memory = list_by_grade(vacancies, lists->by_memory, demand->amount.memory);
    inquiry->by_devices = g_hash_table_lookup(lists->by_devices, &inquiry->devices);
    if (inquiry->by_devices)
        return;
    inquiry->by_devices = list_all_pools(vacancies);
    g_hash_table_insert(lists->by_devices, own(vacancies, g_memdup2(&inquiry->devices, sizeof(Demand))),
                        inquiry->by_devices);
}

static Room *room_until(const Vacancies *vacancies, size_t pool, int64_t end)
{
    Keep *keep = vacancies->keeps[pool];
    return keep && end > keep->time ? &keep->spare : &vacancies->pools->free[pool];
}

/* For a pool that has no room for the demand. */
static void strike_off(const Vacancies *vacancies, const Inquiry *inquiry, size_t pool)
{
    const Room *room = room_until(vacancies, pool, inquiry->is_brief ? 0 : inquiry->end);
    Resources amount = inquiry->demand->amount;
    Word others = ~((Word)1 << (pool % WORD_BITS));
    if (least_of_grade(amount.millicores) > MAX(room->millicores, 0))
        inquiry->by_cores[pool / WORD_BITS] &= others;
    if (least_of_grade(amount.memory) > MAX(room->memory, 0))
        inquiry->by_memory[pool / WORD_BITS] &= others;
    if (pools_count_room(vacancies->pools, pool, room, &inquiry->devices, 1) == 0)
        inquiry->by_devices[pool / WORD_BITS] &= others;
}

/* Chooses the first pools that have room for the demand's tasks, and at least so many pools if there are.
 * False if there is too little room. */
static bool choose_pools(Vacancies *vacancies, const Inquiry *inquiry, Need need, int64_t pools_wanted)
{
    const Pools *pools = vacancies->pools;
    int64_t tasks_left = inquiry->demand->count;
    for (size_t word = 0; word < vacancies->word_count; word++) {
        Word listed = inquiry->by_devices[word] & inquiry->by_cores[word] & inquiry->by_memory[word];
        for (; listed; listed &= listed - 1) {
            size_t pool = word * WORD_BITS + __builtin_ctzll(listed);
            const Room *room = room_until(vacancies, pool, inquiry->end);
            int64_t count = pools_count_room(pools, pool, room, inquiry->demand, MAX(tasks_left, 1));
            if (count == 0)
                strike_off(vacancies, inquiry, pool);
            if (count == 0 || need_is_barred_from(need, pools->list[pool].name))
                continue;
            vacancies->chosen[word] |= listed & -listed;
            tasks_left -= count;
            if (--pools_wanted <= 0 && tasks_left <= 0)
                return true;
        }
    }
    return tasks_left <= 0;
}

/* Unlike tasks get in one another's way, but not if each could have a pool to itself. */
static bool choose_for_all(Vacancies *vacancies, Need need, int64_t end)
{
    memset(vacancies->chosen, 0, vacancies->word_count * sizeof(Word));
    for (const Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++) {
        Inquiry inquiry;
        begin_inquiry(&inquiry, vacancies, demand, end);
        if (!choose_pools(vacancies, &inquiry, need, need.demand_count > 1 ? need_task_count(need) : 1))
            return false;
    }
    return true;
}

Spot *vacancies_find(Vacancies *vacancies, Need need, int64_t end)
{
    if (!choose_for_all(vacancies, need, end))
        return NULL;
    size_t count = 0;
    for (size_t word = 0; word < vacancies->word_count; word++) {
        for (Word chosen = vacancies->chosen[word]; chosen; chosen &= chosen - 1) {
            size_t pool = word * WORD_BITS + __builtin_ctzll(chosen);
            vacancies->places[count++] = (Place){pool, room_until(vacancies, pool, end)};
        }
    }
    return packing_find_among(vacancies->pools, vacancies->places, count, need);
}

bool vacancies_exist(Vacancies *vacancies, Resources amount)
{
    return choose_for_all(vacancies,
                          (Need){.demands = &(Demand){.count = 1, .amount = amount}, .demand_count = 1}, 0);
}

void vacancies_note_taken(Vacancies *vacancies, Need need, const Spot *spots, int64_t end)
{
    for (const Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++) {
        for (int64_t index = 0; index < demand->count; index++, spots++) {
            Keep *keep = vacancies->keeps[spots->pool];
            if (keep && end > keep->time)
                room_charge(&keep->spare, demand, spots->devices, 1);
            else if (keep)
                room_restrict(&keep->spare, &vacancies->pools->free[spots->pool]);
        }
    }
}

void vacancies_keep(Vacancies *vacancies, Need need, const Spot *spots, const Room *rooms, int64_t time)
{
    vacancies->last_keep_time = MAX(vacancies->last_keep_time, time);
    for (int64_t rank = need_task_count(need) - 1; rank >= 0; rank--) {
        size_t pool = spots[rank].pool;
        if (!vacancies->keeps[pool]) {
            vacancies->keeps[pool] = own(vacancies, g_new(Keep, 1));
            *vacancies->keeps[pool] = (Keep){time, vacancies->pools->free[pool]};
        }
        Keep *keep = vacancies->keeps[pool];
        keep->time = MIN(keep->time, time);
        room_restrict(&keep->spare, &rooms[pool]);
    }
}

Room *vacancies_copy_unkept(const Vacancies *vacancies)
{
    const Pools *pools = vacancies->pools;
    Room *rooms = g_memdup2(pools->free, pools->count * sizeof(Room));
    for (size_t pool = 0; pool < pools->count; pool++) {
        if (vacancies->keeps[pool])
            room_close(&rooms[pool]);
    }
    return rooms;
}
