#include "cloud/slurm/request.h"

#include <inttypes.h>

#include "cloud/slurm/cluster.h"
#include "cloud/slurm/layout.h"

#define EXCLUDE_OPTION "--exclude="
#define GRES_OPTION "--gres="

enum {
    MEBIBYTE = 1024 * 1024,
};

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

const char *request_partition_of(const CloudConfig *config, const JobSpec *spec, const char *group)
{
    return either(group, either(spec->slurm.partition, config->slurm.partition));
}

const char *request_partition(Gang gang)
{
    const Placement *placement = gang.placements[0];
    return request_partition_of(placement->site->cloud->config, gang.specs[0], placement->job->group);
}

static void add_text(GPtrArray *arguments, const char *option, const char *value)
{
    if (value)
        g_ptr_array_add(arguments, g_strconcat(option, value, NULL));
}

/* In whole units, rounded up; nothing for an amount of 0 or less. */
static void add_amount(GPtrArray *arguments, const char *option, int64_t amount, int64_t unit,
                       const char *suffix)
{
    if (amount > 0)
        g_ptr_array_add(arguments,
                        g_strdup_printf("%s%" PRId64 "%s", option, (amount + unit - 1) / unit, suffix));
}

static void add_all(GPtrArray *arguments, char *const *words)
{
    for (; words && *words; words++)
        g_ptr_array_add(arguments, g_strdup(*words));
}

/* COUNT or TYPE:COUNT; NULL if the task asks for no device. */
static char *describe_devices(const Placement *placement, const JobSpec *spec)
{
    const Role *role = placement->task->role;
    int64_t count = role->npus + role->milligpus / WHOLE_DEVICE;
    const char *usual = either(spec->slurm.gpu_type, placement->site->cloud->config->slurm.gpu_type);
    const char *type = either(role->device_model, role->npus ? NULL : usual);
    return count ? g_strdup_printf("%s%s%" PRId64, either(type, ""), type ? ":" : "", count) : NULL;
}

/* Its value, or NULL. */
static const char *last_option(const GPtrArray *arguments, const char *option)
{
    const char *value = NULL;
    for (guint index = 0; index < arguments->len; index++) {
        if (g_str_has_prefix(arguments->pdata[index], option))
            value = (const char *)arguments->pdata[index] + strlen(option);
    }
    return value;
}

/* For each node. Only the last --gres counts, so this one repeats what an earlier one asks for. */
static void add_gres(GPtrArray *arguments, const Role *role, const char *devices)
{
    const char *others = last_option(arguments, GRES_OPTION);
    g_ptr_array_add(arguments, g_strdup_printf(GRES_OPTION "%s:%s%s%s", role->npus ? "npu" : "gpu", devices,
                                               others ? "," : "", either(others, "")));
}

static void add_options(GPtrArray *arguments, const SlurmOptions *options)
{
    add_all(arguments, options->options);
    add_text(arguments, "--account=", options->account);
    add_text(arguments, "--qos=", options->qos);
    add_text(arguments, "--constraint=", options->constraint);
    add_text(arguments, EXCLUDE_OPTION, options->exclude);
}

/* Slurm mostly knows a node by the first part of its host's name. Only the last --exclude counts. */
static void add_exclusions(GPtrArray *arguments, const Job *job, const GList *drained)
{
    if (!job->suspects && !drained)
        return;
    GString *option = g_string_new(last_option(arguments, EXCLUDE_OPTION));
    for (size_t index = 0; index < json_array_size(job->suspects); index++) {
        g_autofree char *host = json_to_bytes(json_array_get(job->suspects, index));
        g_string_append_printf(option, "%s%.*s", option->len ? "," : "", (int)strcspn(host, "."), host);
    }
    for (; drained; drained = drained->next)
        g_string_append_printf(option, "%s%s", option->len ? "," : "", (const char *)drained->data);
    g_ptr_array_add(arguments, g_string_free(g_string_prepend(option, EXCLUDE_OPTION), FALSE));
}

