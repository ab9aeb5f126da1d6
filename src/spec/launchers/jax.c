/* JAX. It reads its coordinator from a variable of its own, but learns a process's number only from a cluster
 * that it knows. So each process is also described as Open MPI would, which JAX asks before Slurm; then
 * jax.distributed.initialize() needs no arguments. */
#include <inttypes.h>

#include "spec/launchers/world.h"
#include "spec/plan_values.h"

static int64_t count_ports(const LaunchTask *task)
{
    return task->rank == world_of(task).leader;
}

static void add_to_task(const LaunchTask *task, Buffer *plan)
{
    if (task->role->service)
        return;
    World world = world_of(task);
    plan_set_reference(plan, PLAN_VARIABLE, "JAX_COORDINATOR_ADDRESS", VALUE_ENDPOINT, world.leader, 0);
    plan_set_reference(plan, PLAN_VARIABLE, "JAX_COORDINATOR_BIND_ADDRESS", VALUE_ENDPOINT, world.leader, 0);
    plan_set_number(plan, PLAN_VARIABLE, "JAX_NUM_PROCESSES", world.processes);
    plan_set_number(plan, PLAN_VARIABLE, "JAX_PROCESS_COUNT", world.processes);
    plan_set_number(plan, PLAN_VARIABLE, "OMPI_COMM_WORLD_SIZE", world.processes);
    plan_set_text(plan, PLAN_VARIABLE, "OMPI_MCA_orte_hnp_uri", "");
    world_share_cores(task, plan);
}

/* An equal run of the task's devices; with more processes than devices, neighbours share one. */
static void add_devices(const RoleSpec *role, int64_t process, Buffer *plan)
{
    int64_t devices = role->devices;
    if (devices == 0)
        return;
    int64_t first = process * devices / role->processes;
    int64_t end = (process + 1) * devices / role->processes;
    size_t value = message_begin(plan, PROCESS_VARIABLE);
    value_add_text(plan, "JAX_LOCAL_DEVICE_IDS=%" PRId64, first);
    for (int64_t device = first + 1; device < end; device++)
        value_add_text(plan, ",%" PRId64, device);
    message_end(plan, value);
}

static void add_to_process(const LaunchTask *task, int64_t process, Buffer *plan)
{
    if (task->role->service)
        return;
    int64_t number = world_of(task).first_process + process;
    plan_set_number(plan, PROCESS_VARIABLE, "JAX_PROCESS_ID", number);
    plan_set_number(plan, PROCESS_VARIABLE, "JAX_PROCESS_INDEX", number);
    plan_set_number(plan, PROCESS_VARIABLE, "OMPI_COMM_WORLD_RANK", number);
    plan_set_number(plan, PROCESS_VARIABLE, "OMPI_COMM_WORLD_LOCAL_RANK", process);
    add_devices(task->role, process, plan);
}

const Launcher jax_launcher = {
    .name = "jax",
    .process_per_device = true,
    .ports = count_ports,
    .add_to_task = add_to_task,
    .add_to_process = add_to_process,
};
