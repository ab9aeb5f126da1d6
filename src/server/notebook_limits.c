#include "server/notebook_limits.h"

#include "cloud/lasting_folders.h"
#include "spec/notebook/notebook.h"

bool notebook_settle(const Server *server, SubmitRequest *submission, GError **error)
{
    JobSpec *spec = submission->spec;
    Cloud *cloud = submission->cloud;
    if (spec->notebook != 1)
        return true;
    if (!spec->workdir && !job_spec_ships_files(spec)) {
        g_clear_pointer(&spec->package, g_free);
        if (lasting_exists(cloud, LASTING_USER_HOME))
            spec->workdir = g_strdup(CONTAINED_USER_HOME);
        else
            spec->package = g_strdup("none");
    }
    int64_t longest_run =
        cloud->type->longest_run ? cloud->type->longest_run(cloud, spec, submission->group) : 0;
    if (submission->queue)
        longest_run = shorter_limit(longest_run, submission->queue->max_time);
    return notebook_settle_limits(spec, &server->config->notebooks, longest_run, error);
}

int64_t notebook_longest_timeout(const Server *server, const Job *job)
{
    const QueueConfig *queue = scheduling_config_queue(&server->config->scheduling, job->queue);
    return shorter_limit(MAX(server->config->notebooks.max_timeout, 0), queue ? queue->max_time : 0);
}

bool notebook_check_changes(const Server *server, const Job *job, const json_t *changes, GError **error)
{
    return !job->is_notebook || !json_object_get(changes, "timeout") ||
           notebook_check_timeout(json_get_number(changes, "timeout"), &server->config->notebooks, error);
}
