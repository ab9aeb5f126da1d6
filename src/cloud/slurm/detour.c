/* Reaches a task through Slurm, for clusters whose login node may not connect to the compute nodes' ports. */
#include <inttypes.h>

#include "cloud/slurm/layout.h"
#include "cloud/slurm/operations.h"

/* Without these, srun chooses the node that runs the batch script. */
static void add_place(GStrvBuilder *arguments, const Job *job, const Task *task)
{
    g_autofree char *component =
        g_strdup_printf("--het-group=%" PRId64, layout_component_of(job, task->role));
    if (layout_component_count(job) > 1)
        g_strv_builder_add(arguments, component);
    /* A node's name in Slurm is its host name without the domain. */
    g_autofree char *node = g_strdup_printf("--nodelist=%.*s", (int)strcspn(task->host, "."), task->host);
    g_strv_builder_add(arguments, node);
}

void slurm_add_detour(const Placement *placement, Buffer *request)
{
    const Job *job = placement->job;
    if (!job->scheduler_id)
        return;
    g_autofree char *id = g_strconcat("--jobid=", job->scheduler_id, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    /* Without --unbuffered, Slurm holds output back until a line is whole. */
    g_strv_builder_add_many(builder, "srun", id, "--overlap", "--nodes=1", "--ntasks=1", "--unbuffered",
                            "--quiet", "--mpi=none", "--chdir=/", NULL);
    if (job->size > 1 && placement->task->host)
        add_place(builder, job, placement->task);
    g_strv_builder_add_many(builder, site_fact(placement->site, NODE_RUNNER), "attach",
                            placement->task_folder, NULL);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    cluster_describe_command((const char *const *)arguments, request);
}
