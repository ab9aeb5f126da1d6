/* Where there is room during one pass, in which room only ever shrinks. So a pool that has once been found
 * to lack some amount is not asked for that again, and a job that fits nowhere costs next to nothing.
 *
 * Part of a pool may be kept for a job that waits. Others may have that part only if they end in time. */
#pragma once

#include "queue/pools.h"

typedef struct Vacancies Vacancies;

/* For the pools' `free` rooms. */
Vacancies *vacancies_new(Pools *pools);
void vacancies_free(Vacancies *vacancies);

/* A spot for each rank of a job that ends by `end`, to be freed; or NULL. */
Spot *vacancies_find(Vacancies *vacancies, Need need, int64_t end);
/* Whether any job at all could have a task with this amount. */
bool vacancies_exist(Vacancies *vacancies, Resources amount);
/* To be called once the pools have been charged for such a job. */
void vacancies_note_taken(Vacancies *vacancies, Need need, const Spot *spots, int64_t end);

/* From that time on, the pools of these spots have no more to give than their `rooms` have. */
void vacancies_keep(Vacancies *vacancies, Need need, const Spot *spots, const Room *rooms, int64_t time);
/* A copy of the free rooms, to be freed, in which those with a part that is kept are closed. */
Room *vacancies_copy_unkept(const Vacancies *vacancies);
