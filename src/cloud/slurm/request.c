#include "cloud/slurm/request.h"

#include <inttypes.h>

#include "cloud/container/apptainer.h"
#include "cloud/slurm/cluster.h"

#define GRES_OPTION "--gres="

enum {
    MEBIBYTE = 1024 * 1024,
};

static const char plain_script[] = "#!/bin/sh\n"
                                   "exec \"$@\"\n";

/* Apptainer lets in only the variables that are named to it. */
static const char apptainer_script[] =
    "#!/bin/sh\n"
    "for name in $(env | grep -Eo '^(SLURM_[A-Z0-9_]+|[A-Z_]+_VISIBLE_DEVICES)=' | tr -d =); do\n"
    "    eval \"export APPTAINERENV_$name=\\\"\\$$name\\\"\"\n"
    "done\n"
    "exec \"$@\"\n";

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

const char *request_partition(const Placement *placement, const JobSpec *spec)
{
    return either(placement->job->group,
                  either(spec->slurm.partition, placement->site->cloud->config->slurm.partition));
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

/* Only the last --gres counts, so this one repeats what an earlier one asks for. */
static void add_gpus(GPtrArray *arguments, int64_t count, const char *type)
{
    if (count <= 0)
        return;
    const char *others = NULL;
    for (guint index = 0; index < arguments->len; index++) {
        if (g_str_has_prefix(arguments->pdata[index], GRES_OPTION))
            others = (const char *)arguments->pdata[index] + strlen(GRES_OPTION);
    }
    g_ptr_array_add(arguments,
                    g_strdup_printf(GRES_OPTION "gpu:%s%s%" PRId64 "%s%s", either(type, ""), type ? ":" : "",
                                    count, others ? "," : "", either(others, "")));
}

static void add_options(GPtrArray *arguments, const SlurmOptions *options)
{
    add_all(arguments, options->options);
    add_text(arguments, "--account=", options->account);
    add_text(arguments, "--qos=", options->qos);
    add_text(arguments, "--constraint=", options->constraint);
    add_text(arguments, "--exclude=", options->exclude);
}

static void add_resources(GPtrArray *arguments, const Placement *placement, const JobSpec *spec)
{
    const Role *role = placement->task->role;
    /* One core is also what a job reserves that asks for nothing, and then the site's default is better. */
    if (spec->millicores != SPEC_UNSET || role->millicores > 1000)
        add_amount(arguments, "--cpus-per-task=", role->millicores, 1000, "");
    add_amount(arguments, "--mem=", role->memory, MEBIBYTE, "M");
    add_gpus(arguments, role->milligpus / WHOLE_DEVICE,
             either(role->device_model,
                    either(spec->slurm.gpu_type, placement->site->cloud->config->slurm.gpu_type)));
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

static char **runner_command(const Placement *placement, const JobSpec *spec)
{
    if (spec->image)
        return apptainer_command(placement, spec);
    const char *command[] = {site_fact(placement->site, NODE_RUNNER), "run", placement->task_folder, NULL};
    return g_strdupv((char **)command);
}

char **request_arguments(const Placement *placement, const JobSpec *spec, int64_t minutes)
{
    GPtrArray *arguments = g_ptr_array_new();
    add_all(arguments, (char *[]){"sbatch", "--parsable", NULL});
    /* Of two options with one name the later wins. */
    add_options(arguments, &placement->site->cloud->config->slurm);
    add_options(arguments, &spec->slurm);
    add_resources(arguments, placement, spec);
    add_text(arguments, "--partition=", request_partition(placement, spec));
    add_amount(arguments, "--time=", minutes, 1, "");

    g_autofree char *name = slurm_job_name(placement->job);
    g_autofree char *output = output_pattern(placement->task_folder);
    add_text(arguments, "--job-name=", name);
    add_text(arguments, "--chdir=", placement->task_folder);
    add_text(arguments, "--output=", output);
    add_all(arguments, (char *[]){"--open-mode=append", "--no-requeue", "/dev/stdin", NULL});
    g_auto(GStrv) command = runner_command(placement, spec);
    add_all(arguments, command);
    g_ptr_array_add(arguments, NULL);
    return (char **)g_ptr_array_free(arguments, FALSE);
}

const char *request_script(const JobSpec *spec)
{
    return spec->image ? apptainer_script : plain_script;
}
