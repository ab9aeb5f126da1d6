/* Stoker's own trainer with parameter servers (docs/trainer-cluster.md). The role `pserver` serves, and each
 * process of a role that is no service trains. Both get their flags as variables, so a command needs none. A
 * server has one port from the runner, and tells the trainers of any others itself. */
#include "spec/launchers/world.h"

#include "spec/plan_values.h"
#include "spec/scripts.h"

#define SERVER_ROLE "pserver"
#define FLAG(name) "STOKER_FLAG_" name

/* As in trainer/cluster/layout.h and trainer/engine/machine.h. */
enum {
    SERVER_LIMIT = 128,
    TRAINER_LIMIT = 1024,
    THREAD_LIMIT = 256,
};

static bool is_server(const RoleSpec *role)
{
    return g_str_equal(role->name, SERVER_ROLE);
}

static bool check(const RoleList *roles, GError **error)
{
    const RoleSpec *servers = role_list_find(roles, SERVER_ROLE);
    if (!servers)
        return error_set(error, ERROR_INVALID,
                         "launcher pserver needs servers; add `roles: {pserver: {replicas: 1}, trainer: "
                         "{replicas: 2}}`");
    if (!servers->service)
        return error_set(error, ERROR_INVALID,
                         "roles.pserver: the servers are a service; leave out `service`");
    ROLE_FOREACH(role, roles) {
        if (!role->spec->run && !role->spec->argv && !role->spec->module)
            return error_set(error, ERROR_INVALID,
                             "roles.%s has no command; set `run`, as to `stoker train --config=FILE`",
                             role->name);
    }
    if (servers->replicas > SERVER_LIMIT || world_of(&(LaunchTask){.roles = roles}).processes > TRAINER_LIMIT)
        return error_set(error, ERROR_INVALID,
                         "launcher pserver runs at most %d servers and %d trainers; lower `replicas`",
                         SERVER_LIMIT, TRAINER_LIMIT);
    return role_require_one_process(roles, servers, error);
}

/* The pattern's group, where it first occurs in the command of trainer 0. To be freed, or NULL. */
static char *find_in_training(const RoleList *roles, const char *pattern)
{
    int64_t leader = world_of(&(LaunchTask){.roles = roles}).leader;
    g_autofree char *text = command_text(role_list_at_rank(roles, leader)->spec);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* The job's command is the trainers'. Servers without one of their own run the program that this names. */
static char *serve_by_default(const RoleList *roles, const RoleSpec *role)
{
    if (!is_server(role))
        return NULL;
    g_autofree char *program =
        find_in_training(roles, "(?:^|\\s)(~?/[\\w./+-]*/(?:stoker|paddle))\\s+train\\b");
    return g_strdup_printf("exec %s pserver", program ? program : "stoker");
}

static int64_t count_ports(const LaunchTask *task)
{
    return is_server(task->role);
}

/* These need be written only once, in the trainers' command. */
static void add_shared_flags(const LaunchTask *task, Buffer *plan)
{
    static const char *const names[] = {
        "ports_num", "ports_num_for_sparse", "peer_timeout", "join_timeout", "log_period_server",
    };
    for (size_t index = 0; index < G_N_ELEMENTS(names); index++) {
        g_autofree char *pattern = g_strdup_printf("^[^#\\n]*-%s[= ]+(\\d+)", names[index]);
        g_autofree char *value = find_in_training(task->roles, pattern);
        g_autofree char *capitals = g_ascii_strup(names[index], -1);
        g_autofree char *variable = g_strconcat(FLAG(""), capitals, NULL);
        if (value)
            plan_set_text(plan, PLAN_VARIABLE, variable, value);
    }
}

static void add_server(const LaunchTask *task, Buffer *plan)
{
    plan_set_reference(plan, PLAN_VARIABLE, FLAG("NICS"), VALUE_ADDRESS, OWN_TASK, 0);
    plan_set_reference(plan, PLAN_VARIABLE, FLAG("PORT"), VALUE_PORT, OWN_TASK, 0);
    plan_set_text(plan, PLAN_VARIABLE, FLAG("CONSECUTIVE_PORTS"), "false");
    add_shared_flags(task, plan);
}

static void add_trainer(const LaunchTask *task, Buffer *plan)
{
    const RoleSpec *role = task->role;
    const RoleSpec *servers = role_list_find(task->roles, SERVER_ROLE);
    size_t value = message_begin(plan, PLAN_VARIABLE);
    value_add_text(plan, FLAG("PSERVERS="));
    value_add_endpoints(plan, servers->first_rank, servers->replicas, 1, ",");
    message_end(plan, value);
    plan_set_text(plan, PLAN_VARIABLE, FLAG("SPLIT_TRAIN_LIST"), "true");
    bool has_gpus = role->devices > 0 && job_spec_device_kind(role->spec) == DEVICE_GPU;
    int64_t count = (has_gpus ? role->devices : role->spec->millicores / 1000) / role->processes;
    plan_set_number(plan, PLAN_VARIABLE, FLAG("TRAINER_COUNT"), CLAMP(count, 1, THREAD_LIMIT));
    if (has_gpus)
        plan_set_text(plan, PLAN_VARIABLE, FLAG("USE_GPU"), "true");
}

static void add_to_task(const LaunchTask *task, Buffer *plan)
{
    if (task->role->service && !is_server(task->role))
        return;
    plan_set_text(plan, PLAN_VARIABLE, "STOKER_PSERVER_SECRET", task->input->secret);
    message_add_text(plan, PLAN_SECRET, task->input->secret);
    plan_set_number(plan, PLAN_VARIABLE, FLAG("NUM_GRADIENT_SERVERS"), world_of(task).processes);
    (is_server(task->role) ? add_server : add_trainer)(task, plan);
}

static void add_to_process(const LaunchTask *task, int64_t process, Buffer *plan)
{
    const RoleSpec *role = task->role;
    if (role->service)
        return;
    plan_set_number(plan, PROCESS_VARIABLE, FLAG("TRAINER_ID"), world_of(task).first_process + process);
    if (role->devices > 0)
        plan_set_number(plan, PROCESS_VARIABLE, FLAG("GPU_ID"), process * role->devices / role->processes);
}

const Launcher pserver_launcher = {
    .name = "pserver",
    .service_role = SERVER_ROLE,
    .further_retries = "signal,network",
    .role_command = serve_by_default,
    .check = check,
    .ports = count_ports,
    .add_to_task = add_to_task,
    .add_to_process = add_to_process,
};
