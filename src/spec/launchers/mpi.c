/* Open MPI. One task, the driver, runs mpirun: the job's own, or else one that starts the command in every
 * slot. The others stand by, and mpirun reaches them through their runners (PLAN_REMOTE_SHELL). */
#include <inttypes.h>

#include "base/text.h"
#include "spec/launchers/ascend.h"
#include "spec/launchers/world.h"
#include "spec/plan_values.h"
#include "spec/plan_variables.h"
#include "spec/scripts.h"

#define HOST_FILE_NAME "hostfile"
/* The second is for the daemons on other machines, which start nothing but insist on finding an agent. */
#define AGENTS "/" PLAN_REMOTE_SHELL ":/bin/sh"
#define STAND_BY "exec sleep 2147483647"

/* An MCA parameter, by the variables that set it up to version 4 and from version 5 on. */
typedef struct Parameter {
    const char *names[2];
    const char *value;
} Parameter;

static const char *const agents[] = {"mpirun", "mpiexec", "orterun", "prterun", NULL};

static const Parameter parameters[] = {
    /* A scheduler's allocation would take the place of the host file, and its own launcher that of the
       runners. */
    {{"OMPI_MCA_ras", "PRTE_MCA_ras"}, "^slurm"},
    {{"OMPI_MCA_plm"}, "rsh"},
    {{"PRTE_MCA_plm"}, "ssh"},
    {{"OMPI_MCA_plm_rsh_no_tree_spawn", "PRTE_MCA_plm_ssh_no_tree_spawn"}, "1"},
    /* A daemon that stays attached ends with the task, and its complaints are seen. */
    {{"OMPI_MCA_orte_leave_session_attached", "PRTE_MCA_prte_leave_session_attached"}, "1"},
    /* No name server knows the tasks' names. */
    {{"OMPI_MCA_if_base_do_not_resolve", "PRTE_MCA_prte_do_not_resolve"}, "1"},
    /* Every job on a machine would bind to the same first cores. */
    {{"OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy"}, "none"},
    /* Containers run as root. */
    {{"OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"}, "1"},
};

/* Where each process starts: in its own task's folder, though mpirun asks for the driver's, and on the
 * network over which the tasks have met. */
static const char slot_script[] =
    "[ \"$PWD\" = \"$1\" ] || cd \"$STOKER_MPI_FOLDER\" || exit; "
    "[ -n \"$OMPI_MCA_btl_tcp_if_exclude\" ] || "
    "export OMPI_MCA_btl_tcp_if_include=\"${OMPI_MCA_btl_tcp_if_include:-$STOKER_MPI_INTERFACE}\"; "
    "exec \"$STOKER_MPI_SHELL\" -c \"$STOKER_MPI_COMMAND\"";

static bool runs_mpirun(const RoleSpec *role)
{
    return !role->service &&
           (g_strcmp0(role->spec->launcher, mpirun_launcher.name) == 0 || role_mentions(role, agents));
}

static int64_t find_driver(const RoleList *roles)
{
    ROLE_FOREACH(role, roles) {
        if (runs_mpirun(role))
            return role->first_rank;
    }
    return world_of(&(LaunchTask){.roles = roles}).leader;
}

static bool job_runs_mpirun(const RoleList *roles)
{
    return runs_mpirun(role_list_at_rank(roles, find_driver(roles)));
}

static bool check(const RoleList *roles, GError **error)
{
    ROLE_FOREACH(role, roles) {
        if (!role->service && (role->min_failed != 1 || role->min_succeeded != 0))
            return error_set(
                error, ERROR_INVALID,
                "an MPI job ends as its mpirun does; leave out `min_failed` and `min_succeeded`");
    }
    return rank_table_check(roles, error);
}

static int64_t count_started(const RoleSpec *role, int64_t rank G_GNUC_UNUSED)
{
    return role->service ? role->processes : 1;
}

static char *replace_command(const LaunchTask *task)
{
    if (task->role->service)
        return NULL;
    if (task->rank != find_driver(task->roles))
        return g_strdup(STAND_BY);
    if (runs_mpirun(task->role))
        return NULL;
    g_autofree char *script = text_quote(slot_script);
    return g_strdup_printf(
        "command -v mpirun >/dev/null || { echo 'mpirun was not found; install Open MPI, or "
        "load it in setup' >&2; exit 127; }; exec mpirun -np %" PRId64 " /bin/sh -c %s sh \"$PWD\"",
        world_of(task).processes, script);
}

static void set_default(const LaunchTask *task, const char *name, const char *value, Buffer *plan)
{
    if (name && !plan_inherits(task->input, name))
        plan_set_text(plan, PLAN_VARIABLE, name, value);
}

