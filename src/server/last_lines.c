#include "server/last_lines.h"

#include "base/text.h"
#include "job/diagnosis.h"
#include "server/log_copy.h"
#include "wire/task.h"

enum {
    LINE_COUNT = 10,
    LINE_LENGTH_LIMIT = 300, /* characters */
    KEPT_BYTES = 16 * 1024,  /* of each stream */
    STREAM_COUNT = 2,
};

typedef struct Reading {
    json_t *ending;
    DoneCallback done;
    void *data;
    Buffer tails[STREAM_COUNT]; /* the first that holds anything is quoted */
} Reading;

/* A line as a terminal would leave it, after a progress bar has drawn over it. */
static char *clean_line(char *line)
{
    const char *carriage_return = strrchr(g_strchomp(line), '\r');
    return text_shorten(g_strdelimit(carriage_return ? (char *)carriage_return + 1 : line, "\t", ' '),
                        LINE_LENGTH_LIMIT);
}

/* NULL if there is nothing but blanks. */
static char *clean_lines(Buffer *tail)
{
    for (size_t index = 0; index < tail->size; index++)
        tail->data[index] = tail->data[index] ? tail->data[index] : ' ';
    g_auto(GStrv) lines = g_strsplit(buffer_text(tail), "\n", -1);
    g_autoptr(GString) text = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        g_autofree char *clean = clean_line(*line);
        if (*clean)
            g_string_append_printf(text, "%s%s", text->len ? "\n" : "", clean);
    }
    return text->len ? g_strdup(text->str) : NULL;
}

static void keep_chunk(void *data, Bytes chunk)
{
    uint64_t stream = (uint64_t)message_number(chunk, CHUNK_STREAM);
    if (stream >= STREAM_COUNT)
        return;
    Buffer *tail = &((Reading *)data)->tails[stream];
    Bytes content = message_bytes(chunk, CHUNK_CONTENT);
    buffer_append(tail, content.data, content.size);
    if (tail->size > KEPT_BYTES)
        buffer_discard(tail, tail->size - KEPT_BYTES);
}

static void finish_reading(void *data, Bytes reply G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED)
{
    Reading *reading = data;
    g_autofree char *lines = NULL;
    for (size_t index = 0; index < STREAM_COUNT && !lines; index++)
        lines = clean_lines(&reading->tails[index]);
    if (lines)
        json_object_set_new(reading->ending, "last_lines", json_from_bytes(lines));
    reading->done(reading->data, NULL);
}

static void reading_clear(void *data)
{
    for (size_t index = 0; index < STREAM_COUNT; index++)
        buffer_clear(&((Reading *)data)->tails[index]);
}

static void add_stream(Buffer *request, const char *prefix, const char *stream)
{
    g_autofree char *name = g_strconcat(prefix, stream, NULL);
    size_t begun = message_begin(request, REQUEST_STREAM);
    message_add_text(request, STREAM_NAME, name);
    message_end(request, begun);
}

static void add_streams(Buffer *request, const Task *task, const json_t *ending)
{
    if (job_ending_reason(ending) == ENDING_SETUP_FAILED) {
        add_stream(request, "", LOG_SETUP);
        return;
    }
    g_autofree char *prefix = role_log_prefix(task->role, json_get_number(ending, "process"));
    add_stream(request, prefix, LOG_STDERR);
    add_stream(request, prefix, LOG_STDOUT);
}

void last_lines_add(Server *server, const Placement *placement, json_t *ending, Lifetime *lifetime,
                    DoneCallback done, void *data)
{
    const Job *job = placement->job;
    const Task *task = placement->task;
    /* Nobody follows a framework's log. */
    bool is_alone = job->size == 1 && task->role->processes <= 1 && !job->type;
    if (is_alone || !task_has_log(task) || !job_ending_may_be_to_blame(ending, task)) {
        done(data, NULL);
        return;
    }
    Reading *reading = lifetime_alloc(lifetime, sizeof(Reading));
    *reading = (Reading){.ending = ending, .done = done, .data = data};
    lifetime_on_end(lifetime, reading_clear, reading);
    g_autofree char *copy = log_is_copied(task) ? log_folder(job, job->attempt, task) : NULL;
    Buffer request = link_request(LINK_LOGS, copy ? copy : placement->task_folder);
    add_streams(&request, task, ending);
    message_add_number(&request, REQUEST_LINES, LINE_COUNT);
    link_call((copy ? server_own_site(server) : placement->site)->link, lifetime, &request,
              &(LinkHandlers){.data = keep_chunk, .end = finish_reading}, reading);
}
