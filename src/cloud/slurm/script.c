/* The batch script. With one task it becomes the runner. For a gang it runs an srun for each component, whose
 * tasks become the runners. */
#include <inttypes.h>

#include "base/text.h"
#include "cloud/container/apptainer.h"
#include "cloud/dataset_places.h"
#include "cloud/slurm/layout.h"
#include "cloud/slurm/request.h"
#include "wire/delegate.h"

/* Apptainer lets in only the variables that are named to it. */
static const char admit_variables[] =
    "for name in $(env | grep -Eo \"^(SLURM_[A-Z0-9_]+|[A-Z_]+_VISIBLE_DEVICES)=\" | tr -d =); do\n"
    "    eval \"export APPTAINERENV_$name=\\\"\\$$name\\\"\"\n"
    "done\n";

/* A task that has the allocation to itself may run steps in it. */
static const char name_delegate[] =
    "export " DELEGATE_NAME_VARIABLE "=srun\n"
    "export " DELEGATE_TERM_VARIABLE "='exec scancel --signal=TERM \"$SLURM_JOB_ID\"'\n";

/* These describe the script's own node and component, and srun would hand them to every other. */
static const char forget_variables[] =
    "unset CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK SLURM_GPUS_ON_NODE\n";
static const char forget_first_component[] =
    "unset SLURM_MEM_PER_CPU SLURM_MEM_PER_NODE SLURM_CPUS_PER_TASK SLURM_GPUS_PER_TASK SLURM_TRES_PER_TASK \\\n"
    "    SLURM_NTASKS_PER_NODE\n";

/* The runners decide when the gang ends, whatever the site's defaults are. */
static const char *const srun_words[] = {"srun", "--wait=0", "--kill-on-bad-exit=0", "--mpi=none",
                                         "--input=none"};

static char *quoted_runner(const Placement *placement)
{
    return text_quote(site_fact(placement->site, NODE_RUNNER));
}

/* Shell code that lacks only the task folder. */
static char *runner_command(const Placement *placement, const JobSpec *spec)
{
    g_auto(GStrv) words = spec->image ? apptainer_command(placement, spec)
                                      : g_strdupv((char *[]){(char *)site_fact(placement->site, NODE_RUNNER),
                                                             "run", (char *)placement->task_folder, NULL});
    g_clear_pointer(&words[g_strv_length(words) - 1], g_free);
    return text_join_arguments((const char *const *)words);
}

static void append_single_task(GString *script, const Placement *placement, const JobSpec *spec)
{
    g_autofree char *command = runner_command(placement, spec);
    g_autofree char *folder = text_quote(placement->task_folder);
    g_autofree char *preparation = datasets_prepare_node(placement, spec);
    g_string_append(script, preparation);
    g_string_append_printf(script, "%sexec %s %s\n", spec->image ? admit_variables : name_delegate, command,
                           folder);
}

/* Slurm's list shows nothing of one task of many that never starts. So if Apptainer fails, a runner outside
 * it reports that. The shell outlasts a TERM, or Slurm would take the task to have ended. */
static void append_role(GString *code, const Placement *placement, const JobSpec *spec)
{
    g_autofree char *command = runner_command(placement, spec);
    g_autofree char *runner = quoted_runner(placement);
    g_autofree char *preparation = datasets_prepare_node(placement, spec);
    g_string_append(code, preparation);
    if (spec->image)
        g_string_append_printf(code,
                               "trap : TERM\n%swords=$(%s \"$1\" 2>&1) && exit\n"
                               "exec %s fail \"$1\" \"Apptainer failed: $words\"\n",
                               admit_variables, command, runner);
    else
        g_string_append_printf(code, "exec %s \"$1\"\n", command);
}

/* What each task of a component runs, with the task folders as its arguments. */
static char *task_code(Gang gang, const GPtrArray *tasks)
{
    GString *code = g_string_new("shift \"$SLURM_PROCID\"\n");
    for (guint place = 0; place < tasks->len;) {
        const Task *first = tasks->pdata[place];
        place += (guint)first->role->replicas;
        bool is_last = place == tasks->len;
        if (!is_last)
            g_string_append_printf(code, "if [ \"$SLURM_PROCID\" -lt %u ]; then\n", place);
        append_role(code, gang.placements[first->rank], gang.specs[first->rank]);
        g_string_append(code, is_last ? "" : "fi\n");
    }
    return g_string_free(code, FALSE);
}

static void append_srun(GString *script, Gang gang, int64_t component, bool is_heterogeneous)
{
    g_autoptr(GPtrArray) tasks = layout_tasks(gang.placements[0]->job, component);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    for (size_t index = 0; index < G_N_ELEMENTS(srun_words); index++)
        g_ptr_array_add(words, g_strdup(srun_words[index]));
    if (is_heterogeneous)
        g_ptr_array_add(words, g_strdup_printf("--het-group=%" PRId64, component));
    request_add_component(words, gang, tasks);
    g_ptr_array_add(words, g_strdup("/bin/sh"));
    g_ptr_array_add(words, g_strdup("-c"));
    g_ptr_array_add(words, task_code(gang, tasks));
    g_ptr_array_add(words, g_strdup("stoker-task"));
    for (guint place = 0; place < tasks->len; place++)
        g_ptr_array_add(words,
                        g_strdup(gang.placements[((const Task *)tasks->pdata[place])->rank]->task_folder));
    g_ptr_array_add(words, NULL);
    g_autofree char *command = text_join_arguments((const char *const *)words->pdata);
    g_string_append_printf(script, "%s &\n", command);
}

char *request_script(Gang gang)
{
    const Job *job = gang.placements[0]->job;
    GString *script = g_string_new("#!/bin/sh\n");
    if (job->size == 1) {
        append_single_task(script, gang.placements[0], gang.specs[0]);
        return g_string_free(script, FALSE);
    }
    int64_t count = layout_component_count(job);
    g_string_append(script, forget_variables);
    g_string_append(script, count > 1 ? forget_first_component : "");
    for (int64_t component = 0; component < count; component++)
        append_srun(script, gang, component, count > 1);
    return g_string_free(g_string_append(script, "wait\n"), FALSE);
}
