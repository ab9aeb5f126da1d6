/* Accepting a job. What has to be looked up comes first; the decision and the job's first event then follow
 * in one turn of the loop, so nothing that was checked can change in between. */
#include <inttypes.h>

#include "base/hash.h"
#include "cloud/card_watch.h"
#include "cloud/framework/allocation.h"
#include "loop/workers.h"
#include "server/blob_use.h"
#include "server/cloud_choice.h"
#include "server/decision.h"
#include "server/earlier_jobs.h"
#include "server/files/quota.h"
#include "server/preflight.h"
#include "server/rehearsal.h"
#include "server/reservation.h"
#include "server/routes.h"
#include "server/secrets/admission.h"
#include "server/submit_request.h"
#include "server/view.h"
#include "spec/device_values.h"
#include "spec/values.h"
#include "store/blobs.h"
#include "store/job_table.h"

static JobSpec *first_trial(const JobSpec *sweep, const json_t *written)
{
    g_autoptr(json_t) values = sweep_values(&sweep->sweep, 1);
    g_autoptr(json_t) keys = sweep_trial_keys(written, 1, values);
    g_autoptr(JobSpec) trial = job_spec_new();
    return job_spec_read_json(trial, keys, "the first trial", NULL) ? g_steal_pointer(&trial) : NULL;
}

static void reply_with_plan(Call *call, const SubmitRequest *submission, int64_t id, const json_t *fields)
{
    g_autoptr(Job) job = job_new(id, call->owner);
    job_assign(job, fields);
    json_t *spec = job_spec_to_json(submission->spec);
    json_object_set_new(spec, "name", json_from_bytes(job->name));
    json_t *answer = json_pack("{so}", "spec", spec);
    json_object_set_new(answer, "surroundings", preflight_describe_surroundings(submission));
    g_autoptr(JobSpec) trial = job_is_sweep(job) ? first_trial(submission->spec, spec) : NULL;
    if (trial)
        json_object_set_new(answer, "trials", json_integer(job->trial_count));
    rehearsal_describe(call->server, submission->cloud, job, trial ? trial : submission->spec, answer);
    call_reply(call, 200, answer);
}

static void reply_with_job(Call *call)
{
    call_reply(call, 201, view_job_with_spec(call->server, call->job, call->spec));
}

/* Answers with the job that an earlier request with the same key made, if there is one. */
static bool answer_repetition(Call *call)
{
    const SubmitRequest *submission = call->state;
    const Jobs *jobs = call->server->jobs;
    if (!submission->key || submission->dry_run || !jobs_check_ready(jobs, NULL))
        return false;
    int64_t id = jobs_find_key(jobs, call->owner, submission->key);
    if (id)
        call_await_commit(call, id, reply_with_job);
    return id != 0;
}

/* Takes over the fields. */
static void make_job(const Call *call, SubmitRequest *submission, json_t *fields)
{
    json_t *documents = json_pack("{so so ss*}", "spec", job_spec_to_json(submission->spec), "origin",
                                  g_steal_pointer(&submission->origin), "request_key", submission->key);
    if (submission->spec->outputs)
        json_object_set_new(documents, "upload",
                            json_pack("{sO*}", "variables", submission->storage_variables));
    jobs_submit(call->server->jobs, call->owner, fields, documents);
}

static void let_go(void *allocation)
{
    allocation_let_go(allocation);
}

/* Both are decided before either is made, so the job is judged against a model of its framework. */
static json_t *decide_own_framework(Call *call, int64_t id, GError **error)
{
    const SubmitRequest *submission = call->state;
    SubmitRequest *own = submission->own_framework;
    own->origin = json_copy(submission->origin);
    json_t *fields = decide(call, own, id, error);
    if (!fields) {
        g_prefix_error(error, "framework: ");
        return NULL;
    }
    Job *model = job_new(id, call->owner);
    job_assign(model, fields);
    lifetime_on_end(call->lifetime, (GDestroyNotify)job_free, model);
    Cloud *allocation = allocation_new(own->cloud, model);
    lifetime_on_end(call->lifetime, let_go, allocation);
    cloud_choice_enter(call, allocation);
    return fields;
}

static void accept_job(Call *call)
{
    SubmitRequest *submission = call->state;
    Jobs *jobs = call->server->jobs;
    g_autoptr(GError) error = NULL;
    if (answer_repetition(call))
        return;
    if (!jobs_check_ready(jobs, &error) || !cloud_choice_check(submission, &error)) {
        call_fail(call, error);
        return;
    }
    int64_t id = jobs_next_id(jobs);
    g_autoptr(json_t) framework = submission->own_framework ? decide_own_framework(call, id++, &error) : NULL;
    g_autoptr(json_t) fields = error ? NULL : decide(call, submission, id, &error);
    if (!fields) {
        call_fail(call, error);
    } else if (submission->dry_run) {
        reply_with_plan(call, submission, id, fields);
    } else {
        if (framework)
            make_job(call, submission->own_framework, g_steal_pointer(&framework));
        make_job(call, submission, g_steal_pointer(&fields));
        call_await_commit(call, id, reply_with_job);
    }
}

