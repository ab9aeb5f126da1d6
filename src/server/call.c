#include "server/call.h"

#include <inttypes.h>
#include <malloc.h>

#include "base/text.h"
#include "store/job_table.h"

enum {
    LARGE_ANSWER_SIZE = 64 * 1024,
    USER_SEGMENT = 3, /* api, v1, users or disks, USER */
};

typedef struct Lookup {
    Call *call;
    RouteHandler then;
    char *reference;
    LifetimeHook *hook;
} Lookup;

/* What a large answer was made of takes many times its size, and malloc() would keep all of that. */
static void give_memory_back(void *unused G_GNUC_UNUSED)
{
    (void)malloc_trim(0);
}

void call_reply(Call *call, int status, json_t *value)
{
    g_autofree char *text = json_to_text(value);
    json_decref(value);
    Bytes answer = bytes_of_text(text);
    if (answer.size >= LARGE_ANSWER_SIZE)
        lifetime_after(call->server->lifetime, 0, give_memory_back, NULL);
    http_respond(call->request, status, "application/json", answer);
}

static int status_of(ErrorCode code)
{
    switch (code) {
    case ERROR_USAGE:
    case ERROR_INVALID:
        return 400;
    case ERROR_UNAUTHENTICATED:
        return 401;
    case ERROR_FORBIDDEN:
        return 403;
    case ERROR_NOT_FOUND:
        return 404;
    case ERROR_CONFLICT:
    case ERROR_PACKAGE_MISSING:
    case ERROR_PACKAGE_NEEDED:
        return 409;
    case ERROR_TOO_LARGE:
        return 413;
    case ERROR_THROTTLED:
        return 429;
    case ERROR_UNREACHABLE:
    case ERROR_CLOUD_UNREACHABLE:
        return 502;
    case ERROR_BUSY:
        return 503;
    case ERROR_DISK_FULL:
        return 507;
    case ERROR_FAILED:
        break;
    }
    return 500;
}

void call_fail(Call *call, const GError *error)
{
    if (call->streaming) {
        http_abort(call->request);
        return;
    }
    ErrorCode code = error->domain == STOKER_ERROR ? (ErrorCode)error->code : ERROR_FAILED;
    json_t *refusal =
        json_pack("{ss so}", "code", error_code_name(code), "message", json_from_bytes(error->message));
    const ErrorPlace *place = error_place(error);
    if (place->key)
        json_object_update_new(refusal,
                               json_pack("{so so}", "key", json_from_bytes(place->key), "reason",
                                         json_from_bytes(place->reason ? place->reason : error->message)));
    call_reply(call, status_of(code), json_pack("{so}", "error", refusal));
}

void call_refuse(Call *call, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autoptr(GError) error = g_error_new_valist(STOKER_ERROR, (int)code, format, arguments);
    va_end(arguments);
    call_fail(call, error);
}

void call_begin_stream(Call *call, const char *content_type)
{
    if (!call->streaming)
        http_respond_begin(call->request, 200, content_type);
    call->streaming = true;
}

void call_name_download(Call *call, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree char *escaped = g_uri_escape_string(valid, NULL, FALSE);
    g_autofree char *disposition = g_strconcat("attachment; filename*=UTF-8''", escaped, NULL);
    http_add_header(call->request, "Content-Disposition", disposition);
}

void call_begin_download(Call *call, const char *content_type, const char *name)
{
    if (call->streaming)
        return;
    call_name_download(call, name);
    call_begin_stream(call, content_type);
}

bool call_write(Call *call, const char *text)
{
    return !*text || http_respond_write(call->request, bytes_of_text(text));
}

static void release_source(void *data)
{
    Call *call = data;
    if (call->source)
        link_call_hold(call->source, false);
}

void call_relay(Call *call, Bytes bytes)
{
    if (bytes.size == 0 || http_respond_write(call->request, bytes) || !call->source)
        return;
    link_call_hold(call->source, true);
    http_respond_when_drained(call->request, release_source, call);
}

bool call_flag(const Call *call, const char *name)
{
    const char *value = http_request_query(call->request, name, 0);
    return value && g_strv_contains((const char *const[]){"", "1", "true", NULL}, value);
}

