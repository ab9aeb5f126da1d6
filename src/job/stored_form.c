/* All that goes through a job's fields one by one: storing, reading and freeing them. */
#include "job/fields.h"
#include "job/job.h"

/* These names are in every stored job: add to them, never rename. */
// clang-format off
static const Field job_fields[] = {
    FIELD(Job, id),
    FIELD(Job, owner),
    FIELD(Job, event_count),
    FIELD(Job, message),
    FIELD(Job, name),
    FIELD(Job, cloud),
    FIELD(Job, group),
    FIELD(Job, queue),
    FIELD(Job, command),
    FIELD(Job, priority),
    FIELD(Job, timeout),
    FIELD(Job, grace),
    FIELD(Job, staging_allowance),
    FIELD(Job, slice),
    FIELD(Job, spent),
    FIELD(Job, submitted_at),
    FIELD(Job, type),
    FIELD(Job, framework),
    FIELD(Job, is_paired),
    FIELD(Job, is_notebook),
    FIELD(Job, folder),
    FIELD(Job, files),
    FIELD(Job, files_of),
    FIELD(Job, package),
    FIELD(Job, workdir),
    FIELD(Job, attempt),
    FIELD(Job, secret),
    FIELD(Job, scheduler_id),
    FIELD(Job, started_at),
    FIELD(Job, dispatched_at),
    FIELD(Job, is_preemptible),
    FIELD(Job, is_preempted),
    FIELD(Job, is_restored),
    FIELD(Job, retries),
    FIELD(Job, retry_on),
    FIELD(Job, warning_time),
    FIELD(Job, retries_used),
    FIELD(Job, past_attempts),
    FIELD(Job, history),
    FIELD(Job, suspects),
    FIELD(Job, former_files),
    FIELD(Job, is_held),
    FIELD(Job, held_until),
    FIELD(Job, after),
    FIELD(Job, inputs),
    FIELD(Job, trial_count),
    FIELD(Job, trials_made),
    FIELD(Job, trials_succeeded),
    FIELD(Job, trials_failed),
    FIELD(Job, trials_stopped),
    FIELD(Job, tolerated),
    FIELD(Job, objective),
    FIELD(Job, maximizes),
    FIELD(Job, best_trial),
    FIELD(Job, first_failed_trial),
    FIELD(Job, trial_pools),
    FIELD(Job, sweep),
    FIELD(Job, trial),
    FIELD(Job, parameters),
    FIELD(Job, marks),
    FIELD(Job, score),
    FIELD(Job, owes_report),
    FIELD(Job, notify_on),
    FIELD(Job, aborted),
    FIELD(Job, gang_outcome),
    FIELD(Job, gang_rank),
    FIELD(Job, gang_text),
    FIELD(Job, stop_requested),
    FIELD(Job, stop_reason),
    FIELD(Job, kill_requested),
    FIELD(Job, timeout_changed),
    FIELD(Job, deleting),
    FIELD(Job, delete_outputs),
    FIELD_UNSET_AS(Job, culprit, JOB_NO_RANK),
    FIELD(Job, last_lines),
    FIELD(Job, ended_at),
    FIELD(Job, outputs),
    FIELD(Job, upload_state),
    FIELD(Job, upload_was_begun),
    FIELD(Job, upload_message),
    FIELD(Job, upload_files),
    FIELD(Job, upload_size),
    FIELD(Job, upload_total_size),
    {0},
};

static const Field role_fields[] = {
    FIELD(Role, name),
    FIELD(Role, replicas),
    FIELD(Role, processes),
    FIELD(Role, command),
    FIELD(Role, image),
    FIELD(Role, millicores),
    FIELD(Role, memory),
    FIELD(Role, milligpus),
    FIELD(Role, npus),
    FIELD(Role, device_model),
    FIELD(Role, device_ids),
    FIELD(Role, service),
    FIELD(Role, min_failed),
    FIELD(Role, min_succeeded),
    {0},
};

static const Field task_fields[] = {
    FIELD(Task, rank),
    FIELD(Task, message),
    FIELD(Task, token),
    FIELD(Task, pool),
    FIELD(Task, node),
    FIELD(Task, base),
    FIELD(Task, host),
    FIELD(Task, machine),
    FIELD(Task, boot_id),
    FIELD(Task, device_model),
    FIELD(Task, devices),
    FIELD(Task, record_offset),
    FIELD(Task, has_early_log),
    FIELD(Task, started_at),
    FIELD(Task, has_run),
    FIELD(Task, time_off),
    FIELD(Task, earlier_files),
    FIELD(Task, is_suspect),
    FIELD(Task, is_displaced),
    FIELD(Task, last_lines),
    FIELD(Task, is_collateral),
    FIELD(Task, ended_at),
    {0},
};

