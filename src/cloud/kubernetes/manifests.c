#include "cloud/kubernetes/manifests.h"

#include <inttypes.h>

#include "base/hash.h"
#include "cloud/kubernetes/names.h"
#include "wire/pod.h"

#define ARCHITECTURE_LABEL "kubernetes.io/arch"
/* Any image would do, and most nodes have this one. */
#define DEFAULT_LINK_IMAGE "registry.k8s.io/pause:3.10"
#ifdef __aarch64__
#define OWN_ARCHITECTURE "arm64"
#else
#define OWN_ARCHITECTURE "amd64"
#endif

enum {
    STRONGEST_PREFERENCE = 100,
    /* Seconds. A finished Job is the evidence of how it ended, until a server has seen it. */
    FINISHED_JOB_LIFE = 7 * 24 * 3600,
    /* Seconds beyond the job's grace, for the runner's last records and the copy of them. */
    GRACE_MARGIN = 15,
    DEFAULT_COLLECT_WAIT = 60 * 60 * 1000,
    LINK_NAME_DIGITS = 10,
};

static const char *const usual_device_resources[DEVICE_KIND_COUNT] = {
    [DEVICE_GPU] = "nvidia.com/gpu",
    [DEVICE_NPU] = "huawei.com/Ascend910",
};

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

int64_t cluster_collect_wait(const Cluster *cluster)
{
    return cluster->config->collect_wait == SPEC_UNSET ? DEFAULT_COLLECT_WAIT : cluster->config->collect_wait;
}

const char *cluster_architecture(const Cluster *cluster)
{
    return either(json_get_text(cluster->cloud->config->kubernetes.node_selector, ARCHITECTURE_LABEL),
                  OWN_ARCHITECTURE);
}

static void set_text(json_t *object, const char *key, const char *text)
{
    if (text)
        json_object_set_new(object, key, json_from_bytes(text));
}

static json_t *merge(json_t *first, json_t *second)
{
    json_t *merged = json_object();
    json_object_update(merged, first);
    json_object_update(merged, second);
    return merged;
}

static json_t *container_of(const json_t *pod)
{
    return json_array_get(json_object_get(pod, "containers"), 0);
}

static void add_variable(json_t *pod, const char *name, const char *value)
{
    json_array_append_new(json_object_get(container_of(pod), "env"),
                          json_pack("{ss ss}", "name", name, "value", value));
}

/* Kubernetes would replace $(NAME). */
static void add_argument(json_t *pod, const char *text)
{
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "$", "$$", 0);
    json_array_append_new(json_object_get(container_of(pod), "command"), json_from_bytes(escaped->str));
}

static void add_number_argument(json_t *pod, int64_t number)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, number);
    add_argument(pod, text);
}

/* All pods are one user, since they share files. One who is not root gets what the `restricted` level of Pod
 * Security asks for. */
static json_t *security_context(const char *user)
{
    char *rest = NULL;
    json_int_t user_id = g_ascii_strtoll(either(user, "0"), &rest, 10);
    json_int_t group_id = *rest ? g_ascii_strtoll(rest + 1, NULL, 10) : user_id;
    json_t *context = json_pack("{sI sI}", "runAsUser", user_id, "runAsGroup", group_id);
    if (user_id != 0)
        json_object_update_new(context, json_pack("{sb sb s{s[s]} s{ss}}", "runAsNonRoot", true,
                                                  "allowPrivilegeEscalation", false, "capabilities", "drop",
                                                  "ALL", "seccompProfile", "type", "RuntimeDefault"));
    return context;
}

static void add_lists(json_t *pod, const KubernetesOptions *options)
{
    for (char **text = options->tolerations; text && *text; text++)
        json_array_append_new(json_object_get(pod, "tolerations"), toleration_parse(*text));
    for (char **name = options->pull_secrets; name && *name; name++)
        json_array_append_new(json_object_get(pod, "imagePullSecrets"),
                              json_pack("{so}", "name", json_from_bytes(*name)));
}

