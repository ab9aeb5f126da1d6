/* TensorFlow: each task has one port, and finds the cluster and its own place in TF_CONFIG. */
#include <inttypes.h>

#include "spec/launchers/world.h"
#include "spec/plan_values.h"

/* Role names need no escaping in JSON. */
static const char *task_type(const RoleList *roles, const RoleSpec *role)
{
    return roles->job->roles ? role->name : "worker";
}

/* TensorFlow's strategies refuse a cluster with a type that they do not know, such as a TensorBoard. */
static bool is_in_cluster(const RoleSpec *role)
{
    static const char *const types[] = {"chief", "master", "worker", "ps", "evaluator", NULL};
    return !role->service || g_strv_contains(types, role->name);
}

static bool check(const RoleList *roles, GError **error)
{
    int64_t chiefs = 0;
    ROLE_FOREACH(role, roles) {
        if (is_in_cluster(role) && !role_require_one_process(roles, role, error))
            return false;
        if (g_str_equal(role->name, "chief") || g_str_equal(role->name, "master"))
            chiefs += role->replicas;
    }
    return chiefs <= 1 ||
           error_set(
               error, ERROR_INVALID,
               "TensorFlow has at most one chief or master; give that role `replicas: 1`, and make the others workers");
}

static int64_t count_ports(const LaunchTask *task)
{
    return task->roles->size > 1 && is_in_cluster(task->role);
}

static void add_cluster(const RoleList *roles, Buffer *plan)
{
    const char *separator = "";
    ROLE_FOREACH(role, roles) {
        if (!is_in_cluster(role))
            continue;
        value_add_text(plan, "%s\"%s\": [\"", separator, task_type(roles, role));
        value_add_endpoints(plan, role->first_rank, role->replicas, 1, "\", \"");
        value_add_text(plan, "\"]");
        separator = ", ";
    }
}

/* A task on its own gets none, which is how scripts tell that they are not distributed. */
static void add_to_task(const LaunchTask *task, Buffer *plan)
{
    if (count_ports(task) == 0)
        return;
    size_t value = message_begin(plan, PLAN_VARIABLE);
    value_add_text(plan, "TF_CONFIG={\"cluster\": {");
    add_cluster(task->roles, plan);
    value_add_text(plan, "}, \"task\": {\"type\": \"%s\", \"index\": %" PRId64 "}",
                   task_type(task->roles, task->role), task->index);
    /* Without it, TensorFlow 1 takes worker 0 for the chief even beside a master. */
    if (role_list_find(task->roles, "master"))
        value_add_text(plan, ", \"environment\": \"cloud\"");
    value_add_text(plan, "}");
    message_end(plan, value);
}

const Launcher tensorflow_launcher = {
    .name = "tensorflow",
    .service_role = "ps",
    .check = check,
    .ports = count_ports,
    .add_to_task = add_to_task,
};
