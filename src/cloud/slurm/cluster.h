/* What the server keeps about a Slurm cluster, and the one way in which it runs Slurm's commands. */
#pragma once

#include "cloud/cloud.h"
#include "cloud/site_command.h"

enum {
    STATUS_NOT_FOUND = 127,
};

typedef struct Partitions Partitions;
typedef struct Squeue Squeue;

typedef struct Cluster {
    Cloud *cloud;
    GQueue waiting; /* commands */
    GQueue running;

    Squeue *squeue;         /* squeue.c */
    Partitions *partitions; /* partitions.c */
} Cluster;

/* Made on first use, and freed with the cloud. */
Cluster *cluster_of(Cloud *cloud);

typedef struct SlurmCommand {
    const char *const *arguments;
    const char *input;
    int64_t job;   /* the id of a job that it acts on, if any: such commands run in order */
    bool is_query; /* goes before the commands that wait, and prints times as seconds since 1970 */
} SlurmCommand;

/* As site_run(), a few at a time, and with none of the variables that would change what Slurm does.
 * One that has begun runs to its end, also if the lifetime ends, so that a scancel never overtakes its
 * sbatch. */
void cluster_run(Cloud *cloud, Lifetime *lifetime, const SlurmCommand *command, CommandCallback done,
                 void *data);
/* As site_command_describe(), without those variables too. */
void cluster_describe_command(const char *const *arguments, Buffer *request);
/* Why a command failed, in its own words on one line; NULL if it worked. */
char *command_complaint(const CommandResult *result, const GError *error);

/* The name by which Slurm knows the job's present attempt, and no other. */
char *slurm_job_name(const Job *job);
