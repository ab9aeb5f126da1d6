#include "runner/task/limits.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/process.h"
#include "runner/task/container.h"
#include "wire/message.h"
#include "wire/plan.h"
#include "wire/task.h"

enum {
    ADOPTION_ROUNDS = 8,
    NEW_GROUP_PEAK = 64 * 1024 * 1024,
};

static const char *read_variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static char *group_path(const char *parent, Bytes plan)
{
    return *parent ? text_format("%s/" JOB_NAME_PREFIX "%s", parent, message_text(plan, PLAN_TOKEN)) : NULL;
}

static Cgroup visible_group(const char *v1_folder)
{
    Cgroup unified = cgroup_at(container_cgroup());
    return unified.version ? unified : cgroup_at(v1_folder);
}

/* An engine without root may leave a container in the group of the user's session, which has a past. */
static void find_enclosure(Limits *limits)
{
    Cgroup memory = visible_group("/sys/fs/cgroup/memory");
    if (!memory.version || cgroup_read_usage(memory).peak > NEW_GROUP_PEAK)
        return;
    limits->enclosure[GROUP_MEMORY] = memory;
    limits->enclosure[GROUP_CPU] = visible_group("/sys/fs/cgroup/cpu");
}

/* The engine may have ignored a limit, or have been given none yet. */
static void trust_enclosure(Limits *limits)
{
    Cgroup memory = limits->enclosure[GROUP_MEMORY];
    Cgroup cpu = limits->enclosure[GROUP_CPU];
    if (memory.version && (limits->memory <= 0 || cgroup_memory_limit(memory) <= limits->memory))
        limits->memory_method = memory.version;
    if (cpu.version && (limits->millicores <= 0 || cgroup_cpu_limit(cpu) < INT64_MAX))
        limits->cpu_method = cpu.version;
}

void limits_init(Limits *limits, Bytes plan, Buffer *claim)
{
    *limits = (Limits){.scheduler = message_optional_text(plan, PLAN_SCHEDULER), .born_in = -1};
    /* A scheduler's limit is for all of a gang's tasks on the node together. */
    if (limits->scheduler && message_has(plan, PLAN_GANG))
        limits->memory = message_number(plan, PLAN_MEMORY);
    if (limits->scheduler && is_contained(plan))
        find_enclosure(limits);
    if (limits->scheduler)
        return;
    const char *memory_parent = read_variable(MEMORY_CGROUPS_VARIABLE);
    const char *cpu_parent = read_variable(CPU_CGROUPS_VARIABLE);
    *limits = (Limits){
        .memory = message_number(plan, PLAN_MEMORY),
        .millicores = message_number(plan, PLAN_MILLICORES),
        .paths[GROUP_MEMORY] = group_path(memory_parent, plan),
        .memory_group_has_cpu = strcmp(memory_parent, cpu_parent) == 0,
        .born_in = -1,
    };
    if (is_contained(plan))
        find_enclosure(limits);
    if (limits->millicores > 0 && !limits->memory_group_has_cpu)
        limits->paths[GROUP_CPU] = group_path(cpu_parent, plan);
    for (int index = 0; index < GROUP_COUNT; index++)
        message_add_text(claim, CLAIM_CGROUP, limits->paths[index]);
}

void limits_create_groups(Limits *limits)
{
    for (int index = 0; index < GROUP_COUNT; index++)
        if (limits->paths[index])
            (void)cgroup_create(limits->paths[index], &limits->groups[index], &limits->trouble);

    Cgroup memory = limits->groups[GROUP_MEMORY];
    if (memory.version &&
        (limits->memory <= 0 || cgroup_limit_memory(memory, limits->memory, &limits->trouble)))
        limits->memory_method = memory.version;

    Cgroup cpu = limits->groups[limits->memory_group_has_cpu ? GROUP_MEMORY : GROUP_CPU];
    if (limits->millicores <= 0)
        limits->cpu_method = cgroup_at(read_variable(CPU_CGROUPS_VARIABLE)).version;
    else if (cpu.version && cgroup_limit_cpu(cpu, limits->millicores, &limits->trouble))
        limits->cpu_method = cpu.version;
    trust_enclosure(limits);
}

pid_t limits_fork(Limits *limits)
{
    for (int index = 0; index < GROUP_COUNT; index++) {
        pid_t pid = limits->groups[index].version == CGROUP_V2 ? cgroup_fork_into(limits->groups[index]) : -1;
        if (pid == 0)
            limits->born_in = index;
        if (pid >= 0)
            return pid;
    }
    return fork();
}

