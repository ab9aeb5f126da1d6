#include "server/datasets/fetch.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <unistd.h>

#include "base/text.h"
#include "cloud/dataset_places.h"
#include "server/child.h"
#include "server/secrets/storage_keys.h"
#include "server/turns.h"
#include "wire/dataset.h"

enum {
    NODE_FIELD_LIMIT = 4096,
    BUFFER_LIMIT = 1024 * 1024, /* each way */
    TEXT_LIMIT = 500,
};

typedef struct Fetch {
    Server *server;
    const Placement *placement;
    const JobSpec *spec;
    Lifetime *lifetime;
    DoneCallback done;
    void *data;

    /* Of the dataset whose turn it is. */
    const Dataset *dataset;
    Lifetime *turn;
    LinkCall *call;
    Buffer unparsed; /* from the node */
    struct bufferevent *process;
    bool process_has_ended;
} Fetch;

bool datasets_check_keys(const Server *server, int64_t owner, const JobSpec *spec, GError **error)
{
    DATASET_FOREACH(dataset, spec->datasets) {
        if (dataset_is_fetched(dataset) && !storage_key_check(server, owner, dataset->source, error)) {
            g_prefix_error(error, "dataset %s: ", dataset->name);
            return false;
        }
    }
    return true;
}

static const Dataset *next_fetched(const JobSpec *spec, const Dataset *dataset)
{
    do
        dataset = datasets_next(spec->datasets, dataset);
    while (dataset && !dataset_is_fetched(dataset));
    return dataset;
}

bool datasets_need_fetching(const Placement *placement, const JobSpec *spec)
{
    bool goes_there_later = placement->cloud->type->task_site && !placement->site->is_of_one_task;
    return next_fetched(spec, NULL) && !goes_there_later;
}

static void end_turn(void *data)
{
    Fetch *fetch = data;
    g_clear_pointer(&fetch->turn, lifetime_end);
    g_clear_pointer(&fetch->process, bufferevent_free);
    buffer_clear(&fetch->unparsed);
    fetch->process_has_ended = false;
}

static void give_up(Fetch *fetch, ErrorCode code, const char *why)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *shown = text_shorten(why, TEXT_LIMIT);
    error_set(&error, code, "dataset %s: %s", fetch->dataset->name, shown);
    end_turn(fetch);
    fetch->done(fetch->data, error);
}

/* From the process to the node */

static void pass_to_node(void *data)
{
    Fetch *fetch = data;
    struct evbuffer *input = fetch->process ? bufferevent_get_input(fetch->process) : NULL;
    while (input && evbuffer_get_length(input) > 0 && link_call_has_credit(fetch->call)) {
        size_t size = MIN(evbuffer_get_length(input), LINK_CHUNK);
        link_call_send(fetch->call, (Bytes){evbuffer_pullup(input, (ssize_t)size), size});
        evbuffer_drain(input, size);
    }
    if (fetch->process_has_ended && evbuffer_get_length(input) == 0)
        link_call_send(fetch->call, (Bytes){0});
}

static void on_readable(struct bufferevent *process G_GNUC_UNUSED, void *fetch)
{
    pass_to_node(fetch);
}

static void on_drained(struct bufferevent *process G_GNUC_UNUSED, void *fetch)
{
    link_call_hold(((Fetch *)fetch)->call, false);
}

static void on_process_ended(struct bufferevent *process G_GNUC_UNUSED, short events G_GNUC_UNUSED,
                             void *fetch)
{
    ((Fetch *)fetch)->process_has_ended = true;
    pass_to_node(fetch);
}

static char **make_environment(const Fetch *fetch, GError **error)
{
    int64_t owner = fetch->placement->job->owner;
    char **environment = storage_key_environment(fetch->server, owner, fetch->dataset->source, NULL, error);
    if (!environment)
        return NULL;
    g_autoptr(json_t) config =
        storage_config_describe(&fetch->server->config->storage, owner == PERSONAL_OWNER);
    g_autofree char *text = json_to_text(config);
    environment = g_environ_setenv(environment, FETCH_CONFIG_VARIABLE, text, TRUE);
    return g_environ_setenv(environment, FETCH_ADDRESS_VARIABLE, fetch->dataset->source, TRUE);
}

