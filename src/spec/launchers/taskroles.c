/* What tasks get from OpenI Octopus and OpenPAI: variables, named ports, and the host names <role>-<index>.
 */
#include <inttypes.h>

#include "spec/launchers/launcher.h"
#include "spec/plan_values.h"

#define DEFAULT_PORT "http"

enum {
    MEBIBYTE = 1024 * 1024,
    /* Every task has variables for every other. */
    PEER_VARIABLE_LIMIT = 128,
};

/* Where OpenPAI's variables go, under one of their prefixes. */
typedef struct Variables {
    const LaunchTask *task;
    const char *prefix;
    Buffer *plan;
} Variables;

/* Labels with their counts, in the order of the task's ports. Every task has the default one, first. */
static json_t *ports_of(const RoleSpec *role)
{
    json_t *ports = json_pack("{si}", DEFAULT_PORT, 1);
    json_object_update(ports, role->spec->ports);
    return ports;
}

static int64_t count_ports(const LaunchTask *task)
{
    g_autoptr(json_t) ports = ports_of(task->role);
    int64_t total = 0;
    const char *label;
    const json_t *count;
    json_object_foreach(ports, label, count)
        total += json_integer_value(count);
    return total;
}

/* Opens the variable's value, for message_end(). A shell would drop a name with - or . in it. */
G_GNUC_PRINTF(2, 3) static size_t begin_variable(const Variables *variables, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *name = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    size_t value = message_begin(variables->plan, PLAN_VARIABLE);
    value_add_text(variables->plan, "%s%s=", variables->prefix, g_strdelimit(name, "-.", '_'));
    return value;
}

static void set_text(const Variables *variables, const char *name, const char *text)
{
    size_t value = begin_variable(variables, "%s", name);
    value_add_text(variables->plan, "%s", text);
    message_end(variables->plan, value);
}

/* Amounts that are unset are 0. */
static void set_number(const Variables *variables, const char *name, int64_t number)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, MAX(number, 0));
    set_text(variables, name, text);
}

static void add_job_variables(const Variables *variables)
{
    const LaunchTask *task = variables->task;
    g_autoptr(GString) names = g_string_new(NULL);
    ROLE_FOREACH(role, task->roles)
        g_string_append_printf(names, "%s%s", names->len ? "," : "", role->name);
    set_text(variables, "JOB_NAME", task->input->job_name);
    set_text(variables, "JOB_VC_NAME", "default");
    set_text(variables, "WORK_DIR", task->input->workdir);
    set_number(variables, "JOB_TASK_COUNT", task->roles->size);
    set_number(variables, "JOB_TASK_ROLE_COUNT", (int64_t)task->roles->count);
    set_text(variables, "JOB_TASK_ROLE_LIST", names->str);
}

static void add_role_variables(const Variables *variables)
{
    const RoleSpec *role = variables->task->role;
    const JobSpec *spec = role->spec;
    set_text(variables, "CURRENT_TASK_ROLE_NAME", role->name);
    set_number(variables, "CURRENT_TASK_ROLE_CURRENT_TASK_INDEX", variables->task->index);
    set_number(variables, "CURRENT_TASK_ROLE_TASK_COUNT", role->replicas);
    set_number(variables, "CURRENT_TASK_ROLE_CPU_COUNT", MAX((spec->millicores + 999) / 1000, 1));
    set_number(variables, "CURRENT_TASK_ROLE_MEM_MB", spec->memory / MEBIBYTE);
    set_number(variables, "CURRENT_TASK_ROLE_SHM_MB", spec->shm / MEBIBYTE);
    set_number(variables, "CURRENT_TASK_ROLE_GPU_COUNT", device_request_count(&spec->gpu));
    if (role->min_failed > 0)
        set_number(variables, "CURRENT_TASK_ROLE_MIN_FAILED_TASK_COUNT", role->min_failed);
    if (role->min_succeeded > 0)
        set_number(variables, "CURRENT_TASK_ROLE_MIN_SUCCEEDED_TASK_COUNT", role->min_succeeded);
}

static void add_port_list(Buffer *plan, int64_t rank, int64_t first, int64_t count)
{
    for (int64_t port = first; port < first + count; port++) {
        if (port > first)
            value_add_text(plan, ",");
        value_add_reference(plan, VALUE_PORT, rank, port);
    }
}