static const Field outcome_fields[] = {
    FIELD(Outcome, cause),
    FIELD_UNSET_AS(Outcome, exit_code, JOB_NO_EXIT_CODE),
    FIELD(Outcome, signal),
    FIELD(Outcome, cpu_time),
    FIELD(Outcome, peak_memory),
    FIELD(Outcome, lost_log_bytes),
    FIELD(Outcome, category),
    FIELD(Outcome, finding),
    FIELD(Outcome, evidence),
    FIELD(Outcome, advice),
    {0},
};
// clang-format on

Job *job_new(int64_t id, int64_t owner)
{
    Job *job = g_new(Job, 1);
    *job = (Job){.id = id, .owner = owner, .culprit = JOB_NO_RANK, .outcome.exit_code = JOB_NO_EXIT_CODE};
    return job;
}

void job_free(Job *job)
{
    if (!job)
        return;
    for (int64_t rank = 0; rank < job->size; rank++) {
        fields_clear(task_fields, &job->tasks[rank]);
        fields_clear(outcome_fields, &job->tasks[rank].outcome);
    }
    for (int64_t index = 0; index < job->role_count; index++)
        fields_clear(role_fields, &job->roles[index]);
    fields_clear(job_fields, job);
    fields_clear(outcome_fields, &job->outcome);
    g_free(job->tasks);
    g_free(job->roles);
    g_free(job);
}

void outcome_reset(Outcome *outcome)
{
    fields_clear(outcome_fields, outcome);
    *outcome = (Outcome){.exit_code = JOB_NO_EXIT_CODE};
}

void task_reset(Task *task)
{
    Task fresh = {
        .rank = task->rank,
        .role = task->role,
        .index = task->index,
        .pool = g_steal_pointer(&task->pool),
        .node = g_steal_pointer(&task->node),
        .base = g_steal_pointer(&task->base),
        .earlier_files = g_steal_pointer(&task->earlier_files),
        .outcome.exit_code = JOB_NO_EXIT_CODE,
    };
    fields_clear(task_fields, task);
    fields_clear(outcome_fields, &task->outcome);
    *task = fresh;
}

json_t *outcome_to_json(const Outcome *outcome)
{
    return fields_to_json(outcome_fields, outcome);
}

/* Takes over the object. */
static json_t *add_state(json_t *stored, JobState state, const Outcome *outcome)
{
    json_object_set_new_nocheck(stored, "state", json_string_nocheck(job_state_name(state)));
    if (job_state_is_final(state))
        json_object_update_new(stored, outcome_to_json(outcome));
    return stored;
}

json_t *task_to_json(const Task *task)
{
    return add_state(fields_to_json(task_fields, task), task->state, &task->outcome);
}

json_t *job_to_json(const Job *job, const Task *changed)
{
    json_t *roles = json_array();
    for (int64_t index = 0; index < job->role_count; index++)
        json_array_append_new(roles, fields_to_json(role_fields, &job->roles[index]));
    json_t *tasks = json_array();
    JOB_FOREACH_TASK(task, job) {
        if (!changed || task == changed || task->rank == 0)
            json_array_append_new(tasks, task_to_json(task));
    }
    json_t *stored = add_state(fields_to_json(job_fields, job), job->state, &job->outcome);
    json_object_set_new_nocheck(stored, "roles", roles);
    json_object_set_new_nocheck(stored, "tasks", tasks);
    return stored;
}

static void make_tasks(Job *job, const json_t *roles)
{
    job->role_count = (int64_t)json_array_size(roles);
    job->roles = g_new0(Role, job->role_count);
    for (int64_t index = 0; index < job->role_count; index++) {
        fields_assign(role_fields, &job->roles[index], json_array_get(roles, (size_t)index));
        job->size += job->roles[index].replicas;
    }
    job->tasks = g_new(Task, job->size);
    int64_t rank = 0;
    for (const Role *role = job->roles; role < job->roles + job->role_count; role++) {
        for (int64_t index = 0; index < role->replicas; index++, rank++)
            job->tasks[rank] = (Task){rank, role, index, .outcome.exit_code = JOB_NO_EXIT_CODE};
    }
}

static void task_assign(Task *task, const json_t *values)
{
    fields_assign(task_fields, task, values);
    fields_assign(outcome_fields, &task->outcome, values);
    (void)job_state_parse(json_get_text(values, "state"), &task->state);
}

void job_assign(Job *job, const json_t *values)
{
    fields_assign(job_fields, job, values);
    fields_assign(outcome_fields, &job->outcome, values);
    (void)job_state_parse(json_get_text(values, "state"), &job->state);
    if (!job->roles && json_object_get(values, "roles"))
        make_tasks(job, json_object_get(values, "roles"));
    size_t index = 0;
    const json_t *stored = NULL;
    json_array_foreach(json_object_get(values, "tasks"), index, stored) {
        int64_t rank = json_get_number(stored, "rank");
        if (rank >= 0 && rank < job->size)
            task_assign(&job->tasks[rank], stored);
    }
}

Job *job_from_json(const json_t *stored)
{
    Job *job = job_new(0, 0);
    job_assign(job, stored);
    return job;
}