bool limits_join(const Limits *limits, Failure *failure)
{
    for (int index = 0; index < GROUP_COUNT; index++) {
        Cgroup group = limits->groups[index];
        if (group.version && index != limits->born_in && !cgroup_join(group, failure))
            return false;
    }
    return true;
}

static void adopt(Limits *limits, pid_t pid)
{
    for (int index = 0; index < GROUP_COUNT; index++) {
        Failure failure;
        ProcessStatus status;
        if (!limits->groups[index].version || cgroup_add(limits->groups[index], pid, &failure))
            continue;
        if (process_read_status(pid, &status) && status.alive)
            limits_distrust_cgroups(limits, &failure);
    }
}

void limits_adopt_descendants(Limits *limits)
{
    /* A process may fork between being found and being moved, so look again until none is new. */
    AUTO_PROCESS_LIST adopted = {0};
    for (int round = 0; round < ADOPTION_ROUNDS; round++) {
        size_t known = adopted.count;
        AUTO_PROCESS_LIST found = {0};
        process_find_descendants(getpid(), &found);
        for (size_t index = 0; index < found.count; index++) {
            if (process_list_holds(&adopted, found.pids[index]))
                continue;
            adopt(limits, found.pids[index]);
            process_list_add(&adopted, found.pids[index]);
        }
        if (adopted.count == known)
            return;
    }
}

void limits_distrust_cgroups(Limits *limits, const Failure *cause)
{
    limits->trouble = *cause;
    limits->memory_method = CGROUP_NONE;
    limits->cpu_method = CGROUP_NONE;
}

void limits_enforce(Limits *limits, Loop *loop, Buffer *running)
{
    limits->sampler.memory_limit = limits->memory_method ? 0 : limits->memory;
    limits->sampler.millicores = limits->cpu_method ? 0 : limits->millicores;
    sampler_start(&limits->sampler, loop);
    const char *scheduler = limits->scheduler;
    message_add_text(running, RUNNING_MEMORY_METHOD,
                     scheduler && limits->memory <= 0 ? scheduler : cgroup_method(limits->memory_method));
    message_add_text(running, RUNNING_CPU_METHOD, scheduler ? scheduler : cgroup_method(limits->cpu_method));
}

void limits_stop_pausing(Limits *limits)
{
    limits->sampler.millicores = 0;
}

void limits_kill_members(const Limits *limits)
{
    for (int index = 0; index < GROUP_COUNT; index++)
        (void)cgroup_kill(limits->groups[index]);
}

/* The kernel's peak counts file cache, which the task does not need. Less the cache at the end it may be too
 * low, if the cache grew late, but the true peak is at least that of the largest process. */
static int64_t estimate_peak(const Limits *limits, CgroupUsage usage)
{
    int64_t least = limits->largest_process;
    int64_t estimate = limits->sampler.peak_memory;
    if (limits->memory_method && usage.peak > 0) {
        least = least < usage.peak ? least : usage.peak;
        estimate = usage.peak - usage.file_cache;
    }
    return estimate > least ? estimate : least;
}

Cgroup limits_counting_group(const Limits *limits, int index)
{
    if (!limits->memory_method)
        return (Cgroup){0};
    if (limits->groups[GROUP_MEMORY].version == CGROUP_V2 && limits->memory_group_has_cpu)
        return limits->groups[GROUP_MEMORY];
    return limits->groups[index].version ? limits->groups[index] : limits->enclosure[index];
}

void limits_report_usage(const Limits *limits, Buffer *end)
{
    Cgroup group = limits->groups[GROUP_MEMORY];
    if (!group.version)
        group = limits->enclosure[GROUP_MEMORY];
    CgroupUsage usage = group.version ? cgroup_read_usage(group) : (CgroupUsage){0};
    message_add_number(end, END_MEMORY_KILLS, usage.memory_kills + limits->sampler.memory_kills);
    message_add_number(end, END_CPU_TIME, reaped_cpu_time());
    message_add_number(end, END_PEAK_MEMORY, estimate_peak(limits, usage));
}

bool limits_remove_groups(const Limits *limits, Failure *failure)
{
    bool removed = true;
    for (int index = 0; index < GROUP_COUNT; index++)
        if (!cgroup_remove(limits->groups[index], failure))
            removed = false;
    return removed;
}

void limits_clear(Limits *limits)
{
    for (int index = 0; index < GROUP_COUNT; index++)
        memory_clear(&limits->paths[index]);
}
