#include "server/log_sources.h"

#include <inttypes.h>

#include "server/log_copy.h"
#include "wire/task.h"

enum {
    NO_PROCESS = -1,
};

typedef struct Stream {
    const char *name;
    bool is_background; /* these are the task's, and the others each process's */
} Stream;

typedef struct Choice {
    const Job *job;
    const char *stream; /* NULL for all */
    int64_t process;
    GArray *sources;
} Choice;

static const Stream streams[] = {
    {LOG_STDOUT, false}, {LOG_STDERR, false}, {LOG_SETUP, true}, {LOG_NOTES, true}};

static void source_clear(void *data)
{
    LogSource *source = data;
    g_free(source->name);
    g_free(source->file);
    g_free(source->label);
}

static void add_source(Choice *choice, const Task *task, int64_t process, const Stream *stream)
{
    LogSource source = {
        .rank = task->rank, .is_background = stream->is_background, .offset = LOG_FROM_THE_START};
    if (process != NO_PROCESS) {
        source.name = g_strdup_printf("%" PRId64 ".%" PRId64 ".%s", task->rank, process, stream->name);
        g_autofree char *prefix = role_log_prefix(task->role, process);
        source.file = g_strconcat(prefix, stream->name, NULL);
    } else {
        bool is_plain = choice->job->size == 1 && task->role->processes <= 1;
        source.name =
            is_plain ? g_strdup(stream->name) : g_strdup_printf("%" PRId64 ".%s", task->rank, stream->name);
        source.file = g_strdup(stream->name);
    }
    g_autofree char *name = task->role->name ? task_name(task) : g_strdup_printf("%" PRId64, task->rank);
    source.label =
        process == NO_PROCESS ? g_steal_pointer(&name) : g_strdup_printf("%s.%" PRId64, name, process);
    g_array_append_val(choice->sources, source);
}

static void add_task(Choice *choice, const Task *task)
{
    int64_t processes = MAX(task->role->processes, 1);
    for (const Stream *stream = streams; stream < streams + G_N_ELEMENTS(streams); stream++) {
        if (choice->process >= processes || (choice->stream && !g_str_equal(choice->stream, stream->name)))
            continue;
        if (processes == 1 || stream->is_background) {
            add_source(choice, task, NO_PROCESS, stream);
            continue;
        }
        for (int64_t process = 0; process < processes; process++) {
            if (choice->process == NO_PROCESS || choice->process == process)
                add_source(choice, task, process, stream);
        }
    }
}

static bool check_stream(const char *name, GError **error)
{
    for (size_t index = 0; name && index < G_N_ELEMENTS(streams); index++) {
        if (g_str_equal(name, streams[index].name))
            return true;
    }
    return !name || error_set(error, ERROR_INVALID, "stream must be stdout, stderr, setup or notes");
}

static bool check_count(const Choice *choice, RankRange ranks, GError **error)
{
    int64_t id = choice->job->id;
    int64_t most = 1;
    for (int64_t rank = ranks.first; rank < ranks.first + ranks.count; rank++)
        most = MAX(most, choice->job->tasks[rank].role->processes);
    if (choice->sources->len == 0)
        return error_set(error, ERROR_NOT_FOUND,
                         "job %" PRId64 " has no process %" PRId64 " there; a task's last is %" PRId64, id,
                         choice->process, most - 1);
    if (choice->sources->len > LINK_LOG_STREAM_LIMIT)
        return error_set(error, ERROR_TOO_LARGE,
                         "job %" PRId64 " has more than the %d log streams that can be merged; choose a task "
                         "or a process",
                         id, LINK_LOG_STREAM_LIMIT);
    return true;
}

GArray *log_sources_choose(const Call *call, GError **error)
{
    g_autoptr(GArray) sources = g_array_new(false, false, sizeof(LogSource));
    g_array_set_clear_func(sources, source_clear);
    Choice choice = {call->job, http_request_query(call->request, "stream", 0), NO_PROCESS, sources};
    RankRange ranks = {0};
    if (!call_choose_tasks(call, &ranks, error) || !check_stream(choice.stream, error) ||
        !call_number(call, "process", &choice.process, error))
        return NULL;
    for (int64_t index = 0; index < ranks.count && sources->len <= LINK_LOG_STREAM_LIMIT; index++)
        add_task(&choice, &call->job->tasks[ranks.first + index]);
    if (!check_count(&choice, ranks, error))
        return NULL;
    for (guint index = 0; index < sources->len; index++) {
        LogSource *source = &g_array_index(sources, LogSource, index);
        if (!call_number(call, source->name, &source->offset, error))
            return NULL;
    }
    return g_steal_pointer(&sources);
}

bool log_choose_attempt(const Call *call, int64_t *ret_attempt, GError **error)
{
    const Job *job = call->job;
    int64_t attempt = MAX(job->attempt, 1);
    if (!call_number(call, "attempt", &attempt, error))
        return false;
    if (attempt == 0 || attempt > job->past_attempts + 1)
        return error_set(error, ERROR_NOT_FOUND,
                         "job %" PRId64 " has no attempt %" PRId64 "; its last is %" PRId64, job->id, attempt,
                         MAX(job->attempt, 1));
    *ret_attempt = attempt;
    return true;
}

bool log_has_begun(const Job *job, const GArray *sources, int64_t attempt)
{
    if (attempt <= job->past_attempts)
        return true;
    for (guint index = 0; index < sources->len; index++) {
        if (task_has_log(&job->tasks[g_array_index(sources, LogSource, index).rank]))
            return true;
    }
    return false;
}

const Site *log_site(Call *call)
{
    const Task *first = call->job->tasks;
    return log_is_copied(first) ? server_own_site(call->server) : call_site(call, first);
}

static void add_stream(Buffer *request, const LogSource *source, const char *folder)
{
    g_autofree char *name = g_build_filename(strrchr(folder, '/') + 1, source->file, NULL);
    size_t begun = message_begin(request, REQUEST_STREAM);
    message_add_text(request, STREAM_NAME, name);
    if (source->offset != LOG_FROM_THE_START)
        message_add_number(request, STREAM_OFFSET, source->offset);
    if (source->is_background)
        message_add_number(request, STREAM_BACKGROUND, 1);
    message_end(request, begun);
}

/* The logs of all of a job's tasks, or their copies, are in neighbouring folders on this machine. */
Buffer log_request(LinkOperation operation, const Job *job, const GArray *sources, int64_t attempt)
{
    g_autofree char *first_folder = log_folder(job, attempt, job->tasks);
    g_autofree char *parent = g_path_get_dirname(first_folder);
    Buffer request = link_request(operation, parent);
    for (guint index = 0; index < sources->len; index++) {
        const LogSource *source = &g_array_index(sources, LogSource, index);
        g_autofree char *folder = log_folder(job, attempt, &job->tasks[source->rank]);
        add_stream(&request, source, folder);
    }
    return request;
}
