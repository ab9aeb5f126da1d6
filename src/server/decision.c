#include "server/decision.h"
#include "cloud/dataset_places.h"
#include "server/datasets/fetch.h"

#include <inttypes.h>

#include "base/hash.h"
#include "job/retry.h"
#include "server/images/catalog.h"
#include "server/notebook_limits.h"
#include "server/permission.h"
#include "server/queues/queue_choice.h"
#include "server/reservation.h"
#include "server/submit_request.h"
#include "spec/device_values.h"
#include "spec/launchers/launcher.h"
#include "spec/values.h"

enum {
    /* Keeps a folder from being mistaken for that of a job with the same id in another, or an earlier, home.
     */
    FOLDER_SUFFIX_DIGITS = 6,
    /* Milliseconds for what comes between a scheduler's start of a job and that of its runners. */
    SLICE_MARGIN = 10 * 1000,
};

static bool is_taken(const Call *call, const char *name, int64_t suffix)
{
    g_autofree char *whole = job_name_with_suffix(name, suffix);
    return jobs_name_is_taken(call->server->jobs, call->owner, whole);
}

/* A free one that follows a taken one. Trying each in turn would take long once a file has been submitted
 * thousands of times. */
static int64_t find_free_suffix(const Call *call, const char *name)
{
    int64_t taken = 1;
    int64_t vacant = 2;
    while (is_taken(call, name, vacant)) {
        taken = vacant;
        vacant = 2 * vacant - 1;
    }
    while (vacant - taken > 1) {
        int64_t middle = (taken + vacant) / 2;
        *(is_taken(call, name, middle) ? &taken : &vacant) = middle;
    }
    return vacant;
}

static char *choose_name(const Call *call, const SubmitRequest *submission, GError **error)
{
    const char *wanted = submission->spec->name;
    if (!wanted)
        return job_spec_default_name(submission->spec);
    if (!jobs_name_is_taken(call->server->jobs, call->owner, wanted))
        return g_strdup(wanted);
    if (submission->rename)
        return job_name_with_suffix(wanted, find_free_suffix(call, wanted));
    error_set(error, ERROR_CONFLICT, "a job named %s has not ended yet; stop it, or choose another name",
              wanted);
    return NULL;
}

