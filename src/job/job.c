#include "job/job.h"

#include <inttypes.h>

typedef enum FieldKind {
    FIELD_NUMBER,
    FIELD_TEXT,
    FIELD_FLAG,
} FieldKind;

typedef struct Field {
    const char *name;
    FieldKind kind;
    size_t offset;
    int64_t unset; /* of a number */
} Field;

#define KIND_OF(value) _Generic((value), int64_t : FIELD_NUMBER, char * : FIELD_TEXT, bool : FIELD_FLAG)
// clang-format off
#define FIELD(member) {#member, KIND_OF((Job){0}.member), offsetof(Job, member), 0}
// clang-format on

/* These names are in every stored job: add to them, never rename. */
static const Field fields[] = {
    FIELD(id),
    FIELD(owner),
    FIELD(event_count),
    FIELD(message),
    FIELD(name),
    FIELD(cloud),
    FIELD(group),
    FIELD(base),
    FIELD(command),
    FIELD(image),
    FIELD(millicores),
    FIELD(memory),
    FIELD(gpus),
    FIELD(gpu_model),
    FIELD(priority),
    FIELD(timeout),
    FIELD(grace),
    FIELD(submitted_at),
    FIELD(folder),
    FIELD(files),
    FIELD(files_of),
    FIELD(package),
    FIELD(workdir),
    FIELD(attempt),
    FIELD(token),
    FIELD(pool),
    FIELD(host),
    FIELD(boot_id),
    FIELD(scheduler_id),
    FIELD(record_offset),
    FIELD(started_at),
    FIELD(has_early_log),
    FIELD(stop_requested),
    FIELD(kill_requested),
    FIELD(timeout_changed),
    FIELD(deleting),
    FIELD(delete_outputs),
    FIELD(cause),
    {"exit_code", FIELD_NUMBER, offsetof(Job, exit_code), JOB_NO_EXIT_CODE},
    FIELD(signal),
    FIELD(cpu_time),
    FIELD(peak_memory),
    FIELD(lost_log_bytes),
    FIELD(ended_at),
};

static const struct {
    const char *name;
    const char *alias;
} state_names[JOB_STATE_COUNT] = {
    [JOB_QUEUED] = {"queued", "enqueuing"},      [JOB_PENDING] = {"pending", "enqueued"},
    [JOB_PREPARING] = {"preparing", "creating"}, [JOB_RUNNING] = {"running", "processing"},
    [JOB_STOPPING] = {"stopping", NULL},         [JOB_SUCCEEDED] = {"succeeded", "completed"},
    [JOB_FAILED] = {"failed", "error"},          [JOB_STOPPED] = {"stopped", "terminated"},
};

Job *job_new(int64_t id, int64_t owner)
{
    Job *job = g_new(Job, 1);
    *job = (Job){.id = id, .owner = owner, .exit_code = JOB_NO_EXIT_CODE};
    return job;
}

void job_free(Job *job)
{
    if (!job)
        return;
    for (size_t index = 0; index < G_N_ELEMENTS(fields); index++) {
        if (fields[index].kind == FIELD_TEXT)
            g_free(G_STRUCT_MEMBER(char *, job, fields[index].offset));
    }
    g_free(job);
}

const char *job_state_name(JobState state)
{
    return state_names[state].name;
}

bool job_state_parse(const char *name, JobState *ret_state)
{
    for (JobState state = 0; name && state < JOB_STATE_COUNT; state++) {
        const char *alias = state_names[state].alias;
        if (g_ascii_strcasecmp(name, state_names[state].name) == 0 ||
            (alias && g_ascii_strcasecmp(name, alias) == 0)) {
            *ret_state = state;
            return true;
        }
    }
    return false;
}

bool job_state_is_final(JobState state)
{
    return state >= JOB_SUCCEEDED;
}

bool job_has_log(const Job *job)
{
    return job->started_at || job->has_early_log;
}

bool job_is_active(const Job *job)
{
    return job->state != JOB_QUEUED && !job_state_is_final(job->state);
}

/* NULL if it is not set. */
static json_t *field_to_json(const Job *job, const Field *field)
{
    const void *place = (const char *)job + field->offset;
    switch (field->kind) {
    case FIELD_NUMBER:
        return *(const int64_t *)place != field->unset ? json_integer(*(const int64_t *)place) : NULL;
    case FIELD_TEXT:
        return *(char *const *)place ? json_from_bytes(*(char *const *)place) : NULL;
    case FIELD_FLAG:
        return *(const bool *)place ? json_true() : NULL;
    }
    g_assert_not_reached();
}

static void field_from_json(Job *job, const Field *field, const json_t *value)
{
    void *place = (char *)job + field->offset;
    switch (field->kind) {
    case FIELD_NUMBER:
        *(int64_t *)place = json_integer_value(value);
        break;
    case FIELD_TEXT:
        g_free(*(char **)place);
        *(char **)place = json_to_bytes(value);
        break;
    case FIELD_FLAG:
        *(bool *)place = json_is_true(value);
        break;
    }
}

json_t *job_to_json(const Job *job)
{
    json_t *stored = json_pack("{ss}", "state", job_state_name(job->state));
    for (size_t index = 0; index < G_N_ELEMENTS(fields); index++) {
        json_t *value = field_to_json(job, &fields[index]);
        if (value)
            json_object_set_new_nocheck(stored, fields[index].name, value);
    }
    return stored;
}

void job_assign(Job *job, const json_t *values)
{
    for (size_t index = 0; index < G_N_ELEMENTS(fields); index++) {
        const json_t *value = json_object_get(values, fields[index].name);
        if (value)
            field_from_json(job, &fields[index], value);
    }
}

Job *job_from_json(const json_t *stored)
{
    Job *job = job_new(0, 0);
    job_assign(job, stored);
    (void)job_state_parse(json_get_text(stored, "state"), &job->state);
    return job;
}

char *job_task_folder(const Job *job, int64_t attempt)
{
    return g_strdup_printf("%s/attempt-%" PRId64 "-task-0", job->folder, attempt);
}

char *job_python_layer(const Job *job)
{
    return g_build_filename(job->folder, "python", NULL);
}

char *job_output_folder(const Job *job)
{
    return g_build_filename(job->files, "output", NULL);
}

char *job_copy_folder(const Job *job)
{
    return g_build_filename(job->files, JOB_COPY_NAME, NULL);
}
