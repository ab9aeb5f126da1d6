/* A sweep's keys, and from those to each of its trials. Pure. */
#pragma once

#include "spec/schema.h"

enum {
    TRIAL_LIMIT = 100000,
};

/* Unset as in a JobSpec. */
typedef struct SweepSpec {
    json_t *parameters; /* by name, an array of texts or a range: {min, max, scale} */
    int64_t trials;     /* if set, so many are drawn at random; else they are the whole grid */
    int64_t seed;
    int64_t parallel;
    int64_t tolerate;
    char *minimize;
    char *maximize;
    int64_t first_rung; /* of successive halving */
    int64_t factor;
} SweepSpec;

extern const Key sweep_keys[];

typedef struct JobSpec JobSpec;

/* Passes a job that is no sweep. */
bool sweep_check(const JobSpec *spec, GError **error);

/* All of these are for a sweep that has passed that. */
int64_t sweep_trial_count(const SweepSpec *sweep);
int64_t sweep_parallel(const SweepSpec *sweep);
int64_t sweep_factor(const SweepSpec *sweep);
/* An object of texts, always the same for one trial. They count from 1. */
json_t *sweep_values(const SweepSpec *sweep, int64_t trial);
/* The keys of that trial's job, from the sweep's as job_spec_to_json() gives them. */
json_t *sweep_trial_keys(const json_t *job, int64_t trial, const json_t *values);

/* A bound of a range; `text` may be NULL. */
bool sweep_parse_number(const char *text, double *ret_number, bool *ret_is_whole);
