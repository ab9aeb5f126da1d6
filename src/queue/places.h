/* Where jobs can be put, and how full it is there. A pool has one place for jobs without GPUs and one for
 * each model of card; its places share its CPUs and memory. */
#pragma once

#include "queue/queue.h"

typedef struct Pool {
    const char *name;
    Resources capacity;
    Resources used;
    GQueue holders;    /* the queue's entries */
    GPtrArray *places; /* the first is for jobs without GPUs */
} Pool;

typedef struct Place {
    Pool *pool;
    const char *gpu_model;
    int64_t gpus;
    int64_t used_gpus;
} Place;

/* What jobs ranked behind the first that does not fit may still take in its place's pool. */
typedef struct Reservation {
    const Place *place; /* NULL if there is no such job */
    Resources spare;
} Reservation;

Resources resources_plus(Resources left, Resources right);
Resources resources_minus(Resources left, Resources right);
bool resources_fit(Resources amount, Resources room);

/* An array of Pool, which the functions below take. */
GPtrArray *pools_new(void);
Pool *pools_find(const GPtrArray *pools, const char *name);
/* Adds the pool and the place if need be, both with no capacity. */
Place *pools_ensure_place(GPtrArray *pools, const char *pool, const char *gpu_model);
void pools_resize(GPtrArray *pools, const char *name, Resources capacity, const char *const *gpu_models);
/* The first place that could hold this if it were empty; or NULL. */
Place *pools_find_suitable(const GPtrArray *pools, Need need);
/* The first that can now. */
Place *pools_find_room(const GPtrArray *pools, Need need, const Reservation *reservation);

/* A pool with no capacity at all only accounts for the jobs that are there. */
bool pool_is_open_to(const Pool *pool, Need need);
/* Whether its cards, or its lack of them, are of the kind that is needed. */
bool place_is_of_kind(const Place *place, Need need);
Resources place_capacity(const Place *place);
/* Never less than nothing. */
Resources place_room(const Place *place);
void place_take(Place *place, Resources amount);
void place_give_back(Place *place, Resources amount);

/* Counts a job that is put in `place` against what is spare. */
void reservation_deduct(Reservation *reservation, const Place *place, Resources amount);
