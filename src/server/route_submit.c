/* Accepting a job. What has to be looked up comes first; the decision and the job's first event then follow
 * in one turn of the loop, so nothing that was checked can change in between. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "cloud/card_watch.h"
#include "loop/workers.h"
#include "server/rehearsal.h"
#include "server/reservation.h"
#include "server/routes.h"
#include "server/submit_request.h"
#include "server/view.h"
#include "spec/device_values.h"
#include "spec/values.h"
#include "store/blobs.h"
#include "store/job_table.h"

enum {
    /* Keeps a folder from being mistaken for that of a job with the same id in another, or an earlier, home.
     */
    FOLDER_SUFFIX_DIGITS = 6,
};

static char *choose_name(const Call *call, const SubmitRequest *submission, GError **error)
{
    const char *wanted = submission->spec->name;
    if (!wanted)
        return job_spec_default_name(submission->spec);
    g_autofree char *name = g_strdup(wanted);
    for (int64_t number = 2; jobs_name_is_taken(call->server->jobs, call->owner, name); number++) {
        if (!submission->rename) {
            error_set(error, ERROR_CONFLICT,
                      "a job named %s has not ended yet; stop it, or choose another name", name);
            return NULL;
        }
        g_free(name);
        name = job_name_with_suffix(wanted, number);
    }
    return g_steal_pointer(&name);
}

/* For a resubmission, the call's job is the earlier one. */
static bool check_resume(const Call *call, const SubmitRequest *submission, GError **error)
{
    const Job *earlier = jobs_latest(call->server->jobs, call->job);
    int64_t user = jobs_find_using_files(call->server->jobs, earlier->files_of, 0);
    if (user)
        return error_set(error, ERROR_CONFLICT,
                         "job %" PRId64 " is still using those files; wait for it or stop it", user);
    if (earlier->deleting)
        return error_set(error, ERROR_CONFLICT, "job %" PRId64 " is being deleted", earlier->id);
    if (!g_str_equal(submission->cloud->config->name, earlier->cloud))
        return error_set(error, ERROR_INVALID, "a resumed job goes on in the same files, which are on %s",
                         earlier->cloud);
    if (submission->cloud->type->task_site)
        return error_set(error, ERROR_INVALID,
                         "jobs on %s keep no files there to resume from; give it `storage`", earlier->cloud);
    if (g_strcmp0(submission->package, earlier->package) != 0)
        return error_set(error, ERROR_INVALID,
                         "a resumed job goes on in the same files, so its package cannot change");
    return true;
}

static bool settle_package(const Call *call, SubmitRequest *submission, GError **error)
{
    if (submission->package || !submit_request_wants_package(submission))
        return true;
    g_autofree char *earlier_source = json_get_bytes(call->spec, "package");
    if (g_strcmp0(earlier_source, submission->spec->package) == 0)
        submission->package = g_strdup(call->job->package);
    else if (submission->dry_run)
        submission->package = g_strnfill(HASH_TEXT_LENGTH, '0');
    return submission->package ||
           error_set(error, ERROR_INVALID,
                     "spec.package names a package: send it, and give its id as `package`");
}

/* What cannot be inherited is not stored either, since an environment may hold secrets. */
static bool settle_origin(SubmitRequest *submission, const RoleList *roles, GError **error)
{
    const JobSpec *spec = submission->spec;
    if (cloud_job_inherits(submission->cloud, roles))
        return true;
    if (!spec->package && !spec->workdir && json_object_get(submission->origin, "folder"))
        return error_set(error, ERROR_PACKAGE_NEEDED,
                         "the job cannot run in the submitter's folder; give it `package` or `workdir`");
    json_decref(submission->origin);
    submission->origin = json_object();
    return true;
}

static void set_text(json_t *fields, const char *key, const char *text)
{
    if (text)
        json_object_set_new(fields, key, json_from_bytes(text));
}

/* Each rank goes back to its files. */
static json_t *earlier_places(const Job *earlier)
{
    json_t *places = json_array();
    JOB_FOREACH_TASK(task, earlier) {
        json_t *place = json_pack("{sI}", "rank", (json_int_t)task->rank);
        set_text(place, "pool", task->pool);
        set_text(place, "base", task->base);
        json_array_append_new(places, place);
    }
    return places;
}

static void add_places(json_t *fields, const Call *call, const SubmitRequest *submission, const Cloud *cloud)
{
    int64_t id = jobs_next_id(call->server->jobs);
    g_autofree char *suffix = random_token(FOLDER_SUFFIX_DIGITS);
    g_autofree char *name = g_strdup_printf("jobs/%" PRId64 "-%s", id, suffix);
    g_autofree char *folder = cloud_stored_path(cloud, name);
    g_autofree char *origin_folder = json_get_bytes(submission->origin, "folder");
    set_text(fields, "folder", folder);
    set_text(fields, "files", submission->resume ? call->job->files : folder);
    json_object_set_new(fields, "files_of", json_integer(submission->resume ? call->job->files_of : id));
    if (submission->resume)
        json_object_set_new(fields, "tasks", earlier_places(call->job));
    set_text(fields, "package", submission->package);
    if (!submission->package)
        set_text(fields, "workdir", submission->spec->workdir ? submission->spec->workdir : origin_folder);
}

