#include "server/notification.h"

#include <unistd.h>

#include "base/text.h"
#include "cloud/site_command.h"
#include "server/chore.h"
#include "server/secrets/admission.h"
#include "store/job_table.h"

enum {
    TRY_LIMIT = 10,
    COMMAND_TIME_LIMIT = 5 * 60 * 1000,
    QUOTED_OUTPUT_LIMIT = 1200, /* characters, once escaped */
};

/* Takes a folder and the code. The output goes to a file, since what the code leaves running would keep a
 * pipe open. */
static const char command_script[] = "cd; cd -- \"$1\" 2>/dev/null\n"
                                     "output=$(mktemp) || exit\n"
                                     "exec 3>\"$output\" 4<\"$output\"\n"
                                     "rm -f \"$output\"\n"
                                     "\"$(command -v bash || echo sh)\" -c \"$2\" >&3 2>&3 3>&- 4<&-\n"
                                     "status=$?\n"
                                     "tail -c 300 <&4 >&2\n"
                                     "exit $status\n";

/* A team's user may have no account beside the server, but has one where the job ran. A link to Kubernetes
 * leads to no shell. */
Cloud *notification_cloud(const Server *server, int64_t owner, const char *cloud_name, GError **error)
{
    Cloud *local = server_clouds(server, owner)->pdata[0];
    if (owner == PERSONAL_OWNER)
        return local;
    Cloud *own = server_find_cloud(server, owner, cloud_name, NULL);
    Cloud *cloud = own && !own->type->is_container_service ? own : local;
    if (cloud->config->allow.host_jobs != 0)
        return cloud;
    error_set(error, ERROR_FORBIDDEN,
              "notify.command would run outside a container, which %s does not allow; use a webhook",
              cloud->config->name);
    return NULL;
}

/* Only the webhook is tried again, so its failure decides the result. `failure` is the command's, or NULL. */
static void conclude(Chore *chore, const char *failure)
{
    json_t *report = chore->report;
    json_object_del(report, "command");
    g_autofree char *earlier = json_get_bytes(report, "message");
    g_autofree char *message = failure ? g_strjoin("; ", failure, earlier, NULL) : NULL;
    if (message)
        json_object_set_new(report, "message", json_from_bytes(message));
    if (message && !earlier)
        json_object_set_new(report, "result", json_string("failed"));
    chore_conclude(chore);
}

static void take_result(void *chore, const CommandResult *result, const GError *error)
{
    g_autofree char *words = error ? NULL : text_shorten(result->errors, QUOTED_OUTPUT_LIMIT);
    g_autofree char *failure = NULL;
    if (error)
        failure = g_strdup_printf("its command failed: %s", error->message);
    else if (result->status != 0)
        failure =
            g_strdup_printf("its command exited with %d%s%s", result->status, *words ? ": " : "", words);
    conclude(chore, failure);
}

static void run_command(void *data, const GError *error)
{
    Chore *chore = data;
    if (error) {
        take_result(chore, NULL, error);
        return;
    }
    const json_t *described = json_object_get(chore->report, "command");
    g_autofree char *folder = json_get_bytes(described, "folder");
    g_autofree char *code = json_get_bytes(described, "code");
    g_autofree char *input = json_get_bytes(described, "input");
    g_auto(GStrv) variables = json_get_strings(described, "variables");
    SiteCommand command = {
        .arguments = (const char *[]){"sh", "-c", command_script, "sh", folder ? folder : ".", code, NULL},
        .input = input,
        .variables = (const char *const *)variables,
        .time_limit = COMMAND_TIME_LIMIT,
    };
    const Cloud *cloud = notification_cloud(chore->server, chore->job->owner, chore->job->cloud, NULL);
    site_run(cloud_ready_site(cloud), chore->lifetime, &command, take_result, chore);
}

static void finish(Chore *chore)
{
    g_autoptr(GError) error = NULL;
    Cloud *cloud = json_object_get(chore->report, "command")
                       ? notification_cloud(chore->server, chore->job->owner, chore->job->cloud, &error)
                       : NULL;
    if (cloud)
        cloud_prepare(cloud, chore->lifetime, run_command, chore);
    else
        conclude(chore, error ? error->message : NULL);
}

/* The administrator's list may have changed since the job was accepted. */
static void take_documents(void *data, json_t *documents, const GError *error)
{
    Chore *chore = data;
    g_autofree char *webhook =
        json_get_bytes(json_object_get(json_object_get(documents, "spec"), "notify"), "webhook");
    g_autoptr(GError) refusal = NULL;
    if (error)
        chore_delay(chore, error->message);
    else if (!admit_webhook(chore->server, chore->job->owner, webhook, &refusal))
        chore_fail(chore, refusal->message);
    else
        (void)chore_spawn(chore, environ, chore->tries > 0);
}

static void start(Chore *chore)
{
    store_read(chore->server->store, chore->lifetime, job_table_documents,
               json_pack("{sI}", "id", (json_int_t)chore->job->id), take_documents, chore);
}

static Turns turns = {.owner_limit = 4, .limit = 16};

const ChoreType notification_chore = {"notify",       &turns, TRY_LIMIT, EVENT_NOTIFICATION_DELAYED,
                                      EVENT_NOTIFIED, start,  finish};
