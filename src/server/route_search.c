/* A page of the jobs that match a search, at any offset, and how many there are in each state. */
#include "server/routes.h"
#include "server/state_choice.h"
#include "server/view.h"
#include "store/job_search.h"

enum {
    DEFAULT_LIMIT = 50,
    PAGE_LIMIT = 1000,
    TEXT_LIMIT = 256,
};

static json_t *view_counts(const json_t *rows, const bool *wanted, int64_t *ret_total)
{
    json_t *counts = json_object();
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        json_object_set_new(counts, job_state_name(state), json_integer(0));
    for (size_t index = 0; index < json_array_size(rows); index++) {
        const json_t *row = json_array_get(rows, index);
        json_object_set_new(counts, json_get_text(row, "state"), json_integer(json_get_number(row, "count")));
    }
    *ret_total = 0;
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        *ret_total += wanted[state] ? json_get_number(counts, job_state_name(state)) : 0;
    return counts;
}

static void reply(void *data, json_t *found, const GError *error)
{
    Call *call = data;
    if (error) {
        call_fail(call, error);
        return;
    }
    const json_t *rows = json_object_get(found, "jobs");
    json_t *jobs = json_array();
    for (size_t index = 0; index < json_array_size(rows); index++) {
        g_autoptr(Job) job = job_from_json(json_object_get(json_array_get(rows, index), "job"));
        json_array_append_new(jobs, view_job(call->server, job));
    }
    int64_t total = 0;
    json_t *counts = view_counts(json_object_get(found, "counts"), call->state, &total);
    call_reply(call, 200,
               json_pack("{so sI so}", "jobs", jobs, "total", (json_int_t)total, "counts", counts));
}

/* As in a form, an empty one is none. */
static const char *filter_of(const Call *call, const char *name)
{
    const char *value = http_request_query(call->request, name, 0);
    return value && *value ? value : NULL;
}

static bool add_text(const Call *call, json_t *arguments, GError **error)
{
    const char *text = filter_of(call, "text");
    if (!text)
        return true;
    if (strlen(text) > TEXT_LIMIT)
        return error_set(error, ERROR_INVALID, "text may have at most %d bytes", TEXT_LIMIT);
    json_object_set_new(arguments, "text", job_search_text(text));
    gint64 id = 0;
    if (g_ascii_string_to_signed(text, 10, 1, INT64_MAX, &id, NULL))
        json_object_set_new(arguments, "id", json_integer(id));
    return true;
}

static json_t *read_search(const Call *call, bool *wanted, GError **error)
{
    int64_t offset = 0;
    int64_t limit = DEFAULT_LIMIT;
    int64_t framework = 0;
    if (!call_choose_states(call, wanted, error) || !call_number(call, "offset", &offset, error) ||
        !call_number(call, "limit", &limit, error) ||
        (filter_of(call, "framework") && !call_number(call, "framework", &framework, error)))
        return NULL;
    if (limit > PAGE_LIMIT) {
        error_set(error, ERROR_INVALID, "limit may be at most %d; use offset for more", PAGE_LIMIT);
        return NULL;
    }
    g_autoptr(json_t) arguments = json_pack(
        "{sI sI sI so so so*}", "owner", (json_int_t)call->owner, "offset", (json_int_t)offset, "limit",
        (json_int_t)limit, "cloud", json_from_bytes(filter_of(call, "cloud")), "queue",
        json_from_bytes(filter_of(call, "queue")), "framework", framework ? json_integer(framework) : NULL);
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        json_object_set_new(arguments, job_state_name(state), json_boolean(wanted[state]));
    return add_text(call, arguments, error) ? g_steal_pointer(&arguments) : NULL;
}

void route_search(Call *call)
{
    bool *wanted = call->state = lifetime_alloc(call->lifetime, JOB_STATE_COUNT * sizeof(bool));
    g_autoptr(GError) error = NULL;
    json_t *arguments = read_search(call, wanted, &error);
    if (arguments)
        store_read(call->server->store, call->lifetime, job_search, arguments, reply, call);
    else
        call_fail(call, error);
}
