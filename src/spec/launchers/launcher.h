/* A launcher tells a framework who its peers are. It is pure: it checks a job, and adds to the plan of each
 * task. Every member but the name may be left out. To add one, write a file and list it in launcher.c. */
#pragma once

#include "spec/plan_builder.h"
#include "spec/roles.h"

/* The task whose plan is being built. */
typedef struct LaunchTask {
    const PlanInput *input;
    const RoleList *roles;
    const RoleSpec *role;
    int64_t rank;
    int64_t index; /* within its role */
} LaunchTask;

struct Launcher {
    const char *name;
    bool process_per_device;  /* the default for `processes`, which otherwise is 1 */
    const char *service_role; /* a role of this name is a service unless it says otherwise */
    /* The kinds of failure that `retries` also covers by default, with commas. */
    const char *further_retries;

    /* Shell code for a role that has no command of its own and is not to have the job's, or NULL. The roles
     * are not yet checked, and `check` sees to it that the others have a command. The caller frees it. */
    char *(*role_command)(const RoleList *roles, const RoleSpec *role);
    bool (*check)(const RoleList *roles, GError **error);
    /* How many copies of the command that task starts, if not the role's `processes`. */
    int64_t (*started)(const RoleSpec *role, int64_t rank);
    /* The rank of the one task whose success is the job's. The others are then stopped, as services are. */
    int64_t (*driver)(const RoleList *roles);
    /* Shell code that the task runs instead of its role's command, or NULL. The caller frees it. */
    char *(*command)(const LaunchTask *task);
    /* Shell code that ends the set-up phase, in which the ports may then be used; and that phase's title. */
    const char *setup;
    const char *setup_title;
    /* How many ports the task holds. */
    int64_t (*ports)(const LaunchTask *task);
    /* Adds fields to the plan (spec/plan_values.h): PLAN_VARIABLE, steps. The job's `env` comes later, and so
     * wins. */
    void (*add_to_task)(const LaunchTask *task, Buffer *plan);
    /* Adds fields to one PLAN_PROCESS, which is open: PROCESS_VARIABLE. */
    void (*add_to_process)(const LaunchTask *task, int64_t process, Buffer *plan);
};

extern const Launcher torch_launcher;
extern const Launcher torchrun_launcher;
extern const Launcher mpi_launcher;
extern const Launcher mpirun_launcher;
extern const Launcher tensorflow_launcher;
extern const Launcher jax_launcher;
extern const Launcher paddle_launcher;
extern const Launcher pserver_launcher;
extern const Launcher ascend_launcher;
extern const Launcher taskroles_launcher;

/* NULL if there is none of that name. NULL and "none" name the one that adds nothing. */
const Launcher *launcher_find(const char *name);
char **launcher_names(void);
