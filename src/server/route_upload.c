/* Having a job's files uploaded, again or for the first time. */
#include <inttypes.h>

#include "server/routes.h"
#include "server/secrets/admission.h"
#include "server/upload.h"
#include "server/view.h"
#include "storage/address.h"
#include "store/job_table.h"

static void reply_with_job(Call *call)
{
    call_reply(call, 200, view_job_with_spec(call->server, call->job, call->spec));
}

static bool check_job(const Jobs *jobs, const Job *job, GError **error)
{
    if (job->deleting)
        return error_set(error, ERROR_CONFLICT, "job %" PRId64 " is being deleted", job->id);
    if (job->event_count >= JOB_TABLE_EVENT_LIMIT)
        return error_set(error, ERROR_CONFLICT, "job %" PRId64 " has reached the limit of %d events", job->id,
                         JOB_TABLE_EVENT_LIMIT);
    if (job_is_sweep(job))
        return error_set(error, ERROR_CONFLICT,
                         "job %" PRId64 " is a sweep, and has no files; upload its trials", job->id);
    int64_t user = jobs_find_using_files(jobs, job->files_of, job->id);
    return !user || error_set(error, ERROR_CONFLICT,
                              "job %" PRId64 " is still using those files; wait for it or stop it", user);
}

static bool request_upload(Call *call, GError **error)
{
    Jobs *jobs = call->server->jobs;
    if (!jobs_check_ready(jobs, error))
        return false;
    json_t *given = NULL;
    json_t *variables = NULL;
    json_error_t fault;
    if (json_unpack_ex(call->body, &fault, JSON_STRICT, "{s?o s?o}", "address", &given, "storage_variables",
                       &variables) < 0)
        return error_set(error, ERROR_INVALID, "the request: %s", fault.text);
    const Job *job = jobs_latest(jobs, call->job);
    g_autofree char *address = given ? json_to_bytes(given) : g_strdup(job->outputs);
    g_auto(Address) parsed = {0};
    if (!address_parse(address, &parsed, error) || !upload_check_variables(variables, error) ||
        !admit_upload(call->server, job->owner, address, variables, error) || !check_job(jobs, job, error))
        return false;
    jobs_request_upload(jobs, call->job, address, variables);
    return true;
}

void route_upload(Call *call)
{
    g_autoptr(GError) error = NULL;
    if (request_upload(call, &error))
        call_await_commit(call, call->job->id, reply_with_job);
    else
        call_fail(call, error);
}
