/* PaddlePaddle's fleet: with parameter servers if the job has a role `ps`, and else collective. Each process
 * has a port. The first trainer's task, or the first server's, has one more, where all meet. */
#include "spec/launchers/world.h"
#include "spec/plan_values.h"
#include "spec/plan_variables.h"

#define SERVER_ROLE "ps"

enum {
    /* All their endpoints are listed in one variable, for which Linux allows 128 KiB. */
    TRAINER_LIMIT = 4096,
};

static bool runs_launch(const RoleSpec *role)
{
    return role_mentions(role, (const char *[]){"paddle.distributed.launch", "fleetrun", NULL});
}

static bool takes_part(const RoleSpec *role)
{
    return !role->service || g_str_equal(role->name, SERVER_ROLE);
}

static bool check_with_servers(const RoleList *roles, GError **error)
{
    if (!role_list_find(roles, SERVER_ROLE)->service)
        return error_set(error, ERROR_INVALID,
                         "roles.ps: Paddle's parameter servers are a service; leave out `service`");
    ROLE_FOREACH(role, roles) {
        if (takes_part(role) && runs_launch(role))
            return error_set(
                error, ERROR_INVALID,
                "with a role `ps`, Stoker does the work of paddle.distributed.launch; run the script itself");
        if (takes_part(role) && !role_require_one_process(roles, role, error))
            return false;
    }
    return true;
}

static bool check(const RoleList *roles, GError **error)
{
    if (roles->processes > TRAINER_LIMIT)
        return error_set(error, ERROR_INVALID,
                         "launcher paddle runs at most %d processes; lower `replicas` or `processes`",
                         TRAINER_LIMIT);
    return !role_list_find(roles, SERVER_ROLE) || check_with_servers(roles, error);
}

static int64_t count_started(const RoleSpec *role, int64_t rank G_GNUC_UNUSED)
{
    return runs_launch(role) ? 1 : role->processes;
}

static int64_t meeting_rank(const LaunchTask *task)
{
    const RoleSpec *servers = role_list_find(task->roles, SERVER_ROLE);
    return servers ? servers->first_rank : world_of(task).leader;
}

static int64_t count_ports(const LaunchTask *task)
{
    return takes_part(task->role) ? task->role->processes + (task->rank == meeting_rank(task)) : 0;
}

static void set_meeting_place(const LaunchTask *task, const char *variable, Buffer *plan)
{
    int64_t rank = meeting_rank(task);
    plan_set_reference(plan, PLAN_VARIABLE, variable, VALUE_ENDPOINT, rank,
                       role_list_at_rank(task->roles, rank)->processes);
}

static void add_trainers(const LaunchTask *task, Buffer *plan)
{
    plan_set_number(plan, PLAN_VARIABLE, "PADDLE_TRAINERS_NUM", world_of(task).processes);
    const char *before = "PADDLE_TRAINER_ENDPOINTS=";
    size_t value = message_begin(plan, PLAN_VARIABLE);
    ROLE_FOREACH(role, task->roles) {
        if (role->service)
            continue;
        value_add_text(plan, "%s", before);
        value_add_endpoints(plan, role->first_rank, role->replicas, role->processes, ",");
        before = ",";
    }
    message_end(plan, value);
}

