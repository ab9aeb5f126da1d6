#include "server/submit_request.h"

#include "server/upload.h"
#include "spec/blame.h"
#include "wire/manifest.h"

enum {
    KEY_LIMIT = 64,
};

/* For a client that gives no origin. */
static json_t *minimal_origin(void)
{
    static const char *const names[] = {"PATH", "HOME", "USER", "LOGNAME", "LANG"};
    json_t *environment = json_array();
    for (size_t index = 0; index < G_N_ELEMENTS(names); index++) {
        g_autofree char *variable = g_strconcat(names[index], "=", g_getenv(names[index]), NULL);
        if (g_getenv(names[index]))
            json_array_append_new(environment, json_from_bytes(variable));
    }
    return json_pack("{so}", "environment", environment);
}

static bool check_origin(json_t *origin, GError **error)
{
    const char *folder = NULL;
    json_t *environment = NULL;
    json_int_t mask = 0;
    json_int_t open_files = 0;
    json_error_t fault;
    if (json_unpack_ex(origin, &fault, JSON_STRICT, "{s?s s?o s?I s?I}", "folder", &folder, "environment",
                       &environment, "umask", &mask, "open_files", &open_files) < 0)
        return error_set(error, ERROR_INVALID, "origin: %s", fault.text);
    if (folder && !g_path_is_absolute(folder))
        return error_set(error, ERROR_INVALID, "origin: folder must be an absolute path");
    if (mask < 0 || mask > 0777 || open_files < 0)
        return error_set(error, ERROR_INVALID, "origin: umask or open_files is out of range");
    bool sound = !environment || json_is_array(environment);
    for (size_t index = 0; sound && index < json_array_size(environment); index++)
        sound = json_string_value(json_array_get(environment, index)) != NULL;
    return sound ||
           error_set(error, ERROR_INVALID, "origin: environment must be an array of NAME=value strings");
}

/* It is an id, or an object that also says what the spec needs to know of it. */
static bool take_package(SubmitRequest *submission, const json_t *package, GError **error)
{
    if (!package)
        return true;
    JobSpec *spec = submission->spec;
    submission->package = json_to_bytes(json_is_object(package) ? json_object_get(package, "id") : package);
    if (!submission->package || !hash_is_valid(submission->package))
        return error_set(error, ERROR_INVALID, "package must be an id from /packages");
    if (json_get_flag(package, "has_python_files") && spec->install == SPEC_UNSET)
        spec->install = true;
    if (spec->package || !json_get_text(package, "source"))
        return true;
    if (spec->workdir)
        return error_set(error, ERROR_INVALID, "a job has a package or a `workdir`, not both") ||
               error_blame(error, "workdir");
    g_autoptr(json_t) keys = json_pack("{ss}", "package", json_get_text(package, "source"));
    return job_spec_read_json(spec, keys, "package", error);
}

static bool check_members(const SubmitRequest *submission, GError **error)
{
    if (submission->package && !submit_request_wants_package(submission))
        return error_set(error, ERROR_INVALID, "with a package, set spec.package to where it came from");
    if (submission->key && strlen(submission->key) > KEY_LIMIT)
        return error_set(error, ERROR_INVALID, "key may have at most %d characters", KEY_LIMIT);
    if (submission->resume && !submission->resubmit)
        return error_set(error, ERROR_INVALID, "resume needs resubmit");
    return upload_check_variables(submission->storage_variables, error);
}

bool submit_request_read(SubmitRequest *submission, json_t *body, GError **error)
{
    json_t *spec = NULL;
    json_t *origin = NULL;
    json_t *variables = NULL;
    json_t *package = NULL;
    const char *key = NULL;
    json_int_t resubmit = 0;
    int resume = 0;
    int rename = 0;
    int dry_run = 0;
    json_error_t fault;
    if (json_unpack_ex(body, &fault, JSON_STRICT, "{so s?o s?o s?s s?I s?b s?b s?b s?o}", "spec", &spec,
                       "origin", &origin, "package", &package, "key", &key, "resubmit", &resubmit, "resume",
                       &resume, "rename", &rename, "dry_run", &dry_run, "storage_variables", &variables) < 0)
        return error_set(error, ERROR_INVALID, "the request: %s", fault.text);
    *submission = (SubmitRequest){
        .spec = job_spec_new(),
        .origin = origin ? json_incref(origin) : minimal_origin(),
        .storage_variables = json_incref(variables),
        .key = g_strdup(key),
        .resubmit = resubmit,
        .resume = resume,
        .rename = rename,
        .dry_run = dry_run,
    };
    return job_spec_read_json(submission->spec, spec, "spec", error) &&
           take_package(submission, package, error) &&
           (job_spec_check(submission->spec, error) || job_spec_blame(submission->spec, error)) &&
           check_origin(submission->origin, error) && check_members(submission, error);
}

void submit_request_clear(SubmitRequest *submission)
{
    g_clear_pointer(&submission->spec, job_spec_free);
    g_clear_pointer(&submission->package, g_free);
    g_clear_pointer(&submission->origin, json_decref);
    g_clear_pointer(&submission->storage_variables, json_decref);
    g_clear_pointer(&submission->after, json_decref);
    g_clear_pointer(&submission->key, g_free);
    g_clear_pointer(&submission->group, g_free);
    if (submission->own_framework)
        submit_request_clear(submission->own_framework);
    g_clear_pointer(&submission->own_framework, g_free);
}

bool submit_request_wants_package(const SubmitRequest *submission)
{
    return job_spec_ships_files(submission->spec);
}
