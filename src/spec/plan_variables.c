#include "spec/plan_variables.h"

#include <inttypes.h>

#include "spec/plan_values.h"

#define INPUT_VARIABLE "STOKER_INPUT"
#define PROCESS_INDEX_VARIABLE "STOKER_PROCESS"

/* A variable that describes the task: its text, or else a reference for the runner to fill in. */
typedef struct TaskVariable {
    const char *name;
    const char *text;
    ValuePart reference;
} TaskVariable;

static bool sets_variable(const char *entry, const char *name)
{
    return g_str_has_prefix(entry, name) && entry[strlen(name)] == '=';
}

/* A job submitted from inside another must not pass for a part of it. */
static bool describes_a_task(const char *entry, const TaskVariable *variables)
{
    for (; variables->name; variables++) {
        if (sets_variable(entry, variables->name))
            return true;
    }
    return sets_variable(entry, PLAN_TOKEN_VARIABLE) || sets_variable(entry, INPUT_VARIABLE) ||
           sets_variable(entry, PROCESS_INDEX_VARIABLE);
}

static void add_entries(Buffer *plan, char *const *entries)
{
    for (; *entries; entries++)
        plan_add_value(plan, PLAN_VARIABLE, *entries, 0);
}

static void add_secrets(Buffer *plan, char *const *entries)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (; entries && *entries; entries++) {
        const char *equals = strchr(*entries, '=');
        plan_add_value(plan, PLAN_VARIABLE, *entries, 0);
        message_add_text(plan, PLAN_SECRET, equals + 1);
        g_string_append_printf(names, "%s%.*s", names->len ? "," : "", (int)(equals - *entries), *entries);
    }
    if (names->len > 0)
        plan_set_text(plan, PLAN_VARIABLE, PLAN_SECRETS_VARIABLE, names->str);
}

bool plan_inherits(const PlanInput *input, const char *name)
{
    return g_environ_getenv((char **)input->inherited, name) != NULL;
}

static void add_inherited(const PlanInput *input, const TaskVariable *variables, Buffer *plan)
{
    if (!input->inherited)
        message_add_number(plan, PLAN_KEEP_ENVIRONMENT, true);
    for (const char *const *entry = input->inherited; entry && *entry; entry++) {
        if (strchr(*entry, '=') && !describes_a_task(*entry, variables))
            plan_add_value(plan, PLAN_VARIABLE, *entry, 0);
    }
    if (!plan_inherits(input, "PYTHONUNBUFFERED"))
        plan_set_text(plan, PLAN_VARIABLE, "PYTHONUNBUFFERED", "1");
}

void plan_add_variables(const LaunchTask *task, const Launcher *launcher, Buffer *plan)
{
    const PlanInput *input = task->input;
    g_autofree char *job_id = g_strdup_printf("%" PRId64, input->job_id);
    g_autofree char *attempt = g_strdup_printf("%" PRId64, input->attempt);
    g_autofree char *index = g_strdup_printf("%" PRId64, task->index);
    g_autofree char *rank = g_strdup_printf("%" PRId64, task->rank);
    g_autofree char *size = g_strdup_printf("%" PRId64, task->roles->size);
    const TaskVariable variables[] = {
        {"PWD", .text = input->workdir},
        {"STOKER_JOB_ID", .text = job_id},
        {"STOKER_JOB_NAME", .text = input->job_name},
        {"STOKER_ATTEMPT", .text = attempt},
        {"STOKER_ROLE", .text = task->role->name},
        {"STOKER_ROLE_INDEX", .text = index},
        {"STOKER_RANK", .text = rank},
        {"STOKER_SIZE", .text = size},
        {"STOKER_HOSTS", .reference = task->roles->size > 1 ? VALUE_HOSTS : VALUE_HOST},
        {"STOKER_SCRATCH", .reference = VALUE_SCRATCH},
        {"STOKER_METRICS", .reference = VALUE_METRICS},
        {"STOKER_OUTPUT", .text = input->output},
        {"STOKER_USERHOME", .text = input->user_home},
        {"STOKER_GDATA", .text = input->gdata},
        {0},
    };
    add_inherited(input, variables, plan);
    if (launcher && launcher->add_to_task)
        launcher->add_to_task(task, plan);
    if (input->input)
        plan_set_text(plan, PLAN_VARIABLE, INPUT_VARIABLE, input->input);
    add_entries(plan, input->cloud->env);
    add_entries(plan, input->spec->env);
    add_secrets(plan, input->secrets);
    for (const TaskVariable *variable = variables; variable->name; variable++) {
        g_autofree char *entry = g_strconcat(variable->name, "=", variable->text, NULL);
        plan_add_value(plan, PLAN_VARIABLE, entry, variable->reference);
    }
}

void plan_add_process_variables(const LaunchTask *task, int64_t process, Buffer *plan)
{
    const Launcher *launcher = task->roles->launcher;
    if (task->role->spec->processes != SPEC_UNSET || launcher->process_per_device)
        plan_set_number(plan, PROCESS_VARIABLE, PROCESS_INDEX_VARIABLE, process);
    if (launcher->add_to_process)
        launcher->add_to_process(task, process, plan);
}
