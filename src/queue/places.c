#include "queue/places.h"

Resources resources_plus(Resources left, Resources right)
{
    return (Resources){left.millicores + right.millicores, left.memory + right.memory,
                       left.gpus + right.gpus};
}

Resources resources_minus(Resources left, Resources right)
{
    return (Resources){left.millicores - right.millicores, left.memory - right.memory,
                       left.gpus - right.gpus};
}

/* Less than nothing is left in an overcommitted pool, which still suits a job that needs none of it. */
static Resources at_least_none(Resources amount)
{
    return (Resources){MAX(amount.millicores, 0), MAX(amount.memory, 0), MAX(amount.gpus, 0)};
}

bool resources_fit(Resources amount, Resources room)
{
    room = at_least_none(room);
    return amount.millicores <= room.millicores && amount.memory <= room.memory && amount.gpus <= room.gpus;
}

static void pool_free(void *data)
{
    Pool *pool = data;
    g_ptr_array_unref(pool->places);
    g_free(pool);
}

GPtrArray *pools_new(void)
{
    return g_ptr_array_new_with_free_func(pool_free);
}

static Place *ensure_place(Pool *pool, const char *gpu_model)
{
    for (guint index = 0; index < pool->places->len; index++) {
        Place *place = pool->places->pdata[index];
        if (g_strcmp0(place->gpu_model, gpu_model) == 0)
            return place;
    }
    Place *place = g_new(Place, 1);
    *place = (Place){.pool = pool, .gpu_model = g_intern_string(gpu_model)};
    g_ptr_array_add(pool->places, place);
    return place;
}

Pool *pools_find(const GPtrArray *pools, const char *name)
{
    for (guint index = 0; index < pools->len; index++) {
        Pool *pool = pools->pdata[index];
        if (g_str_equal(pool->name, name))
            return pool;
    }
    return NULL;
}

static Pool *ensure_pool(GPtrArray *pools, const char *name)
{
    Pool *pool = pools_find(pools, name);
    if (pool)
        return pool;
    pool = g_new(Pool, 1);
    *pool = (Pool){.name = g_intern_string(name), .places = g_ptr_array_new_with_free_func(g_free)};
    (void)ensure_place(pool, NULL);
    g_ptr_array_add(pools, pool);
    return pool;
}

Place *pools_ensure_place(GPtrArray *pools, const char *pool, const char *gpu_model)
{
    return ensure_place(ensure_pool(pools, pool), gpu_model);
}

void pools_resize(GPtrArray *pools, const char *name, Resources capacity, const char *const *gpu_models)
{
    Pool *pool = ensure_pool(pools, name);
    pool->capacity = capacity;
    for (guint index = 0; index < pool->places->len; index++)
        ((Place *)pool->places->pdata[index])->gpus = 0;
    for (int64_t card = 0; card < capacity.gpus; card++)
        ensure_place(pool, gpu_models[card])->gpus++;
}

bool pool_is_open_to(const Pool *pool, Need need)
{
    return !resources_fit(pool->capacity, (Resources){0}) &&
           (!need.pool || g_str_equal(need.pool, pool->name));
}

/* By whole words, since an A10 is not an A100. */
static bool model_is_called(const char *model, const char *words)
{
    size_t length = strlen(words);
    for (const char *start = model; *start; start++) {
        if ((start == model || !g_ascii_isalnum(start[-1])) &&
            g_ascii_strncasecmp(start, words, length) == 0 && !g_ascii_isalnum(start[length]))
            return true;
    }
    return false;
}

bool place_is_of_kind(const Place *place, Need need)
{
    if (need.amount.gpus == 0 || !place->gpu_model)
        return need.amount.gpus == 0 && !place->gpu_model;
    return !need.gpu_model || model_is_called(place->gpu_model, need.gpu_model);
}

Resources place_capacity(const Place *place)
{
    Resources capacity = place->pool->capacity;
    capacity.gpus = place->gpus;
    return capacity;
}

Resources place_room(const Place *place)
{
    Resources used = place->pool->used;
    used.gpus = place->used_gpus;
    return at_least_none(resources_minus(place_capacity(place), used));
}

void place_take(Place *place, Resources amount)
{
    place->pool->used = resources_plus(place->pool->used, amount);
    place->used_gpus += amount.gpus;
}

void place_give_back(Place *place, Resources amount)
{
    place_take(place, resources_minus((Resources){0}, amount));
}

/* The part of `amount`, taken in `place`, that the job with the reservation could have used. */
static Resources contested(const Reservation *reservation, const Place *place, Resources amount)
{
    if (!reservation->place || place->pool != reservation->place->pool)
        return (Resources){0};
    if (place != reservation->place)
        amount.gpus = 0;
    return amount;
}

void reservation_deduct(Reservation *reservation, const Place *place, Resources amount)
{
    reservation->spare = resources_minus(reservation->spare, contested(reservation, place, amount));
}

static Place *find_place(const GPtrArray *pools, Need need, Resources (*measure)(const Place *place),
                         const Reservation *reservation)
{
    for (guint pool_index = 0; pool_index < pools->len; pool_index++) {
        const Pool *pool = pools->pdata[pool_index];
        for (guint index = 0; index < pool->places->len && pool_is_open_to(pool, need); index++) {
            Place *place = pool->places->pdata[index];
            if (resources_fit(need.amount, measure(place)) && place_is_of_kind(place, need) &&
                resources_fit(contested(reservation, place, need.amount), reservation->spare))
                return place;
        }
    }
    return NULL;
}

Place *pools_find_suitable(const GPtrArray *pools, Need need)
{
    return find_place(pools, need, place_capacity, &(Reservation){0});
}

Place *pools_find_room(const GPtrArray *pools, Need need, const Reservation *reservation)
{
    return find_place(pools, need, place_room, reservation);
}
