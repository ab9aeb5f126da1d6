/* A job's control group, in a v1 or a v2 hierarchy. */
#pragma once

#include <sys/types.h>

#include "runner/system/failure.h"
#include "wire/buffer.h"

/* `serve` tells a runner, in its environment, the folders in which to make its groups (one and the same on
 * v2, with the controllers enabled for its children), and what a logout does to it. */
#define MEMORY_CGROUPS_VARIABLE "STOKER_MEMORY_CGROUPS"
#define CPU_CGROUPS_VARIABLE "STOKER_CPU_CGROUPS"
#define LOGOUT_VARIABLE "STOKER_LOGOUT"

/* A job's groups and its scratch folder are named by this and the token. */
#define JOB_NAME_PREFIX "stoker-"

typedef enum CgroupVersion {
    CGROUP_NONE = 0,
    CGROUP_V1 = 1,
    CGROUP_V2 = 2,
} CgroupVersion;

typedef struct Cgroup {
    CgroupVersion version;
    const char *path; /* borrowed */
} Cgroup;

typedef struct CgroupUsage {
    int64_t peak;       /* bytes, file cache included; 0 if the kernel keeps none */
    int64_t file_cache; /* bytes, now */
    int64_t memory_kills;
} CgroupUsage;

/* The version is CGROUP_NONE if `path` is missing or is no cgroup. */
Cgroup cgroup_at(const char *path);
/* As in a running record: "cgroup v2", "cgroup v1", or "sampling" for none. */
const char *cgroup_method(CgroupVersion version);

/* Makes the group, unless it exists. */
bool cgroup_create(const char *path, Cgroup *ret_group, Failure *failure);
/* Writes `text` to one of the group's files. */
bool cgroup_write(Cgroup group, const char *file, const char *text, Failure *failure);
/* The limit covers memory and swap together. */
bool cgroup_limit_memory(Cgroup group, int64_t bytes, Failure *failure);
bool cgroup_limit_cpu(Cgroup group, int64_t millicores, Failure *failure);

/* In bytes and in millicores; INT64_MAX, or nearly, if it has none. */
int64_t cgroup_memory_limit(Cgroup group);
int64_t cgroup_cpu_limit(Cgroup group);

/* Moves a process in. This can take milliseconds; the next two do not. */
bool cgroup_add(Cgroup group, pid_t pid, Failure *failure);
/* Moves the caller in, which must have one thread. Quick on v1 only. */
bool cgroup_join(Cgroup group, Failure *failure);
/* A fork() whose child is born in a v2 group, and which libc does not know of: the child should soon exec.
 * Returns -1 where the kernel cannot do that. */
pid_t cgroup_fork_into(Cgroup group);

/* Each gives zeros for a group that is gone, or has no memory controller. */
CgroupUsage cgroup_read_usage(Cgroup group);
/* Bytes now, less file cache. */
int64_t cgroup_memory_in_use(Cgroup group);
/* Microseconds so far; 0 for a v1 group without cpuacct. */
int64_t cgroup_cpu_time(Cgroup group);

/* Sends KILL to all in the group and in those below it. Returns how many it found: repeat until 0. */
size_t cgroup_kill(Cgroup group);
/* Removes the group and those below it. One that is gone is no failure; one with members fails with EBUSY. */
bool cgroup_remove(Cgroup group, Failure *failure);
