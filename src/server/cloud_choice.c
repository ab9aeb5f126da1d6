#include "server/cloud_choice.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "cloud/framework/allocation.h"
#include "server/jobs.h"
#include "server/queues/queue_choice.h"
#include "spec/cloud_config.h"
#include "store/job_table.h"

typedef struct Search {
    Call *call;
    DoneCallback done;
} Search;

static bool choose_cloud(const Call *call, SubmitRequest *submission, GError **error)
{
    const Server *server = call->server;
    if (!queue_choice_make(call, submission, error))
        return error_blame(error, "queue");
    const char *named = submission->queue ? submission->queue->cloud : submission->spec->cloud;
    const char *choice = named ? named : server->config->default_cloud;
    g_auto(GStrv) parts = g_strsplit(choice, ":", 2);
    submission->cloud = server_find_cloud(server, call->owner, parts[0], error);
    submission->group = g_strdup(parts[1]);
    if (submission->cloud && submission->group && submission->cloud->type->runs_on_sites)
        return error_set(error, ERROR_INVALID, "cloud %s has no partitions; leave out the colon and the rest",
                         parts[0]);
    if (submission->cloud && !submission->spec->image)
        submission->spec->image = g_strdup(submission->cloud->config->image);
    return submission->cloud || error_blame(error, "cloud");
}

static bool choose_for_own_framework(const Call *call, SubmitRequest *submission, GError **error)
{
    SubmitRequest *own = submission->own_framework = g_new(SubmitRequest, 1);
    *own =
        (SubmitRequest){.spec = job_spec_own_framework(submission->spec), .rename = true, .is_paired = true};
    submission->is_paired = true;
    if (!choose_cloud(call, own, error) ||
        !queue_choice_follow(call, submission->spec, own->spec->queue, error))
        return false;
    submission->cloud = own->cloud;
    return true;
}

void cloud_choice_enter(Call *call, Cloud *allocation)
{
    allocation_hold(allocation, call->lifetime);
    ((SubmitRequest *)call->state)->cloud = allocation;
}

static bool check_not_over(const Job *framework, GError **error)
{
    return (framework && framework->state <= JOB_RUNNING) ||
           error_set(error, ERROR_CONFLICT,
                     "the framework has ended%s%s; launch another, and name it with -f",
                     framework && framework->message ? ": " : "",
                     framework && framework->message ? framework->message : "");
}

bool cloud_choice_check(const SubmitRequest *submission, GError **error)
{
    const Cloud *cloud = submission->cloud;
    if (cloud->parent)
        return check_not_over(cloud->framework, error);
    /* The job would be judged against a cloud that has nothing. */
    return !cloud_trouble(cloud) || error_set(error, ERROR_BUSY, "%s; try again", cloud_trouble(cloud));
}

static bool check_same_cloud(const JobSpec *spec, const Job *framework, GError **error)
{
    g_autofree char *named = spec->cloud ? cloud_name_without_group(spec->cloud) : NULL;
    return !named || g_str_equal(named, framework->cloud) ||
           error_set(error, ERROR_INVALID,
                     "framework %" PRId64 " is on %s, and so are its jobs; leave out `cloud`", framework->id,
                     framework->cloud);
}

static bool enter_found(Call *call, const json_t *found, GError **error)
{
    const SubmitRequest *submission = call->state;
    g_autoptr(Job) framework = job_from_json(json_object_get(found, "job"));
    if (!framework->type) {
        g_autofree char *shown = text_escape(json_string_value(submission->spec->framework));
        return error_set(error, ERROR_NOT_FOUND,
                         "there is no framework %s%s; `stoker framework list` shows them", shown,
                         framework->id ? ", which is a job" : "");
    }
    if (!jobs_check_ready(call->server->jobs, error) || !check_not_over(framework, error) ||
        !check_same_cloud(submission->spec, framework, error) ||
        !queue_choice_follow(call, submission->spec, framework->queue, error) ||
        !server_find_cloud(call->server, call->owner, framework->cloud, error))
        return false;
    Cloud *allocation = jobs_allocation(call->server->jobs, framework->id);
    if (allocation)
        cloud_choice_enter(call, allocation);
    return allocation || check_not_over(NULL, error);
}

static void take_framework(void *data, json_t *found, const GError *error)
{
    const Search *search = data;
    g_autoptr(GError) failure = NULL;
    if (!error && !enter_found(search->call, found, &failure))
        error_blame(&failure, "framework");
    search->done(search->call, error ? error : failure);
}

static void find_framework(Call *call, const char *reference, DoneCallback done)
{
    Search *search = lifetime_alloc(call->lifetime, sizeof(Search));
    *search = (Search){call, done};
    json_t *arguments = job_table_reference(call->owner, reference);
    store_read(call->server->store, call->lifetime, job_table_find, arguments, take_framework, search);
}

void cloud_choice_make(Call *call, DoneCallback done)
{
    SubmitRequest *submission = call->state;
    const json_t *framework = submission->spec->framework;
    if (json_is_string(framework)) {
        find_framework(call, json_string_value(framework), done);
        return;
    }
    g_autoptr(GError) error = NULL;
    (void)(framework ? choose_for_own_framework : choose_cloud)(call, submission, &error);
    done(call, error);
}
