/* A task's limits and usage. Each resource is kept by a cgroup if one can be had, else by the sampler. The
 * runner stays outside the groups, so that it outlives a lack of memory in them; only a container has it
 * inside. */
#pragma once

#include "runner/system/cgroup.h"
#include "runner/task/sampler.h"

enum {
    GROUP_MEMORY,
    GROUP_CPU, /* only for a limit that needs a group of its own */
    GROUP_COUNT,
};

typedef struct Limits {
    const char *scheduler; /* if that keeps the limits, all but the memory of a gang's task */
    int64_t memory;        /* 0 means none */
    int64_t millicores;
    char *paths[GROUP_COUNT];      /* NULL where there is to be no group */
    Cgroup groups[GROUP_COUNT];    /* those that were made */
    Cgroup enclosure[GROUP_COUNT]; /* instead, those of the container, which its engine has made */
    bool memory_group_has_cpu;
    CgroupVersion memory_method;
    CgroupVersion cpu_method;
    int born_in;     /* in a child, the group that it need not join, or -1 */
    Failure trouble; /* why a cgroup is not used, if one was offered */
    Sampler sampler;
    int64_t largest_process; /* the resident peak of any one process; the caller raises it */
} Limits;

/* Chooses the groups, and lists them in the claim. */
void limits_init(Limits *limits, Bytes plan, Buffer *claim);
void limits_create_groups(Limits *limits);

/* A process enters the groups by these two, the second called in the child. */
pid_t limits_fork(Limits *limits);
bool limits_join(const Limits *limits, Failure *failure);
/* Moves in all that is already running. */
void limits_adopt_descendants(Limits *limits);
/* For when a process could not enter: the sampler takes over. */
void limits_distrust_cgroups(Limits *limits, const Failure *cause);

/* Samples what no cgroup limits, and says in the running record how each resource is kept. */
void limits_enforce(Limits *limits, Loop *loop, Buffer *running);
/* Pauses no process from now on; the caller continues those that are paused. */
void limits_stop_pausing(Limits *limits);
void limits_kill_members(const Limits *limits);

/* The group with all of the task's processes, GROUP_MEMORY or GROUP_CPU; its version is CGROUP_NONE if none.
 */
Cgroup limits_counting_group(const Limits *limits, int index);
void limits_report_usage(const Limits *limits, Buffer *end);
bool limits_remove_groups(const Limits *limits, Failure *failure);
void limits_clear(Limits *limits);
