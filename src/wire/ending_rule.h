/* When a job of several tasks has succeeded or failed. Pure.
 *
 * It fails once `min_failed` tasks of one role have. It succeeds once `min_succeeded` tasks of one role have.
 * Otherwise it ends with the last task that is no service: as a failure if no such task succeeded or such a
 * role set a `min_succeeded`, which was then missed, and else as a success. */
#pragma once

#include "wire/buffer.h"

/* A run of ranks. */
typedef struct RoleTally {
    int64_t count;
    bool is_service;
    int64_t min_failed;    /* 0 stands for 1; more than `count` is never reached */
    int64_t min_succeeded; /* 0 for none */

    /* Of the tasks that have ended by themselves, or were lost. */
    int64_t failed;
    int64_t succeeded;
} RoleTally;

typedef enum RuleResult {
    RULE_OPEN,
    RULE_MET,
    RULE_BROKEN,
} RuleResult;

RuleResult ending_rule_apply(const RoleTally *roles, size_t role_count);
/* Adds a task's end to the tally of its role. */
void ending_rule_count(RoleTally *roles, size_t role_count, int64_t rank, bool succeeded);

/* A role's rule, without its tally, as a field of a message. */
void ending_rule_add_role(Buffer *message, unsigned tag, RoleTally role);
RoleTally ending_rule_read_role(Bytes field);
