#include "cli/log_export.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/files.h"
#include "cli/jobs.h"

enum {
    LINE_LIMIT = 64 * 1024, /* a longer line becomes several objects */
};

typedef struct LogFiles {
    const json_t *job;
    json_t *paths;
    int descriptors[STREAM_COUNT];
} LogFiles;

typedef struct JsonLines {
    const json_t *job;
    bool in_array;
    int64_t count;
    Buffer lines[STREAM_COUNT]; /* each stream's unfinished one */
} JsonLines;

static bool write_to_file(void *data, LogStream stream, Bytes bytes, GError **error)
{
    LogFiles *files = data;
    int *file = &files->descriptors[stream];
    g_autofree char *name =
        g_strdup_printf("job-%" PRId64 ".%s.log", job_id(files->job), log_stream_name(stream));
    if (*file < 0) {
        *file = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (*file < 0)
            return error_set_errno(error, errno, "write %s", name);
        g_autofree char *path = g_canonicalize_filename(name, NULL);
        json_array_append_new(files->paths, json_from_bytes(path));
    }
    return descriptor_write_all(*file, bytes.data, bytes.size) ||
           error_set_errno(error, errno, "write %s", name);
}

static bool download_one(Client *client, const json_t *job, const LogQuery *query, json_t *paths,
                         GError **error)
{
    LogFiles files = {.job = job, .paths = paths};
    for (LogStream stream = 0; stream < STREAM_COUNT; stream++)
        files.descriptors[stream] = -1;
    bool written = write_to_file(&files, STREAM_STDOUT, (Bytes){0}, error) &&
                   log_read(client, job, query, write_to_file, &files, error);
    for (LogStream stream = 0; stream < STREAM_COUNT; stream++)
        descriptor_close(&files.descriptors[stream]);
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

static void print_line(JsonLines *lines, LogStream stream)
{
    Buffer *line = &lines->lines[stream];
    if (line->size == 0)
        return;
    g_autoptr(json_t) object = json_pack("{sI ss so}", "job", (json_int_t)job_id(lines->job), "stream",
                                         log_stream_name(stream), "text", line_to_json(line));
    g_autofree char *text = json_to_text(object);
    if (lines->in_array)
        printf("%s\n%s", lines->count++ ? "," : "", text);
    else
        puts(text);
    buffer_clear(line);
}

static bool print_lines(void *data, LogStream stream, Bytes bytes, GError **error)
{
    JsonLines *lines = data;
    Buffer *line = &lines->lines[stream];
    while (bytes.size > 0) {
        size_t room = MIN(bytes.size, LINE_LIMIT - line->size);
        const uint8_t *newline = memchr(bytes.data, '\n', room);
        size_t count = newline ? (size_t)(newline - bytes.data) + 1 : room;
        buffer_append(line, bytes.data, count);
        bytes = bytes_after(bytes, count);
        if (newline || line->size == LINE_LIMIT)
            print_line(lines, stream);
    }
    return output_flush(error);
}

bool logs_print_json(Call *call, const json_t *jobs, const LogQuery *query, GError **error)
{
    JsonLines lines = {.in_array = !query->follow};
    fputs(lines.in_array ? "[" : "", stdout);
    bool whole = true;
    for (size_t index = 0; whole && index < json_array_size(jobs); index++) {
        lines.job = json_array_get(jobs, index);
        whole = log_read(call->client, lines.job, query, print_lines, &lines, error);
        for (LogStream stream = 0; stream < STREAM_COUNT; stream++)
            print_line(&lines, stream);
    }
    fputs(lines.in_array ? "\n]\n" : "", stdout);
    return whole;
}
