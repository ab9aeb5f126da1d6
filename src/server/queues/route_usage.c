/* The GPU-hours of each user in a period: what has been stored, and what still runs. */
#include "server/queues/quota_view.h"
#include "server/queues/sharing.h"
#include "server/routes.h"
#include "server/view.h"
#include "store/queue_table.h"

#define DEFAULT_PERIOD (INT64_C(30) * 24 * 60 * 60)
#define LAST_SECOND INT64_C(253402300799)

typedef struct Period {
    int64_t since; /* microseconds */
    int64_t until;
    const char *queue; /* or NULL */
} Period;

typedef struct Hours {
    const User *user;
    double gpu;
    double npu;
    double cpu;
    int64_t milligpus; /* now */
} Hours;

static void add_running(Hours *hours, const Period *period, const Job *job)
{
    int64_t now = g_get_real_time();
    JOB_FOREACH_TASK(task, job) {
        if (!task->started_at || job_state_is_final(task->state))
            continue;
        int64_t length = MIN(now, period->until) - MAX(task_counts_from(job, task, now), period->since);
        double part = (double)MAX(length, 0) / G_TIME_SPAN_HOUR;
        hours->gpu += part * (double)task->role->milligpus / WHOLE_DEVICE;
        hours->npu += part * (double)task->role->npus;
        hours->cpu += part * (double)task->role->millicores / 1000;
        hours->milligpus += task->role->milligpus;
    }
}

static json_t *view_hours(double hours)
{
    return json_real((double)(int64_t)(hours * 1e6 + 0.5) / 1e6);
}

static json_t *view_user(Sharing *sharing, const Hours *hours)
{
    int64_t owner = hours->user->identity.owner;
    const FairShare *share = sharing_share(sharing, owner);
    return json_pack("{so so so so so so si so}", "user", json_from_bytes(hours->user->identity.name),
                     "gpu_hours", view_hours(hours->gpu), "npu_hours", view_hours(hours->npu), "cpu_hours",
                     view_hours(hours->cpu), "gpus_now", view_ratio(hours->milligpus, WHOLE_DEVICE),
                     "recent_use", view_hours(share_use(share, g_get_real_time() / 1000)), "weight",
                     (int)share->weight, "quota",
                     view_quota(sharing_quota(sharing, QUOTA_OF_USER, owner, NULL)));
}

static Hours *find_hours(const Call *call, GHashTable *all, int64_t owner)
{
    if (!g_hash_table_contains(all, GSIZE_TO_POINTER(owner)))
        g_hash_table_insert(
            all, GSIZE_TO_POINTER(owner),
            g_memdup2(&(Hours){.user = users_find(call->server->users, owner)}, sizeof(Hours)));
    return g_hash_table_lookup(all, GSIZE_TO_POINTER(owner));
}

static int compare_hours(const void *left_hours, const void *right_hours)
{
    const Hours *left = left_hours;
    const Hours *right = right_hours;
    int order = COMPARE(right->gpu + right->npu, left->gpu + left->npu);
    order = order ? order : COMPARE(right->cpu, left->cpu);
    return order ? order : strcmp(left->user->identity.name, right->user->identity.name);
}

static GHashTable *add_up(const Call *call, const json_t *rows)
{
    const Period *period = call->state;
    GHashTable *all = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    (void)find_hours(call, all, call->owner);
    const GPtrArray *users = users_list(call->server->users);
    for (guint place = 0; call->user->is_admin && call_flag(call, "everyone") && place < users->len; place++)
        (void)find_hours(call, all, ((const User *)users->pdata[place])->identity.owner);
    size_t index = 0;
    const json_t *row = NULL;
    json_array_foreach(rows, index, row) {
        Hours *hours = find_hours(call, all, json_get_number(row, "owner"));
        hours->gpu = json_number_value(json_object_get(row, "gpu_hours"));
        hours->npu = json_number_value(json_object_get(row, "npu_hours"));
        hours->cpu = json_number_value(json_object_get(row, "cpu_hours"));
    }
    g_autoptr(GPtrArray) jobs = jobs_list_active(call->server->jobs);
    for (index = 0; index < jobs->len; index++) {
        const Job *job = jobs->pdata[index];
        if ((call->user->is_admin || job->owner == call->owner) &&
            (!period->queue || g_strcmp0(job->queue, period->queue) == 0))
            add_running(find_hours(call, all, job->owner), period, job);
    }
    return all;
}

static void reply_with_hours(void *data, json_t *rows, const GError *error)
{
    Call *call = data;
    const Period *period = call->state;
    if (error) {
        call_fail(call, error);
        return;
    }
    g_autoptr(GHashTable) all = add_up(call, rows);
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(all), compare_hours);
    json_t *users = json_array();
    for (const GList *item = sorted; item; item = item->next)
        json_array_append_new(users, view_user(call->server->sharing, item->data));
    call_reply(call, 200,
               json_pack("{so so so so}", "since", view_time(MAX(period->since, 1)), "until",
                         view_time(period->until), "queue", json_from_bytes(period->queue), "users", users));
}

static bool read_period(const Call *call, Period *period, GError **error)
{
    int64_t until = g_get_real_time() / G_USEC_PER_SEC + 1;
    if (!call_number(call, "until", &until, error))
        return false;
    int64_t since = MAX(until - DEFAULT_PERIOD, 0);
    if (!call_number(call, "since", &since, error))
        return false;
    if (since >= until || until > LAST_SECOND)
        return error_set(error, ERROR_INVALID,
                         "give a period that ends after it begins, and before the year 10000");
    *period = (Period){since * G_USEC_PER_SEC, until * G_USEC_PER_SEC,
                       http_request_query(call->request, "queue", 0)};
    return true;
}

void route_usage(Call *call)
{
    Period *period = call->state = lifetime_alloc(call->lifetime, sizeof(Period));
    g_autoptr(GError) error = NULL;
    if (!read_period(call, period, &error)) {
        call_fail(call, error);
        return;
    }
    json_t *arguments = json_pack("{sI sI so so*}", "since", (json_int_t)period->since, "until",
                                  (json_int_t)period->until, "queue", json_from_bytes(period->queue), "owner",
                                  call->user->is_admin ? NULL : json_integer(call->owner));
    store_read(call->server->store, call->lifetime, queue_table_sum_use, arguments, reply_with_hours, call);
}
