/* Lays out a job's plan: its steps of preparation, its gang, its processes and its limits. */
#include "spec/plan_builder.h"

#include <inttypes.h>

#include "base/embedded.h"
#include "base/files.h"
#include "base/units.h"
#include "spec/container_values.h"
#include "spec/frameworks/framework_type.h"
#include "spec/notebook/notebook.h"
#include "spec/plan_devices.h"
#include "spec/plan_values.h"
#include "spec/plan_variables.h"
#include "spec/scripts.h"
#include "wire/gang.h"
#include "wire/task.h"

enum {
    OWNER_PATIENCE = 60 * 1000,
    WARNING_SPAN = 15 * 60 * 1000,
};

/* What programs say when a peer has gone: the C library, Python, gloo, NCCL, gRPC and JAX. */
static const char *const echoes[] = {
    "connection reset",      "connection closed", "connection refused", "connection aborted",
    "ConnectionResetError",  "broken pipe",       "BrokenPipeError",    "EOFError",
    "remote process exited", "socket closed",     "another task died",
};

static void add_literals(Buffer *plan, unsigned tag, char *const *texts)
{
    for (; *texts; texts++)
        plan_add_value(plan, tag, *texts, 0);
}

static void add_shell_command(Buffer *plan, unsigned tag, const char *code)
{
    plan_add_value(plan, tag, NULL, VALUE_SHELL);
    plan_add_value(plan, tag, "-c", 0);
    plan_add_value(plan, tag, code, 0);
}

static void add_number_if(bool wanted, Buffer *plan, unsigned tag, int64_t number)
{
    if (wanted)
        message_add_number(plan, tag, number);
}

static size_t begin_step(Buffer *plan, StepKind kind, const char *title)
{
    size_t step = message_begin(plan, PLAN_STEP);
    message_add_number(plan, STEP_KIND, kind);
    message_add_text(plan, STEP_TITLE, title);
    return step;
}

/* Tasks that share the job's folder leave the step to one of them. */
static void add_claim(const PlanInput *input, const char *what, Buffer *plan)
{
    g_autofree char *path = input->meeting_file ? g_strconcat(input->meeting_file, ".", what, NULL) : NULL;
    message_add_text(plan, STEP_ONCE, path);
}

static void add_unpack_step(const PlanInput *input, Buffer *plan)
{
    size_t step = begin_step(plan, STEP_UNPACK, "unpacking the package");
    message_add_text(plan, STEP_PATH, input->workdir);
    message_add_text(plan, STEP_PACKAGE, input->package);
    message_add_text(plan, STEP_BLOBS, input->blobs);
    add_claim(input, "unpack", plan);
    message_end(plan, step);
}

static void add_upload_step(const PlanInput *input, Buffer *plan)
{
    g_autofree char *script = upload_script(input);
    size_t step = begin_step(plan, STEP_COMMAND, "putting the uploads in place");
    add_shell_command(plan, STEP_ARGUMENT, script);
    add_claim(input, "upload", plan);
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
    g_autofree char *layer_name = g_path_get_basename(input->python_layer);
    add_claim(input, layer_name, plan);
    message_end(plan, step);
}

static const RoleSpec *first_with_image(const RoleList *roles, const char *image)
{
    const RoleSpec *role = roles->roles;
    while (g_strcmp0(role->spec->image, image) != 0)
        role++;
    return role;
}

/* Each image has a layer of its own, but all build in one copy of the package. So they take turns. */
static void add_installation(const LaunchTask *task, Buffer *plan)
{
    const RoleSpec *own_turn = first_with_image(task->roles, task->role->spec->image);
    ROLE_FOREACH(role, task->roles) {
        if (role == own_turn)
            add_python_steps(task->input, plan);
        else if (role == first_with_image(task->roles, role->spec->image))
            message_end(plan, begin_step(plan, STEP_WAIT, NULL));
    }
}

/* The first process runs the set-up, and the others start from what that left. */
static void add_command(const PlanInput *input, bool is_first, Buffer *plan)
{
    const JobSpec *spec = input->spec;
    bool has_setup = spec->setup || input->cloud->setup;
    const Launcher *launcher = input->roles->launcher;
    if (has_setup || launcher->setup || python_work(input) != PYTHON_NOTHING) {
        g_autofree char *script = is_first ? process_script(input) : command_script(input);
        add_shell_command(plan, PROCESS_ARGUMENT, script);
        const char *title = has_setup ? "running setup" : "activating the environment";
        if (is_first)
            message_add_text(plan, PROCESS_SETUP_TITLE, launcher->setup ? launcher->setup_title : title);
    } else if (spec->run) {
        add_shell_command(plan, PROCESS_ARGUMENT, spec->run);
    } else {
        g_auto(GStrv) arguments = command_arguments(spec);
        add_literals(plan, PROCESS_ARGUMENT, arguments);
    }
}

