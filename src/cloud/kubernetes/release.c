/* Ends a task in Kubernetes. A runner sees only signals, not why they are sent: where one may have ended the
 * task, its pod has the last word on the cause. A role's Job is deleted with its last task. */
#include "base/text.h"
#include "base/units.h"
#include "cloud/kubernetes/manifests.h"
#include "cloud/kubernetes/names.h"
#include "cloud/kubernetes/operations.h"
#include "wire/pod.h"

enum {
    /* A node says why it has evicted a pod only once that has ended. */
    VERDICT_WAIT = 30 * 1000,
    QUOTED_WORD_LIMIT = 600,
};

typedef struct Release {
    const Placement *placement;
    Cluster *cluster;
    Slot *slot;
    Lifetime *lifetime;
    Lifetime *waiting; /* for a verdict */
    DoneCallback done;
    void *data;
} Release;

static void end_waiting(void *data)
{
    g_clear_pointer(&((Release *)data)->waiting, lifetime_end);
}

static Release *release_new(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    Cloud *cloud = placement->site->cloud;
    Release *release = lifetime_alloc(lifetime, sizeof(Release));
    *release = (Release){placement,
                         kube_cluster_of(cloud),
                         slot_of_task(cloud, placement->job, placement->task),
                         lifetime,
                         NULL,
                         done,
                         data};
    lifetime_on_end(lifetime, end_waiting, release);
    return release;
}

static Slot *slot_in_role(const Release *release, int64_t index)
{
    const Placement *placement = release->placement;
    const Task *first = placement->task - placement->task->index;
    return slot_of_task(placement->site->cloud, placement->job, first + index);
}

static void finish(void *data, json_t *reply G_GNUC_UNUSED, const GError *error)
{
    const Release *release = data;
    if (error && !error_is(error, ERROR_NOT_FOUND)) {
        release->done(release->data, error);
        return;
    }
    for (int64_t index = 0; index < release->placement->task->role->replicas; index++)
        slot_retire(slot_in_role(release, index));
    release->done(release->data, NULL);
}

static bool is_last_of_role(const Release *release)
{
    const Task *task = release->placement->task;
    const Task *first = task - task->index;
    for (int64_t index = task->role->replicas - 1; index >= 0; index--) {
        if (!job_state_is_final(first[index].state) && !slot_in_role(release, index)->is_released)
            return false;
    }
    return true;
}

static void delete_job(void *data, const GError *error)
{
    Release *release = data;
    const Placement *placement = release->placement;
    Site *own = release->slot->site;
    if (error) {
        release->done(release->data, error);
        return;
    }
    release->slot->is_released = true;
    if (own)
        site_close(own);
    g_autofree char *name = role_job_name(placement->job, placement->task->role);
    if (is_last_of_role(release))
        cluster_delete_job(release->cluster, release->lifetime, name, NULL, finish, release);
    else
        release->done(release->data, NULL);
}

static void remove_plan(Release *release)
{
    Buffer request = link_request(LINK_RELEASE, release->placement->task_folder);
    link_do(release->placement->site->link, release->lifetime, &request, delete_job, release);
}

/* Causes */

static char *explain_death(const Pod *pod)
{
    const char *word =
        pod->last_word && !g_str_has_prefix(pod->last_word, POD_RESULT_PREFIX) ? pod->last_word : NULL;
    g_autofree char *quoted =
        word ? g_utf8_substring(word, 0, MIN(g_utf8_strlen(word, -1), QUOTED_WORD_LIMIT)) : NULL;
    return g_strdup_printf("the runner in pod %s exited with %d and left no result%s%s", pod->name,
                           (int)pod->exit_code, quoted ? ": " : "", quoted ? quoted : "");
}

