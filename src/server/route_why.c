/* Why a job is in its state. A failure's diagnosis was stored when it ended, so no log is read here. */
#include "job/standing.h"
#include "server/routes.h"
#include "server/task_choice.h"
#include "server/view.h"

static json_t *view_lines(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    return json_from_strings(lines);
}

/* NULL unless one task is to blame. */
static const Task *find_culprit(const Job *job)
{
    if (job->state != JOB_FAILED || (job->size > 1 && job->culprit == JOB_NO_RANK))
        return NULL;
    return &job->tasks[job->size > 1 ? job->culprit : 0];
}

static void add_culprit(json_t *view, const Task *task)
{
    g_autofree char *name = task ? task_name(task) : NULL;
    json_object_set_new(view, "task", task ? json_integer(task->rank) : json_null());
    json_object_set_new(view, "task_name", json_from_bytes(name));
    json_object_set_new(view, "host", json_from_bytes(task ? task->host : NULL));
}

static void add_diagnosis(json_t *view, const Job *job, const char *message)
{
    const Outcome *outcome = &job->outcome;
    const char *fallback = job->state == JOB_FAILED ? message : NULL;
    json_object_set_new(view, "cause", json_from_bytes(outcome->cause));
    json_object_set_new(view, "category", json_from_bytes(outcome->category));
    json_object_set_new(view, "finding", json_from_bytes(outcome->finding));
    json_object_set_new(view, "evidence", view_lines(outcome->evidence ? outcome->evidence : fallback));
    json_object_set_new(view, "advice",
                        json_from_bytes(outcome->advice ? outcome->advice : standing_advise(job, message)));
}

void route_why(Call *call)
{
    const Job *job = call->job;
    g_autofree char *obstacle =
        job_state_is_final(job->state) ? NULL : jobs_explain_wait(call->server->jobs, job->id);
    const char *message = obstacle ? obstacle : job->message;
    json_t *view = json_pack("{sI so ss so}", "id", (json_int_t)job->id, "name", json_from_bytes(job->name),
                             "state", job_state_name(job->state), "message", json_from_bytes(message));
    add_culprit(view, find_culprit(job));
    add_diagnosis(view, job, message);
    json_object_set_new(view, "earlier_attempts", view_earlier_attempts(job));
    call_reply(call, 200, view);
}