static json_t *pod_new(const Cluster *cluster, const char *image, const KubernetesOptions *own)
{
    const KubernetesOptions *common = &cluster->cloud->config->kubernetes;
    const char *account = either(own->service_account, common->service_account);
    json_t *container =
        json_pack("{ss so s[s] s[] s[] ss so}", "name", CONTAINER_NAME, "image", json_from_bytes(image),
                  "command", RUNNER_PATH, "env", "volumeMounts", "terminationMessagePolicy",
                  "FallbackToLogsOnError", "securityContext", security_context(cluster->config->user));
    json_t *pod =
        json_pack("{ss sb sb ss* so s[] s[] s[] s[o]}", "restartPolicy", "Never", "enableServiceLinks", false,
                  "automountServiceAccountToken", account != NULL, "serviceAccountName", account,
                  "nodeSelector", merge(common->node_selector, own->node_selector), "tolerations",
                  "imagePullSecrets", "volumes", "containers", container);
    set_text(json_object_get(pod, "nodeSelector"), ARCHITECTURE_LABEL, cluster_architecture(cluster));
    set_text(pod, "priorityClassName", either(own->priority_class, common->priority_class));
    add_lists(pod, common);
    add_lists(pod, own);
    volumes_add_basics(pod, cluster);
    return pod;
}

static json_t *metadata_new(const Cluster *cluster, const char *component, const KubernetesOptions *own)
{
    const KubernetesOptions *common = &cluster->cloud->config->kubernetes;
    json_t *labels = merge(common->labels, own->labels);
    json_t *annotations = merge(common->annotations, own->annotations);
    set_text(labels, MANAGER_LABEL, MANAGER);
    set_text(labels, COMPONENT_LABEL, component);
    set_text(annotations, "kubectl.kubernetes.io/default-container", CONTAINER_NAME);
    return json_pack("{so so}", "labels", labels, "annotations", annotations);
}

/* Takes over the pod's metadata and spec. One failed pod must neither be replaced nor end the others. */
static json_t *job_new_manifest(json_t *metadata, json_t *pod, int64_t count, int64_t finished_life)
{
    json_t *spec = json_pack(
        "{ss sI sI si sI s{so so}}", "completionMode", "Indexed", "completions", (json_int_t)count,
        "parallelism", (json_int_t)count, count > 1 ? "backoffLimitPerIndex" : "backoffLimit", 0,
        "ttlSecondsAfterFinished", (json_int_t)finished_life, "template", "metadata", metadata, "spec", pod);
    return json_pack("{ss ss so so}", "apiVersion", "batch/v1", "kind", "Job", "metadata",
                     json_deep_copy(metadata), "spec", spec);
}

static void set_quantity(json_t *amounts, const char *resource, int64_t number, const char *unit)
{
    g_autofree char *text = g_strdup_printf("%" PRId64 "%s", number, unit);
    set_text(amounts, resource, number > 0 ? text : NULL);
}

const char *cluster_device_resource(const Cluster *cluster, DeviceKind kind)
{
    return either(cluster->config->device_resources[kind], usual_device_resources[kind]);
}

const char *cluster_model_label(const Cluster *cluster)
{
    return either(cluster->config->gpu_model_label, "nvidia.com/gpu.product");
}

/* What a task reserves is its request, and what it asked for in so many words is also its limit. */
static void add_resources(json_t *pod, const Cluster *cluster, const Role *role, const JobSpec *spec)
{
    json_t *requests = json_object();
    json_t *limits = json_object();
    DeviceKind kind = job_spec_device_kind(spec);
    set_quantity(requests, "cpu", role->millicores, "m");
    set_quantity(requests, "memory", role->memory, "");
    set_quantity(limits, "cpu", spec->millicores, "m");
    set_quantity(limits, "memory", spec->memory, "");
    set_quantity(limits, cluster_device_resource(cluster, kind), device_request_count(job_spec_devices(spec)),
                 "");
    json_object_set_new(container_of(pod), "resources",
                        json_pack("{so so}", "requests", requests, "limits", limits));
    set_text(json_object_get(pod, "nodeSelector"), cluster_model_label(cluster),
             role->milligpus ? role->device_model : NULL);
    /* CUDA's images ask NVIDIA's runtime for every card. */
    if (role->milligpus == 0)
        add_variable(pod, "NVIDIA_VISIBLE_DEVICES", "void");
}