/* A server has no number: it looks for its own address and port in the list. */
static void add_servers(const LaunchTask *task, const RoleSpec *servers, Buffer *plan)
{
    size_t value = message_begin(plan, PLAN_VARIABLE);
    value_add_text(plan, "PADDLE_PSERVERS_IP_PORT_LIST=");
    value_add_endpoints(plan, servers->first_rank, servers->replicas, 1, ",");
    message_end(plan, value);
    const char *part = task->role == servers ? "PSERVER" : "TRAINER";
    plan_set_text(plan, PLAN_VARIABLE, "TRAINING_ROLE", part);
    plan_set_text(plan, PLAN_VARIABLE, "PADDLE_ROLE", part);
    plan_set_reference(plan, PLAN_VARIABLE, "PADDLE_PORT", VALUE_PORT, OWN_TASK, 0);
    plan_set_text(plan, PLAN_VARIABLE, "PADDLE_WITH_GLOO", "1");
    plan_set_text(plan, PLAN_VARIABLE, "PADDLE_GLOO_RENDEZVOUS", "3"); /* over HTTP */
    set_meeting_place(task, "PADDLE_GLOO_HTTP_ENDPOINT", plan);
    /* Paddle 3 can split only its older kind of program between servers and trainers. */
    if (!plan_inherits(task->input, "FLAGS_enable_pir_api"))
        plan_set_text(plan, PLAN_VARIABLE, "FLAGS_enable_pir_api", "0");
    add_trainers(task, plan);
}

static void add_collective(const LaunchTask *task, Buffer *plan)
{
    World world = world_of(task);
    set_meeting_place(task, "PADDLE_MASTER", plan);
    plan_set_number(plan, PLAN_VARIABLE, "PADDLE_NNODES", world.tasks);
    if (runs_launch(task->role)) {
        plan_set_number(plan, PLAN_VARIABLE, "PADDLE_RANK", world.task_index);
        plan_set_number(plan, PLAN_VARIABLE, "PADDLE_NPROC_PER_NODE", task->role->processes);
        return;
    }
    plan_set_number(plan, PLAN_VARIABLE, "PADDLE_GLOBAL_SIZE", world.processes);
    plan_set_number(plan, PLAN_VARIABLE, "PADDLE_LOCAL_SIZE", task->role->processes);
    if (task->role->devices == 0)
        plan_set_text(plan, PLAN_VARIABLE, "PADDLE_DISTRI_BACKEND", "gloo");
    add_trainers(task, plan);
}

static void add_to_task(const LaunchTask *task, Buffer *plan)
{
    if (!takes_part(task->role))
        return;
    plan_set_reference(plan, PLAN_VARIABLE, "POD_IP", VALUE_ADDRESS, OWN_TASK, 0);
    world_name_interface(task, "GLOO_SOCKET_IFNAME", plan);
    world_share_cores(task, plan);
    const RoleSpec *servers = role_list_find(task->roles, SERVER_ROLE);
    if (servers)
        add_servers(task, servers, plan);
    else
        add_collective(task, plan);
}

static void add_to_process(const LaunchTask *task, int64_t process, Buffer *plan)
{
    const RoleSpec *role = task->role;
    if (role->service || runs_launch(role))
        return;
    int64_t number = world_of(task).first_process + process;
    plan_set_number(plan, PROCESS_VARIABLE, "PADDLE_TRAINER_ID", number);
    plan_set_number(plan, PROCESS_VARIABLE, "PADDLE_GLOBAL_RANK", number);
    plan_set_number(plan, PROCESS_VARIABLE, "PADDLE_LOCAL_RANK", process);
    plan_set_number(plan, PROCESS_VARIABLE, "PADDLE_RANK_IN_NODE", process);
    plan_set_reference(plan, PROCESS_VARIABLE, "PADDLE_CURRENT_ENDPOINT", VALUE_ENDPOINT, OWN_TASK, process);
    int64_t devices = role->devices;
    if (devices == 0)
        return;
    const char *variable =
        job_spec_device_kind(role->spec) == DEVICE_NPU ? "FLAGS_selected_npus" : "FLAGS_selected_gpus";
    plan_set_number(plan, PROCESS_VARIABLE, variable, process * devices / role->processes);
}

const Launcher paddle_launcher = {
    .name = "paddle",
    .process_per_device = true,
    .service_role = SERVER_ROLE,
    .check = check,
    .started = count_started,
    .ports = count_ports,
    .add_to_task = add_to_task,
    .add_to_process = add_to_process,
};
