#include "runner/system/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/loop.h"
#include "runner/system/process.h"

/* From the kernel's headers, which musl does not ship. */
#define CLONE_FLAG_INTO_CGROUP 0x200000000ULL
#ifndef SYS_clone3
#define SYS_clone3 435
#endif

typedef struct CloneArguments {
    uint64_t flags;
    uint64_t unused_identifiers[3];
    uint64_t exit_signal;
    uint64_t unused_thread_state[5];
    uint64_t cgroup;
} CloneArguments;

enum {
    V1_MAGIC = 0x27e0eb,
    V2_MAGIC = 0x63677270,
    CGROUP_FILE_LIMIT = 64 * 1024,
    USUAL_PERIOD = 100 * MILLISECOND,
    LONGEST_PERIOD = SECOND,
    SMALLEST_QUOTA = MILLISECOND,
};

Cgroup cgroup_at(const char *path)
{
    struct statfs system;
    Cgroup group = {CGROUP_NONE, path};
    if (statfs(path, &system) != 0)
        return group;
    if (system.f_type == V1_MAGIC)
        group.version = CGROUP_V1;
    if (system.f_type == V2_MAGIC)
        group.version = CGROUP_V2;
    return group;
}

const char *cgroup_method(CgroupVersion version)
{
    static const char *const methods[] = {
        [CGROUP_NONE] = "sampling",
        [CGROUP_V1] = "cgroup v1",
        [CGROUP_V2] = "cgroup v2",
    };
    return methods[version];
}

bool cgroup_create(const char *path, Cgroup *ret_group, Failure *failure)
{
    bool made = mkdir(path, 0755) == 0;
    if (!made && errno != EEXIST)
        return fail(failure, errno, "cannot make the cgroup %s", path);
    Cgroup group = cgroup_at(path);
    if (group.version == CGROUP_NONE) {
        if (made)
            (void)rmdir(path);
        return fail(failure, 0, "%s is not in a cgroup file system", path);
    }
    *ret_group = group;
    return true;
}

bool cgroup_write(Cgroup group, const char *file, const char *text, Failure *failure)
{
    AUTO_FREE char *path = path_join(group.path, file);
    AUTO_CLOSE int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0 || !write_all(descriptor, bytes_of_text(text)))
        return fail(failure, errno, "cannot write %s to %s", text, path);
    return true;
}

static bool write_number(Cgroup group, const char *file, int64_t number, Failure *failure)
{
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRId64, number);
    return cgroup_write(group, file, text, failure);
}

bool cgroup_limit_memory(Cgroup group, int64_t bytes, Failure *failure)
{
    /* The swap files are missing from a kernel that does not account for swap. */
    if (group.version == CGROUP_V2) {
        (void)write_number(group, "memory.swap.max", 0, NULL);
        return write_number(group, "memory.max", bytes, failure);
    }
    if (!write_number(group, "memory.limit_in_bytes", bytes, failure))
        return false;
    if (!write_number(group, "memory.memsw.limit_in_bytes", bytes, NULL))
        (void)write_number(group, "memory.swappiness", 0, NULL);
    return true;
}

bool cgroup_limit_cpu(Cgroup group, int64_t millicores, Failure *failure)
{
    int64_t period = millicores * USUAL_PERIOD / 1000 < SMALLEST_QUOTA ? LONGEST_PERIOD : USUAL_PERIOD;
    int64_t quota = millicores * period / 1000;
    if (group.version == CGROUP_V2) {
        AUTO_FREE char *text = text_format("%" PRId64 " %" PRId64, quota, period);
        return cgroup_write(group, "cpu.max", text, failure);
    }
    return write_number(group, "cpu.cfs_period_us", period, failure) &&
           write_number(group, "cpu.cfs_quota_us", quota, failure);
}

bool cgroup_add(Cgroup group, pid_t pid, Failure *failure)
{
    return write_number(group, "cgroup.procs", pid, failure);
}

bool cgroup_join(Cgroup group, Failure *failure)
{
    /* A thread that moves only itself is spared a lock that waits for every processor. */
    return cgroup_write(group, group.version == CGROUP_V1 ? "tasks" : "cgroup.procs", "0", failure);
}

