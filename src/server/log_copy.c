/* The link sends each log and each index as a stream of its own. Chunks gather on the loop while a worker
 * writes the batch before them. */
#include "server/log_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "loop/workers.h"
#include "wire/descriptor.h"
#include "wire/task.h"

enum {
    BATCH_CHUNK = 1, /* the one field of a batch */
    /* From a copy up to the home: the task's folder, the job's, and that of all copies. */
    FOLDER_DEPTH = 3,
};

/* Counted, because a worker may still be using it when the lifetime ends. That worker and a later copy's
 * write the same bytes to the same places, so they do each other no harm. */
typedef struct LogCopy {
    const Placement *placement;
    Lifetime *lifetime;
    bool follows;
    DoneCallback done; /* NULL once called */
    void *data;

    LinkCall *call; /* NULL once it has ended */
    GError *read_failure;
    Buffer gathered;
    bool working;

    /* The worker's, while it works. */
    char *folder;
    char **names; /* of the files */
    size_t count;
    int64_t *sizes;
    Buffer batch;
} LogCopy;

bool log_is_copied(const Task *task)
{
    return task->base != NULL;
}

char *log_copies_folder(const Job *job)
{
    g_autofree char *name = g_path_get_basename(job->folder);
    return g_build_filename(home_folder(), "logs", name, NULL);
}

char *log_folder(const Job *job, int64_t attempt, const Task *task)
{
    if (!log_is_copied(task))
        return task_path(task, job_task_folder(job, attempt, task->rank));
    g_autofree char *copies = log_copies_folder(job);
    g_autofree char *task_folder = job_task_folder(job, attempt, task->rank);
    g_autofree char *name = g_path_get_basename(task_folder);
    return g_build_filename(copies, name, NULL);
}

static void add_name(GStrvBuilder *names, const char *prefix, const char *stream, const char *suffix)
{
    g_autofree char *name = g_strconcat(prefix, stream, suffix, NULL);
    g_strv_builder_add(names, name);
}

static void add_names(GStrvBuilder *names, const Role *role, const char *suffix)
{
    for (int process = 0; process < MAX(role->processes, 1); process++) {
        g_autofree char *prefix = role_log_prefix(role, process);
        add_name(names, prefix, LOG_STDOUT, suffix);
        add_name(names, prefix, LOG_STDERR, suffix);
    }
    add_name(names, "", LOG_SETUP, suffix);
    add_name(names, "", LOG_NOTES, suffix);
    add_name(names, "", LOG_STACKS, suffix);
    add_name(names, "", LOG_METRICS, suffix);
    add_name(names, "", LOG_EVENTS, suffix);
}

/* The node measures them in this order, so no index is behind its log. */
static char **name_files(const Role *role)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    add_names(names, role, "");
    add_name(names, "", LOG_USAGE, "");
    add_names(names, role, LOG_INDEX_SUFFIX);
    return g_strv_builder_end(names);
}

/* On a worker */

static bool measure_files(void *task, GError **error)
{
    LogCopy *copy = task;
    if (!folder_make(copy->folder, error))
        return false;
    for (size_t index = 0; index < copy->count; index++) {
        g_autofree char *path = g_build_filename(copy->folder, copy->names[index], NULL);
        struct stat status = {0};
        if (stat(path, &status) < 0 && errno != ENOENT)
            return error_set_errno(error, errno, "read %s", path);
        copy->sizes[index] = status.st_size;
    }
    return true;
}

static bool write_chunk(LogCopy *copy, Bytes chunk, GError **error)
{
    uint64_t index = (uint64_t)message_number(chunk, CHUNK_STREAM);
    if (index >= copy->count || message_number(chunk, CHUNK_OFFSET) != copy->sizes[index])
        return error_set(error, ERROR_FAILED, "a piece of the log came out of order");
    Bytes content = message_bytes(chunk, CHUNK_CONTENT);
    g_autofree char *path = g_build_filename(copy->folder, copy->names[index], NULL);
    AUTO_CLOSE file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || lseek(file, copy->sizes[index], SEEK_SET) < 0 || !write_all(file, content))
        return error_set_errno(error, errno, "copy the log to %s", path);
    copy->sizes[index] += (int64_t)content.size;
    return true;
}

static bool write_batch(void *task, GError **error)
{
    LogCopy *copy = task;
    AUTO_BUFFER batch = copy->batch;
    copy->batch = (Buffer){0};
    MESSAGE_FOREACH(chunk, buffer_bytes(&batch), BATCH_CHUNK) {
        if (!write_chunk(copy, chunk, error))
            return false;
    }
    return true;
}

