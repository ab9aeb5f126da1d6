#include "server/trial.h"

#include <inttypes.h>

#include "spec/roles.h"

/* The sweep has passed every check for its trials, so they take over what was decided then. */
static json_t *inherit_fields(const Job *sweep)
{
    static const char *const names[] = {
        "cloud",
        "group",
        "framework",
        "package",
        "workdir",
        "priority",
        "timeout",
        "timeout_changed",
        "grace",
        "warning_time",
        "slice",
        "retries",
        "retry_on",
        "inputs",
        "objective",
        "roles",
        "queue",
        "is_preemptible",
        "staging_allowance",
    };
    g_autoptr(json_t) stored = job_to_json(sweep, sweep->tasks);
    json_t *fields = json_object();
    for (size_t index = 0; index < G_N_ELEMENTS(names); index++) {
        if (json_object_get(stored, names[index]))
            json_object_set(fields, names[index], json_object_get(stored, names[index]));
    }
    return fields;
}

/* Takes over the text. */
static void set_text(json_t *fields, const char *key, char *text)
{
    json_object_set_new(fields, key, json_from_bytes(text));
    g_free(text);
}

/* Keys that a long value has put past a limit fail the trial when it starts. */
static void describe_commands(json_t *fields, const json_t *keys)
{
    g_autoptr(JobSpec) spec = job_spec_new();
    if (!job_spec_read_json(spec, keys, "the trial", NULL))
        return;
    set_text(fields, "command", job_spec_describe_command(spec));
    g_autoptr(RoleList) roles = spec->roles ? role_list_new(spec) : NULL;
    for (size_t index = 0; roles && index < roles->count; index++)
        set_text(json_array_get(json_object_get(fields, "roles"), index), "command",
                 job_spec_describe_command(roles->roles[index].spec));
}

/* Beside the sweep's, and with the same suffix. */
static char *name_folder(const Job *sweep, int64_t id)
{
    g_autofree char *parent = g_path_get_dirname(sweep->folder);
    return g_strdup_printf("%s/%" PRId64 "%s", parent, id, strrchr(sweep->folder, '-'));
}

void trial_submit(Jobs *jobs, const Job *sweep, const JobSpec *spec, const json_t *documents, int64_t number)
{
    int64_t id = jobs_next_id(jobs);
    json_t *values = sweep_values(&spec->sweep, number);
    json_t *keys = sweep_trial_keys(json_object_get(documents, "spec"), number, values);
    json_t *fields = inherit_fields(sweep);
    json_object_update_new(fields, json_pack("{sI sI sI so sO*}", "sweep", (json_int_t)sweep->id, "trial",
                                             (json_int_t)number, "files_of", (json_int_t)id, "parameters",
                                             values, "outputs", json_object_get(keys, "outputs")));
    set_text(fields, "name", job_name_with_suffix(sweep->name, number));
    set_text(fields, "folder", name_folder(sweep, id));
    set_text(fields, "files", name_folder(sweep, id));
    set_text(fields, "command", g_strdup(sweep->command));
    describe_commands(fields, keys);
    json_t *own_documents = json_copy((json_t *)documents);
    json_object_set_new(own_documents, "spec", keys);
    jobs_submit(jobs, sweep->owner, fields, own_documents);
}
