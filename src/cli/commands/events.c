/* stoker events */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli/fields.h"
#include "cli/jobs.h"

#define DATA_FIELD "data:"
/* Fixed widths, since rows that are followed must line up with those still to come. */
#define ROW_FORMAT "%-19s  %-10s  %-9s  %s"

typedef struct EventFollower {
    const json_t *job;
    const char *filter;
    bool json;
    int64_t latest; /* the sequence number printed last */
    Buffer unread;
} EventFollower;

static const Option options[] = {
    {.names = "-f, --follow", .help = "Go on until the job has ended"},
    {.names = "--task", .value = "TASK", .help = "Only the job's own, and those of this rank, task or role"},
    {0},
};

static void print_event(const json_t *event)
{
    /* Every job has this one, and a refused request prints nothing. */
    if (json_get_number(event, "sequence") == 1)
        printf(ROW_FORMAT "\n", "TIME", "EVENT", "STATE", "MESSAGE");
    g_autofree char *time = field_time(event, "time");
    g_autofree char *message = json_get_bytes(event, "message");
    g_autofree char *one_line = text_escape(message ? message : "");
    g_autofree char *row = g_strdup_printf(ROW_FORMAT, time, json_get_text(event, "type"),
                                           json_get_text(event, "state"), one_line);
    puts(g_strchomp(row));
}

/* Of a server-sent event's lines, only the one with the data matters. */
static void read_line(EventFollower *follower, const char *line, size_t length)
{
    if (!g_str_has_prefix(line, DATA_FIELD))
        return;
    g_autoptr(json_t) event = json_loadb(line + strlen(DATA_FIELD), length - strlen(DATA_FIELD), 0, NULL);
    if (json_get_number(event, "sequence") <= follower->latest)
        return;
    follower->latest = json_get_number(event, "sequence");
    if (follower->json)
        print_json_line(event);
    else
        print_event(event);
}

static bool receive_piece(void *data, Bytes piece, GError **error)
{
    EventFollower *follower = data;
    buffer_append(&follower->unread, piece.data, piece.size);
    const char *start = buffer_text(&follower->unread);
    const char *line = start;
    for (const char *end; (end = strchr(line, '\n')); line = end + 1)
        read_line(follower, line, (size_t)(end - line));
    buffer_discard(&follower->unread, (size_t)(line - start));
    return output_flush(error);
}

static bool exchange_events(Client *client, void *data, GError **error)
{
    EventFollower *follower = data;
    g_autofree char *rest =
        g_strdup_printf("/events?follow=true&after=%" PRId64 "%s", follower->latest, follower->filter);
    g_autofree char *target = job_target(follower->job, rest);
    bool ended = client_get_stream(client, target, receive_piece, follower, error);
    buffer_clear(&follower->unread);
    return ended;
}

static bool events(Call *call, GError **error)
{
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(&call->arguments, 0), error);
    if (!job)
        return false;
    g_autofree char *filter = task_filter(&call->arguments);
    if (arguments_have(&call->arguments, "--follow"))
        return client_exchange(call->client, exchange_events,
                               &(EventFollower){.job = job, .filter = filter, .json = call->json}, error);

    g_autofree char *rest = g_strconcat("/events?after=0", filter, NULL);
    g_autofree char *target = job_target(job, rest);
    g_autoptr(json_t) history = client_call(call->client, "GET", target, NULL, error);
    if (history && call->json)
        print_json(history);
    for (size_t index = 0; !call->json && index < json_array_size(history); index++)
        print_event(json_array_get(history, index));
    return history != NULL;
}

const Command events_command = {
    .name = "events",
    .usage = "JOB [FLAGS]",
    .summary = "Show a job's history",
    .examples = "events linear",
    .options = OPTION_TABLES(options, common_options),
    .least_words = 1,
    .most_words = 1,
    .run = events,
};
