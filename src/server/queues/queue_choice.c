#include "server/queues/queue_choice.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "server/accounts/caller.h"
#include "server/queues/sharing.h"

static const SchedulingConfig *config_of(const Call *call)
{
    return &call->server->config->scheduling;
}

bool queue_is_open_to(const QueueConfig *queue, const User *user)
{
    return user->is_admin || !queue->users ||
           g_strv_contains((const char *const *)queue->users, user->identity.name);
}

/* Either may say more than the other, as "A100" and "A100-SXM4-80GB" do. */
static bool has_model(const QueueConfig *queue, const char *model)
{
    return !model || !queue->gpu || model_has_words(queue->gpu, model) || model_has_words(model, queue->gpu);
}

const char *queue_device_model(const QueueConfig *queue, const JobSpec *spec)
{
    const char *model = job_spec_devices(spec)->model;
    bool says_more = queue && queue->gpu && spec->gpu.milli > 0 && model_has_words(queue->gpu, model);
    return says_more ? queue->gpu : model;
}

/* The configured default, else the first that will do. */
static const QueueConfig *find_default(const Call *call, const char *model)
{
    const SchedulingConfig *config = config_of(call);
    const QueueConfig *queue = scheduling_config_queue(config, config->default_queue);
    for (guint index = 0; !queue || !queue_is_open_to(queue, call->user) || !has_model(queue, model);
         index++) {
        if (!config->queues || index == config->queues->len)
            return NULL;
        queue = config->queues->pdata[index];
    }
    return queue;
}

const QueueConfig *queue_choice_default(const Call *call)
{
    return find_default(call, NULL);
}

static bool refuse(const Call *call, ErrorCode code, const char *what, GError **error)
{
    const GPtrArray *queues = config_of(call)->queues;
    g_autoptr(GString) open = g_string_new(NULL);
    for (guint index = 0; index < queues->len; index++) {
        const QueueConfig *queue = queues->pdata[index];
        if (queue_is_open_to(queue, call->user))
            g_string_append_printf(open, "%s%s", open->len ? ", " : "with -q you may choose: ", queue->name);
    }
    return error_set(error, code, "%s; %s", what,
                     open->len ? open->str : "no queue is open to you, so ask an administrator");
}

static bool check_no_preset(const JobSpec *spec, GError **error)
{
    return !spec->preset ||
           error_set(error, ERROR_INVALID,
                     "presets belong to queues, and the job is in none; ask with -g, -c and -M");
}

static const QueueConfig *find_queue(const Call *call, const JobSpec *spec, GError **error)
{
    const QueueConfig *queue = spec->queue ? scheduling_config_queue(config_of(call), spec->queue)
                                           : find_default(call, spec->gpu.model);
    if (!queue && !spec->queue)
        queue = queue_choice_default(call);
    if (queue && queue_is_open_to(queue, call->user))
        return queue;
    g_autofree char *shown = spec->queue ? text_excerpt(spec->queue) : NULL;
    g_autofree char *what = queue   ? g_strdup_printf("queue %s is not open to you", shown)
                            : shown ? g_strdup_printf("there is no queue %s", shown)
                                    : g_strdup("jobs here run in queues");
    refuse(call, shown && !queue ? ERROR_INVALID : ERROR_FORBIDDEN, what, error);
    return NULL;
}

bool queue_choice_make(const Call *call, SubmitRequest *submission, GError **error)
{
    JobSpec *spec = submission->spec;
    bool has_queues = config_of(call)->queues != NULL;
    if (!has_queues && spec->queue)
        return error_set(error, ERROR_INVALID,
                         "this server has no queues; leave out `queue`, or name a cloud with --cloud");
    if (has_queues && spec->cloud && !call->user->is_admin)
        return refuse(call, ERROR_FORBIDDEN, "only an administrator may name a cloud here", error);
    if (!has_queues || spec->cloud)
        return check_no_preset(spec, error) || error_blame(error, "preset");
    const QueueConfig *queue = submission->queue = find_queue(call, spec, error);
    if (!queue)
        return false;
    if (!spec->queue)
        spec->queue = g_strdup(queue->name);
    if (spec->grace == SPEC_UNSET && job_spec_grace(spec) > queue->max_grace)
        spec->grace = queue->max_grace;
    return queue_config_apply_preset(queue, spec, error) || error_blame(error, "preset");
}

