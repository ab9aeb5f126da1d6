/* Ascend NPUs: a process for each, with the variables that TensorFlow, PyTorch and MindSpore read there. */
#include "spec/launchers/ascend.h"

#include <inttypes.h>

#include "spec/plan_values.h"
#include "spec/plan_variables.h"

enum {
    /* Every task's plan holds the whole table. */
    SERVER_LIMIT = 256,
    RANK_LIMIT = 2048,
};

static int64_t npu_count(const RoleSpec *role)
{
    return device_request_count(&role->spec->npu);
}

/* Of the tasks below that rank. */
static int64_t npus_before(const RoleList *roles, int64_t rank)
{
    int64_t count = 0;
    ROLE_FOREACH(role, roles)
        count += npu_count(role) * CLAMP(rank - role->first_rank, 0, role->replicas);
    return count;
}

static int64_t servers_before(const RoleList *roles, int64_t rank)
{
    int64_t count = 0;
    ROLE_FOREACH(role, roles)
        count += npu_count(role) > 0 ? CLAMP(rank - role->first_rank, 0, role->replicas) : 0;
    return count;
}

bool rank_table_check(const RoleList *roles, GError **error)
{
    return (servers_before(roles, roles->size) <= SERVER_LIMIT &&
            npus_before(roles, roles->size) <= RANK_LIMIT) ||
           error_set(error, ERROR_INVALID,
                     "a rank table holds at most %d tasks and %d NPUs; lower `replicas`", SERVER_LIMIT,
                     RANK_LIMIT);
}

/* A device has a line of its own, with its rank last; spec/ascend/model.sh relies on that. */
static void add_server(const RoleList *roles, int64_t rank, Buffer *plan)
{
    int64_t count = npu_count(role_list_at_rank(roles, rank));
    int64_t first = npus_before(roles, rank);
    value_add_text(plan, "%s    {\"server_id\": \"", first > 0 ? ",\n" : "");
    value_add_reference(plan, VALUE_UNIQUE_ADDRESS, rank, 0);
    value_add_text(plan, "\", \"host_nic_ip\": \"reserve\", \"device\": [\n");
    for (int64_t index = 0; index < count; index++) {
        value_add_text(plan, "      {\"device_id\": \"");
        value_add_reference(plan, VALUE_DEVICE, rank, index);
        value_add_text(plan, "\", \"device_ip\": \"");
        value_add_reference(plan, VALUE_DEVICE_ADDRESS, rank, index);
        value_add_text(plan, "\", \"rank_id\": \"%" PRId64 "\"}%s\n", first + index,
                       index + 1 < count ? "," : "");
    }
    value_add_text(plan, "    ]}");
}

void rank_table_add(const LaunchTask *task, Buffer *plan)
{
    const RoleList *roles = task->roles;
    int64_t servers = servers_before(roles, roles->size);
    if (servers == 0)
        return;
    g_autofree char *path = g_build_filename(task->input->task_folder, "rank_table.json", NULL);
    size_t step = message_begin(plan, PLAN_STEP);
    message_add_number(plan, STEP_KIND, STEP_WRITE);
    message_add_text(plan, STEP_PATH, path);
    size_t value = message_begin(plan, STEP_VALUE);
    value_add_text(plan,
                   "{\n  \"status\": \"completed\",\n  \"version\": \"1.0\",\n  \"server_count\": \"%" PRId64
                   "\",\n  \"server_list\": [\n",
                   servers);
    for (int64_t rank = 0; rank < roles->size; rank++) {
        if (npu_count(role_list_at_rank(roles, rank)) > 0)
            add_server(roles, rank, plan);
    }
    value_add_text(plan, "\n  ]\n}\n");
    message_end(plan, value);
    message_end(plan, step);
    plan_set_text(plan, PLAN_VARIABLE, "RANK_TABLE_FILE", path);
    plan_set_number(plan, PLAN_VARIABLE, "RANK_SIZE", npus_before(roles, roles->size));
}

static bool check(const RoleList *roles, GError **error)
{
    if (npus_before(roles, roles->size) == 0)
        return error_set(error, ERROR_INVALID, "the launcher ascend needs NPUs; ask for them, as in --npu 8");
    ROLE_FOREACH(role, roles) {
        if (npu_count(role) > 0 && role->processes != 1 && role->processes != npu_count(role))
            return error_set(error, ERROR_INVALID,
                             "processes: the launcher ascend starts one for each of the %" PRId64
                             " NPUs, or 1 that starts the others; remove it, or give 1",
                             npu_count(role));
    }
    return rank_table_check(roles, error);
}

static void add_to_task(const LaunchTask *task, Buffer *plan)
{
    rank_table_add(task, plan);
    plan_set_number(plan, PLAN_VARIABLE, "JOB_ID", task->input->job_id);
    if (!plan_inherits(task->input, "HCCL_CONNECT_TIMEOUT"))
        plan_set_text(plan, PLAN_VARIABLE, "HCCL_CONNECT_TIMEOUT", "600");
    if (npu_count(task->role) == 0)
        return;
    plan_set_number(plan, PLAN_VARIABLE, "SERVER_ID", servers_before(task->roles, task->rank));
    plan_set_number(plan, PLAN_VARIABLE, "RANK_INDEX", 0);
    plan_set_number(plan, PLAN_VARIABLE, "RANK_START", npus_before(task->roles, task->rank));
    plan_set_number(plan, PLAN_VARIABLE, "DEVICE_NUM", npu_count(task->role));
}

/* One process with several devices gets none of these, or all its children would take the first. */
static void add_to_process(const LaunchTask *task, int64_t process, Buffer *plan)
{
    if (task->role->processes != npu_count(task->role))
        return;
    int64_t rank = npus_before(task->roles, task->rank) + process;
    plan_set_number(plan, PROCESS_VARIABLE, "RANK_ID", rank);
    plan_set_reference(plan, PROCESS_VARIABLE, "DEVICE_INDEX", VALUE_DEVICE, OWN_TASK, process);
    plan_set_reference(plan, PROCESS_VARIABLE, "DEVICE_ID", VALUE_DEVICE, OWN_TASK, process);
    plan_set_reference(plan, PROCESS_VARIABLE, "ASCEND_DEVICE_ID", VALUE_DEVICE_IN_MASK, OWN_TASK, process);
    /* Newer software would renumber the devices by the mask, and older software does not read it. */
    plan_add_value(plan, PROCESS_VARIABLE, device_mask_variable(DEVICE_NPU), 0);
}

const Launcher ascend_launcher = {
    .name = "ascend",
    .process_per_device = true,
    .check = check,
    .add_to_task = add_to_task,
    .add_to_process = add_to_process,
};