static bool start_process(Fetch *fetch, GError **error)
{
    g_auto(GStrv) environment = make_environment(fetch, error);
    if (!environment)
        return false;
    g_autoptr(GError) failure = NULL;
    fetch->process = child_start_buffered((const char *[]){"fetch", NULL}, environment, &failure);
    if (!fetch->process)
        return error_set(error, ERROR_UNREACHABLE, "%s", failure->message);
    bufferevent_setcb(fetch->process, on_readable, on_drained, on_process_ended, fetch);
    bufferevent_setwatermark(fetch->process, EV_READ, 0, BUFFER_LIMIT);
    bufferevent_enable(fetch->process, EV_READ);
    g_autofree char *text = g_strdup_printf("dataset %s: listing its objects", fetch->dataset->name);
    fetch->placement->report_wait(fetch->placement->data, text);
    return true;
}

/* From the node to the process */

/* False if that has ended the turn. */
static bool take_field(Fetch *fetch, unsigned tag, Bytes value, Bytes whole)
{
    if (tag == FETCH_PROGRESS) {
        g_autofree char *text = text_shorten(field_text(value) ? field_text(value) : "", TEXT_LIMIT);
        fetch->placement->report_wait(fetch->placement->data, text);
        return true;
    }
    g_autoptr(GError) error = NULL;
    if (!fetch->process && !start_process(fetch, &error)) {
        give_up(fetch, (ErrorCode)error->code, error->message);
        return false;
    }
    bufferevent_write(fetch->process, whole.data, whole.size);
    return true;
}

static void take_from_node(void *data, Bytes bytes)
{
    Fetch *fetch = data;
    buffer_append(&fetch->unparsed, bytes.data, bytes.size);
    Bytes rest = buffer_bytes(&fetch->unparsed);
    unsigned tag = 0;
    for (Bytes after = rest, value; message_next(&after, &tag, &value); rest = after) {
        if (!take_field(fetch, tag, value, (Bytes){rest.data, rest.size - after.size}))
            return;
    }
    buffer_discard(&fetch->unparsed, fetch->unparsed.size - rest.size);
    if (fetch->unparsed.size > NODE_FIELD_LIMIT)
        give_up(fetch, ERROR_FAILED, "the node's answer is damaged");
    else if (fetch->process && evbuffer_get_length(bufferevent_get_output(fetch->process)) > BUFFER_LIMIT)
        link_call_hold(fetch->call, true);
}

/* Turns */

static void begin_turn(Fetch *fetch);

/* A job that waited for room would keep its resources for ever. */
static void finish_turn(void *data, Bytes reply, const GError *error)
{
    Fetch *fetch = data;
    if (error) {
        bool may_pass = error_is(error, ERROR_UNREACHABLE) || message_number(reply, REPLY_ERRNO) == EAGAIN;
        give_up(fetch, may_pass ? ERROR_UNREACHABLE : ERROR_FAILED, error->message);
        return;
    }
    end_turn(fetch);
    begin_turn(fetch);
}

static void ask_node(void *data)
{
    Fetch *fetch = data;
    Buffer request = link_request(LINK_FETCH_DATASET, NULL);
    size_t staging = message_begin(&request, REQUEST_STAGING);
    datasets_describe_fetch(fetch->placement, fetch->dataset, &request);
    message_end(&request, staging);
    fetch->call = link_call(fetch->placement->site->link, fetch->turn, &request,
                            &(LinkHandlers){take_from_node, pass_to_node, finish_turn}, fetch);
}

static void begin_turn(Fetch *fetch)
{
    static Turns turns = {.owner_limit = 8, .limit = 32};
    fetch->dataset = next_fetched(fetch->spec, fetch->dataset);
    if (!fetch->dataset) {
        fetch->placement->report_wait(fetch->placement->data, NULL);
        fetch->done(fetch->data, NULL);
        return;
    }
    fetch->turn = lifetime_new();
    turns_await(&turns, fetch->placement->job->owner, fetch->turn, ask_node, fetch);
}

void datasets_fetch(Server *server, const Placement *placement, const JobSpec *spec, Lifetime *lifetime,
                    DoneCallback done, void *data)
{
    Fetch *fetch = lifetime_alloc(lifetime, sizeof(Fetch));
    *fetch = (Fetch){server, placement, spec, lifetime, done, .data = data};
    lifetime_on_end(lifetime, end_turn, fetch);
    begin_turn(fetch);
}
