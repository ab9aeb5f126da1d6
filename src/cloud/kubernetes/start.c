/* Creates a job's objects. Their names follow from the attempt's token, so asking twice makes them once. The
 * first role's Job comes last: once its first task shows any life, nothing is started again. */
#include "cloud/kubernetes/manifests.h"
#include "cloud/kubernetes/names.h"
#include "cloud/kubernetes/operations.h"
#include "spec/container_values.h"
#include "spec/values.h"

typedef struct Start {
    const Placement *const *placements;
    const JobSpec *const *specs;
    Cluster *cluster;
    const Role *role; /* whose turn it is */
    Lifetime *lifetime;
    DoneCallback done;
    void *data;
    char *refusal;
} Start;

typedef struct Adoption {
    const Placement *first;
    DoneCallback done;
    void *data;
} Adoption;

static bool check_task(const Cloud *cloud, const JobSpec *spec, GError **error)
{
    const char *name = cloud->config->name;
    if (!spec->image)
        return error_set(
            error, ERROR_INVALID,
            "a job on Kubernetes needs an image; give it one with -d, or give cloud %s an `image`", name);
    if (image_is_path(spec->image))
        return error_set(error, ERROR_INVALID,
                         "Kubernetes runs images from a registry, not from a path; push it to one");
    bool needs_storage = spec->workdir && path_is_from_home(spec->workdir);
    for (guint index = 0; spec->mounts && index < spec->mounts->len; index++)
        needs_storage |= path_is_from_home(((const Mount *)spec->mounts->pdata[index])->source);
    if (needs_storage && !cloud->config->cluster.storage)
        return error_set(error, ERROR_INVALID, "on Kubernetes ~ is the cloud's `storage`, and %s has none",
                         name);
    return true;
}

bool kubernetes_check_job(Cloud *cloud, const RoleList *roles, const char *group, GError **error)
{
    const char *namespace = kube_cluster_of(cloud)->namespace;
    if (group && g_strcmp0(group, namespace) != 0)
        return error_set(error, ERROR_INVALID,
                         "cloud %s is the namespace %s; for another, add a cloud with that `namespace`",
                         cloud->config->name, namespace);
    ROLE_FOREACH(role, roles) {
        if (!check_task(cloud, role->spec, error))
            return false;
    }
    return true;
}

/* Launchers give addresses, so a gang can do without its names. */
static void finish_adoption(void *data, json_t *reply G_GNUC_UNUSED, const GError *error)
{
    const Adoption *adoption = data;
    const Placement *first = adoption->first;
    if (error_is(error, ERROR_UNREACHABLE)) {
        adoption->done(adoption->data, error);
        return;
    }
    g_autofree char *name = attempt_name(first->job);
    g_autofree char *text = g_strconcat("Kubernetes has it as ", name, NULL);
    placement_report(first, EVENT_ACCEPTED,
                     json_pack("{ss ss ss}", "text", text, "scheduler_id", name, "group",
                               kube_cluster_of(first->site->cloud)->namespace));
    if (error && !error_is(error, ERROR_CONFLICT)) {
        g_autofree char *notice =
            g_strconcat("its tasks' host names will not resolve: ", error->message, NULL);
        placement_report(first, EVENT_NOTICE, json_pack("{so}", "text", json_from_bytes(notice)));
    }
    adoption->done(adoption->data, NULL);
}

void kubernetes_adopt(const Placement *first, const char *job_uid, Lifetime *lifetime, DoneCallback done,
                      void *data)
{
    const Cluster *cluster = kube_cluster_of(first->site->cloud);
    Adoption *adoption = lifetime_alloc(lifetime, sizeof(Adoption));
    *adoption = (Adoption){first, done, data};
    if (first->job->size == 1) {
        finish_adoption(adoption, NULL, NULL);
        return;
    }
    g_autoptr(json_t) service = manifest_of_service(first->job, job_uid);
    g_autofree char *path = cluster_path(cluster, "services");
    kube_request(cluster->api, lifetime, "POST", path, service, finish_adoption, adoption);
}

static json_t *describe_role(const Placement *const *placements, const JobSpec *const *specs,
                             const Role *role)
{
    int64_t rank = 0;
    while (placements[rank]->task->role != role)
        rank++;
    return manifest_of_role(placements[rank], specs[rank]);
}

static void create_job(Start *start);

static void go_on(Start *start, const json_t *created)
{
    const Placement *first = start->placements[0];
    if (start->role == first->job->roles) {
        const char *uid = json_string_value(json_path(created, "metadata", "uid", NULL));
        kubernetes_adopt(first, uid, start->lifetime, start->done, start->data);
        return;
    }
    start->role--;
    create_job(start);
}

static void postpone(const Start *start, const char *why)
{
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_UNREACHABLE, "%s", why);
    start->done(start->data, error);
}

/* A refusal counts only if the Job is known not to be there from before. So an expired token fails no job. */
static void settle_refusal(void *data, json_t *found, const GError *error)
{
    Start *start = data;
    if (found)
        go_on(start, found);
    else if (error_is(error, ERROR_NOT_FOUND) && !strstr(start->refusal, "exceeded quota"))
        placement_report(start->placements[0], EVENT_ENDED,
                         job_ending_new(ENDING_START_FAILED, start->refusal));
    else
        postpone(start, start->refusal);
}

static void take_answer(void *data, json_t *created, const GError *error)
{
    Start *start = data;
    if (created) {
        go_on(start, created);
        return;
    }
    if (error_is(error, ERROR_UNREACHABLE)) {
        postpone(start, error->message);
        return;
    }
    start->refusal = g_strdup(error->message);
    lifetime_on_end(start->lifetime, g_free, start->refusal);
    g_autofree char *name = role_job_name(start->placements[0]->job, start->role);
    g_autofree char *path = cluster_job_path(start->cluster, name);
    kube_request(start->cluster->api, start->lifetime, "GET", path, NULL, settle_refusal, start);
}

static void create_job(Start *start)
{
    g_autoptr(json_t) manifest = describe_role(start->placements, start->specs, start->role);
    g_autofree char *path = cluster_job_path(start->cluster, NULL);
    kube_request(start->cluster->api, start->lifetime, "POST", path, manifest, take_answer, start);
}

void kubernetes_start(const Placement *const *placements, const JobSpec *const *specs, Lifetime *lifetime,
                      DoneCallback done, void *data)
{
    const Job *job = placements[0]->job;
    Start *start = lifetime_alloc(lifetime, sizeof(Start));
    *start = (Start){placements,
                     specs,
                     kube_cluster_of(placements[0]->site->cloud),
                     &job->roles[job->role_count - 1],
                     lifetime,
                     done,
                     data,
                     NULL};
    create_job(start);
}

json_t *kubernetes_describe(const Placement *const *placements, const JobSpec *const *specs)
{
    const Job *job = placements[0]->job;
    g_autoptr(json_t) objects = json_array();
    for (const Role *role = job->roles; role < job->roles + job->role_count; role++)
        json_array_append_new(objects, describe_role(placements, specs, role));
    if (job->size > 1)
        json_array_append_new(objects, manifest_of_service(job, "UID"));
    g_autofree char *path = cluster_job_path(kube_cluster_of(placements[0]->site->cloud), NULL);
    char *text = json_dumps(objects, JSON_INDENT(2));
    json_t *request = json_pack("{s[ss] ss}", "command", "POST", path, "script", text);
    free(text);
    return request;
}
