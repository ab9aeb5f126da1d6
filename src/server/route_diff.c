/* How the packages of two jobs differ. A worker reads and compares them. */
#include <inttypes.h>

#include "loop/workers.h"
#include "package/comparison.h"
#include "server/blob_use.h"
#include "server/routes.h"

/* The worker's, since it may outlast the call. */
typedef struct Errand {
    BlobUse *use;
    char *folder;
    char *before;
    char *after;
    json_t *answer;
} Errand;

static void errand_free(void *data)
{
    Errand *errand = data;
    blob_use_release(errand->use);
    g_free(errand->folder);
    g_free(errand->before);
    g_free(errand->after);
    json_decref(errand->answer);
    g_free(errand);
}

static bool compare(void *task, GError **error)
{
    Errand *errand = task;
    errand->answer = packages_compare(errand->folder, errand->before, errand->after, error);
    return errand->answer != NULL;
}

static void reply(void *data, const GError *error)
{
    Call *call = data;
    Errand *errand = call->state;
    if (error)
        call_refuse(call, ERROR_FAILED, "compare the packages: %s", error->message);
    else
        call_reply(call, 200, g_steal_pointer(&errand->answer));
}

static bool require_package(const Job *job, GError **error)
{
    return job->package || error_set(error, ERROR_CONFLICT,
                                     "job %" PRId64 " had no package, so its code was not kept", job->id);
}

static void compare_with_found(Call *call)
{
    g_autoptr(GError) error = NULL;
    BlobUse *use =
        require_package(call->job, &error) ? blob_use_hold(call->server, call->owner, &error) : NULL;
    if (!use) {
        call_fail(call, error);
        return;
    }
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){use, server_blob_folder(call->owner), g_strdup(call->state),
                       g_strdup(call->job->package), NULL};
    call->state = errand;
    workers_run(call->lifetime, compare, errand, errand_free, reply, call);
}

void route_diff(Call *call)
{
    const char *other = http_request_query(call->request, "to", 0);
    g_autoptr(GError) error = NULL;
    if (!other || !*other) {
        call_refuse(call, ERROR_INVALID, "name the other job with `to`");
    } else if (!require_package(call->job, &error)) {
        call_fail(call, error);
    } else {
        call->state = g_strdup(call->job->package);
        lifetime_on_end(call->lifetime, g_free, call->state);
        call_find_job(call, other, compare_with_found);
    }
}
