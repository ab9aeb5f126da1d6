#include "cloud/kubernetes/pod.h"

#include "base/glob.h"
#include "base/text.h"
#include "cloud/kubernetes/names.h"

enum {
    NAME_LIMIT = 253,
    WORDS_LIMIT = 600,
    LAST_WORD_LIMIT = 4096, /* Kubernetes' own */
    DELETION_GRACE_LIMIT = 30 * 24 * 3600,
};

/* By the reason of a pod's status, or else of its DisruptionTarget condition. */
static const struct {
    const char *reason;
    Ending ending;
    const char *text;
} verdicts[] = {
    {"Evicted", ENDING_PREEMPTED, "its pod was evicted"},
    {"Preempting", ENDING_PREEMPTED, "its pod was preempted"},
    {"EvictionByEvictionAPI", ENDING_PREEMPTED, "its pod was evicted, as when a node is drained"},
    {"PreemptionByScheduler", ENDING_PREEMPTED, "its pod was preempted"},
    {"DeadlineExceeded", ENDING_TIMED_OUT, "its pod reached a deadline that the cluster sets"},
    {"DeletionByTaintManager", ENDING_LOST, "its node was lost, or taken out of service"},
    {"DeletionByDeviceTaintManager", ENDING_LOST, "one of its devices was taken out of service"},
    {"DeletionByPodGC", ENDING_LOST, "its node was lost"},
    {"NodeLost", ENDING_LOST, "its node was lost"},
    {"Terminated", ENDING_LOST, "its node was shut down"},
    {"NodeShutdown", ENDING_LOST, "its node was shut down"},
    {"TerminationByKubelet", ENDING_PREEMPTED, "its node ended its pod"},
};

static const char *const hopeless_waits[] = {
    "ErrImagePull*",      "ImagePullBackOff*ErrImagePull*", "InvalidImageName*",
    "ErrImageNeverPull*", "CreateContainerConfigError*",    NULL,
};

static const char *const passing_waits[] = {
    "*QPS exceeded*", "*toomanyrequests*",   "*Too Many Requests*",   "*timeout*",
    "*timed out*",    "*deadline exceeded*", "*context canceled*",    "*connection reset*",
    "*EOF*",          "*Bad Gateway*",       "*Service Unavailable*", NULL,
};

static const char *const hopeless_events[] = {
    "FailedCreate: *violates PodSecurity*",
    "FailedCreate: *must specify*",
    "FailedCreate: *is invalid*",
    "FailedCreate: *not found*",
    "FailedCreate: *no PriorityClass*",
    "FailedCreate: *usage per*",
    "FailedCreate: *denied*",
    "FailedMount: *hostPath type check failed*",
    "FailedScheduling: *persistentvolumeclaim*not found*",
    NULL,
};

json_t *json_path(const json_t *object, ...)
{
    json_t *found = (json_t *)object;
    va_list keys;
    va_start(keys, object);
    for (const char *key; (key = va_arg(keys, const char *));)
        found = json_object_get(found, key);
    va_end(keys);
    return found;
}

static char *copy_text(const json_t *object, const char *key, size_t limit)
{
    const char *text = json_get_text(object, key);
    return text && *text ? text_shorten(text, limit) : NULL;
}

/* "Reason: message" */
static char *describe(const json_t *object)
{
    g_autofree char *reason = copy_text(object, "reason", NAME_LIMIT);
    g_autofree char *message = copy_text(object, "message", WORDS_LIMIT);
    return g_strconcat(reason ? reason : "Unknown", message ? ": " : NULL, message, NULL);
}

static const json_t *find_condition(const json_t *status, const char *type, const char *value)
{
    size_t index = 0;
    const json_t *condition = NULL;
    json_array_foreach(json_object_get(status, "conditions"), index, condition) {
        if (g_strcmp0(json_get_text(condition, "type"), type) == 0 &&
            g_strcmp0(json_get_text(condition, "status"), value) == 0)
            return condition;
    }
    return NULL;
}

/* A cluster may add containers of its own. */
static const json_t *find_container(const json_t *status)
{
    size_t index = 0;
    const json_t *container = NULL;
    json_array_foreach(json_object_get(status, "containerStatuses"), index, container) {
        if (g_strcmp0(json_get_text(container, "name"), CONTAINER_NAME) == 0)
            return container;
    }
    return NULL;
}

static const json_t *find_state(const json_t *status, const char *state)
{
    return json_path(find_container(status), "state", state, NULL);
}

static void read_wait(Pod *pod, const json_t *status)
{
    const json_t *unscheduled = find_condition(status, "PodScheduled", "False");
    const json_t *waiting = find_state(status, "waiting");
    const char *message = json_get_text(unscheduled, "message");
    if (unscheduled || waiting)
        pod->wait = describe(unscheduled ? unscheduled : waiting);
    /* The scheduler looks for victims on every node that the pod could have, were it empty. */
    pod->fits_no_node =
        message && strstr(message, "Preemption is not helpful") && !strstr(message, "victims");
    pod->is_hopeless = pod->wait && glob_matches_any(hopeless_waits, pod->wait) &&
                       !glob_matches_any(passing_waits, pod->wait);
}

