#include "spec/launchers/world.h"

#include "spec/plan_values.h"
#include "spec/plan_variables.h"
#include "spec/scripts.h"

#define WORD_BREAKS " \t\r\n;&|()\"'`\\"

World world_of(const LaunchTask *task)
{
    World world = {0};
    ROLE_FOREACH(role, task->roles) {
        if (role->service)
            continue;
        if (world.tasks == 0)
            world.leader = role->first_rank;
        if (role == task->role) {
            world.task_index = world.tasks + task->index;
            world.first_process = world.processes + task->index * role->processes;
        }
        world.tasks += role->replicas;
        world.processes += role->replicas * role->processes;
    }
    return world;
}

static bool is_one_of(const char *word, const char *const *words)
{
    const char *slash = strrchr(word, '/');
    return g_strv_contains(words, slash ? slash + 1 : word);
}

/* Up to a comment. */
static bool line_mentions(const char *line, const char *const *words)
{
    g_auto(GStrv) parts = g_strsplit_set(line, WORD_BREAKS, -1);
    for (char **part = parts; *part && **part != '#'; part++) {
        if (is_one_of(*part, words))
            return true;
    }
    return false;
}

bool role_mentions(const RoleSpec *role, const char *const *words)
{
    const JobSpec *spec = role->spec;
    g_auto(GStrv) lines = spec->run ? g_strsplit(spec->run, "\n", -1) : command_arguments(spec);
    for (char **line = lines; line && *line; line++) {
        if (line_mentions(*line, words))
            return true;
    }
    return false;
}

bool role_require_one_process(const RoleList *roles, const RoleSpec *role, GError **error)
{
    return role->processes == 1 ||
           error_set(
               error, ERROR_INVALID,
               "launcher %s runs one process in each task of the role %s; use `replicas`, not `processes`",
               roles->launcher->name, role->name);
}

void world_share_cores(const LaunchTask *task, Buffer *plan)
{
    int64_t processes = task->role->processes;
    if (processes > 1 && !plan_inherits(task->input, "OMP_NUM_THREADS"))
        plan_set_number(plan, PLAN_VARIABLE, "OMP_NUM_THREADS",
                        MAX(task->role->spec->millicores / 1000 / processes, 1));
}

void world_name_interface(const LaunchTask *task, const char *variable, Buffer *plan)
{
    if (!plan_inherits(task->input, variable))
        plan_set_reference(plan, PLAN_VARIABLE, variable, VALUE_INTERFACE, OWN_TASK, 0);
}
