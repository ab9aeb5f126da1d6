/* The lists of jobs and of trials, sent a page at a time so that their length costs neither memory nor a long
 * stall. */
#include <inttypes.h>

#include "server/routes.h"
#include "server/state_choice.h"
#include "server/view.h"
#include "store/job_listing.h"
#include "store/job_table.h"

enum {
    DEFAULT_FINISHED_LIMIT = 20,
    FRAMEWORK_LIMIT = 100,
};

typedef struct Listing {
    Call *call;
    bool wanted[JOB_STATE_COUNT];
    int64_t frameworks[FRAMEWORK_LIMIT]; /* as job_listing_page() takes them */
    size_t framework_count;
    int64_t finished_left;
    int64_t before;
    bool is_brief;
    bool is_abridged;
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

static json_t *view_row(Listing *listing, json_t *row)
{
    if (listing->is_brief)
        return view_brief_row(listing->call->server, row);
    g_autoptr(Job) job = job_from_json(json_object_get(row, "job"));
    listing->finished_left -= job_state_is_final(job->state);
    return view_job(listing->call->server, job);
}

static json_t *view_rows(Listing *listing, const json_t *rows)
{
    json_t *views = json_array();
    for (size_t index = 0; index < json_array_size(rows); index++)
        json_array_append_new(views, view_row(listing, json_array_get(rows, index)));
    return views;
}

static void send_rows(Listing *listing, const json_t *rows, bool are_last)
{
    HttpRequest *request = listing->call->request;
    g_autoptr(GString) text = g_string_new(listing->call->streaming ? "" : "[");
    call_begin_stream(listing->call, "application/json");
    g_autoptr(json_t) views = view_rows(listing, rows);
    for (size_t index = 0; index < json_array_size(views); index++) {
        g_autofree char *item = json_to_text(json_array_get(views, index));
        g_string_append_printf(text, "%s%s", listing->sent++ ? "," : "", item);
    }
    g_string_append(text, are_last ? "]" : "");
    bool keeping_up = call_write(listing->call, text->str);
    if (are_last)
        http_respond_end(request);
    else if (keeping_up)
        listing->fetch_page(listing);
    else
        http_respond_when_drained(request, listing->fetch_page, listing);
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

static void read_page(Listing *listing, StoreCallback callback)
{
    const Call *call = listing->call;
    json_t *frameworks = json_array();
    for (size_t index = 0; index < listing->framework_count; index++)
        json_array_append_new(frameworks, json_integer(listing->frameworks[index]));
    json_t *arguments = json_pack("{sI sI sI so so sb sb}", "owner", (json_int_t)call->owner, "before",
                                  (json_int_t)listing->before, "ended", (json_int_t)listing->finished_left,
                                  "states", name_wanted_states(listing), "frameworks", frameworks, "brief",
                                  listing->is_brief, "abridged", listing->is_abridged);
    store_read(call->server->store, call->lifetime, job_listing_page, arguments, callback, listing);
}

static void send_newest(void *data, json_t *page, const GError *error)
{
    Listing *listing = data;
    listing->before = json_get_number(page, "next");
    if (error)
        call_fail(listing->call, error);
    else
        send_rows(listing, json_object_get(page, "jobs"), listing->before == 0);
}

static void fetch_newest(void *listing)
{
    read_page(listing, send_newest);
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

static void reply_with_page(void *data, json_t *page, const GError *error)
{
    Listing *listing = data;
    if (error) {
        call_fail(listing->call, error);
        return;
    }
    call_reply(listing->call, 200,
               json_pack("{so sO? sO sb}", "jobs", view_rows(listing, json_object_get(page, "jobs")), "next",
                         json_object_get(page, "next"), "omitted", json_object_get(page, "omitted"),
                         "has_older", json_get_flag(page, "has_older")));
}

void route_list_page(Call *call)
{
    Listing *listing = lifetime_alloc(call->lifetime, sizeof(Listing));
    *listing = (Listing){
        .call = call,
        .before = INT64_MAX,
        .is_brief = call_flag(call, "brief"),
        .is_abridged = call_flag(call, "abridged"),
    };
    g_autoptr(GError) error = NULL;
    if (read_filters(listing, &error) && call_number(call, "before", &listing->before, &error))
        read_page(listing, reply_with_page);
    else
        call_fail(call, error);
}

static void send_ranked(void *data, json_t *rows, const GError *error)
{
    Listing *listing = data;
    if (error)
        call_fail(listing->call, error);
    else
        send_rows(listing, rows, listing->picked == json_array_size(listing->ranking));
}

static void fetch_ranked(void *data)
{
    Listing *listing = data;
    json_t *ids = json_array();
    while (listing->picked < json_array_size(listing->ranking) && json_array_size(ids) < JOB_TABLE_PAGE)
        json_array_append_new(ids, json_copy(json_array_get(listing->ranking, listing->picked++)));
    store_read(listing->call->server->store, listing->call->lifetime, job_table_pick,
               json_pack("{so}", "ids", ids), send_ranked, listing);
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