static bool find_verdict(Pod *pod, const json_t *source)
{
    for (size_t index = 0; index < G_N_ELEMENTS(verdicts); index++) {
        if (g_strcmp0(json_get_text(source, "reason"), verdicts[index].reason) != 0)
            continue;
        g_autofree char *words = describe(source);
        pod->ending = verdicts[index].ending;
        pod->verdict = g_strdup_printf("%s (%s%s%s)", verdicts[index].text, pod->node ? pod->node : "",
                                       pod->node ? ", " : "", words);
        return true;
    }
    return false;
}

static void read_verdict(Pod *pod, const json_t *status)
{
    const json_t *terminated = find_state(status, "terminated");
    const char *reason = json_get_text(terminated, "reason");
    if (find_verdict(pod, status) || find_verdict(pod, find_condition(status, "DisruptionTarget", "True")))
        return;
    if (g_strcmp0(reason, "OOMKilled") == 0) {
        pod->ending = ENDING_OUT_OF_MEMORY;
        pod->verdict = g_strdup("its pod ran out of memory");
    } else if (pod->is_being_deleted) {
        pod->ending = ENDING_STOPPED;
        pod->verdict = g_strdup_printf("its pod %s was deleted in Kubernetes", pod->name);
    } else if (pod->phase == POD_ENDED && json_get_text(status, "reason")) {
        g_autofree char *words = describe(status);
        pod->ending = ENDING_START_FAILED;
        pod->verdict = g_strconcat("its node refused its pod: ", words, NULL);
    }
}

static PodPhase read_phase(const json_t *status)
{
    const char *phase = json_get_text(status, "phase");
    if (find_state(status, "terminated") || g_strcmp0(phase, "Failed") == 0 ||
        g_strcmp0(phase, "Succeeded") == 0)
        return POD_ENDED;
    return find_state(status, "running") ? POD_RUNNING : POD_WAITING;
}

Pod *pod_read(const json_t *object, bool is_deleted)
{
    const json_t *metadata = json_object_get(object, "metadata");
    const json_t *status = json_object_get(object, "status");
    const json_t *terminated = find_state(status, "terminated");
    const char *name = json_get_text(metadata, "name");
    if (!name || !object_name_is_valid(name) || !json_get_text(metadata, "uid"))
        return NULL;
    Pod *pod = g_new(Pod, 1);
    *pod = (Pod){
        .name = g_strdup(name),
        .uid = g_strdup(json_get_text(metadata, "uid")),
        .job_uid =
            copy_text(json_array_get(json_object_get(metadata, "ownerReferences"), 0), "uid", NAME_LIMIT),
        .node = copy_text(json_object_get(object, "spec"), "nodeName", NAME_LIMIT),
        .image = copy_text(find_container(status), "imageID", LAST_WORD_LIMIT),
        .phase = is_deleted ? POD_ENDED : read_phase(status),
        .is_link =
            g_strcmp0(json_get_text(json_object_get(metadata, "labels"), COMPONENT_LABEL), "link") == 0,
        .is_being_deleted = is_deleted || json_get_text(metadata, "deletionTimestamp"),
        .deletion_grace =
            CLAMP(json_get_number(metadata, "deletionGracePeriodSeconds"), 0, DELETION_GRACE_LIMIT) * 1000,
        .exit_code = terminated ? json_get_number(terminated, "exitCode") : JOB_NO_EXIT_CODE,
        .last_word = copy_text(terminated, "message", LAST_WORD_LIMIT),
    };
    if (pod->phase == POD_WAITING)
        read_wait(pod, status);
    read_verdict(pod, status);
    return pod;
}

void pod_free(Pod *pod)
{
    g_free(pod->name);
    g_free(pod->uid);
    g_free(pod->job_uid);
    g_free(pod->node);
    g_free(pod->image);
    g_free(pod->wait);
    g_free(pod->last_word);
    g_free(pod->verdict);
    g_free(pod);
}

char *event_describe(const json_t *event)
{
    return describe(event);
}

const char *event_started_pod(const json_t *event)
{
    const json_t *subject = json_object_get(event, "involvedObject");
    bool is_start =
        g_strcmp0(json_get_text(event, "reason"), "Started") == 0 &&
        g_strcmp0(json_get_text(subject, "fieldPath"), "spec.containers{" CONTAINER_NAME "}") == 0;
    return is_start ? json_get_text(subject, "uid") : NULL;
}

bool event_is_hopeless(const json_t *event)
{
    g_autofree char *text = describe(event);
    return glob_matches_any(hopeless_events, text);
}
