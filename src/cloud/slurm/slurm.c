/* A Slurm cluster. Its one site is the login node, or this machine, which shares a file system with the
 * compute nodes: a task is a batch job that runs a runner, and all news of it comes from the task folder.
 * Slurm itself is asked only what that cannot tell: why a job waits, and what became of a runner. */
#include "cloud/slurm/operations.h"
#include "cloud/transport.h"

const CloudType slurm_cloud = {
    .name = "slurm",
    .scheduler = "Slurm",
    .programs = (const char *const[]){"sbatch", "squeue", "scancel", "scontrol", "sinfo", NULL},
    .open_link = transport_open,
    .refresh = slurm_refresh,
    .check_job = slurm_check_job,
    .longest_run = slurm_longest_run,
    .survey = slurm_survey,
    .list_nodes = slurm_list_nodes,
    .node_of = slurm_node_of,
    .start_gang = slurm_start,
    .describe_gang = slurm_describe,
    .observe = slurm_observe,
    .signal = slurm_signal,
    .release = slurm_release,
    .add_detour = slurm_add_detour,
    .explain_wait = slurm_explain_wait,
};