static void add_command(json_t *pod, const Cluster *cluster, const Placement *first)
{
    g_autofree char *prefix = g_strdup(first->task_folder);
    strrchr(prefix, '-')[1] = '\0';
    json_array_append_new(json_object_get(container_of(pod), "env"),
                          json_pack("{ss s{s{ss}}}", "name", POD_ADDRESS_VARIABLE, "valueFrom", "fieldRef",
                                    "fieldPath", "status.podIP"));
    add_argument(pod, "pod");
    add_argument(pod, prefix);
    add_number_argument(pod, first->task->rank);
    if (!cluster->config->storage)
        add_number_argument(pod, (cluster_collect_wait(cluster) + 999) / 1000);
}

/* The host names in STOKER_HOSTS then lead to the tasks. */
static void add_names(json_t *pod, const Cluster *cluster, const char *service)
{
    g_autofree char *domain = g_strdup_printf("%s.%s.svc.%s", service, cluster->namespace,
                                              either(cluster->config->domain, "cluster.local"));
    set_text(pod, "subdomain", service);
    json_object_set_new(pod, "dnsConfig", json_pack("{s[s]}", "searches", domain));
}

/* Only a preference: a suspect node is better than none. */
static void avoid_suspects(json_t *pod, const Job *job)
{
    if (!job->suspects)
        return;
    json_t *fields = json_array();
    for (size_t index = 0; index < json_array_size(job->suspects); index++)
        json_array_append_new(fields, json_pack("{ss ss s[O]}", "key", "metadata.name", "operator", "NotIn",
                                                "values", json_array_get(job->suspects, index)));
    json_object_set_new(pod, "affinity",
                        json_pack("{s{s[{si s{so}}]}}", "nodeAffinity",
                                  "preferredDuringSchedulingIgnoredDuringExecution", "weight",
                                  STRONGEST_PREFERENCE, "preference", "matchFields", fields));
}

static void avoid_drained(json_t *pod, const GList *drained)
{
    if (!drained)
        return;
    json_t *fields = json_array();
    for (; drained; drained = drained->next)
        json_array_append_new(fields, json_pack("{ss ss s[s]}", "key", "metadata.name", "operator", "NotIn",
                                                "values", drained->data));
    g_autoptr(json_t) members = json_pack("{s{s{s{s[{so}]}}}}", "affinity", "nodeAffinity",
                                          "requiredDuringSchedulingIgnoredDuringExecution",
                                          "nodeSelectorTerms", "matchFields", fields);
    json_object_update_recursive(pod, members);
}

static void add_volcano_queue(json_t *metadata, json_t *pod, const char *queue, int64_t count)
{
    json_t *annotations = json_object_get(metadata, "annotations");
    set_text(pod, "schedulerName", "volcano");
    set_text(annotations, "scheduling.volcano.sh/queue-name", queue);
    set_quantity(annotations, "scheduling.volcano.sh/group-min-member", count, "");
}