/* `job` is NULL if it is gone. Kueue, for one, preempts a Job by suspending it, which deletes its pods. */
static void overrule(json_t *ending, const Pod *pod, const json_t *job, bool was_claimed)
{
    bool has_died = pod && pod->exit_code != JOB_NO_EXIT_CODE && job_ending_reason(ending) == ENDING_LOST;
    g_autofree char *death = has_died ? explain_death(pod) : NULL;
    if (json_is_true(json_path(job, "spec", "suspend", NULL)))
        job_ending_overrule(ending, ENDING_PREEMPTED,
                            "its Job was suspended, as by a queue that needs the room");
    else if (pod && pod->verdict)
        job_ending_overrule(ending, pod->ending, pod->verdict);
    else if (death)
        job_ending_overrule(ending, was_claimed ? ENDING_LOST : ENDING_START_FAILED, death);
    else if (!job && (pod || !was_claimed))
        job_ending_overrule(ending, ENDING_STOPPED, "its Job was deleted in Kubernetes");
    else if (!pod || pod->is_being_deleted)
        job_ending_overrule(ending, ENDING_LOST, "its pod was removed while the server was not looking");
}

static void judge(void *data, json_t *job, const GError *error)
{
    Release *release = data;
    const Placement *placement = release->placement;
    if (error && !error_is(error, ERROR_NOT_FOUND)) {
        release->done(release->data, error);
        return;
    }
    overrule(placement->ending, release->slot->pod, job, placement->task->record_offset > 0);
    remove_plan(release);
}

static void read_job(void *data)
{
    Release *release = data;
    end_waiting(release);
    g_autofree char *name = role_job_name(release->placement->job, release->placement->task->role);
    g_autofree char *path = cluster_job_path(release->cluster, name);
    kube_request(release->cluster->api, release->lifetime, "GET", path, NULL, judge, release);
}

static void await_verdict(void *data, const GError *error G_GNUC_UNUSED)
{
    Release *release = data;
    const Pod *pod = release->slot->pod;
    if (!pod || pod->verdict || pod->phase == POD_ENDED)
        read_job(release);
    else
        waiters_add(&release->slot->listeners, release->waiting, await_verdict, release);
}

static void find_cause(Release *release)
{
    Ending reason = job_ending_reason(release->placement->ending);
    if (release->slot->is_released || (reason != ENDING_LOST && reason != ENDING_TERMINATED)) {
        remove_plan(release);
        return;
    }
    release->waiting = lifetime_new();
    lifetime_after(release->waiting, VERDICT_WAIT, read_job, release);
    await_verdict(release, NULL);
}

/* The records are the last of a task's files to be fetched. */
static void report_any_loss(void *data, Bytes reply, const GError *error)
{
    Release *release = data;
    if (error) {
        release->done(release->data, error);
        return;
    }
    g_autofree char *wait = duration_format(cluster_collect_wait(release->cluster));
    g_autofree char *loss = g_strdup_printf(
        "its files and the end of its log are lost with its pod, which waits %s for the server "
        "if it can; with `storage` they are kept",
        wait);
    if (!message_number(reply, REPLY_CLAIMED))
        json_object_set_new(release->placement->ending, "loss", json_string(loss));
    find_cause(release);
}

static void begin_release(void *data, const GError *error)
{
    Release *release = data;
    const Placement *placement = release->placement;
    if (release->slot->pod && release->slot->pod->node)
        json_object_set_new(placement->ending, "machine", json_from_bytes(release->slot->pod->node));
    if (error) {
        release->done(release->data, error);
    } else if (release->cluster->config->storage || placement->task->record_offset == 0) {
        find_cause(release);
    } else {
        Buffer request = link_request(LINK_RECALL_ENGINE, placement->task_folder);
        link_ask(placement->site->link, release->lifetime, &request, report_any_loss, release);
    }
}

void kubernetes_release(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    site_prepare(placement->site, lifetime, begin_release, release_new(placement, lifetime, done, data));
}

/* A runner looks for its orders by itself. That leaves the task that has none yet. */
void kubernetes_signal(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    bool is_at_hand =
        cloud_site_of(placement->site->cloud, placement->job, placement->task) == placement->site;
    if (!job_is_halting(placement->job) || placement->task->record_offset > 0 || !is_at_hand) {
        done(data, NULL);
        return;
    }
    placement_stop_unless_claimed(placement, lifetime, done, data);
}
