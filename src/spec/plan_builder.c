/* Lays out a job's plan: its variables, its steps of preparation, its process and its limits. */
#include "spec/plan_builder.h"

#include <inttypes.h>

#include "base/embedded.h"
#include "spec/container_values.h"
#include "spec/plan_devices.h"
#include "spec/scripts.h"
#include "wire/message.h"
#include "wire/plan.h"

enum {
    OWNER_PATIENCE = 60 * 1000,
};

/* A variable that describes the task: its text, or else a reference for the runner to fill in. */
typedef struct TaskVariable {
    const char *name;
    const char *text;
    ValuePart reference;
} TaskVariable;

/* The literal, if any, and then the reference, if any. */
static void add_value(Buffer *plan, unsigned tag, const char *literal, ValuePart reference)
{
    size_t value = message_begin(plan, tag);
    message_add_text(plan, VALUE_LITERAL, literal);
    if (reference)
        message_add_bytes(plan, reference, bytes_of_text(""));
    message_end(plan, value);
}

static void add_literals(Buffer *plan, unsigned tag, char *const *texts)
{
    for (; *texts; texts++)
        add_value(plan, tag, *texts, 0);
}

static void add_shell_command(Buffer *plan, unsigned tag, const char *code)
{
    add_value(plan, tag, NULL, VALUE_SHELL);
    add_value(plan, tag, "-c", 0);
    add_value(plan, tag, code, 0);
}

static void add_number_if(bool wanted, Buffer *plan, unsigned tag, int64_t number)
{
    if (wanted)
        message_add_number(plan, tag, number);
}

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
    return sets_variable(entry, PLAN_TOKEN_VARIABLE);
}

static void add_variables(const PlanInput *input, Buffer *plan)
{
    g_autofree char *job_id = g_strdup_printf("%" PRId64, input->job_id);
    g_autofree char *attempt = g_strdup_printf("%" PRId64, input->attempt);
    const TaskVariable variables[] = {
        {"PWD", .text = input->workdir},
        {"STOKER_JOB_ID", .text = job_id},
        {"STOKER_JOB_NAME", .text = input->job_name},
        {"STOKER_ATTEMPT", .text = attempt},
        {"STOKER_ROLE", .text = "main"},
        {"STOKER_ROLE_INDEX", .text = "0"},
        {"STOKER_RANK", .text = "0"},
        {"STOKER_SIZE", .text = "1"},
        {"STOKER_HOSTS", .reference = VALUE_HOST},
        {"STOKER_SCRATCH", .reference = VALUE_SCRATCH},
        {"STOKER_OUTPUT", .text = input->output},
        {0},
    };
    add_number_if(!input->inherited, plan, PLAN_KEEP_ENVIRONMENT, true);
    for (const char *const *entry = input->inherited; entry && *entry; entry++) {
        if (strchr(*entry, '=') && !describes_a_task(*entry, variables))
            add_value(plan, PLAN_VARIABLE, *entry, 0);
    }
    if (!g_environ_getenv((char **)input->inherited, "PYTHONUNBUFFERED"))
        add_value(plan, PLAN_VARIABLE, "PYTHONUNBUFFERED=1", 0);
    add_literals(plan, PLAN_VARIABLE, input->cloud->env);
    add_literals(plan, PLAN_VARIABLE, input->spec->env);
    for (const TaskVariable *variable = variables; variable->name; variable++) {
        g_autofree char *entry = g_strconcat(variable->name, "=", variable->text, NULL);
        add_value(plan, PLAN_VARIABLE, entry, variable->reference);
    }
}

static size_t begin_step(Buffer *plan, StepKind kind, const char *title)
{
    size_t step = message_begin(plan, PLAN_STEP);
    message_add_number(plan, STEP_KIND, kind);
    message_add_text(plan, STEP_TITLE, title);
    return step;
}

static void add_unpack_step(const PlanInput *input, Buffer *plan)
{
    size_t step = begin_step(plan, STEP_UNPACK, "unpacking the package");
    message_add_text(plan, STEP_PATH, input->workdir);
    message_add_text(plan, STEP_PACKAGE, input->package);
    message_add_text(plan, STEP_BLOBS, input->blobs);
    message_end(plan, step);
}

static void add_python_steps(const PlanInput *input, Buffer *plan)
{
    g_autofree char *folder = g_build_filename(input->task_folder, "installer", NULL);
    message_add_text(plan, PLAN_FOLDER, folder);
    for (const EmbeddedFile *file = python_files; file->name; file++) {
        g_autofree char *path = g_build_filename(folder, file->name, NULL);
        size_t step = begin_step(plan, STEP_WRITE, NULL);
        message_add_text(plan, STEP_PATH, path);
        message_add_bytes(plan, STEP_CONTENT, bytes_of_text(file->text));
        message_end(plan, step);
    }
    g_autofree char *script = installer_script(input, folder);
    size_t step = begin_step(plan, STEP_COMMAND,
                             python_work(input) == PYTHON_INSTALL ? "installing Python packages" : NULL);
    add_shell_command(plan, STEP_ARGUMENT, script);
    message_end(plan, step);
}