bool queue_choice_follow(const Call *call, JobSpec *spec, const char *framework_queue, GError **error)
{
    if (spec->queue && g_strcmp0(spec->queue, framework_queue) != 0)
        return error_set(error, ERROR_INVALID, "a job runs where its framework does; leave out `queue`");
    const QueueConfig *queue = scheduling_config_queue(config_of(call), framework_queue);
    return queue && spec->preset ? queue_config_apply_preset(queue, spec, error)
                                 : check_no_preset(spec, error);
}

/* An administrator may raise it on the user's behalf. Jobs in a framework are exempt: they pass only their
 * own. */
static bool check_priority(const Call *call, const QueueConfig *queue, int64_t priority, GError **error)
{
    int64_t most = queue ? queue->max_priority : MAX(config_of(call)->max_priority, 0);
    return priority <= most || call->caller->actor->is_admin ||
           error_set(error, ERROR_FORBIDDEN,
                     "the highest priority that you may ask for%s%s is %" PRId64
                     "; lower that of your other jobs instead, or ask an administrator",
                     queue ? " in queue " : "", queue ? queue->name : "", most);
}

static bool check_timeout(const QueueConfig *queue, int64_t timeout, GError **error)
{
    if (!queue || queue->max_time <= 0 || (timeout > 0 && timeout <= queue->max_time))
        return true;
    g_autofree char *most = duration_format(queue->max_time);
    return error_set(
        error, ERROR_INVALID,
        "a job in queue %s runs for at most %s; give it a timeout within that, or choose another queue",
        queue->name, most);
}

static bool check_grace(const QueueConfig *queue, int64_t grace, GError **error)
{
    if (grace <= queue->max_grace)
        return true;
    g_autofree char *most = duration_format(queue->max_grace);
    return error_set(error, ERROR_INVALID, "a job in queue %s has a grace of at most %s; lower it",
                     queue->name, most);
}

static bool check_models(const QueueConfig *queue, const RoleList *roles, GError **error)
{
    ROLE_FOREACH(role, roles) {
        if (!has_model(queue, role->spec->gpu.model))
            return error_set(
                error, ERROR_INVALID,
                "the GPUs of queue %s are %s, not %s; ask for a count alone, or choose another queue",
                queue->name, queue->gpu, role->spec->gpu.model);
    }
    return true;
}

bool queue_choice_add_terms(const Call *call, const SubmitRequest *submission, const RoleList *roles,
                            json_t *fields, GError **error)
{
    const JobSpec *spec = submission->spec;
    const QueueConfig *queue = submission->queue;
    bool is_preemptible = spec->preemptible == 1 || (queue && queue->preemptible == 1);
    if (is_preemptible && (spec->type || spec->interactive == 1 || spec->notebook == 1))
        return error_set(error, ERROR_INVALID,
                         "a framework, a shell or a notebook runs once, so it is not preemptible; %s",
                         spec->preemptible == 1 ? "remove that" : "choose another queue");
    if (!submission->cloud->parent && !check_priority(call, queue, spec->priority, error))
        return error_blame(error, "priority");
    if (is_preemptible)
        json_object_set_new(fields, "is_preemptible", json_true());
    if (!queue)
        return true;
    int64_t timeout = spec->timeout == SPEC_UNSET ? MAX(queue->max_time, 0) : spec->timeout;
    json_object_update_new(fields,
                           json_pack("{ss sI}", "queue", queue->name, "timeout", (json_int_t)timeout));
    if (!check_timeout(queue, timeout, error))
        return error_blame(error, "timeout");
    if (!check_grace(queue, job_spec_grace(spec), error))
        return error_blame(error, "grace");
    return check_models(queue, roles, error) || error_blame(error, "resources");
}

bool queue_choice_check_quotas(const Call *call, const json_t *fields, GError **error)
{
    Sharing *sharing = call->server->sharing;
    if (!json_object_get(fields, "queue") && !sharing_quota(sharing, QUOTA_OF_USER, call->owner, NULL))
        return true;
    g_autoptr(Job) job = job_new(0, call->owner);
    job_assign(job, fields);
    Terms terms = sharing_terms(sharing, job);
    g_autofree char *misfit = terms_explain_quotas(&terms, quota_explain_misfit);
    return !misfit || error_set(error, ERROR_INVALID, "the job can never start: it %s; ask for less", misfit);
}

bool queue_choice_check_update(const Call *call, const Job *job, const json_t *changes, GError **error)
{
    const QueueConfig *queue = scheduling_config_queue(config_of(call), job->queue);
    int64_t priority = json_get_number(changes, "priority");
    if (priority > job->priority && !job->framework && !check_priority(call, queue, priority, error))
        return false;
    return !json_object_get(changes, "timeout") ||
           check_timeout(queue, json_get_number(changes, "timeout"), error);
}
