#include "server/earlier_jobs.h"

#include <inttypes.h>

#include "base/text.h"
#include "server/submit_request.h"
#include "store/job_table.h"

typedef struct Search {
    Call *call;
    DoneCallback done;
    char **references; /* from the one that is being looked up */
} Search;

static void look_up(Search *search);

static bool holds(const json_t *ids, int64_t id)
{
    for (size_t index = 0; index < json_array_size(ids); index++) {
        if (json_integer_value(json_array_get(ids, index)) == id)
            return true;
    }
    return false;
}

static bool add_found(const Search *search, const json_t *found, GError **error)
{
    g_autofree char *shown = text_excerpt(*search->references);
    if (json_is_null(found))
        return error_set(error, ERROR_NOT_FOUND, "after: there is no job %s; submit that first", shown);
    g_autoptr(Job) job = job_from_json(json_object_get(found, "job"));
    if (job->state > JOB_SUCCEEDED)
        return error_set(error, ERROR_CONFLICT,
                         "after: job %" PRId64 " has %s, so this one would never start; resubmit that first",
                         job->id, job_state_name(job->state));
    if (job->type)
        return error_set(error, ERROR_INVALID, "after: %s is a framework; to run in it, use -f", shown);
    SubmitRequest *submission = search->call->state;
    if (!submission->after)
        submission->after = json_array();
    if (!holds(submission->after, job->id))
        json_array_append_new(submission->after, json_integer(job->id));
    return true;
}

static void take_job(void *data, json_t *found, const GError *error)
{
    Search *search = data;
    g_autoptr(GError) failure = NULL;
    if (error || !add_found(search, found, &failure)) {
        search->done(search->call, error ? error : failure);
        return;
    }
    search->references++;
    look_up(search);
}

static void look_up(Search *search)
{
    Call *call = search->call;
    if (search->references && *search->references)
        store_read(call->server->store, call->lifetime, job_table_find,
                   job_table_reference(call->owner, *search->references), take_job, search);
    else
        search->done(call, NULL);
}

void earlier_jobs_find(Call *call, DoneCallback done)
{
    Search *search = lifetime_alloc(call->lifetime, sizeof(Search));
    *search = (Search){call, done, ((const SubmitRequest *)call->state)->spec->after};
    look_up(search);
}
