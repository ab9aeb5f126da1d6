#include "cli/log_reader.h"

#include <inttypes.h>
#include <string.h>

#include "cli/jobs.h"
#include "wire/task.h"

enum {
    HEADER_LIMIT = 80,
    LINE_LIMIT = 64 * 1024,
    TARGET_LIMIT = 32 * 1024, /* well within what the server takes as a request's head */
};

typedef struct LogReader {
    const json_t *job;
    const LogQuery *query;
    const LogSink *sink;
    void *sink_data;
    GTree *sources; /* by the API's names */
    int64_t attempt;
    int64_t lines;

    /* The chunk being read */
    char header[HEADER_LIMIT];
    size_t header_length;
    LogSource *source;
    int64_t offset;
    size_t remaining;
} LogReader;

static const char *const stream_names[STREAM_COUNT] = {
    [STREAM_STDOUT] = LOG_STDOUT, [STREAM_STDERR] = LOG_STDERR, [STREAM_SETUP] = LOG_SETUP,
    [STREAM_NOTES] = LOG_NOTES,   [STREAM_SERVER] = "server",
};

const char *log_stream_name(LogStream stream)
{
    return stream_names[stream];
}

bool log_source_fill_line(LogSource *source, Bytes *bytes)
{
    size_t room = MIN(bytes->size, LINE_LIMIT - source->line.size);
    const uint8_t *newline = memchr(bytes->data, '\n', room);
    size_t count = newline ? (size_t)(newline - bytes->data) + 1 : room;
    buffer_append(&source->line, bytes->data, count);
    *bytes = bytes_after(*bytes, count);
    return newline || source->line.size == LINE_LIMIT;
}

/* Sources */

static void source_free(void *data)
{
    LogSource *source = data;
    buffer_clear(&source->line);
    g_free(source->label);
    g_free(source);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogSource, source_free)

static const json_t *find_role(const json_t *job, const char *name)
{
    const json_t *roles = json_object_get(job, "roles");
    for (size_t index = 0; index < json_array_size(roles); index++) {
        if (g_strcmp0(json_get_text(json_array_get(roles, index), "name"), name) == 0)
            return json_array_get(roles, index);
    }
    return NULL;
}

static void label_source(const LogReader *reader, LogSource *source)
{
    const LogQuery *query = reader->query;
    const json_t *task = json_array_get(json_object_get(reader->job, "tasks"), (size_t)source->rank);
    g_autofree char *name = job_task_label(reader->job, source->rank);
    source->label = source->process == LOG_NONE ? g_steal_pointer(&name)
                                                : g_strdup_printf("%s.%" PRId64, name, source->process);
    int64_t task_count = query->task ? json_get_number(find_role(reader->job, query->task), "replicas")
                                     : json_get_number(reader->job, "size");
    int64_t processes = json_get_number(find_role(reader->job, json_get_text(task, "role")), "processes");
    source->is_merged = task_count > 1 || (processes > 1 && query->process == LOG_NONE);
}

static bool parse_number(const char *text, int64_t *ret_number)
{
    return g_ascii_string_to_signed(text, 10, 0, G_MAXSSIZE / 2, ret_number, NULL);
}

/* The name is "[RANK.[PROCESS.]]STREAM". NULL if it is not. */
static LogSource *source_new(const LogReader *reader, const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, ".", 3);
    guint count = g_strv_length(parts);
    g_autoptr(LogSource) source = g_new(LogSource, 1);
    *source = (LogSource){.rank = LOG_NONE, .process = LOG_NONE};
    while (count > 0 && source->stream < STREAM_COUNT &&
           !g_str_equal(parts[count - 1], stream_names[source->stream]))
        source->stream++;
    if (count == 0 || source->stream == STREAM_COUNT ||
        (count > 1 && !parse_number(parts[0], &source->rank)) ||
        (count > 2 && !parse_number(parts[1], &source->process)))
        return NULL;
    if (source->rank != LOG_NONE)
        label_source(reader, source);
    return g_steal_pointer(&source);
}

static LogSource *ensure_source(LogReader *reader, const char *name)
{
    LogSource *source = g_tree_lookup(reader->sources, name);
    if (!source && (source = source_new(reader, name)))
        g_tree_insert(reader->sources, g_strdup(name), source);
    return source;
}

static void end_lines(const LogReader *reader)
{
    for (GTreeNode *node = g_tree_node_first(reader->sources); node; node = g_tree_node_next(node)) {
        LogSource *source = g_tree_node_value(node);
        if (source->line.size > 0)
            reader->sink->end_line(reader->sink_data, source);
    }
}

/* The answer */

static bool begin_chunk(LogReader *reader)
{
    g_auto(GStrv) words = g_strsplit(reader->header, " ", -1);
    int64_t size = 0;
    if (g_strv_length(words) != 3 || !parse_number(words[1], &reader->offset) ||
        !parse_number(words[2], &size))
        return false;
    reader->remaining = (size_t)size;
    LogSource *source = ensure_source(reader, words[0]);
    reader->source = source;
    if (source && source->stream == STREAM_SERVER) {
        end_lines(reader);
        source->offset = 0;
    }
    if (source)
        source->offset = MAX(source->offset, reader->offset);
    return source != NULL;
}

