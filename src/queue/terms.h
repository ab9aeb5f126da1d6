/* What decides when a job gets what it needs. Times are milliseconds on the caller's clock, and above 0. */
#pragma once

#include "queue/quota.h"
#include "queue/share.h"

#define NEVER INT64_MAX

/* From the narrowest to the widest. */
typedef enum QuotaScope {
    QUOTA_OF_USER_IN_GROUP,
    QUOTA_OF_USER,
    QUOTA_OF_GROUP, /* the only one that users have in common */
    QUOTA_SCOPE_COUNT,
} QuotaScope;

/* The share and the quotas are borrowed, and each may be NULL. */
typedef struct Terms {
    int64_t id;
    int64_t priority;
    int64_t duration; /* the longest that it holds its seats, or 0 if there is no telling */
    int64_t since;    /* when it got them */
    Resources amount; /* what the share and the quotas are charged */
    FairShare *share; /* its user's */
    Quota *quotas[QUOTA_SCOPE_COUNT];
    bool is_preemptible;
    bool is_leaving; /* it has been told to stop */
} Terms;

/* What `explain` says of the narrowest of its quotas of which that says anything; or NULL. */
char *terms_explain_quotas(const Terms *terms, char *(*explain)(const Quota *, const Load *));

/* By when it will have ended if it starts then; or NEVER. */
static inline int64_t terms_end(const Terms *terms, int64_t start)
{
    return terms->duration > 0 && terms->duration < NEVER - start ? start + terms->duration : NEVER;
}