/* A variable for each label, named BEFORE<label>AFTER. */
static void add_ports_by_label(const Variables *variables, int64_t rank, const char *before,
                               const char *after)
{
    g_autoptr(json_t) ports = ports_of(role_list_at_rank(variables->task->roles, rank));
    int64_t first = 0;
    const char *label;
    const json_t *count;
    json_object_foreach(ports, label, count) {
        size_t value = begin_variable(variables, "%s%s%s", before, label, after);
        add_port_list(variables->plan, rank, first, json_integer_value(count));
        message_end(variables->plan, value);
        first += json_integer_value(count);
    }
}

static void add_own_addresses(const Variables *variables)
{
    const LaunchTask *task = variables->task;
    size_t value = begin_variable(variables, "CONTAINER_HOST_IP");
    value_add_reference(variables->plan, VALUE_ADDRESS, task->rank, 0);
    message_end(variables->plan, value);
    add_ports_by_label(variables, task->rank, "CONTAINER_HOST_", "_PORT_LIST");

    g_autoptr(json_t) ports = ports_of(task->role);
    value = begin_variable(variables, "CONTAINER_HOST_PORT_LIST");
    int64_t first = 0;
    const char *label;
    const json_t *count;
    json_object_foreach(ports, label, count) {
        value_add_text(variables->plan, "%s%s:", first > 0 ? ";" : "", label);
        add_port_list(variables->plan, task->rank, first, json_integer_value(count));
        first += json_integer_value(count);
    }
    message_end(variables->plan, value);
}

static void add_addresses_of_role(const Variables *variables, const RoleSpec *role)
{
    Buffer *plan = variables->plan;
    size_t value = begin_variable(variables, "TASK_ROLE_%s_HOST_LIST", role->name);
    for (int64_t index = 0; index < role->replicas; index++) {
        if (index > 0)
            value_add_text(plan, ",");
        value_add_reference(plan, VALUE_ENDPOINT, role->first_rank + index, 0);
    }
    message_end(plan, value);
    for (int64_t index = 0; index < role->replicas; index++) {
        value = begin_variable(variables, "HOST_IP_%s_%" PRId64, role->name, index);
        value_add_reference(plan, VALUE_ADDRESS, role->first_rank + index, 0);
        message_end(plan, value);
        g_autofree char *before = g_strdup_printf("PORT_LIST_%s_%" PRId64 "_", role->name, index);
        add_ports_by_label(variables, role->first_rank + index, before, "");
    }
}

static void add_openpai_variables(const Variables *variables)
{
    add_job_variables(variables);
    add_role_variables(variables);
    add_own_addresses(variables);
    ROLE_FOREACH(role, variables->task->roles) {
        if (variables->task->roles->size <= PEER_VARIABLE_LIMIT)
            add_addresses_of_role(variables, role);
    }
}

static void add_host_names(const RoleList *roles, Buffer *plan)
{
    size_t step = message_begin(plan, PLAN_STEP);
    message_add_number(plan, STEP_KIND, STEP_NAME_HOSTS);
    size_t value = message_begin(plan, STEP_VALUE);
    for (int64_t rank = 0; rank < roles->size; rank++) {
        const RoleSpec *role = role_list_at_rank(roles, rank);
        value_add_reference(plan, VALUE_ADDRESS, rank, 0);
        value_add_text(plan, " %s-%" PRId64 "\n", role->name, rank - role->first_rank);
    }
    message_end(plan, value);
    message_end(plan, step);
}

static void add_to_task(const LaunchTask *task, Buffer *plan)
{
    plan_set_text(plan, PLAN_VARIABLE, "TASKSET_NAMESPACE", "default");
    plan_set_text(plan, PLAN_VARIABLE, "TASKSET_NAME", task->input->job_name);
    plan_set_text(plan, PLAN_VARIABLE, "TASKROLE_NAME", task->role->name);
    plan_set_number(plan, PLAN_VARIABLE, "TASKROLE_REPLICA_INDEX", task->index);
    if (device_request_count(&task->role->spec->gpu) == 0)
        plan_set_text(plan, PLAN_VARIABLE, "NVIDIA_VISIBLE_DEVICES", "void");
    add_openpai_variables(&(Variables){task, "PAI_", plan});
    add_openpai_variables(&(Variables){task, "OPENI_", plan});
    if (task->role->spec->image)
        add_host_names(task->roles, plan);
}

const Launcher taskroles_launcher = {.name = "taskroles", .ports = count_ports, .add_to_task = add_to_task};
