/* The lists of jobs and of trials, sent a page at a time so that their length costs neither memory nor a long
 * stall. */
#include <inttypes.h>

#include "server/routes.h"
#include "server/state_choice.h"
#include "server/view.h"
#include "store/job_table.h"

enum {
    DEFAULT_FINISHED_LIMIT = 20,
    FRAMEWORK_LIMIT = 100,
};

typedef struct Listing {
    Call *call;
    bool wanted[JOB_STATE_COUNT];
    int64_t frameworks[FRAMEWORK_LIMIT]; /* as job_table_list() takes them */
    size_t framework_count;
    int64_t finished_left;
    int64_t before;
    int64_t sent;
    Callback fetch_page;

    json_t *ranking; /* the ids of a sweep's trials */
    size_t picked;
} Listing;

static void add_framework(Listing *listing, int64_t id)
{
    for (size_t index = 0; index < listing->framework_count; index++) {
        if (listing->frameworks[index] == id)
            return;
    }
    listing->frameworks[listing->framework_count++] = id;
}

static bool read_frameworks(Listing *listing, GError **error)
{
    if (call_flag(listing->call, "frameworks"))
        add_framework(listing, 0);
    const char *text = NULL;
    for (size_t index = 0; (text = http_request_query(listing->call->request, "framework", index)); index++) {
        gint64 id = 0;
        if (index + 1 >= FRAMEWORK_LIMIT || !g_ascii_string_to_signed(text, 10, 1, INT64_MAX, &id, NULL))
            return error_set(error, ERROR_INVALID, "give fewer than %d frameworks, each by its id",
                             FRAMEWORK_LIMIT);
        add_framework(listing, id);
    }
    return true;
}

static bool read_filters(Listing *listing, GError **error)
{
    listing->finished_left = call_flag(listing->call, "all") ? INT64_MAX : DEFAULT_FINISHED_LIMIT;
    return call_choose_states(listing->call, listing->wanted, error) && read_frameworks(listing, error) &&
           call_number(listing->call, "limit", &listing->finished_left, error);
}

static void append_job(Listing *listing, const json_t *row, GString *text)
{
    g_autoptr(Job) job = job_from_json(json_object_get(row, "job"));
    listing->before = job->id;
    if (job_state_is_final(job->state)) {
        if (listing->finished_left == 0)
            return;
        listing->finished_left--;
    }
    g_autoptr(json_t) view = view_job(listing->call->server, job);
    g_autofree char *item = json_to_text(view);
    g_string_append_printf(text, "%s%s", listing->sent++ ? "," : "", item);
}

static void send_page(void *data, json_t *page, const GError *error)
{
    Listing *listing = data;
    HttpRequest *request = listing->call->request;
    if (error) {
        call_fail(listing->call, error);
        return;
    }
    g_autoptr(GString) text = g_string_new(listing->call->streaming ? "" : "[");
    call_begin_stream(listing->call, "application/json");
    for (size_t index = 0; index < json_array_size(page); index++)
        append_job(listing, json_array_get(page, index), text);
    bool last = listing->ranking ? listing->picked == json_array_size(listing->ranking)
                                 : json_array_size(page) < JOB_TABLE_PAGE;
    g_string_append(text, last ? "]" : "");
    bool keeping_up = call_write(listing->call, text->str);
    if (last)
        http_respond_end(request);
    else if (keeping_up)
        listing->fetch_page(listing);
    else
        http_respond_when_drained(request, listing->fetch_page, listing);
}

static void fetch_newest(void *data)
{
    Listing *listing = data;
    const Call *call = listing->call;
    json_t *states = json_array();
    for (JobState state = 0; state < JOB_STATE_COUNT; state++) {
        json_int_t limit =
            job_state_is_final(state) ? MIN(listing->finished_left, JOB_TABLE_PAGE) : JOB_TABLE_PAGE;
        for (size_t index = 0; listing->wanted[state] && index < MAX(listing->framework_count, 1); index++) {
            json_t *framework = listing->framework_count ? json_integer(listing->frameworks[index]) : NULL;
            json_array_append_new(states, json_pack("{ss sI so*}", "state", job_state_name(state), "limit",
                                                    limit, "framework", framework));
        }
    }
    json_t *arguments = json_pack("{sI sI so}", "owner", (json_int_t)call->owner, "before",
                                  (json_int_t)listing->before, "states", states);
    store_read(call->server->store, call->lifetime, job_table_list, arguments, send_page, listing);
}

void route_list(Call *call)
{
    Listing *listing = lifetime_alloc(call->lifetime, sizeof(Listing));
    *listing = (Listing){.call = call, .before = INT64_MAX, .fetch_page = fetch_newest};
    g_autoptr(GError) error = NULL;
    if (read_filters(listing, &error))
        fetch_newest(listing);
    else
        call_fail(call, error);
}

static void fetch_ranked(void *data)
{
    Listing *listing = data;
    json_t *ids = json_array();
    while (listing->picked < json_array_size(listing->ranking) && json_array_size(ids) < JOB_TABLE_PAGE)
        json_array_append_new(ids, json_copy(json_array_get(listing->ranking, listing->picked++)));
    store_read(listing->call->server->store, listing->call->lifetime, job_table_pick,
               json_pack("{so}", "ids", ids), send_page, listing);
}

static void take_ranking(void *data, json_t *found, const GError *error)
{
    Listing *listing = data;
    if (error) {
        call_fail(listing->call, error);
        return;
    }
    listing->ranking = json_incref(json_object_get(found, "ids"));
    fetch_ranked(listing);
}

static void drop_ranking(void *listing)
{
    json_decref(((Listing *)listing)->ranking);
}

static json_t *name_wanted_states(const Listing *listing)
{
    json_t *states = json_array();
    for (JobState state = 0; state < JOB_STATE_COUNT; state++) {
        if (listing->wanted[state])
            json_array_append_new(states, json_string(job_state_name(state)));
    }
    return states;
}

void route_trials(Call *call)
{
    const Job *sweep = call->job;
    Listing *listing = lifetime_alloc(call->lifetime, sizeof(Listing));
    *listing = (Listing){.call = call, .finished_left = INT64_MAX, .fetch_page = fetch_ranked};
    lifetime_on_end(call->lifetime, drop_ranking, listing);
    int64_t limit = INT64_MAX;
    int64_t offset = 0;
    g_autoptr(GError) error = NULL;
    if (!job_is_sweep(sweep))
        call_refuse(call, ERROR_CONFLICT, "job %" PRId64 " is no sweep; `sweep:` or --sweep makes one",
                    sweep->id);
    else if (!call_choose_states(call, listing->wanted, &error) ||
             !call_number(call, "limit", &limit, &error) || !call_number(call, "offset", &offset, &error))
        call_fail(call, error);
    else
        store_read(call->server->store, call->lifetime, job_table_ranking,
                   json_pack("{sI so si sI sI}", "id", (json_int_t)sweep->id, "states",
                             name_wanted_states(listing), "sign", sweep->maximizes ? -1 : 1, "limit",
                             (json_int_t)limit, "offset", (json_int_t)offset),
                   take_ranking, listing);
}
