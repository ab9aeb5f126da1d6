/* A job's history: as a JSON array, or followed as server-sent events. */
#include <inttypes.h>

#include "server/routes.h"
#include "server/task_choice.h"
#include "server/view.h"
#include "store/job_table.h"

typedef struct History {
    Call *call;
    bool follow;
    RankRange ranks; /* whose events are wanted, beside the whole job's */
    int64_t after;
    int64_t sent;
} History;

static void fetch_events(void *data);

static void fetch_after_change(void *data, json_t *deletion G_GNUC_UNUSED)
{
    fetch_events(data);
}

static void append_event(History *history, json_t *event, GString *text)
{
    history->after = json_get_number(event, "sequence");
    json_t *task = json_object_get(json_object_get(event, "data"), "task");
    int64_t place = json_integer_value(task) - history->ranks.first;
    if (task && (place < 0 || place >= history->ranks.count))
        return;
    json_object_set(event, "task", task ? task : json_null());
    json_object_del(event, "data");
    json_object_set_new(event, "time", view_time(json_get_number(event, "time")));
    g_autofree char *item = json_to_text(event);
    if (history->follow)
        g_string_append_printf(text, "id: %" PRId64 "\ndata: %s\n\n", history->after, item);
    else
        g_string_append_printf(text, "%s%s", history->sent++ ? "," : "", item);
}

static void send_events(void *data, json_t *page, const GError *error)
{
    History *history = data;
    Call *call = history->call;
    if (error) {
        call_fail(call, error);
        return;
    }
    const json_t *events = json_object_get(page, "events");
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t index = 0; index < json_array_size(events); index++)
        append_event(history, json_array_get(events, index), text);
    (void)call_write(call, text->str);

    JobState state = JOB_QUEUED;
    bool over = !job_state_parse(json_get_text(page, "state"), &state) || job_state_is_final(state);
    if (json_array_size(events) == JOB_TABLE_PAGE) {
        http_respond_when_drained(call->request, fetch_events, history);
    } else if (history->follow && !over) {
        jobs_watch(call->server->jobs, call->job->id, call->lifetime, fetch_after_change, history);
    } else {
        (void)call_write(call, history->follow ? "" : "]");
        http_respond_end(call->request);
    }
}

static void fetch_events(void *data)
{
    History *history = data;
    const Call *call = history->call;
    json_t *arguments =
        json_pack("{sI sI}", "id", (json_int_t)call->job->id, "after", (json_int_t)history->after);
    store_read(call->server->store, call->lifetime, job_table_events, arguments, send_events, history);
}

void route_events(Call *call)
{
    History *history = lifetime_alloc(call->lifetime, sizeof(History));
    *history = (History){.call = call, .follow = call_flag(call, "follow")};
    g_autoptr(GError) error = NULL;
    if (!call_number(call, "after", &history->after, &error) ||
        !call_choose_tasks(call, &history->ranks, &error)) {
        call_fail(call, error);
        return;
    }
    const char *resumed = http_request_header(call->request, "Last-Event-ID");
    history->after = MAX(history->after, resumed ? g_ascii_strtoll(resumed, NULL, 10) : 0);
    call_begin_stream(call, history->follow ? "text/event-stream" : "application/json");
    (void)call_write(call, history->follow ? "" : "[");
    fetch_events(history);
}