/* One core is also what a task reserves that asks for nothing, and then the site's default is better. */
static bool asks_for_cores(const Role *role, const JobSpec *spec)
{
    return spec->millicores != SPEC_UNSET || role->millicores > 1000;
}

/* Amounts for each node, since the task may be a script that asks for several and runs srun itself. */
static void add_single_task(GPtrArray *arguments, const Placement *placement, const JobSpec *spec)
{
    const Role *role = placement->task->role;
    if (asks_for_cores(role, spec))
        add_amount(arguments, "--cpus-per-task=", layout_cores(role), 1, "");
    add_amount(arguments, "--mem=", role->memory, MEBIBYTE, "M");
    g_autofree char *devices = describe_devices(placement, spec);
    if (devices)
        add_gres(arguments, role, devices);
}

/* Amounts for each task, so that Slurm may put any number of them on a node. */
void request_add_component(GPtrArray *arguments, Gang gang, const GPtrArray *tasks)
{
    const Task *first = tasks->pdata[0];
    const Role *role = first->role;
    int64_t cores = MAX(layout_cores(role), 1);
    add_amount(arguments, "--ntasks=", tasks->len, 1, "");
    if (role->memory > 0 || asks_for_cores(role, gang.specs[first->rank]))
        add_amount(arguments, "--cpus-per-task=", cores, 1, "");
    add_amount(arguments, "--mem-per-cpu=", role->memory, cores * MEBIBYTE, "M");
    g_autofree char *devices = describe_devices(gang.placements[first->rank], gang.specs[first->rank]);
    if (role->npus == 0) {
        add_text(arguments, "--gpus-per-task=", devices);
        return;
    }
    /* Only GPUs can be asked for by the task. */
    add_text(arguments, "--ntasks-per-node=", "1");
    add_gres(arguments, role, devices);
}

/* To Slurm this is a pattern: "%%" is a percent sign, except in one with a backslash, which is only
 * unescaped. */
static char *output_pattern(const char *task_folder)
{
    GString *pattern = g_string_new(task_folder);
    if (g_string_replace(pattern, "\\", "\\\\", 0) == 0)
        g_string_replace(pattern, "%", "%%", 0);
    return g_string_free(g_string_append(pattern, "/" SLURM_OUTPUT_FILE), FALSE);
}

/* Each component is a job of its own to Slurm, and inherits only some options from the one before. */
static void add_job(GPtrArray *arguments, Gang gang, int64_t component, int64_t minutes)
{
    const Placement *placement = gang.placements[0];
    GPtrArray *own = g_ptr_array_new();
    /* Of two options with one name the later wins. */
    add_options(own, &placement->site->cloud->config->slurm);
    add_options(own, &gang.specs[0]->slurm);
    add_exclusions(own, placement->job, queue_drained(placement->site->cloud->queue));
    g_autoptr(GPtrArray) tasks = layout_tasks(placement->job, component);
    if (placement->job->size == 1)
        add_single_task(own, placement, gang.specs[0]);
    else
        request_add_component(own, gang, tasks);
    add_text(own, "--partition=", request_partition(gang));
    add_amount(own, "--time=", minutes, 1, "");

    g_autofree char *name = slurm_job_name(placement->job);
    g_autofree char *output = output_pattern(placement->task_folder);
    add_text(own, "--job-name=", name);
    add_text(own, "--chdir=", placement->task_folder);
    add_text(own, "--output=", output);
    add_all(own, (char *[]){"--open-mode=append", "--no-requeue", NULL});
    g_ptr_array_extend_and_steal(arguments, own);
}

char **request_arguments(Gang gang, int64_t minutes)
{
    GPtrArray *arguments = g_ptr_array_new();
    add_all(arguments, (char *[]){"sbatch", "--parsable", NULL});
    int64_t count = layout_component_count(gang.placements[0]->job);
    for (int64_t component = 0; component < count; component++) {
        add_job(arguments, gang, component, minutes);
        g_ptr_array_add(arguments, g_strdup(component + 1 < count ? ":" : "/dev/stdin"));
    }
    g_ptr_array_add(arguments, NULL);
    return (char **)g_ptr_array_free(arguments, FALSE);
}
