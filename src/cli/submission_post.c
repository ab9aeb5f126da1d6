/* The second half of a submission: from a spec to the server's answer, with the code that the job needs. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/checks/command_check.h"
#include "cli/output.h"
#include "cli/outputs.h"
#include "cli/stored_key.h"
#include "cli/submission.h"
#include "cli/upload.h"
#include "spec/values.h"
#include "wire/plan.h"

enum {
    /* A file may change while it is packed, and `gc` may remove what was just sent. */
    PACKAGE_TRY_LIMIT = 4,
};

static char *current_folder(GError **error)
{
    char *folder = getcwd(NULL, 0);
    if (!folder)
        error_set_errno(error, errno, "find the current folder");
    return folder;
}

static json_t *describe_origin(GError **error)
{
    g_autofree char *folder = current_folder(error);
    if (!folder)
        return NULL;
    /* An origin is stored as it is, so the secrets of a job that submits another stay out of it. */
    const char *names = g_getenv(PLAN_SECRETS_VARIABLE);
    g_auto(GStrv) secrets = g_strsplit(names ? names : "", ",", -1);
    json_t *environment = json_array();
    for (char **entry = environ; *entry; entry++) {
        g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));
        if (*name && strchr(*entry, '=') && !g_strv_contains((const char *const *)secrets, name))
            json_array_append_new(environment, json_from_bytes(*entry));
    }
    mode_t mask = umask(0);
    (void)umask(mask);
    struct rlimit open_files = {0};
    (void)getrlimit(RLIMIT_NOFILE, &open_files);
    return json_pack("{so so si si}", "folder", json_from_bytes(folder), "environment", environment, "umask",
                     (int)mask, "open_files", (int)MIN(open_files.rlim_cur, G_MAXINT));
}

/* All but the spec and the package. */
static json_t *begin_request(const Submission *submission, const Call *call, GError **error)
{
    const Arguments *arguments = &call->arguments;
    uint64_t random[2];
    if (getrandom(random, sizeof random, 0) != sizeof random) {
        error_set_errno(error, errno, "get random bytes");
        return NULL;
    }
    bool is_remote = client_is_remote(call->client);
    json_t *origin = is_remote ? NULL : describe_origin(error);
    if (!origin && !is_remote)
        return NULL;
    json_t *request = json_pack("{so* so sb}", "origin", origin, "key",
                                json_sprintf("%016" PRIx64 "%016" PRIx64, random[0], random[1]), "rename",
                                submission->renames || !arguments_have(arguments, "--name"));
    if (arguments_have(arguments, "--dry-run"))
        json_object_set_new(request, "dry_run", json_true());
    if (submission->earlier_job)
        json_object_set_new(request, "resubmit", json_integer(submission->earlier_job));
    if (submission->resume)
        json_object_set_new(request, "resume", json_true());
    return request;
}

static json_t *post_job(Client *client, JobSpec *spec, json_t *request, GError **error)
{
    json_object_set_new(request, "spec", job_spec_to_json(spec));
    return client_call(client, "POST", "/jobs", request, error);
}

typedef struct Rehearsal {
    Client *client;
    JobSpec *spec;
    json_t *request;
} Rehearsal;

static json_t *ask_for_surroundings(void *data)
{
    const Rehearsal *rehearsal = data;
    g_autoptr(json_t) request = json_copy(rehearsal->request);
    json_object_set_new(request, "dry_run", json_true());
    g_autoptr(json_t) answer = post_job(rehearsal->client, rehearsal->spec, request, NULL);
    json_t *surroundings = json_object_get(answer, "surroundings");
    if (surroundings && client_is_remote(rehearsal->client))
        json_object_update_new(surroundings, json_pack("{sb sb}", "local", false, "remote", true));
    return json_incref(surroundings);
}

static bool check_packaged(Rehearsal rehearsal, const Package *package, GError **error)
{
    g_autofree char *folder = current_folder(NULL);
    return command_check(rehearsal.spec, package, folder, ask_for_surroundings, &rehearsal, error);
}

/* For a job that may run in a folder of this machine as it is. An earlier job may yet fill that. */
static bool check_in_place(const Submission *submission, Client *client, json_t *request, GError **error)
{
    JobSpec *spec = submission->spec;
    if (job_spec_ships_files(spec) || client_is_remote(client) || spec->after)
        return true;
    g_autofree char *folder = NULL;
    if (spec->workdir)
        folder = path_expand_home(spec->workdir, g_get_home_dir());
    else if (submission->earlier_job)
        folder = g_strdup(submission->earlier_folder);
    else
        folder = current_folder(NULL);
    Rehearsal rehearsal = {client, spec, request};
    return !folder || !g_file_test(folder, G_FILE_TEST_IS_DIR) ||
           command_check(spec, NULL, folder, ask_for_surroundings, &rehearsal, error);
}