static bool check_resume(const Call *call, const SubmitRequest *submission, GError **error)
{
    const Job *earlier = jobs_latest(call->server->jobs, call->job);
    int64_t user = jobs_find_using_files(call->server->jobs, earlier->files_of, 0);
    if (user)
        return error_set(error, ERROR_CONFLICT,
                         "job %" PRId64 " is still using those files; wait for it or stop it", user);
    if (job_is_sweep(earlier) || submission->spec->sweep.parameters)
        return error_set(error, ERROR_INVALID,
                         "each trial of a sweep has its own files; resume one of those");
    if (earlier->deleting)
        return error_set(error, ERROR_CONFLICT, "job %" PRId64 " is being deleted", earlier->id);
    if (!g_str_equal(submission->cloud->config->name, earlier->cloud))
        return error_set(error, ERROR_INVALID, "a resumed job goes on in the same files, which are on %s",
                         earlier->cloud);
    if (submission->cloud->type->task_site)
        return error_set(error, ERROR_INVALID,
                         "jobs on %s keep no files there to resume from; give it `storage`", earlier->cloud);
    if (submission->cloud->parent && submission->cloud->parent->sites->len > 1)
        return error_set(error, ERROR_INVALID,
                         "the hosts of %s share no files, so a job in a framework there cannot be resumed",
                         earlier->cloud);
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
    if (call->job && g_strcmp0(earlier_source, submission->spec->package) == 0)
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
    if (submission->cloud->parent)
        json_object_del(submission->origin, "environment");
    if (cloud_job_inherits(submission->cloud, roles))
        return true;
    if (!spec->package && !spec->workdir && !spec->upload && !spec->type &&
        json_object_get(submission->origin, "folder"))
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

static void add_places(json_t *fields, const Call *call, const SubmitRequest *submission, int64_t id)
{
    g_autofree char *suffix = random_token(FOLDER_SUFFIX_DIGITS);
    g_autofree char *name = g_strdup_printf(JOBS_FOLDER "/%" PRId64 "-%s", id, suffix);
    g_autofree char *folder = cloud_stored_path(submission->cloud, name);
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

static void add_tenancy(json_t *fields, const SubmitRequest *submission)
{
    const Job *framework = submission->cloud->framework;
    set_text(fields, "type", submission->spec->type);
    if (framework) {
        json_object_set_new(fields, "framework", json_integer(framework->id));
        set_text(fields, "group", framework->group);
    }
    if (submission->is_paired)
        json_object_set_new(fields, "is_paired", json_true());
}

static void set_number(json_t *fields, const char *key, int64_t number)
{
    if (number > 0)
        json_object_set_new(fields, key, json_integer(number));
}

static void set_words(json_t *fields, const char *key, char **words)
{
    g_autofree char *text = words ? g_strjoinv(",", words) : NULL;
    set_text(fields, key, text);
}

/* Where a scheduler would end it, the runners do so just before: only they can warn it, and give it grace. */
static void add_slice(json_t *fields, const SubmitRequest *submission)
{
    const JobSpec *spec = submission->spec;
    Cloud *cloud = submission->cloud;
    bool is_prepared = spec->retries > 0 || spec->warn_signal != SPEC_UNSET;
    int64_t longest = is_prepared && cloud->type->longest_run
                          ? cloud->type->longest_run(cloud, spec, submission->group)
                          : 0;
    if (longest == 0 || (spec->timeout > 0 && spec->timeout <= longest))
        return;
    int64_t slice = MAX(longest - job_spec_grace(spec) - SLICE_MARGIN, longest / 2);
    int64_t lead = job_spec_warn_before(spec);
    set_number(fields, "slice", slice);
    if (spec->warn_signal != SPEC_UNSET)
        set_number(fields, "warning_time", lead < slice ? slice - lead : slice / 2);
}

static void add_course(json_t *fields, const SubmitRequest *submission)
{
    const JobSpec *spec = submission->spec;
    set_number(fields, "retries", spec->retries);
    const char *further = spec->retries > 0 ? launcher_find(spec->launcher)->further_retries : NULL;
    if (further)
        json_object_set_new(fields, "retry_on", json_sprintf(RETRY_DEFAULT_KINDS ",%s", further));
    set_words(fields, "retry_on", spec->retry_on);
    add_slice(fields, submission);
    set_number(fields, "staging_allowance", datasets_allowance(submission->cloud, spec));
    if (submission->after)
        json_object_set(fields, "after", submission->after);
    if (spec->notify.webhook || spec->notify.command)
        set_words(fields, "notify_on",
                  spec->notify.on ? spec->notify.on : (char *[]){"succeeded", "failed", "stopped", NULL});
}

static void add_sweep(json_t *fields, const SweepSpec *sweep)
{
    if (!sweep->parameters)
        return;
    set_number(fields, "trial_count", sweep_trial_count(sweep));
    set_number(fields, "tolerated", sweep->tolerate);
    set_text(fields, "objective", sweep->minimize ? sweep->minimize : sweep->maximize);
    json_object_set_new(fields, "maximizes", json_boolean(sweep->maximize));
}

json_t *decide(const Call *call, SubmitRequest *submission, int64_t id, GError **error)
{
    const JobSpec *spec = submission->spec;
    Cloud *cloud = submission->cloud;
    images_resolve(call->server, call->owner, submission->spec);
    g_autoptr(RoleList) roles = role_list_new(spec);
    if (!notebook_settle(call->server, submission, error) ||
        !permission_check_job(call, submission, roles, error) ||
        !cloud_check_job(cloud, roles, submission->group, error) ||
        !datasets_check_keys(call->server, call->owner, spec, error) ||
        !settle_origin(submission, roles, error) ||
        !(settle_package(call, submission, error) || error_blame(error, "package")) ||
        (submission->resume && !check_resume(call, submission, error)))
        return NULL;
    g_autofree char *name = choose_name(call, submission, error);
    if (!name) {
        error_blame(error, "name");
        return NULL;
    }
    g_autofree char *command = job_spec_describe_command(spec);
    g_autoptr(json_t) fields = json_pack("{sI sI}", "priority", (json_int_t)spec->priority, "timeout",
                                         (json_int_t)MAX(spec->timeout, 0));
    json_object_set_new(fields, "grace", json_integer(job_spec_grace(spec)));
    set_text(fields, "name", name);
    set_text(fields, "cloud", cloud->config->name);
    set_text(fields, "group", submission->group);
    set_text(fields, "command", command);
    set_text(fields, "outputs", spec->outputs);
    if (spec->notebook == 1)
        json_object_set_new(fields, "is_notebook", json_true());
    add_tenancy(fields, submission);
    add_course(fields, submission);
    add_sweep(fields, &spec->sweep);
    add_places(fields, call, submission, id);
    bool is_accepted = queue_choice_add_terms(call, submission, roles, fields, error) &&
                       ((reservation_add_roles(cloud, submission->queue, roles, fields, error) &&
                         queue_choice_check_quotas(call, fields, error)) ||
                        error_blame(error, "resources"));
    return is_accepted ? g_steal_pointer(&fields) : NULL;
}