static bool read_header_byte(LogReader *reader, char byte, GError **error)
{
    if (byte != '\n' && reader->header_length + 1 < HEADER_LIMIT) {
        reader->header[reader->header_length++] = byte;
        return true;
    }
    reader->header[reader->header_length] = '\0';
    reader->header_length = 0;
    return (byte == '\n' && begin_chunk(reader)) ||
           error_set(error, ERROR_FAILED, "the server's log is malformed; try `stoker server restart`");
}

/* Leaves out what the sink has had. */
static bool deliver(LogReader *reader, Bytes content, GError **error)
{
    LogSource *source = reader->source;
    Bytes news = bytes_after(content, MIN(content.size, (size_t)(source->offset - reader->offset)));
    reader->offset += (int64_t)content.size;
    reader->remaining -= content.size;
    source->offset += (int64_t)news.size;
    return news.size == 0 || reader->sink->write(reader->sink_data, source, news, error);
}

static bool flush(const LogReader *reader, GError **error)
{
    return !reader->sink->flush || reader->sink->flush(reader->sink_data, error);
}

static bool receive_piece(void *data, Bytes piece, GError **error)
{
    LogReader *reader = data;
    while (piece.size > 0) {
        size_t count = MIN(piece.size, reader->remaining);
        if (count == 0 ? !read_header_byte(reader, (char)piece.data[0], error)
                       : !deliver(reader, (Bytes){piece.data, count}, error))
            return false;
        piece = bytes_after(piece, MAX(count, 1));
    }
    return flush(reader, error);
}

/* The request */

/* False if a large gang's do not all fit. The others are then read again from their start. */
static bool append_offsets(const LogReader *reader, GString *query)
{
    GTreeNode *node = g_tree_node_first(reader->sources);
    for (; node && query->len < TARGET_LIMIT; node = g_tree_node_next(node)) {
        const LogSource *source = g_tree_node_value(node);
        if (source->stream != STREAM_SERVER)
            g_string_append_printf(query, "&%s=%" PRId64, (const char *)g_tree_node_key(node),
                                   source->offset);
    }
    return !node;
}

static bool exchange_log(Client *client, void *data, GError **error)
{
    LogReader *reader = data;
    const LogQuery *query = reader->query;
    reader->header_length = 0;
    reader->remaining = 0;
    g_autoptr(GString) rest = g_string_new("/logs?follow=");
    g_string_append(rest, query->follow ? "true" : "false");
    g_string_append_printf(rest, "&attempt=%" PRId64, reader->attempt);
    if (query->task)
        query_append(rest, "task", query->task);
    if (query->process != LOG_NONE)
        g_string_append_printf(rest, "&process=%" PRId64, query->process);
    if (append_offsets(reader, rest) && reader->lines != LOG_ALL_LINES)
        g_string_append_printf(rest, "&lines=%" PRId64, reader->lines);
    g_autofree char *target = job_target(reader->job, rest->str);
    return client_get_stream(client, target, receive_piece, reader, error);
}

static int compare_names(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    return strverscmp(left, right);
}

static int64_t first_attempt(const json_t *job, const LogQuery *query)
{
    if (query->attempt)
        return query->attempt;
    return query->lines == LOG_ALL_LINES ? 1 : json_get_number(job, "attempt");
}

/* Only what is known to be over is gone on from, so that no byte is passed by. */
static bool has_sequel(Client *client, const LogReader *reader)
{
    bool may_return =
        json_get_number(reader->job, "retries") > 0 || json_get_flag(reader->job, "preemptible");
    if (reader->query->attempt || !may_return)
        return false;
    g_autofree char *target = reader->query->follow ? job_target(reader->job, "") : NULL;
    g_autoptr(json_t) latest = target ? client_call(client, "GET", target, NULL, NULL) : NULL;
    return json_get_number(target ? latest : reader->job, "past_attempts") >= reader->attempt;
}

static bool read_attempts(Client *client, LogReader *reader, GError **error)
{
    for (;; reader->attempt++) {
        bool is_whole = client_exchange(client, exchange_log, reader, error);
        end_lines(reader);
        if (!is_whole || !has_sequel(client, reader))
            return is_whole;
        reader->lines = LOG_ALL_LINES;
        for (GTreeNode *node = g_tree_node_first(reader->sources); node; node = g_tree_node_next(node))
            ((LogSource *)g_tree_node_value(node))->offset = 0;
    }
}

bool log_read(Client *client, const json_t *job, const LogQuery *query, const LogSink *sink, void *data,
              GError **error)
{
    g_autoptr(GTree) sources = g_tree_new_full(compare_names, NULL, g_free, source_free);
    LogReader reader = {.job = job,
                        .query = query,
                        .sink = sink,
                        .sink_data = data,
                        .sources = sources,
                        .attempt = first_attempt(job, query),
                        .lines = query->lines};
    bool is_whole = read_attempts(client, &reader, error);
    return flush(&reader, is_whole ? error : NULL) && is_whole;
}