/* The usual resubmit of unchanged code needs no upload, so the job goes first. */
static json_t *post_packaged_job(Client *client, JobSpec *spec, json_t *request, bool checks, GError **error)
{
    g_auto(Parcel) parcel = {0};
    if (!upload_scan(client, spec, &parcel, error) ||
        (checks && !check_packaged((Rehearsal){client, spec, request}, parcel.package, error)) ||
        (!json_get_flag(request, "dry_run") && !spec->upload && !upload_keep(&parcel, error)))
        return NULL;
    const Package *package = parcel.package;
    json_object_set_new(
        request, "package",
        json_pack("{ss sb}", "id", package->id, "has_python_files", package->has_python_files));

    g_autoptr(GError) failure = NULL;
    json_t *answer = post_job(client, spec, request, &failure);
    if (error_is(failure, ERROR_PACKAGE_MISSING) && !json_get_flag(request, "dry_run")) {
        bool sent = upload_send(client, &parcel, error);
        return sent ? post_job(client, spec, request, error) : NULL;
    }
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    else if (json_get_flag(request, "dry_run"))
        json_object_set_new(answer, "package",
                            json_pack("{ss sI sI}", "id", package->id, "files", (json_int_t)package->files,
                                      "size", (json_int_t)package->size));
    return answer;
}

static json_t *post_fetched_job(Client *client, JobSpec *spec, json_t *request, GError **error)
{
    g_autoptr(json_t) package = stored_key_fetch(client, spec, error);
    if (!package)
        return NULL;
    json_object_set(request, "package", package);
    json_t *answer = post_job(client, spec, request, error);
    if (answer && json_get_flag(request, "dry_run"))
        json_object_set(answer, "package", package);
    return answer;
}

static json_t *post_with_package(Client *client, JobSpec *spec, json_t *request, GError **error)
{
    bool is_fetched = !spec->upload && stored_key_opens(client, spec->package);
    for (unsigned tries = 1;; tries++) {
        g_autoptr(GError) failure = NULL;
        json_t *answer = is_fetched ? post_fetched_job(client, spec, request, &failure)
                                    : post_packaged_job(client, spec, request, tries == 1, &failure);
        if (!error_is(failure, ERROR_PACKAGE_MISSING) || tries == PACKAGE_TRY_LIMIT) {
            if (failure)
                g_propagate_error(error, g_steal_pointer(&failure));
            return answer;
        }
    }
}

/* For a job that names no code, and cannot run in the folder that it came from. */
static json_t *post_with_folder(const Submission *submission, Client *client, json_t *request, GError **error)
{
    JobSpec *spec = submission->spec;
    spec->package = submission->earlier_folder ? g_strdup(submission->earlier_folder) : current_folder(error);
    if (!spec->package)
        return NULL;
    print_error("the job runs in a copy of %s; `-u none` sends nothing", spec->package);
    return post_with_package(client, spec, request, error);
}

static json_t *post(const Submission *submission, Call *call, json_t *request, GError **error)
{
    JobSpec *spec = submission->spec;
    bool keeps_package = submission->earlier_job && !arguments_have(&call->arguments, "--package");
    if (job_spec_ships_files(spec) && !keeps_package)
        return post_with_package(call->client, spec, request, error);
    if (client_is_remote(call->client) && !spec->package && !spec->workdir && !spec->type &&
        spec->notebook != 1 && !submission->earlier_job)
        return post_with_folder(submission, call->client, request, error);
    if (!check_in_place(submission, call->client, request, error))
        return NULL;

    g_autoptr(GError) failure = NULL;
    json_t *answer = post_job(call->client, spec, request, &failure);
    if (error_is(failure, ERROR_PACKAGE_NEEDED))
        return post_with_folder(submission, call->client, request, error);
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    return answer;
}

json_t *submission_post(Submission *submission, Call *call, GError **error)
{
    if (!job_spec_check(submission->spec, error)) {
        error_as_usage(error);
        return NULL;
    }
    g_autoptr(json_t) request = begin_request(submission, call, error);
    const char *outputs = json_get_flag(request, "dry_run") ? NULL : submission->spec->outputs;
    if (!request || (outputs && !outputs_prepare(call->client, outputs, request, error)))
        return NULL;
    return post(submission, call, request, error);
}