static void add_processes(const LaunchTask *task, Buffer *plan)
{
    const Launcher *launcher = task->roles->launcher;
    g_autofree char *code = launcher->command ? launcher->command(task) : NULL;
    JobSpec spec = *task->input->spec;
    spec.run = code ? code : spec.run;
    PlanInput input = *task->input;
    input.spec = &spec;
    int count = (int)role_list_started(task->roles, task->rank);
    for (int index = 0; index < count; index++) {
        size_t process = message_begin(plan, PLAN_PROCESS);
        add_command(&input, index == 0, plan);
        plan_add_process_variables(task, index, plan);
        g_autofree char *prefix = count > 1 ? g_strdup_printf(LOG_PROCESS_PREFIX, index) : NULL;
        message_add_text(plan, PROCESS_LOG_PREFIX, prefix);
        message_end(plan, process);
    }
}

/* The driver is the first of its role. */
static void add_ending_rule(const RoleList *roles, Buffer *plan)
{
    int64_t driver = roles->launcher->driver ? roles->launcher->driver(roles) : -1;
    ROLE_FOREACH(role, roles) {
        RoleTally tally = role_tally(role);
        if (role->first_rank == driver) {
            ending_rule_add_role(plan, GANG_ROLE, (RoleTally){.count = 1});
            tally.count--;
        }
        tally.is_service = tally.is_service || driver >= 0;
        ending_rule_add_role(plan, GANG_ROLE, tally);
    }
}

static void add_gang(const PlanInput *input, Buffer *plan)
{
    size_t gang = message_begin(plan, PLAN_GANG);
    message_add_number(plan, GANG_RANK, input->rank);
    add_ending_rule(input->roles, plan);
    message_add_text(plan, GANG_MEETING_FILE, input->meeting_file);
    add_number_if(input->is_local, plan, GANG_IS_LOCAL, true);
    message_add_number(plan, GANG_PATIENCE, job_spec_start_timeout(input->spec));
    message_end(plan, gang);
}

