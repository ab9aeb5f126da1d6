/* The members of the Slurm cloud's table (cloud/cloud.h), and what they share. */
#pragma once

#include "cloud/slurm/squeue.h"

/* check.c */
void slurm_refresh(Cloud *cloud, const RoleList *roles, const char *group, Lifetime *lifetime, Callback done,
                   void *data);
bool slurm_check_job(Cloud *cloud, const RoleList *roles, const char *group, GError **error);
int64_t slurm_longest_run(Cloud *cloud, const JobSpec *spec, const char *group);

/* start.c */
void slurm_start(const Placement *const *placements, const JobSpec *const *specs, Lifetime *lifetime,
                 DoneCallback done, void *data);
json_t *slurm_describe(const Placement *const *placements, const JobSpec *const *specs);
/* Records that Slurm has the task. `partition` may be NULL. */
void slurm_adopt(const Placement *placement, const char *id, const char *partition);

/* observe.c */
void slurm_observe(const Placement *placement, Lifetime *lifetime, ObserveCallback gone, void *data);
char *slurm_explain_wait(const Placement *placement);

/* amnesia.c: whether there is proof that Slurm has lost a job that it accepted and does not list. */
typedef void (*AmnesiaCallback)(void *data, bool was_forgotten, const GError *error);
void slurm_check_amnesia(const Placement *placement, Lifetime *lifetime, AmnesiaCallback done, void *data);

/* orders.c */
void slurm_signal(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data);
/* Cancels every job of the task's name, if there is any. */
void slurm_cancel(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data);

/* release.c */
void slurm_release(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data);

/* detour.c */
void slurm_add_detour(const Placement *placement, Buffer *request);

/* nodes.c */
void slurm_list_nodes(Cloud *cloud, Lifetime *lifetime, NodesCallback done, void *data);
char *slurm_node_of(Cloud *cloud, const Job *job, const Task *task);
void slurm_survey(Cloud *cloud, Lifetime *lifetime, SurveyCallback done, void *data);

/* output.c: the end of the job's output file in Slurm; NULL if there is no such file, or with an error. */
typedef void (*OutputCallback)(void *data, const char *output, const GError *error);
void slurm_read_output(const Placement *placement, Lifetime *lifetime, OutputCallback done, void *data);
