#include "runner/gang/judge.h"

#include <stdlib.h>

#include "wire/message.h"

void judge_init(Judge *judge, Bytes gang)
{
    *judge = (Judge){0};
    MESSAGE_FOREACH(role, gang, GANG_ROLE) {
        judge->roles = checked_realloc(judge->roles, (judge->role_count + 1) * sizeof *judge->roles);
        judge->roles[judge->role_count] = ending_rule_read_role(role);
        judge->size += judge->roles[judge->role_count++].count;
    }
}

static size_t role_of(const Judge *judge, int64_t rank)
{
    size_t role = 0;
    for (; role + 1 < judge->role_count && rank >= judge->roles[role].count; role++)
        rank -= judge->roles[role].count;
    return role;
}

/* Failures in other roles than that of the last straw were tolerated, but may be what an echo answers. */
static int suspicion_of(const Judge *judge, const TaskEnd *failure, const TaskEnd *last_straw)
{
    bool is_same_role = role_of(judge, failure->rank) == role_of(judge, last_straw->rank);
    return (failure->is_echo ? 0 : 2) + (is_same_role ? 1 : 0);
}

static void blame(Judge *judge, const TaskEnd *last_straw)
{
    const TaskEnd *first = judge->failure_count > 0 ? &judge->failures[0] : last_straw;
    for (size_t index = 1; index < judge->failure_count; index++)
        if (suspicion_of(judge, &judge->failures[index], last_straw) > suspicion_of(judge, first, last_straw))
            first = &judge->failures[index];
    judge->verdict = (Verdict){first->outcome == GANG_LOST ? GANG_LOST : GANG_FAILED, first->rank};
    judge->is_in_doubt = first->is_echo && judge->ended_count < judge->size;
}

static void hear_failure(Judge *judge, TaskEnd end)
{
    judge->failures = checked_realloc(judge->failures, (judge->failure_count + 1) * sizeof end);
    judge->failures[judge->failure_count++] = end;
}

/* A failure that came before a stop stands. */
static void hear_interruption(Judge *judge, TaskEnd end)
{
    if (!judge->is_in_doubt)
        judge->verdict = (Verdict){end.outcome, end.rank};
    judge->is_in_doubt = false;
}

void judge_hear(Judge *judge, TaskEnd end)
{
    if (judge->verdict.outcome != GANG_UNDECIDED && !judge->is_in_doubt)
        return;
    bool succeeded = end.outcome == GANG_SUCCEEDED;
    if (!succeeded && end.outcome != GANG_FAILED && end.outcome != GANG_LOST) {
        hear_interruption(judge, end);
        return;
    }
    judge->ended_count++;
    if (!succeeded)
        hear_failure(judge, end);
    ending_rule_count(judge->roles, judge->role_count, end.rank, succeeded);
    RuleResult result = ending_rule_apply(judge->roles, judge->role_count);
    if (judge->is_in_doubt || result == RULE_BROKEN || (end.is_fatal && !succeeded))
        blame(judge, &end);
    else if (result == RULE_MET)
        judge->verdict = (Verdict){.outcome = GANG_SUCCEEDED};
}

void judge_clear(Judge *judge)
{
    free(judge->roles);
    free(judge->failures);
    *judge = (Judge){0};
}
