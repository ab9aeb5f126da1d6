/* The list of jobs, sent a page at a time so that its length costs neither memory nor a long stall. */
#include "base/text.h"
#include "server/routes.h"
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
    int64_t sweep;
    int64_t finished_left;
    int64_t before;
    int64_t sent;
} Listing;

static void fetch_page(void *data);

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
    const HttpRequest *request = listing->call->request;
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        listing->wanted[state] = !http_request_query(request, "state", 0);
    for (size_t index = 0; http_request_query(request, "state", index); index++) {
        const char *name = http_request_query(request, "state", index);
        JobState state = JOB_QUEUED;
        if (!job_state_parse(name, &state)) {
            g_autofree char *shown = text_escape(name);
            return error_set(
                error, ERROR_INVALID,
                "%s is not a state; use queued, pending, preparing, running, stopping, succeeded, "
                "failed or stopped",
                shown);
        }
        listing->wanted[state] = true;
    }
    listing->finished_left = call_flag(listing->call, "all") ? INT64_MAX : DEFAULT_FINISHED_LIMIT;
    return read_frameworks(listing, error) && call_number(listing->call, "sweep", &listing->sweep, error) &&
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
    bool last = json_array_size(page) < JOB_TABLE_PAGE;
    g_string_append(text, last ? "]" : "");
    bool keeping_up = call_write(listing->call, text->str);
    if (last)
        http_respond_end(request);
    else if (keeping_up)
        fetch_page(listing);
    else
        http_respond_when_drained(request, fetch_page, listing);
}

static void fetch_page(void *data)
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
    if (listing->sweep)
        json_object_set_new(arguments, "sweep", json_integer(listing->sweep));
    store_read(call->server->store, call->lifetime, job_table_list, arguments, send_page, listing);
}

void route_list(Call *call)
{
    Listing *listing = lifetime_alloc(call->lifetime, sizeof(Listing));
    *listing = (Listing){.call = call, .before = INT64_MAX};
    g_autoptr(GError) error = NULL;
    if (read_filters(listing, &error))
        fetch_page(listing);
    else
        call_fail(call, error);
}