/* The data of the job's first event. */
static json_t *decide(const Call *call, SubmitRequest *submission, GError **error)
{
    const JobSpec *spec = submission->spec;
    Cloud *cloud = submission->cloud;
    g_autoptr(RoleList) roles = role_list_new(spec);
    if (!cloud_check_job(cloud, roles, submission->group, error) ||
        !settle_origin(submission, roles, error) || !settle_package(call, submission, error) ||
        (submission->resume && !check_resume(call, submission, error)))
        return NULL;
    g_autofree char *name = choose_name(call, submission, error);
    if (!name)
        return NULL;
    g_autofree char *command = job_spec_describe_command(spec);
    g_autoptr(json_t) fields = json_pack("{sI sI}", "priority", (json_int_t)spec->priority, "timeout",
                                         (json_int_t)MAX(spec->timeout, 0));
    json_object_set_new(fields, "grace", json_integer(job_spec_grace(spec)));
    set_text(fields, "name", name);
    set_text(fields, "cloud", cloud->config->name);
    set_text(fields, "group", submission->group);
    set_text(fields, "command", command);
    set_text(fields, "outputs", spec->outputs);
    add_places(fields, call, submission, cloud);
    return reservation_add_roles(cloud, roles, fields, error) ? g_steal_pointer(&fields) : NULL;
}

static void reply_with_plan(Call *call, const SubmitRequest *submission, const json_t *fields)
{
    g_autoptr(Job) job = job_new(jobs_next_id(call->server->jobs), call->owner);
    job_assign(job, fields);
    json_t *spec = job_spec_to_json(submission->spec);
    set_text(spec, "name", job->name);
    json_t *answer = json_pack("{so}", "spec", spec);
    rehearsal_describe(call->server, submission->cloud, job, submission->spec, answer);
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

static void accept_job(Call *call)
{
    SubmitRequest *submission = call->state;
    Jobs *jobs = call->server->jobs;
    g_autoptr(GError) error = NULL;
    if (!jobs_check_ready(jobs, &error)) {
        call_fail(call, error);
        return;
    }
    if (answer_repetition(call))
        return;
    g_autoptr(json_t) fields = decide(call, submission, &error);
    if (!fields) {
        call_fail(call, error);
    } else if (submission->dry_run) {
        reply_with_plan(call, submission, fields);
    } else {
        int64_t id = jobs_next_id(jobs);
        json_t *documents = json_pack("{so so ss*}", "spec", job_spec_to_json(submission->spec), "origin",
                                      g_steal_pointer(&submission->origin), "request_key", submission->key);
        if (submission->spec->outputs)
            json_object_set_new(documents, "upload",
                                json_pack("{sO*}", "variables", submission->storage_variables));
        jobs_submit(jobs, call->owner, g_steal_pointer(&fields), documents);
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

/* A gang may need the hosts that are slowest to answer too. */
static void await_all_hosts(void *data, const GError *error)
{
    Call *call = data;
    const SubmitRequest *submission = call->state;
    const JobSpec *spec = submission->spec;
    if (!error && (spec->roles || spec->replicas > 1))
        cloud_await_untried(submission->cloud, call->lifetime, look_at_cards, call);
    else
        look_at_cards(call, error);
}

/* A job is judged against what its cloud has, so a wrong host is an error now and not an endless wait. */
static void reach_cloud(void *data, const GError *error)
{
    Call *call = data;
    const SubmitRequest *submission = call->state;
    if (error || !cloud_trouble(submission->cloud))
        await_all_hosts(call, error);
    else
        cloud_prepare(submission->cloud, call->lifetime, await_all_hosts, call);
}

static bool choose_cloud(const Server *server, SubmitRequest *submission, GError **error)
{
    const char *choice = submission->spec->cloud ? submission->spec->cloud : server->config->default_cloud;
    g_auto(GStrv) parts = g_strsplit(choice, ":", 2);
    submission->cloud = server_find_cloud(server, parts[0], error);
    submission->group = g_strdup(parts[1]);
    if (submission->cloud && submission->group && submission->cloud->type->runs_on_sites)
        return error_set(error, ERROR_INVALID, "cloud %s has no partitions; leave out the colon and the rest",
                         parts[0]);
    if (submission->cloud && !submission->spec->image)
        submission->spec->image = g_strdup(submission->cloud->config->image);
    return submission->cloud != NULL;
}

static bool require_package(void *task, GError **error)
{
    char **folder_and_id = task;
    return blobs_require_package(folder_and_id[0], folder_and_id[1], error);
}

static bool require_workdir(void *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return error_set(error, ERROR_INVALID, "workdir %s: %s", (char *)path, g_strerror(errno));
    return S_ISDIR(status.st_mode) ||
           error_set(error, ERROR_INVALID, "workdir %s is not a folder", (char *)path);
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
    bool sound = submit_request_read(submission, call->body, &error);
    if (sound && answer_repetition(call))
        return;
    sound = sound && choose_cloud(call->server, submission, &error);
    if (sound && submission->spec->workdir && submission->cloud->type->is_submitters_machine) {
        char *workdir = path_expand_home(submission->spec->workdir, g_get_home_dir());
        workers_run(call->lifetime, require_workdir, workdir, g_free, reach_cloud, call);
        return;
    }
    bool needs_blobs = sound && submit_request_wants_package(submission) && !submission->dry_run;
    if (needs_blobs && server_hold_blobs(call->server, &error))
        lifetime_on_end(call->lifetime, server_release_blobs, call->server);
    if (error || !needs_blobs || !submission->package) {
        reach_cloud(call, error);
        return;
    }
    g_autofree char *folder = server_blob_folder(call->owner);
    char **task = g_strdupv((char *[]){folder, submission->package, NULL});
    workers_run(call->lifetime, require_package, task, (GDestroyNotify)g_strfreev, reach_cloud, call);
}
