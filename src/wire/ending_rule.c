#include "wire/ending_rule.h"

#include "wire/message.h"

typedef enum RuleField {
    RULE_COUNT = 1,
    RULE_IS_SERVICE = 2,
    RULE_MIN_FAILED = 3,
    RULE_MIN_SUCCEEDED = 4,
} RuleField;

RuleResult ending_rule_apply(const RoleTally *roles, size_t role_count)
{
    bool asks_for_successes = false;
    bool has_successes = false;
    bool work_remains = false;
    bool did_any_work = false;
    for (const RoleTally *role = roles; role < roles + role_count; role++) {
        if (role->failed > 0 && role->failed >= role->min_failed)
            return RULE_BROKEN;
        asks_for_successes |= role->min_succeeded > 0 && !role->is_service;
        has_successes |= role->min_succeeded > 0 && role->succeeded >= role->min_succeeded;
        work_remains |= !role->is_service && role->failed + role->succeeded < role->count;
        did_any_work |= !role->is_service && role->succeeded > 0;
    }
    if (has_successes)
        return RULE_MET;
    if (work_remains)
        return RULE_OPEN;
    return asks_for_successes || !did_any_work ? RULE_BROKEN : RULE_MET;
}

void ending_rule_count(RoleTally *roles, size_t role_count, int64_t rank, bool succeeded)
{
    for (RoleTally *role = roles; role < roles + role_count; role++) {
        if (rank < role->count) {
            role->succeeded += succeeded;
            role->failed += !succeeded;
            return;
        }
        rank -= role->count;
    }
}

void ending_rule_add_role(Buffer *message, unsigned tag, RoleTally role)
{
    size_t field = message_begin(message, tag);
    message_add_number(message, RULE_COUNT, role.count);
    message_add_number(message, RULE_IS_SERVICE, role.is_service);
    message_add_number(message, RULE_MIN_FAILED, role.min_failed);
    message_add_number(message, RULE_MIN_SUCCEEDED, role.min_succeeded);
    message_end(message, field);
}

RoleTally ending_rule_read_role(Bytes field)
{
    return (RoleTally){
        .count = message_number(field, RULE_COUNT),
        .is_service = message_number(field, RULE_IS_SERVICE) != 0,
        .min_failed = message_number(field, RULE_MIN_FAILED),
        .min_succeeded = message_number(field, RULE_MIN_SUCCEEDED),
    };
}