static bool sync_files(void *task, GError **error)
{
    const LogCopy *copy = task;
    for (size_t index = 0; index < copy->count; index++) {
        if (copy->sizes[index] == 0)
            continue;
        g_autofree char *path = g_build_filename(copy->folder, copy->names[index], NULL);
        AUTO_CLOSE file = open(path, O_WRONLY | O_CLOEXEC);
        if (file < 0 || fdatasync(file) < 0)
            return error_set_errno(error, errno, "copy the log to %s", path);
    }
    g_autofree char *folder = g_strdup(copy->folder);
    for (int depth = 0; depth <= FOLDER_DEPTH; depth++) {
        if (!folder_sync(folder, error))
            return false;
        *strrchr(folder, '/') = '\0';
    }
    return true;
}

/* On the loop */

static void copy_clear(void *data)
{
    LogCopy *copy = data;
    g_clear_error(&copy->read_failure);
    buffer_clear(&copy->gathered);
    buffer_clear(&copy->batch);
    g_free(copy->folder);
    g_strfreev(copy->names);
    g_free(copy->sizes);
}

static void copy_unref(void *copy)
{
    g_rc_box_release_full(copy, copy_clear);
}

static void work(LogCopy *copy, WorkFunction function, DoneCallback then)
{
    copy->working = true;
    workers_run(copy->lifetime, function, g_rc_box_acquire(copy), copy_unref, then, copy);
}

static void finish(LogCopy *copy, const GError *error)
{
    DoneCallback done = copy->done;
    copy->done = NULL;
    if (done)
        done(copy->data, error);
}

/* The copy is safe, and an original that cannot be removed goes when the job is deleted. */
static void finish_removal(void *data, const GError *error G_GNUC_UNUSED)
{
    finish(data, NULL);
}

static void remove_original(void *data, const GError *error)
{
    LogCopy *copy = data;
    if (error || copy->read_failure) {
        finish(copy, error ? error : copy->read_failure);
        return;
    }
    Buffer request = link_request(LINK_REMOVE, NULL);
    for (size_t index = 0; index < copy->count; index++) {
        g_autofree char *path = g_build_filename(copy->placement->task_folder, copy->names[index], NULL);
        message_add_text(&request, REQUEST_PATH, path);
    }
    link_do(copy->placement->site->link, copy->lifetime, &request, finish_removal, copy);
}

static void proceed(LogCopy *copy);

static void finish_batch(void *data, const GError *error)
{
    LogCopy *copy = data;
    if (error) {
        finish(copy, error);
        return;
    }
    copy->working = false;
    proceed(copy);
}

static void proceed(LogCopy *copy)
{
    if (!copy->working && copy->gathered.size > 0) {
        copy->batch = copy->gathered;
        copy->gathered = (Buffer){0};
        work(copy, write_batch, finish_batch);
    }
    if (copy->call)
        link_call_hold(copy->call, copy->gathered.size >= LINK_WINDOW);
    else if (!copy->working && !copy->follows)
        work(copy, sync_files, remove_original);
}

static void gather_chunk(void *data, Bytes chunk)
{
    LogCopy *copy = data;
    message_add_bytes(&copy->gathered, BATCH_CHUNK, chunk);
    proceed(copy);
}

static void finish_reading(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    LogCopy *copy = data;
    copy->call = NULL;
    if (error_is(error, ERROR_UNREACHABLE) || (error && copy->follows)) {
        finish(copy, error);
        return;
    }
    if (error)
        error_set(&copy->read_failure, ERROR_INVALID, "the log could not be copied whole: %s",
                  error->message);
    proceed(copy);
}

static void begin_reading(void *data, const GError *error)
{
    LogCopy *copy = data;
    if (error) {
        finish(copy, error);
        return;
    }
    copy->working = false;
    Buffer request = link_request(LINK_LOGS, copy->placement->task_folder);
    for (size_t index = 0; index < copy->count; index++) {
        size_t begun = message_begin(&request, REQUEST_STREAM);
        message_add_text(&request, STREAM_NAME, copy->names[index]);
        message_add_number(&request, STREAM_OFFSET, copy->sizes[index]);
        message_end(&request, begun);
    }
    message_add_number(&request, REQUEST_FOLLOW, copy->follows);
    LinkHandlers handlers = {.data = gather_chunk, .end = finish_reading};
    copy->call = link_call(copy->placement->site->link, copy->lifetime, &request, &handlers, copy);
}

static void begin(const Placement *placement, bool follows, Lifetime *lifetime, DoneCallback done, void *data)
{
    LogCopy *copy = g_rc_box_new(LogCopy);
    *copy = (LogCopy){
        placement, lifetime, follows,
        done,      data,     .folder = log_folder(placement->job, placement->job->attempt, placement->task)};
    copy->names = name_files(placement->task->role);
    copy->count = g_strv_length(copy->names);
    copy->sizes = g_new0(int64_t, copy->count);
    lifetime_on_end(lifetime, copy_unref, copy);
    work(copy, measure_files, begin_reading);
}

void log_copy_follow(const Placement *placement, Lifetime *lifetime, DoneCallback failed, void *data)
{
    begin(placement, true, lifetime, failed, data);
}

void log_copy_complete(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    begin(placement, false, lifetime, done, data);
}
