/* Starting, following and cancelling the saving of a job's container. */
#include <inttypes.h>

#include "server/accounts/accounts.h"
#include "server/accounts/audit.h"
#include "server/images/catalog.h"
#include "server/images/commit.h"
#include "server/images/naming.h"
#include "server/routes.h"
#include "server/task_choice.h"

typedef struct Wish {
    char *name;
    int64_t rank;
    int64_t attempt;
    char *socket;
} Wish;

static void wish_clear(void *data)
{
    const Wish *wish = data;
    g_free(wish->name);
    g_free(wish->socket);
}

static bool refuse_apptainer(const Job *job, GError **error)
{
    return error_set(error, ERROR_CONFLICT,
                     "job %" PRId64
                     " runs under Apptainer, which cannot save a running container; install into "
                     "/userhome, or commit a job that runs in Docker, Podman or Kubernetes",
                     job->id);
}

static bool check_task(const Call *call, const Wish *wish, GError **error)
{
    const Job *job = call->job;
    const Task *task = &job->tasks[wish->rank];
    if (job->framework)
        return error_set(error, ERROR_CONFLICT,
                         "job %" PRId64 " runs in framework %" PRId64
                         ", and has no container of its own; commit that",
                         job->id, job->framework);
    if (job_is_sweep(job))
        return error_set(error, ERROR_CONFLICT, "job %" PRId64 " is a sweep; name one of its trials",
                         job->id);
    if (!task->role->image)
        return error_set(error, ERROR_CONFLICT,
                         "job %" PRId64
                         " runs in no container, so there is nothing to save; start one with -d IMAGE",
                         job->id);
    const Cloud *cloud = server_find_cloud(call->server, job->owner, job->cloud, error);
    if (!cloud)
        return false;
    if (!cloud->type->runs_on_sites && !cloud->type->running_image)
        return refuse_apptainer(job, error);
    JobState state = task->state == JOB_RUNNING && job->attempt != wish->attempt ? JOB_PENDING : task->state;
    if (state != JOB_RUNNING)
        return error_set(error, ERROR_CONFLICT,
                         "job %" PRId64 " %s %s; only a running container can be saved", job->id,
                         job_state_is_final(state) ? "has" : "is", job_state_name(state));
    return call->server->config->images.registry || (cloud->type->runs_on_sites && !cloud->identity) ||
           error_set(
               error, ERROR_CONFLICT,
               "there is no registry to keep the image; `images.registry` in the server's configuration "
               "names one");
}

static bool check_name(const Call *call, const char *name, GError **error)
{
    const ImageConfig *config = &call->server->config->images;
    g_autofree char *reference = image_user_reference(config, call->user, name);
    bool is_taken = json_object_get(config->public_images, name) ||
                    (call->owner != PERSONAL_OWNER && images_has_public_beside(call->server, reference));
    return !is_taken || error_set(error, ERROR_CONFLICT, "%s is a public image; choose another name", name);
}

/* A request that is repeated gets the commit that it began. */
static bool answer_at_once(Call *call)
{
    const Wish *wish = call->state;
    const Commit *earlier = commit_find(call->server, call->job->id);
    g_autoptr(GError) error = NULL;
    if (earlier && earlier->state == COMMIT_RUNNING && earlier->task->rank == wish->rank &&
        g_str_equal(earlier->name, wish->name))
        call_reply(call, 202, commit_view(earlier));
    else if (!check_task(call, wish, &error) || !check_name(call, wish->name, &error) ||
             !commit_check_room(call, wish->name, &error))
        call_fail(call, error);
    else
        return false;
    return true;
}

static void begin(Call *call)
{
    const Wish *wish = call->state;
    if (answer_at_once(call))
        return;
    const Commit *commit = commit_begin(call, &call->job->tasks[wish->rank], wish->name, wish->socket);
    audit_note(call, "%s", wish->name);
    call_reply(call, 202, commit_view(commit));
}

static void take_engine(void *data, Bytes reply, const GError *failure)
{
    Call *call = data;
    Wish *wish = call->state;
    wish->socket = g_strdup(message_optional_text(reply, REPLY_SOCKET));
    g_autoptr(GError) error = NULL;
    if (failure || (!wish->socket && !refuse_apptainer(call->job, &error)))
        call_fail(call, failure ? failure : error);
    else
        call_refresh_job(call, begin);
}

static void find_engine(Call *call, const Task *task)
{
    Site *site = call_site(call, task);
    if (!site)
        return;
    g_autofree char *folder = task_path(task, job_task_folder(call->job, call->job->attempt, task->rank));
    Buffer request = link_request(LINK_RECALL_ENGINE, folder);
    link_ask(site->link, call->lifetime, &request, take_engine, call);
}

void route_commit(Call *call)
{
    if (!call_check_body(call, (const char *const[]){"Sname", NULL}))
        return;
    Wish *wish = call->state = lifetime_alloc(call->lifetime, sizeof(Wish));
    lifetime_on_end(call->lifetime, wish_clear, wish);
    g_autoptr(GError) error = NULL;
    wish->attempt = call->job->attempt;
    wish->name = image_short_name(json_get_text(call->body, "name"), &error);
    if (!wish->name || !call_choose_task(call, &wish->rank, &error))
        call_fail(call, error);
    else if (answer_at_once(call))
        return;
    else if (server_cloud_of(call->server, call->job)->type->running_image)
        begin(call);
    else
        find_engine(call, &call->job->tasks[wish->rank]);
}

static Commit *find_commit(Call *call)
{
    Commit *commit = commit_find(call->server, call->job->id);
    if (!commit)
        call_refuse(call, ERROR_NOT_FOUND,
                    "job %" PRId64
                    " is not being saved; a restart of the server ends a commit, and `stoker image "
                    "list` shows those that were finished",
                    call->job->id);
    return commit;
}

/* `call->state` is the revision that the client has. */
static void answer_when_changed(void *data, const GError *error G_GNUC_UNUSED)
{
    Call *call = data;
    Commit *commit = find_commit(call);
    if (commit && commit->state == COMMIT_RUNNING && commit->revision <= *(const int64_t *)call->state)
        waiters_add(&commit->watchers, call->lifetime, answer_when_changed, call);
    else if (commit)
        call_reply(call, 200, commit_view(commit));
}

static int64_t *expect_revision(Call *call, int64_t revision)
{
    int64_t *known = call->state = lifetime_alloc(call->lifetime, sizeof(int64_t));
    *known = revision;
    return known;
}

void route_show_commit(Call *call)
{
    g_autoptr(GError) error = NULL;
    if (call_number(call, "after", expect_revision(call, -1), &error))
        answer_when_changed(call, NULL);
    else
        call_fail(call, error);
}

void route_cancel_commit(Call *call)
{
    Commit *commit = find_commit(call);
    if (!commit)
        return;
    commit_cancel(commit);
    expect_revision(call, commit->revision);
    answer_when_changed(call, NULL);
}
