/* Any part of a job's log, and searches in it. Its streams count as one run of bytes
 * (runner/serve/merged_log.h), so that a client can show a log of any size by fetching what is in view. */
#include <inttypes.h>

#include "server/log_sources.h"
#include "server/routes.h"

enum {
    DEFAULT_SIZE = 64 * 1024,
    WAIT_MILLISECONDS = 25 * 1000,
};

typedef struct Window {
    GArray *sources;
    int64_t attempt;
    int64_t start;
    int64_t size;
    bool may_wait;
    bool job_has_changed;
    Lifetime *waiting; /* while it does */
} Window;

static void read_window(Call *call);

static void window_clear(void *data)
{
    Window *window = data;
    g_clear_pointer(&window->waiting, lifetime_end);
    g_clear_pointer(&window->sources, g_array_unref);
}

static bool choose_log(Call *call, GError **error)
{
    Window *window = call->state = lifetime_alloc(call->lifetime, sizeof(Window));
    lifetime_on_end(call->lifetime, window_clear, window);
    window->sources = log_sources_choose(call, error);
    return window->sources && log_choose_attempt(call, &window->attempt, error);
}

static bool has_ended(const Call *call)
{
    const Window *window = call->state;
    return window->attempt <= call->job->past_attempts || job_state_is_final(call->job->state);
}

/* Takes over `fields`, which go beside the streams. A log that has not begun gives an empty reply. */
static void ask(Call *call, LinkOperation operation, Buffer *fields, LinkReplyCallback done)
{
    const Window *window = call->state;
    AUTO_BUFFER rest = *fields;
    if (!log_has_begun(call->job, window->sources, window->attempt)) {
        done(call, (Bytes){0}, NULL);
        return;
    }
    const Site *site = log_site(call);
    if (!site)
        return;
    Buffer request = log_request(operation, call->job, window->sources, window->attempt);
    buffer_append(&request, rest.data, rest.size);
    link_ask(site->link, call->lifetime, &request, done, call);
}

static void stop_waiting(void *data)
{
    Call *call = data;
    Window *window = call->state;
    if (!window->waiting)
        return;
    g_clear_pointer(&window->waiting, lifetime_end);
    call_refresh_job(call, read_window);
}

static void note_change(void *data, json_t *deletion G_GNUC_UNUSED)
{
    Call *call = data;
    ((Window *)call->state)->job_has_changed = true;
    stop_waiting(call);
}

static void note_growth(void *call, Bytes chunk G_GNUC_UNUSED)
{
    stop_waiting(call);
}

static void note_failure(void *call, Bytes reply G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED)
{
    stop_waiting(call);
}

/* Follows each stream from the size that the reply gives, up to the first news. */
static void await_news(Call *call, Bytes reply)
{
    Window *window = call->state;
    window->may_wait = false;
    window->waiting = lifetime_new();
    lifetime_after(window->waiting, window->job_has_changed ? 0 : WAIT_MILLISECONDS, stop_waiting, call);
    guint index = 0;
    MESSAGE_FOREACH(size, reply, REPLY_STREAM_SIZE) {
        if (index < window->sources->len)
            g_array_index(window->sources, LogSource, index++).offset = number_of_field(size);
    }
    const Site *site = index > 0 ? log_site(call) : NULL;
    if (!site)
        return;
    Buffer request = log_request(LINK_LOGS, call->job, window->sources, window->attempt);
    message_add_number(&request, REQUEST_FOLLOW, 1);
    LinkHandlers handlers = {.data = note_growth, .end = note_failure};
    (void)link_call(site->link, window->waiting, &request, &handlers, call);
}

static void add_number_header(Call *call, const char *name, int64_t number)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, number);
    http_add_header(call->request, name, text);
}