static void take_earlier_origin(void *data, json_t *documents, const GError *error)
{
    Call *call = data;
    SubmitRequest *submission = call->state;
    if (error) {
        call_fail(call, error);
        return;
    }
    json_t *origin = json_object_get(documents, "origin");
    if (json_object_size(origin) > 0) {
        json_decref(submission->origin);
        submission->origin = json_incref(origin);
    } else {
        /* It ran in no folder of the submitter's, and so does its repetition. */
        json_object_del(submission->origin, "folder");
    }
    /* Last, since it also shows that the job is still there and is the caller's. */
    g_autofree char *reference = g_strdup_printf("%" PRId64, submission->resubmit);
    call_find_job(call, reference, accept_job);
}

static void find_earlier_job(void *data)
{
    Call *call = data;
    const SubmitRequest *submission = call->state;
    if (submission->resubmit)
        store_read(call->server->store, call->lifetime, job_table_documents,
                   json_pack("{sI}", "id", (json_int_t)submission->resubmit), take_earlier_origin, call);
    else
        accept_job(call);
}

static void look_at_cards(void *data, const GError *error)
{
    Call *call = data;
    const SubmitRequest *submission = call->state;
    if (error) {
        call_fail(call, error);
        return;
    }
    bool wants_gpus = false;
    g_autoptr(RoleList) roles = role_list_new(submission->spec);
    ROLE_FOREACH(role, roles) {
        wants_gpus |= role->spec->gpu.milli > 0;
        if (role->spec->gpu.milli > 0 && role->spec->image)
            card_watch_demand(submission->cloud);
    }
    if (wants_gpus)
        card_watch_refresh(submission->cloud, call->lifetime, find_earlier_job, call);
    else
        find_earlier_job(call);
}

static void check_on_cloud(void *call, const GError *error)
{
    if (error)
        call_fail(call, error);
    else
        preflight_run(call, look_at_cards);
}

/* A gang may need the hosts that are slowest to answer too. */
static void await_all_hosts(void *data, const GError *error)
{
    Call *call = data;
    const SubmitRequest *submission = call->state;
    const JobSpec *spec = submission->spec;
    if (!error && cloud_is_open(submission->cloud) && (spec->roles || spec->replicas > 1 || spec->framework))
        cloud_await_untried(submission->cloud, call->lifetime, check_on_cloud, call);
    else
        check_on_cloud(call, error);
}

/* A job is judged against what its cloud has, so a wrong host is an error now and not an endless wait. */
static void reach_cloud(void *data, const GError *error)
{
    Call *call = data;
    const SubmitRequest *submission = call->state;
    if (error) {
        call_fail(call, error);
        return;
    }
    Cloud *cloud = cloud_is_open(submission->cloud) ? submission->cloud : submission->cloud->parent;
    if (!cloud_trouble(cloud))
        await_all_hosts(call, NULL);
    else
        cloud_prepare(cloud, call->lifetime, await_all_hosts, call);
}

static bool require_package(void *task, GError **error)
{
    char **folder_and_id = task;
    return blobs_require_package(folder_and_id[0], folder_and_id[1], error);
}

static void check_files(void *data, const GError *failure)
{
    Call *call = data;
    const SubmitRequest *submission = call->state;
    if (failure) {
        call_fail(call, failure);
        return;
    }
    g_autoptr(GError) error = NULL;
    bool needs_blobs = submit_request_wants_package(submission) && !submission->dry_run;
    BlobUse *use = needs_blobs ? blob_use_hold(call->server, call->owner, &error) : NULL;
    if (use)
        lifetime_on_end(call->lifetime, blob_use_release, use);
    if (error || !needs_blobs || !submission->package) {
        reach_cloud(call, error);
        return;
    }
    g_autofree char *folder = server_blob_folder(call->owner);
    char **task = g_strdupv((char *[]){folder, submission->package, NULL});
    workers_run(call->lifetime, require_package, task, (GDestroyNotify)g_strfreev, reach_cloud, call);
}

static void choose_cloud(void *call, const GError *error)
{
    if (error)
        call_fail(call, error);
    else
        cloud_choice_make(call, check_files);
}

static void find_earlier_jobs(Call *call)
{
    earlier_jobs_find(call, choose_cloud);
}

static void clear_submission(void *submission)
{
    submit_request_clear(submission);
}

void route_submit(Call *call)
{
    SubmitRequest *submission = lifetime_alloc(call->lifetime, sizeof(SubmitRequest));
    lifetime_on_end(call->lifetime, clear_submission, submission);
    call->state = submission;
    g_autoptr(GError) error = NULL;
    if (!submit_request_read(submission, call->body, &error) ||
        !admit_job(call->server, call->owner, submission->spec, submission->storage_variables, &error))
        call_fail(call, error);
    else if (!answer_repetition(call))
        quota_guard(call, find_earlier_jobs);
}