pid_t cgroup_fork_into(Cgroup group)
{
    AUTO_CLOSE int folder = open(group.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    CloneArguments arguments = {
        .flags = CLONE_FLAG_INTO_CGROUP,
        .exit_signal = SIGCHLD,
        .cgroup = (uint64_t)folder,
    };
    return (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}

/* Empty if the file cannot be read. */
static Buffer read_control(Cgroup group, const char *v1_file, const char *v2_file)
{
    AUTO_FREE char *path = path_join(group.path, group.version == CGROUP_V1 ? v1_file : v2_file);
    Buffer contents = {0};
    (void)read_file(path, CGROUP_FILE_LIMIT, &contents, NULL);
    return contents;
}

int64_t cgroup_memory_limit(Cgroup group)
{
    AUTO_BUFFER limit = read_control(group, "memory.limit_in_bytes", "memory.max");
    int64_t bytes = strtoll(buffer_text(&limit), NULL, 10);
    return bytes > 0 ? bytes : INT64_MAX;
}

int64_t cgroup_cpu_limit(Cgroup group)
{
    AUTO_BUFFER limit = read_control(group, "cpu.cfs_quota_us", "cpu.max");
    char *rest = NULL;
    int64_t quota = strtoll(buffer_text(&limit), &rest, 10);
    /* In v2 the period follows the quota. */
    AUTO_BUFFER apart =
        group.version == CGROUP_V1 ? read_control(group, "cpu.cfs_period_us", NULL) : (Buffer){0};
    int64_t period = strtoll(apart.size > 0 ? buffer_text(&apart) : rest, NULL, 10);
    return quota > 0 && period > 0 ? quota * 1000 / period : INT64_MAX;
}

static int64_t count_memory_kills(Cgroup group)
{
    AUTO_BUFFER events = read_control(group, "memory.oom_control", "memory.events");
    return find_counter(&events, "oom_kill");
}

CgroupUsage cgroup_read_usage(Cgroup group)
{
    AUTO_BUFFER peak = read_control(group, "memory.max_usage_in_bytes", "memory.peak");
    AUTO_BUFFER counters = read_control(group, "memory.stat", "memory.stat");
    bool is_v1 = group.version == CGROUP_V1;
    /* Both versions count shared memory as cache, though it cannot be dropped. */
    int64_t cache = find_counter(&counters, is_v1 ? "total_cache" : "file");
    int64_t shared = find_counter(&counters, is_v1 ? "total_shmem" : "shmem");
    return (CgroupUsage){
        .peak = strtoll(buffer_text(&peak), NULL, 10),
        .file_cache = cache - shared,
        .memory_kills = count_memory_kills(group),
    };
}

int64_t cgroup_memory_in_use(Cgroup group)
{
    AUTO_BUFFER counters = read_control(group, "memory.stat", "memory.stat");
    bool is_v1 = group.version == CGROUP_V1;
    return find_counter(&counters, is_v1 ? "total_rss" : "anon") +
           find_counter(&counters, is_v1 ? "total_shmem" : "shmem");
}

int64_t cgroup_cpu_time(Cgroup group)
{
    AUTO_BUFFER counters = read_control(group, "cpuacct.usage", "cpu.stat");
    return group.version == CGROUP_V1 ? strtoll(buffer_text(&counters), NULL, 10) / 1000
                                      : find_counter(&counters, "usage_usec");
}

/* The path of the next group in an open one, for the caller to free, or NULL. */
static char *next_subgroup(Cgroup group, DIR *folder)
{
    for (struct dirent *entry; folder && (entry = folder_next(folder));)
        if (entry->d_type == DT_DIR)
            return path_join(group.path, entry->d_name);
    return NULL;
}

static void find_members(Cgroup group, ProcessList *members)
{
    AUTO_FREE char *list = path_join(group.path, "cgroup.procs");
    (void)process_list_read(members, list);
    AUTO_FOLDER DIR *folder = folder_open(AT_FDCWD, group.path);
    for (char *path; (path = next_subgroup(group, folder)); free(path))
        find_members((Cgroup){group.version, path}, members);
}

size_t cgroup_kill(Cgroup group)
{
    if (group.version == CGROUP_NONE)
        return 0;
    AUTO_PROCESS_LIST members = {0};
    find_members(group, &members);
    if (group.version != CGROUP_V2 || !cgroup_write(group, "cgroup.kill", "1", NULL))
        process_list_signal(&members, SIGKILL);
    return members.count;
}

bool cgroup_remove(Cgroup group, Failure *failure)
{
    if (group.version == CGROUP_NONE || rmdir(group.path) == 0 || errno == ENOENT)
        return true;
    AUTO_FOLDER DIR *folder = folder_open(AT_FDCWD, group.path);
    for (char *path; (path = next_subgroup(group, folder)); free(path))
        (void)cgroup_remove((Cgroup){group.version, path}, NULL);
    if (rmdir(group.path) != 0 && errno != ENOENT)
        return fail(failure, errno, "cannot remove the cgroup %s", group.path);
    return true;
}