static void send_window(Call *call, Bytes reply)
{
    const Window *window = call->state;
    AUTO_BUFFER body = {0};
    MESSAGE_FOREACH(chunk, reply, REPLY_CHUNK) {
        uint64_t place = (uint64_t)message_number(chunk, CHUNK_STREAM);
        Bytes content = message_bytes(chunk, CHUNK_CONTENT);
        if (place >= window->sources->len)
            continue;
        buffer_print(&body, LOG_CHUNK_HEADER, g_array_index(window->sources, LogSource, place).name,
                     message_number(chunk, CHUNK_OFFSET), content.size);
        buffer_append(&body, content.data, content.size);
    }
    add_number_header(call, "Stoker-Log-Start", message_number(reply, REPLY_POSITION));
    add_number_header(call, "Stoker-Log-Size", message_number(reply, REPLY_SIZE));
    http_add_header(call->request, "Stoker-Log-Ended", has_ended(call) ? "true" : "false");
    http_respond(call->request, 200, LOG_CHUNKS_TYPE, buffer_bytes(&body));
}

static void take_window(void *data, Bytes reply, const GError *error)
{
    Call *call = data;
    const Window *window = call->state;
    if (error)
        call_fail(call, error);
    else if (window->may_wait && message_number(reply, REPLY_SIZE) <= MAX(window->start, 0))
        await_news(call, reply);
    else
        send_window(call, reply);
}

static void read_window(Call *call)
{
    const Window *window = call->state;
    Buffer fields = {0};
    message_add_number(&fields, REQUEST_OFFSET, window->start);
    message_add_number(&fields, REQUEST_WINDOW, window->size);
    ask(call, LINK_LOG_WINDOW, &fields, take_window);
}

static bool read_range(const Call *call, GError **error)
{
    Window *window = call->state;
    const char *start = http_request_query(call->request, "start", 0);
    if (start && !g_ascii_string_to_signed(start, 10, -INT64_MAX, INT64_MAX, &window->start, NULL))
        return error_set(error, ERROR_INVALID,
                         "start must be a whole number; one below 0 counts from the end");
    window->size = DEFAULT_SIZE;
    return call_number(call, "size", &window->size, error) &&
           (window->size <= LOG_WINDOW_LIMIT ||
            error_set(error, ERROR_INVALID, "size may be at most %d", LOG_WINDOW_LIMIT));
}

void route_log_window(Call *call)
{
    g_autoptr(GError) error = NULL;
    if (!choose_log(call, &error) || !read_range(call, &error)) {
        call_fail(call, error);
        return;
    }
    Window *window = call->state;
    window->may_wait = call_flag(call, "wait") && !has_ended(call);
    if (window->may_wait)
        jobs_watch(call->server->jobs, call->job->id, call->lifetime, note_change, call);
    read_window(call);
}

static json_t *number_or_null(Bytes reply, ReplyField field)
{
    return message_has(reply, field) ? json_integer(message_number(reply, field)) : json_null();
}

static void take_match(void *call, Bytes reply, const GError *error)
{
    if (error)
        call_fail(call, error);
    else
        call_reply(call, 200,
                   json_pack("{so so}", "position", number_or_null(reply, REPLY_POSITION), "next",
                             number_or_null(reply, REPLY_NEXT)));
}

void route_log_search(Call *call)
{
    const char *text = http_request_query(call->request, "text", 0);
    bool is_backward = call_flag(call, "backward");
    int64_t from = is_backward ? INT64_MAX : 0;
    g_autoptr(GError) error = NULL;
    if (!text || !*text || strlen(text) > LOG_SEARCH_TEXT_LIMIT)
        error_set(&error, ERROR_INVALID, "give a text of 1 to %d bytes to search for", LOG_SEARCH_TEXT_LIMIT);
    if (error || !choose_log(call, &error) || !call_number(call, "from", &from, &error)) {
        call_fail(call, error);
        return;
    }
    Buffer fields = {0};
    message_add_bytes(&fields, REQUEST_CONTENT, bytes_of_text(text));
    message_add_number(&fields, REQUEST_OFFSET, from);
    message_add_number(&fields, REQUEST_BACKWARD, is_backward);
    ask(call, LINK_LOG_SEARCH, &fields, take_match);
}