/* Tasks go by names of their own: mpirun would take two on one machine for one, or for its own. */
static void add_host_file(const LaunchTask *task, Buffer *plan)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    ROLE_FOREACH(role, task->roles) {
        for (int64_t rank = role->first_rank; !role->service && rank < role->first_rank + role->replicas;
             rank++) {
            if (rank == task->rank)
                g_string_append(lines, "localhost");
            else
                g_string_append_printf(lines, PLAN_TASK_NAME_PREFIX "%" PRId64, rank);
            g_string_append_printf(lines, " slots=%" PRId64 "\n", role->processes);
        }
    }
    g_autofree char *path = g_build_filename(task->input->task_folder, HOST_FILE_NAME, NULL);
    size_t step = message_begin(plan, PLAN_STEP);
    message_add_number(plan, STEP_KIND, STEP_WRITE);
    message_add_text(plan, STEP_PATH, path);
    message_add_bytes(plan, STEP_CONTENT, bytes_of_text(lines->str));
    message_end(plan, step);
    plan_set_text(plan, PLAN_VARIABLE, "OMPI_MCA_orte_default_hostfile", path);
    plan_set_text(plan, PLAN_VARIABLE, "PRTE_MCA_prte_default_hostfile", path);
    plan_set_text(plan, PLAN_VARIABLE, "STOKER_HOSTFILE", path);
}

static void set_scratch_path(const char *name, const char *file, Buffer *plan)
{
    size_t value = message_begin(plan, PLAN_VARIABLE);
    value_add_text(plan, "%s=", name);
    value_add_reference(plan, VALUE_SCRATCH, OWN_TASK, 0);
    value_add_text(plan, "%s", file);
    message_end(plan, value);
}

static bool names_networks(const char *text)
{
    return text && (strstr(text, "if_include") || strstr(text, "if_exclude"));
}

static bool any_names_networks(const char *const *texts)
{
    while (texts && *texts && !names_networks(*texts))
        texts++;
    return texts && *texts;
}

/* Open MPI shuns loopback, and so fails on a machine with no network. It also refuses a second opinion on
 * networks, which a script that Stoker cannot see may hold. */
static bool should_keep_to_loopback(const LaunchTask *task)
{
    const PlanInput *input = task->input;
    const JobSpec *spec = input->spec;
    return input->is_local && task->roles->launcher == &mpi_launcher && !names_networks(spec->run) &&
           !names_networks(spec->setup) && !names_networks(input->cloud->setup) &&
           !any_names_networks((const char *const *)spec->argv) &&
           !any_names_networks((const char *const *)spec->env) &&
           !any_names_networks((const char *const *)input->cloud->env) &&
           !any_names_networks(input->inherited);
}

static void add_to_driver(const LaunchTask *task, Buffer *plan)
{
    add_host_file(task, plan);
    set_scratch_path("OMPI_MCA_plm_rsh_agent", AGENTS, plan);
    set_scratch_path("PRTE_MCA_plm_ssh_agent", AGENTS, plan);
    if (should_keep_to_loopback(task))
        plan_set_text(plan, PLAN_VARIABLE, "OMPI_MCA_btl_tcp_if_include", "lo");
    for (size_t index = 0; index < G_N_ELEMENTS(parameters); index++) {
        set_default(task, parameters[index].names[0], parameters[index].value, plan);
        set_default(task, parameters[index].names[1], parameters[index].value, plan);
    }
}

/* Open MPI names shared memory by the machine, which tasks may share. The driver keeps /dev/shm, since mpirun
 * would pass its setting on to all. */
static void add_to_bystander(Buffer *plan)
{
    set_scratch_path("OMPI_MCA_btl_vader_backing_directory", "", plan);
    set_scratch_path("OMPI_MCA_osc_sm_backing_directory", "", plan);
    set_scratch_path("OMPI_MCA_osc_rdma_backing_directory", "", plan);
}

static void add_slot_variables(const LaunchTask *task, Buffer *plan)
{
    g_autofree char *command = command_script(task->input);
    plan_set_text(plan, PLAN_VARIABLE, "STOKER_MPI_COMMAND", command);
    plan_set_text(plan, PLAN_VARIABLE, "STOKER_MPI_FOLDER", task->input->workdir);
    plan_set_reference(plan, PLAN_VARIABLE, "STOKER_MPI_SHELL", VALUE_SHELL, OWN_TASK, 0);
    plan_set_reference(plan, PLAN_VARIABLE, "STOKER_MPI_INTERFACE", VALUE_INTERFACE, OWN_TASK, 0);
}

static void add_to_task(const LaunchTask *task, Buffer *plan)
{
    if (task->role->service)
        return;
    message_add_number(plan, PLAN_PEER_SESSIONS, true);
    /* Its session folders would else collide as its shared memory does. */
    set_scratch_path("TMPDIR", "", plan);
    world_share_cores(task, plan);
    rank_table_add(task, plan);
    if (!job_runs_mpirun(task->roles))
        add_slot_variables(task, plan);
    if (task->rank == find_driver(task->roles))
        add_to_driver(task, plan);
    else
        add_to_bystander(plan);
}

const Launcher mpi_launcher = {
    .name = "mpi",
    .process_per_device = true,
    .check = check,
    .started = count_started,
    .driver = find_driver,
    .command = replace_command,
    .add_to_task = add_to_task,
};

/* For a command that calls mpirun from where Stoker cannot see it. */
const Launcher mpirun_launcher = {
    .name = "mpirun",
    .process_per_device = true,
    .check = check,
    .started = count_started,
    .driver = find_driver,
    .command = replace_command,
    .add_to_task = add_to_task,
};
