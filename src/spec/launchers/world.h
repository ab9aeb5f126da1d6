/* What launchers have in common. A job's world is the processes that compute together: those of every role
 * that is no service, numbered from 0 in the order of their tasks. */
#pragma once

#include "spec/launchers/launcher.h"

typedef struct World {
    int64_t tasks;
    int64_t processes;
    int64_t leader;        /* the rank of its first task */
    int64_t task_index;    /* of this task among its tasks */
    int64_t first_process; /* the number of this task's first process */
} World;

/* The last two mean nothing for a task of a service. */
World world_of(const LaunchTask *task);

/* Whether the role's command has one of these NULL-terminated words, alone or as the end of a path. */
bool role_mentions(const RoleSpec *role, const char *const *words);
/* For the launchers whose frameworks expect one process in each task of the role. */
bool role_require_one_process(const RoleList *roles, const RoleSpec *role, GError **error);

/* Keeps a task's processes from starting a thread for every core each. */
void world_share_cores(const LaunchTask *task, Buffer *plan);
/* Sets a variable that names a network interface, unless the submitter has it. Left alone, Gloo would go by
 * the host's name, which Debian resolves to loopback. */
void world_name_interface(const LaunchTask *task, const char *variable, Buffer *plan);
