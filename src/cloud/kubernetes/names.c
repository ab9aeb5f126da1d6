#include "cloud/kubernetes/names.h"

#include <inttypes.h>

/* With these no pod's name passes 63 characters, where Kubernetes would cut it. */
enum {
    SLUG_LIMIT = 16,
    TOKEN_DIGITS = 8,
};

char *attempt_name(const Job *job)
{
    GString *name = g_string_new(NAME_PREFIX);
    for (const char *letter = job->name; *letter && name->len < strlen(NAME_PREFIX) + SLUG_LIMIT; letter++) {
        if (g_ascii_isalnum(*letter))
            g_string_append_c(name, g_ascii_tolower(*letter));
        else if (name->str[name->len - 1] != '-')
            g_string_append_c(name, '-');
    }
    g_string_append_printf(name, "%s%" PRId64 "-%.*s", name->str[name->len - 1] == '-' ? "" : "-", job->id,
                           TOKEN_DIGITS, job->tasks[0].token);
    return g_string_free(name, FALSE);
}

char *role_job_name(const Job *job, const Role *role)
{
    g_autofree char *attempt = attempt_name(job);
    return job->role_count == 1 ? g_steal_pointer(&attempt)
                                : g_strdup_printf("%s-r%d", attempt, (int)(role - job->roles));
}

char *pod_host_name(const char *job_name, int64_t index)
{
    return g_strdup_printf("%s-%" PRId64, job_name, index);
}
