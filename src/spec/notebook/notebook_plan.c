/* JupyterLab is provided at the end of the set-up phase, so that it is for the Python that `setup` has
 * chosen. src/python/provide_jupyter.py and start_jupyter.py do the work, from the variables that are set
 * here. */
#include <inttypes.h>

#include "base/embedded.h"
#include "base/text.h"
#include "spec/frameworks/framework_type.h"
#include "spec/notebook/notebook.h"
#include "spec/plan_values.h"
#include "spec/scripts.h"
#include "wire/page.h"
#include "wire/task.h"

#define PYTHON "\"$STOKER_NOTEBOOK_PYTHON\""
#define FOLDER "\"$STOKER_NOTEBOOK_FOLDER\""
#define LAYER "\"$STOKER_NOTEBOOK_LAYER\""
#define PROVIDE_COMMAND                                                 \
    PYTHON " -B " FOLDER "/installer/provide_jupyter.py --layer " LAYER \
           " --cache \"$STOKER_NOTEBOOK_CACHE\" --user " FOLDER "/../" TASK_PLAN_FILE

static void add_files(const char *folder, const EmbeddedFile *files, Buffer *plan)
{
    message_add_text(plan, PLAN_FOLDER, folder);
    for (const EmbeddedFile *file = files; file->name; file++) {
        g_autofree char *path = g_build_filename(folder, file->name, NULL);
        size_t step = message_begin(plan, PLAN_STEP);
        message_add_number(plan, STEP_KIND, STEP_WRITE);
        message_add_text(plan, STEP_PATH, path);
        message_add_bytes(plan, STEP_CONTENT, bytes_of_text(file->text));
        message_end(plan, step);
    }
}

static void add_programs(const PlanInput *input, Buffer *plan)
{
    g_autofree char *folder = g_build_filename(input->task_folder, NOTEBOOK_NAME, NULL);
    g_autofree char *installer = g_build_filename(folder, "installer", NULL);
    g_autofree char *layer = g_strconcat(input->python_layer, "-jupyter", NULL);
    add_files(folder, notebook_files, plan);
    add_files(installer, python_files, plan);
    /* A job's layer is first on its PATH. */
    bool is_named = input->spec->python && python_work(input) == PYTHON_NOTHING;
    plan_set_text(plan, PLAN_VARIABLE, "STOKER_NOTEBOOK_PYTHON", is_named ? input->spec->python : "python3");
    plan_set_text(plan, PLAN_VARIABLE, "STOKER_NOTEBOOK_FOLDER", folder);
    plan_set_text(plan, PLAN_VARIABLE, "STOKER_NOTEBOOK_LAYER", layer);
    plan_set_text(plan, PLAN_VARIABLE, "STOKER_NOTEBOOK_CACHE", input->python_cache);
    if (input->spec->image || input->is_in_container)
        message_add_text(plan, PLAN_SHARED_FOLDER, input->python_cache);
}

/* Without a Python here, the job's own `setup` may yet bring one. */
void notebook_add_to_preparation(const PlanInput *input, Buffer *plan)
{
    add_programs(input, plan);
    g_autofree char *setup = text_quote(input->cloud->setup ? input->cloud->setup : ":");
    g_autofree char *activation = g_build_filename(input->python_layer, "activate", NULL);
    g_autofree char *activate = text_quote(activation);
    g_autofree char *script =
        g_strdup_printf("set -e; eval %s; if [ -f %s ]; then . %s; fi; command -v " PYTHON
                        " >/dev/null || exit 0; exec " PROVIDE_COMMAND,
                        setup, activate, activate);
    size_t step = message_begin(plan, PLAN_STEP);
    message_add_number(plan, STEP_KIND, STEP_COMMAND);
    message_add_text(plan, STEP_TITLE, "installing JupyterLab");
    plan_add_value(plan, STEP_ARGUMENT, NULL, VALUE_SHELL);
    plan_add_value(plan, STEP_ARGUMENT, "-c", 0);
    plan_add_value(plan, STEP_ARGUMENT, script, 0);
    message_end(plan, step);
}

static void add_to_task(const LaunchTask *task, Buffer *plan)
{
    const PlanInput *input = task->input;
    add_programs(input, plan);
    plan_set_text(plan, PLAN_VARIABLE, "STOKER_NOTEBOOK_TOKEN", input->secret);
    g_autofree char *command = g_strdup_printf("stoker update %" PRId64 " -t", input->job_id);
    message_add_text(plan, PLAN_REMINDER_COMMAND, command);
    if (g_strcmp0(input->cloud->type, "slurm") == 0)
        message_add_text(plan, PLAN_REMINDER_ADVICE,
                         "save your work, since only Slurm's operators can extend it");
    message_add_number(plan, PLAN_REMINDER_BEFORE, job_spec_warn_before(input->spec));
    message_add_number(plan, PLAN_LONGEST_TIMEOUT, input->longest_timeout);
    /* JupyterLab reports the first use once it is up. */
    idleness_add_to_plan(input, plan);
    message_add_number(plan, PLAN_IDLE_AFTER_USE, true);
}

static char *start_jupyter(const LaunchTask *task G_GNUC_UNUSED)
{
    return g_strdup("exec " PYTHON " " FOLDER "/start_jupyter.py " LAYER " \"$STOKER_SCRATCH/" PAGE_FOLDER
                    "\"");
}

const Launcher notebook_launcher = {
    .name = NOTEBOOK_NAME,
    .setup =
        "command -v " PYTHON " >/dev/null || { printf 'stoker: JupyterLab needs Python, and %s was not "
        "found; choose an image that has it, or provide it with --setup or --python. `stoker shell` needs "
        "no Python\\n' " PYTHON " >&2; exit 127; }\n"
        "mkdir -p -m 700 \"$STOKER_SCRATCH/" PAGE_FOLDER "\"\n" PROVIDE_COMMAND,
    .setup_title = "setting up JupyterLab",
    .command = start_jupyter,
    .add_to_task = add_to_task,
};