bool call_number(const Call *call, const char *name, int64_t *value, GError **error)
{
    const char *text = http_request_query(call->request, name, 0);
    return !text || g_ascii_string_to_signed(text, 10, 0, INT64_MAX, value, NULL) ||
           error_set(error, ERROR_INVALID, "%s must be a whole number, 0 or more", name);
}

static void lookup_free(void *data)
{
    Lookup *lookup = data;
    g_free(lookup->reference);
    g_free(lookup);
}

/* A change to a job may have shared its commit with a submit, for which alone there was no room. */
static bool may_work_alone(const Lookup *lookup, const GError *error)
{
    const Job *job = lookup->call->job;
    return error_is(error, ERROR_DISK_FULL) && job && job->id == g_ascii_strtoll(lookup->reference, NULL, 10);
}

static void take_job(void *data, json_t *found, const GError *error)
{
    Lookup *lookup = data;
    Call *call = lookup->call;
    if (may_work_alone(lookup, error)) {
        call_refuse(call, ERROR_BUSY, "%s", error->message);
        return;
    }
    if (error) {
        call_fail(call, error);
        return;
    }
    if (json_is_null(found)) {
        g_autofree char *shown = text_escape(lookup->reference);
        call_refuse(call, ERROR_NOT_FOUND, "there is no job %s; `stoker list --all` shows all jobs", shown);
        return;
    }
    job_free(call->job);
    call->job = job_from_json(json_object_get(found, "job"));
    json_decref(call->spec);
    call->spec = json_incref(json_object_get(found, "spec"));
    RouteHandler then = lookup->then;
    lifetime_forget(lookup->hook);
    lookup_free(lookup);
    then(call);
}

static void look_up(Call *call, const char *reference, bool await_commit, RouteHandler then)
{
    Lookup *lookup = g_new(Lookup, 1);
    *lookup = (Lookup){call, then, g_strdup(reference), lifetime_on_end(call->lifetime, lookup_free, lookup)};
    json_t *arguments = job_table_reference(call->owner, reference);
    /* As one of the writes, the query shares their fate: it fails if they do. */
    (await_commit ? store_write : store_read)(call->server->store, call->lifetime, job_table_find, arguments,
                                              take_job, lookup);
}

void call_find_job(Call *call, const char *reference, RouteHandler then)
{
    look_up(call, reference, false, then);
}

void call_refresh_job(Call *call, RouteHandler then)
{
    g_autofree char *reference = g_strdup_printf("%" PRId64, call->job->id);
    look_up(call, reference, false, then);
}

void call_await_commit(Call *call, int64_t id, RouteHandler then)
{
    g_autofree char *reference = g_strdup_printf("%" PRId64, id);
    look_up(call, reference, true, then);
}

Site *call_site(Call *call, const Task *task)
{
    const Job *job = call->job;
    Site *site = server_site_of(call->server, job, task);
    if (site)
        site_hurry(site);
    else if (job_is_sweep(job))
        call_refuse(call, ERROR_NOT_FOUND,
                    "job %" PRId64 " is a sweep, and has no files; `stoker trials %" PRId64
                    "` lists the jobs that do",
                    job->id, job->id);
    else if (task->pool)
        call_refuse(call, ERROR_CONFLICT, "%s of cloud %s is no longer in the configuration", task->pool,
                    job->cloud);
    else
        call_refuse(call, ERROR_NOT_FOUND, "job %" PRId64 " has not started, so it has no files", job->id);
    return site;
}

const User *call_named_user(Call *call)
{
    const char *name = http_request_path(call->request)[USER_SEGMENT];
    const User *user = users_find_named(call->server->users, name);
    g_autofree char *shown = text_excerpt(name);
    if (user != call->user && !call->user->is_admin)
        call_refuse(call, ERROR_FORBIDDEN, "only an administrator may do that for another user");
    else if (!user)
        call_refuse(call, ERROR_NOT_FOUND, "there is no user %s; `stoker user list` shows them", shown);
    else
        return user;
    return NULL;
}
