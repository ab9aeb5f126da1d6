/* Reaches a gang's verdict from the ends of its tasks, in the order in which the hub hears of them. Pure.
 *
 * The tasks that talk to one that has crashed fail too, and may be quicker to exit. So a failure that sounds
 * like an echo (PLAN_ECHO) is named only if no other is known by the time that its doubt has run out. */
#pragma once

#include "wire/gang.h"
#include "wire/task.h"

typedef struct Verdict {
    GangOutcome outcome;
    int64_t rank;
} Verdict;

typedef struct TaskEnd {
    int64_t rank;
    GangOutcome outcome; /* what the gang's would be if it were up to this task */
    bool is_echo;
    bool is_fatal; /* whatever the ending rule says */
} TaskEnd;

typedef struct Judge {
    RoleTally *roles;
    size_t role_count;
    int64_t size;
    TaskEnd *failures;
    size_t failure_count;
    int64_t ended_count;
    Verdict verdict;
    bool is_in_doubt; /* the gang has failed, but a later end may yet change the verdict's rank */
} Judge;

/* `gang` has GangField. */
void judge_init(Judge *judge, Bytes gang);
/* Once for each task. Does nothing when there is a verdict beyond doubt. */
void judge_hear(Judge *judge, TaskEnd end);
void judge_clear(Judge *judge);
