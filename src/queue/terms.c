#include "queue/terms.h"

char *terms_explain_quotas(const Terms *terms, char *(*explain)(const Quota *, const Load *))
{
    Load load = load_of_job(terms->amount);
    char *text = NULL;
    for (QuotaScope scope = 0; scope < QUOTA_SCOPE_COUNT && !text; scope++)
        text = terms->quotas[scope] ? explain(terms->quotas[scope], &load) : NULL;
    return text;
}
