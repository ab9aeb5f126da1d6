#include "server/task_choice.h"

#include <inttypes.h>

#include "base/text.h"
#include "spec/roles.h"

const char *role_name(const Role *role)
{
    return role->name ? role->name : DEFAULT_ROLE;
}

char *task_name(const Task *task)
{
    return g_strdup_printf("%s-%" PRId64, role_name(task->role), task->index);
}

/* A role that is called "worker-1" goes before the second worker, which still has its rank. */
static RankRange find_tasks(const Job *job, const char *text)
{
    gint64 number = 0;
    if (g_ascii_isdigit(*text) && g_ascii_string_to_signed(text, 10, 0, job->size - 1, &number, NULL))
        return (RankRange){number, 1};
    RankRange found = {0};
    int64_t first = 0;
    for (const Role *role = job->roles; role < job->roles + job->role_count;
         first += role->replicas, role++) {
        const char *rest = g_str_has_prefix(text, role_name(role)) ? text + strlen(role_name(role)) : NULL;
        if (rest && !*rest)
            return (RankRange){first, role->replicas};
        if (rest && *rest == '-' &&
            g_ascii_string_to_signed(rest + 1, 10, 0, role->replicas - 1, &number, NULL))
            found = (RankRange){first + number, 1};
    }
    return found;
}

/* "0 to 2, or ps-0, worker-0 to worker-1". */
static char *list_tasks(const Job *job)
{
    GString *text = g_string_new(job->size == 1 ? "its only one is 0" : "its tasks are 0");
    if (job->size > 1)
        g_string_append_printf(text, " to %" PRId64, job->size - 1);
    for (const Role *role = job->roles; role < job->roles + job->role_count; role++) {
        g_string_append_printf(text, ", %s%s-0", role == job->roles ? "or " : "", role_name(role));
        if (role->replicas > 1)
            g_string_append_printf(text, " to %s-%" PRId64, role_name(role), role->replicas - 1);
    }
    return g_string_free(text, FALSE);
}

bool call_choose_tasks(const Call *call, RankRange *ret_ranks, GError **error)
{
    const char *text = http_request_query(call->request, "task", 0);
    RankRange ranks = text ? find_tasks(call->job, text) : (RankRange){0, call->job->size};
    if (ranks.count > 0) {
        *ret_ranks = ranks;
        return true;
    }
    g_autofree char *shown = text_excerpt(text);
    g_autofree char *known = list_tasks(call->job);
    return error_set(error, ERROR_NOT_FOUND, "job %" PRId64 " has no task '%s'; %s", call->job->id, shown,
                     known);
}

bool call_choose_task(const Call *call, int64_t *ret_rank, GError **error)
{
    RankRange ranks = {0};
    if (!call_choose_tasks(call, &ranks, error))
        return false;
    *ret_rank = ranks.first;
    return true;
}