json_t *manifest_of_role(const Placement *first, const JobSpec *spec)
{
    const Cluster *cluster = kube_cluster_of(first->site->cloud);
    const KubernetesOptions *own = &spec->kubernetes;
    const KubernetesOptions *common = &cluster->cloud->config->kubernetes;
    const Job *job = first->job;
    const Role *role = first->task->role;
    g_autofree char *attempt = attempt_name(job);
    g_autofree char *name = role_job_name(job, role);

    json_t *metadata = metadata_new(cluster, "task", own);
    set_text(json_object_get(metadata, "labels"), ATTEMPT_LABEL, attempt);
    set_quantity(json_object_get(metadata, "labels"), "stoker-job-id", job->id, "");
    set_text(json_object_get(metadata, "annotations"), "stoker-job-name", job->name);
    set_text(json_object_get(metadata, "annotations"), "stoker-role", role->name);

    json_t *pod = pod_new(cluster, spec->image, own);
    json_object_set_new(pod, "terminationGracePeriodSeconds", json_integer(job->grace / 1000 + GRACE_MARGIN));
    set_text(pod, "runtimeClassName", either(own->runtime_class, common->runtime_class));
    add_command(pod, cluster, first);
    avoid_suspects(pod, first->job);
    avoid_drained(pod, queue_drained(cluster->cloud->queue));
    add_resources(pod, cluster, role, spec);
    volumes_add_task(pod, first, spec);
    if (job->size > 1)
        add_names(pod, cluster, attempt);
    if (own->volcano_queue || common->volcano_queue)
        add_volcano_queue(metadata, pod, either(own->volcano_queue, common->volcano_queue), role->replicas);

    json_t *manifest = job_new_manifest(metadata, pod, role->replicas, FINISHED_JOB_LIFE);
    set_text(json_object_get(manifest, "metadata"), "name", name);
    set_text(json_path(manifest, "metadata", "labels", NULL), "kueue.x-k8s.io/queue-name",
             either(own->kueue_queue, common->kueue_queue));
    return manifest;
}

json_t *manifest_of_service(const Job *job, const char *job_uid)
{
    g_autofree char *name = attempt_name(job);
    g_autofree char *owner = role_job_name(job, job->roles);
    json_t *metadata = json_pack("{ss s{ss ss} s[{ss ss ss ss?}]}", "name", name, "labels", MANAGER_LABEL,
                                 MANAGER, ATTEMPT_LABEL, name, "ownerReferences", "apiVersion", "batch/v1",
                                 "kind", "Job", "name", owner, "uid", job_uid);
    return json_pack("{ss ss so s{ss sb s{ss}}}", "apiVersion", "v1", "kind", "Service", "metadata", metadata,
                     "spec", "clusterIP", "None", "publishNotReadyAddresses", true, "selector", ATTEMPT_LABEL,
                     name);
}

json_t *manifest_of_link(const Cluster *cluster)
{
    const KubernetesOptions none = {0};
    json_t *pod = pod_new(cluster, either(cluster->config->link_image, DEFAULT_LINK_IMAGE), &none);
    json_object_set_new(pod, "automountServiceAccountToken", json_false());
    /* A quota demands limits. */
    json_object_set_new(container_of(pod), "resources",
                        json_pack("{s{ss ss} s{ss ss}}", "requests", "cpu", "50m", "memory", "64Mi", "limits",
                                  "cpu", "1", "memory", "512Mi"));
    volumes_add_link(pod, cluster);
    add_argument(pod, "idle");
    add_variable(pod, "HOME", STORAGE_PATH);
    json_t *manifest = job_new_manifest(metadata_new(cluster, "link", &none), pod, 1, 0);
    g_autofree char *text = json_to_text(manifest);
    g_autofree char *name =
        g_strdup_printf(NAME_PREFIX "link-%.*s", LINK_NAME_DIGITS, hash_of(bytes_of_text(text)).text);
    set_text(json_object_get(manifest, "metadata"), "name", name);
    return manifest;
}

json_t *manifest_of_runner(const char *name, const GString *program)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)program->str, program->len);
    return json_pack("{ss ss s{ss s{ss ss}} sb s{ss}}", "apiVersion", "v1", "kind", "ConfigMap", "metadata",
                     "name", name, "labels", MANAGER_LABEL, MANAGER, COMPONENT_LABEL, "runner", "immutable",
                     true, "binaryData", RUNNER_FILE, encoded);
}
