#include "cli/log_export.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/files.h"
#include "cli/jobs.h"
#include "wire/descriptor.h"

/* One file is open at a time, since a gang may have more streams than a process has descriptors. */
typedef struct LogFiles {
    const json_t *job;
    json_t *paths;
    bool has_stdout;
    const LogSource *source;
    int file;
} LogFiles;

typedef struct JsonLines {
    const json_t *job;
    bool in_array;
    int64_t count;
} JsonLines;

static char *file_name(const json_t *job, const LogSource *source)
{
    return g_strdup_printf("job-%" PRId64 "%s%s.%s.log", job_id(job), source->label ? "." : "",
                           source->label ? source->label : "", log_stream_name(source->stream));
}

static bool open_file(LogFiles *files, LogSource *source, const char *name)
{
    descriptor_close(&files->file);
    files->file = open(
        name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | (source->is_known ? O_APPEND : O_CREAT | O_TRUNC), 0666);
    if (files->file < 0)
        return false;
    g_autofree char *path = g_canonicalize_filename(name, NULL);
    bool goes_first = source->stream == STREAM_STDOUT && !source->label;
    if (!source->is_known)
        json_array_insert_new(files->paths, goes_first ? 0 : json_array_size(files->paths),
                              json_from_bytes(path));
    source->is_known = true;
    files->source = source;
    files->has_stdout |= source->stream == STREAM_STDOUT;
    return true;
}

static bool write_to_file(void *data, LogSource *source, Bytes bytes, GError **error)
{
    LogFiles *files = data;
    g_autofree char *name = file_name(files->job, source);
    return ((files->source == source || open_file(files, source, name)) && write_all(files->file, bytes)) ||
           error_set_errno(error, errno, "write %s", name);
}

static bool download_one(Client *client, const json_t *job, const LogQuery *query, json_t *all_paths,
                         GError **error)
{
    g_autoptr(json_t) paths = json_array();
    LogFiles files = {.job = job, .paths = paths, .file = -1};
    LogSource silent = {.stream = STREAM_STDOUT};
    bool written =
        log_read(client, job, query, &(LogSink){.write = write_to_file}, &files, error) &&
        (files.has_stdout || job_is_gang(job) || write_to_file(&files, &silent, (Bytes){0}, error));
    descriptor_close(&files.file);
    json_array_extend(all_paths, paths);
    return written;
}

bool logs_download(Call *call, const json_t *jobs, const LogQuery *query, GError **error)
{
    g_autoptr(json_t) paths = json_array();
    for (size_t index = 0; index < json_array_size(jobs); index++) {
        if (!download_one(call->client, json_array_get(jobs, index), query, paths, error))
            return false;
    }
    if (call->json)
        print_json(paths);
    for (size_t index = 0; !call->json && index < json_array_size(paths); index++) {
        g_autofree char *path = json_to_bytes(json_array_get(paths, index));
        print_result("%s", path);
    }
    return true;
}

/* json_from_bytes() for bytes that may include NUL. */
static json_t *line_to_json(const Buffer *line)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *end = buffer_text(line) + line->size;
    for (const char *part = buffer_text(line); part <= end; part += strlen(part) + 1) {
        g_autoptr(json_t) string = json_from_bytes(part);
        g_string_append_len(text, json_string_value(string), (gssize)json_string_length(string) + 1);
    }
    return json_stringn_nocheck(text->str, text->len - 1);
}

static void print_line(void *data, LogSource *source)
{
    JsonLines *lines = data;
    Buffer *line = &source->line;
    g_autoptr(json_t) object =
        json_pack("{sI so* so* ss so}", "job", (json_int_t)job_id(lines->job), "task",
                  source->rank == LOG_NONE ? NULL : json_integer(source->rank), "process",
                  source->process == LOG_NONE ? NULL : json_integer(source->process), "stream",
                  log_stream_name(source->stream), "text", line_to_json(line));
    g_autofree char *text = json_to_text(object);
    if (lines->in_array)
        printf("%s\n%s", lines->count++ ? "," : "", text);
    else
        puts(text);
    buffer_clear(line);
}

static bool print_lines(void *lines, LogSource *source, Bytes bytes, GError **error G_GNUC_UNUSED)
{
    while (bytes.size > 0) {
        if (log_source_fill_line(source, &bytes))
            print_line(lines, source);
    }
    return true;
}

static bool flush_lines(void *lines G_GNUC_UNUSED, GError **error)
{
    return output_flush(error);
}

bool logs_print_json(Call *call, const json_t *jobs, const LogQuery *query, GError **error)
{
    JsonLines lines = {.in_array = !query->follow};
    fputs(lines.in_array ? "[" : "", stdout);
    bool whole = true;
    for (size_t index = 0; whole && index < json_array_size(jobs); index++) {
        lines.job = json_array_get(jobs, index);
        whole = log_read(call->client, lines.job, query, &(LogSink){print_lines, print_line, flush_lines},
                         &lines, error);
    }
    fputs(lines.in_array ? "\n]\n" : "", stdout);
    return whole;
}
