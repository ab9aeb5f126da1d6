/* PyTorch. Stoker does torchrun's work and starts a process for each device; or, if the command is torchrun,
 * starts that once in each task and gives it defaults for its options. */
#include "spec/launchers/world.h"
#include "spec/plan_values.h"
#include "spec/plan_variables.h"

static const char *const agents[] = {"torchrun", "torch.distributed.run", "torch.distributed.launch", NULL};

static bool runs_torchrun(const RoleSpec *role)
{
    return g_strcmp0(role->spec->launcher, torchrun_launcher.name) == 0 || role_mentions(role, agents);
}

static bool check(const RoleList *roles, GError **error)
{
    int64_t agent_tasks = 0;
    int64_t tasks = 0;
    bool is_standalone = false;
    ROLE_FOREACH(role, roles) {
        if (role->service)
            continue;
        tasks += role->replicas;
        if (!runs_torchrun(role))
            continue;
        agent_tasks += role->replicas;
        is_standalone = is_standalone || role_mentions(role, (const char *[]){"--standalone", NULL});
    }
    if (agent_tasks > 0 && agent_tasks < tasks)
        return error_set(
            error, ERROR_INVALID,
            "only some roles run torchrun, and the others cannot meet them; use it in all or in none");
    if (is_standalone && tasks > 1)
        return error_set(
            error, ERROR_INVALID,
            "with --standalone each task would train alone; leave it out, and torchrun finds the others");
    return true;
}

static int64_t count_started(const RoleSpec *role, int64_t rank G_GNUC_UNUSED)
{
    return !role->service && runs_torchrun(role) ? 1 : role->processes;
}

static int64_t count_ports(const LaunchTask *task)
{
    return task->rank == world_of(task).leader;
}

/* torchrun reads PET_<OPTION>. The rest are what scripts commonly pass to it. */
static void add_agent_options(const LaunchTask *task, const World *world, Buffer *plan)
{
    plan_set_number(plan, PLAN_VARIABLE, "PET_NNODES", world->tasks);
    plan_set_number(plan, PLAN_VARIABLE, "PET_NODE_RANK", world->task_index);
    plan_set_number(plan, PLAN_VARIABLE, "PET_NPROC_PER_NODE", task->role->processes);
    plan_set_reference(plan, PLAN_VARIABLE, "PET_MASTER_ADDR", VALUE_ADDRESS, world->leader, 0);
    plan_set_reference(plan, PLAN_VARIABLE, "PET_MASTER_PORT", VALUE_PORT, world->leader, 0);
    plan_set_number(plan, PLAN_VARIABLE, "NNODES", world->tasks);
    plan_set_number(plan, PLAN_VARIABLE, "NPROC_PER_NODE", task->role->processes);
}

static void add_worker_variables(const LaunchTask *task, const World *world, Buffer *plan)
{
    const RoleSpec *role = task->role;
    plan_set_number(plan, PLAN_VARIABLE, "WORLD_SIZE", world->processes);
    plan_set_number(plan, PLAN_VARIABLE, "LOCAL_WORLD_SIZE", role->processes);
    plan_set_number(plan, PLAN_VARIABLE, "GROUP_RANK", world->task_index);
    plan_set_number(plan, PLAN_VARIABLE, "GROUP_WORLD_SIZE", world->tasks);
    plan_set_text(plan, PLAN_VARIABLE, "ROLE_NAME", role->name);
    plan_set_number(plan, PLAN_VARIABLE, "ROLE_WORLD_SIZE", role->replicas * role->processes);
    /* By this, libraries such as Lightning know not to start processes or to ask Slurm for their ranks. */
    plan_set_number(plan, PLAN_VARIABLE, "TORCHELASTIC_RUN_ID", task->input->job_id);
    plan_set_number(plan, PLAN_VARIABLE, "TORCHELASTIC_RESTART_COUNT", task->input->attempt - 1);
    plan_set_number(plan, PLAN_VARIABLE, "TORCHELASTIC_MAX_RESTARTS", 0);
    plan_set_text(plan, PLAN_VARIABLE, "TORCHELASTIC_USE_AGENT_STORE", "False");
    if (!plan_inherits(task->input, "TORCH_NCCL_ASYNC_ERROR_HANDLING"))
        plan_set_text(plan, PLAN_VARIABLE, "TORCH_NCCL_ASYNC_ERROR_HANDLING", "1");
}

static void add_to_task(const LaunchTask *task, Buffer *plan)
{
    if (task->role->service)
        return;
    World world = world_of(task);
    plan_set_reference(plan, PLAN_VARIABLE, "MASTER_ADDR", VALUE_ADDRESS, world.leader, 0);
    plan_set_reference(plan, PLAN_VARIABLE, "MASTER_PORT", VALUE_PORT, world.leader, 0);
    plan_set_number(plan, PLAN_VARIABLE, "NODE_RANK", world.task_index);
    world_name_interface(task, "GLOO_SOCKET_IFNAME", plan);
    world_name_interface(task, "TP_SOCKET_IFNAME", plan);
    world_share_cores(task, plan);
    /* A single process may also be a script that calls torchrun. */
    if (count_started(task->role, task->rank) == 1)
        add_agent_options(task, &world, plan);
    if (!runs_torchrun(task->role))
        add_worker_variables(task, &world, plan);
}

static void add_to_process(const LaunchTask *task, int64_t process, Buffer *plan)
{
    if (task->role->service || runs_torchrun(task->role))
        return;
    plan_set_number(plan, PROCESS_VARIABLE, "RANK", world_of(task).first_process + process);
    plan_set_number(plan, PROCESS_VARIABLE, "LOCAL_RANK", process);
    plan_set_number(plan, PROCESS_VARIABLE, "ROLE_RANK", task->index * task->role->processes + process);
}

const Launcher torch_launcher = {
    .name = "torch",
    .process_per_device = true,
    .check = check,
    .started = count_started,
    .ports = count_ports,
    .add_to_task = add_to_task,
    .add_to_process = add_to_process,
};

/* For a command that calls torchrun from where Stoker cannot see it. */
const Launcher torchrun_launcher = {
    .name = "torchrun",
    .process_per_device = true,
    .check = check,
    .started = count_started,
    .ports = count_ports,
    .add_to_task = add_to_task,
};
