/* Reaches a task through Slurm, for clusters whose login node may not connect to the compute nodes' ports. */
#include "cloud/slurm/operations.h"

void slurm_add_detour(const Placement *placement, Buffer *request)
{
    if (!placement->job->scheduler_id)
        return;
    g_autofree char *job = g_strconcat("--jobid=", placement->job->scheduler_id, NULL);
    const char *runner = site_fact(placement->site, NODE_RUNNER);
    /* Without --unbuffered, Slurm holds output back until a line is whole. */
    const char *const arguments[] = {
        "srun",    job,          "--overlap", "--nodes=1", "--ntasks=1", "--unbuffered",
        "--quiet", "--mpi=none", "--chdir=/", runner,      "attach",     placement->task_folder,
        NULL};
    cluster_describe_command(arguments, request);
}