static void add_process(const PlanInput *input, Buffer *plan)
{
    const JobSpec *spec = input->spec;
    bool has_setup = spec->setup || input->cloud->setup;
    size_t process = message_begin(plan, PLAN_PROCESS);
    if (has_setup || python_work(input) != PYTHON_NOTHING) {
        g_autofree char *script = process_script(input);
        add_shell_command(plan, PROCESS_ARGUMENT, script);
        message_add_text(plan, PROCESS_SETUP_TITLE,
                         has_setup ? "running setup" : "activating the environment");
    } else if (spec->run) {
        add_shell_command(plan, PROCESS_ARGUMENT, spec->run);
    } else {
        g_auto(GStrv) arguments = command_arguments(spec);
        add_literals(plan, PROCESS_ARGUMENT, arguments);
    }
    message_end(plan, process);
}

static void add_limits(const PlanInput *input, Buffer *plan)
{
    const JobSpec *spec = input->spec;
    add_number_if(spec->millicores > 0, plan, PLAN_MILLICORES, spec->millicores);
    add_number_if(spec->memory > 0, plan, PLAN_MEMORY, spec->memory);
    message_add_text(plan, PLAN_SCHEDULER, input->scheduler);
    add_number_if(input->timeout > 0, plan, PLAN_TIMEOUT, input->timeout);
    message_add_number(plan, PLAN_GRACE, job_spec_grace(spec));
    add_number_if(input->open_files != SPEC_UNSET, plan, PLAN_OPEN_FILES, input->open_files);
}

static void add_container(const PlanInput *input, Buffer *plan)
{
    const JobSpec *spec = input->spec;
    message_add_text(plan, PLAN_IMAGE, spec->image);
    g_autofree char *variable = g_strconcat("STOKER_IMAGE=", spec->image, NULL);
    add_value(plan, PLAN_VARIABLE, variable, 0);
    message_add_text(plan, PLAN_OWN_FOLDER, input->folder);
    if (!g_str_equal(input->files, input->folder))
        message_add_text(plan, PLAN_OWN_FOLDER, input->files);
    if (python_work(input) != PYTHON_NOTHING)
        message_add_text(plan, PLAN_SHARED_FOLDER, input->python_cache);
    if (!input->package && !g_str_equal(input->workdir, "/"))
        message_add_text(plan, PLAN_SHARED_FOLDER, input->workdir);
    for (guint index = 0; spec->mounts && index < spec->mounts->len; index++) {
        const Mount *mount = spec->mounts->pdata[index];
        message_add_text(plan, PLAN_SHARED_FOLDER, mount->read_only ? NULL : mount->target);
    }
}

bool plan_needs_preparation(const PlanInput *input)
{
    return input->cloud->install_on_login == 1 && python_work(input) == PYTHON_INSTALL;
}

/* All but the limits, the installer and the process. */
static void begin_plan(const PlanInput *input, Buffer *plan)
{
    message_add_number(plan, PLAN_VERSION, PLAN_FORMAT);
    message_add_text(plan, PLAN_TOKEN, input->token);
    message_add_text(plan, PLAN_FOLDER, input->output);
    message_add_text(plan, PLAN_SCRATCH_PARENT, input->scratch_parent);
    message_add_text(plan, PLAN_WORKDIR, input->workdir);
    add_number_if(input->log_limit > 0, plan, PLAN_LOG_LIMIT, input->log_limit);
    add_number_if(input->umask != SPEC_UNSET, plan, PLAN_UMASK, input->umask);
    add_variables(input, plan);
    plan_add_devices(input, plan);
    if (input->spec->image)
        add_container(input, plan);
    if (input->package)
        add_unpack_step(input, plan);
}

void plan_build_preparation(const PlanInput *input, Buffer *plan)
{
    begin_plan(input, plan);
    message_add_text(plan, PLAN_LOG_FOLDER, input->task_folder);
    add_python_steps(input, plan);
}

void plan_build(const PlanInput *input, Buffer *plan)
{
    begin_plan(input, plan);
    add_number_if(input->scheduler != NULL, plan, PLAN_OPEN_PORT, true);
    add_number_if(input->spec->interactive == 1, plan, PLAN_OWNER_PATIENCE, OWNER_PATIENCE);
    add_limits(input, plan);
    if (python_work(input) != PYTHON_NOTHING && !plan_needs_preparation(input))
        add_python_steps(input, plan);
    add_process(input, plan);
}
