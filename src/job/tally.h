/* A sweep's account of its trials. */
#pragma once

#include "job/job.h"

/* The data of an EVENT_TRIAL_ENDED, for a trial that has its score. */
json_t *tally_report(const Job *trial);
/* Each of these three folds something in, and returns a sentence about it, to be freed. */
char *tally_count_made(Job *sweep, int64_t count);
char *tally_count_ended(Job *sweep, const json_t *report);
char *tally_conclude(Job *sweep, int64_t time);

/* Whether it is to make more trials. */
bool tally_wants_more(const Job *sweep);
/* Lower is better, and what is no number is worst. */
double tally_cost(const Job *sweep, const json_t *value);