static void add_echoes(const PlanInput *input, Buffer *plan)
{
    for (size_t index = 0; input->roles->processes > 1 && index < G_N_ELEMENTS(echoes); index++)
        message_add_text(plan, PLAN_ECHO, echoes[index]);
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

static void add_duration(Buffer *plan, PlanField number_tag, PlanField text_tag, int64_t milliseconds)
{
    g_autofree char *text = milliseconds > 0 ? duration_format(milliseconds) : NULL;
    add_number_if(text != NULL, plan, number_tag, milliseconds);
    message_add_text(plan, text_tag, text);
}

static void add_watching(const PlanInput *input, Buffer *plan)
{
    const JobSpec *spec = input->spec;
    message_add_text(plan, PLAN_PRIVATE_FOLDER, input->output);
    message_add_text(plan, PLAN_PRIVATE_FOLDER, input->package ? input->workdir : NULL);
    add_number_if(input->neighbours > 0, plan, PLAN_NEIGHBOURS, input->neighbours);
    add_duration(plan, PLAN_HANG_TIMEOUT, PLAN_HANG_TEXT, spec->hang_timeout);
    add_duration(plan, PLAN_WARNING_SPAN, PLAN_WARNING_SPAN_TEXT,
                 spec->hang_timeout > 0 ? MIN(spec->hang_timeout, WARNING_SPAN) : WARNING_SPAN);
    if (spec->warn_signal <= 0)
        return;
    message_add_number(plan, PLAN_WARN_SIGNAL, spec->warn_signal);
    message_add_text(plan, PLAN_WARN_NAME, sigabbrev_np((int)spec->warn_signal));
    message_add_number(plan, PLAN_WARN_BEFORE, job_spec_warn_before(spec));
}

static void add_container(const PlanInput *input, Buffer *plan)
{
    const JobSpec *spec = input->spec;
    message_add_text(plan, PLAN_IMAGE, spec->image);
    add_number_if(spec->shm > 0, plan, PLAN_SHM_IS_LIMITED, true);
    g_autofree char *variable = g_strconcat("STOKER_IMAGE=", spec->image, NULL);
    plan_add_value(plan, PLAN_VARIABLE, variable, 0);
}

/* Those in which the job can leave files as the container's root. */
static void add_host_folders(const PlanInput *input, Buffer *plan)
{
    const JobSpec *spec = input->spec;
    message_add_text(plan, PLAN_OWN_FOLDER, input->folder);
    if (!g_str_equal(input->files, input->folder))
        message_add_text(plan, PLAN_OWN_FOLDER, input->files);
    if (python_work(input) != PYTHON_NOTHING)
        message_add_text(plan, PLAN_SHARED_FOLDER, input->python_cache);
    message_add_text(plan, PLAN_SHARED_FOLDER, input->user_home);
    bool works_in_home = input->user_home && path_is_within(input->workdir, input->user_home);
    if (!input->package && !g_str_equal(input->workdir, "/") && !works_in_home)
        message_add_text(plan, PLAN_SHARED_FOLDER, input->workdir);
    for (guint index = 0; spec->mounts && index < spec->mounts->len; index++) {
        const Mount *mount = spec->mounts->pdata[index];
        message_add_text(plan, PLAN_SHARED_FOLDER, mount->read_only ? NULL : mount->target);
    }
}

static void add_datasets(const PlanInput *input, Buffer *plan)
{
    if (input->staging.size > 0)
        message_add_bytes(plan, PLAN_STAGING, input->staging);
    int64_t index = 0;
    DATASET_FOREACH(dataset, input->spec->datasets) {
        g_autofree char *variable = dataset_variable(dataset);
        plan_set_reference(plan, PLAN_VARIABLE, variable, VALUE_DATASET, OWN_TASK, index++);
    }
}

bool plan_needs_preparation(const PlanInput *input)
{
    return input->cloud->install_on_login == 1 &&
           (python_work(input) == PYTHON_INSTALL || input->spec->notebook == 1);
}

static LaunchTask describe_task(const PlanInput *input)
{
    const RoleSpec *role = role_list_at_rank(input->roles, input->rank);
    return (LaunchTask){input, input->roles, role, input->rank, input->rank - role->first_rank};
}

/* What a preparation's plan has too. That has no peers, and so no launcher. */
static void begin_plan(const LaunchTask *task, const Launcher *launcher, Buffer *plan)
{
    const PlanInput *input = task->input;
    message_add_number(plan, PLAN_VERSION, PLAN_FORMAT);
    message_add_text(plan, PLAN_TOKEN, input->token);
    message_add_text(plan, PLAN_FOLDER, input->output);
    message_add_text(plan, PLAN_FOLDER, input->input);
    message_add_text(plan, PLAN_SCRATCH_PARENT, input->scratch_parent);
    message_add_text(plan, PLAN_WORKDIR, input->workdir);
    add_number_if(input->log_limit > 0, plan, PLAN_LOG_LIMIT, input->log_limit);
    add_number_if(input->umask != SPEC_UNSET, plan, PLAN_UMASK, input->umask);
    plan_add_variables(task, launcher, plan);
    if (input->spec->image)
        add_container(input, plan);
    if (input->spec->image || input->is_in_container)
        add_host_folders(input, plan);
    if (input->package)
        add_unpack_step(input, plan);
    if (input->spec->upload)
        add_upload_step(input, plan);
}

void plan_build_preparation(const PlanInput *input, Buffer *plan)
{
    PlanInput alone = *input;
    alone.meeting_file = NULL;
    LaunchTask task = describe_task(&alone);
    begin_plan(&task, NULL, plan);
    message_add_text(plan, PLAN_LOG_FOLDER, input->task_folder);
    if (python_work(input) != PYTHON_NOTHING)
        add_python_steps(&alone, plan);
    if (input->spec->notebook == 1)
        notebook_add_to_preparation(&alone, plan);
}

void plan_build(const PlanInput *input, Buffer *plan)
{
    LaunchTask task = describe_task(input);
    const Launcher *launcher = input->roles->launcher;
    begin_plan(&task, launcher, plan);
    plan_add_devices(input, plan);
    add_datasets(input, plan);
    if (input->roles->size > 1)
        add_gang(input, plan);
    add_echoes(input, plan);
    if (launcher->ports)
        message_add_number(plan, PLAN_PORT_COUNT, launcher->ports(&task));
    add_number_if(launcher->setup != NULL, plan, PLAN_PORTS_FOR_SETUP, true);
    add_number_if(input->scheduler != NULL, plan, PLAN_OPEN_PORT, true);
    add_number_if(input->spec->interactive == 1, plan, PLAN_OWNER_PATIENCE, OWNER_PATIENCE);
    add_limits(input, plan);
    add_watching(input, plan);
    framework_add_to_plan(input, plan);
    if (python_work(input) != PYTHON_NOTHING && !plan_needs_preparation(input))
        add_installation(&task, plan);
    add_processes(&task, plan);
}
