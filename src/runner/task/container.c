#include "runner/task/container.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/process.h"
#include "runner/task/handover.h"
#include "wire/message.h"
#include "wire/plan.h"
#include "wire/task.h"

/* The runner shares the job's memory limit, and must not be the one that the kernel kills. */
#define JOB_OOM_SCORE "200"
#define CGROUPS_FOLDER "/sys/fs/cgroup"

enum {
    CAPABILITY_VERSION = 0x20080522,
    CGROUP_DEPTH_LIMIT = 6,
    ID_MAP_SIZE_LIMIT = 64 * 1024,
    TAIL_SIZE = 16 * 1024,
    FULL_SHARE = 100, /* less than one part in this many is free */
};

/* The kernel's layout; libc has no header for it. */
typedef struct Capabilities {
    uint32_t effective;
    uint32_t permitted;
    uint32_t inheritable;
} Capabilities;

static struct timespec started_at;

bool is_contained(Bytes plan)
{
    return message_has(plan, PLAN_IMAGE) && getpid() == 1;
}

bool is_child_in_container(Bytes plan)
{
    return message_has(plan, PLAN_IMAGE) && getppid() == 1;
}

/* The plan was written by the user, just before the task began. */
static bool is_root_in_container(Bytes plan, struct stat *ret_plan_status)
{
    bool is_tenant_in_container = message_has(plan, PLAN_IS_TENANT) && message_has(plan, PLAN_OWN_FOLDER);
    return (is_contained(plan) || is_tenant_in_container) && stat(TASK_PLAN_FILE, ret_plan_status) == 0 &&
           geteuid() == 0;
}

/* Only the machine's own user namespace maps every id. */
static bool is_rootless(void)
{
    AUTO_BUFFER map = {0};
    return read_file("/proc/self/uid_map", ID_MAP_SIZE_LIMIT, &map, NULL) &&
           !strstr(buffer_text(&map), " 4294967295");
}

/* A list shows processes of other namespaces as 0. */
static char *search_cgroup(const char *path, int depth)
{
    AUTO_FREE char *list = path_join(path, "cgroup.procs");
    AUTO_PROCESS_LIST members = {0};
    if (process_list_read(&members, list) && process_list_holds(&members, getpid()))
        return text_format("%s", path);
    AUTO_FOLDER DIR *folder = depth < CGROUP_DEPTH_LIMIT ? folder_open(AT_FDCWD, path) : NULL;
    char *found = NULL;
    for (const struct dirent *entry; folder && !found && (entry = folder_next(folder));) {
        AUTO_FREE char *inner = entry->d_type == DT_DIR ? path_join(path, entry->d_name) : NULL;
        found = inner ? search_cgroup(inner, depth + 1) : NULL;
    }
    return found;
}

/* A rootless container on the host's network gets the host's /sys, and is not told where it is in that. A
 * group that the engine has not named is one that it shares with others. */
const char *container_cgroup(void)
{
    static char *found;
    if (!found && is_rootless() && access(CGROUPS_FOLDER "/user.slice/cgroup.controllers", F_OK) == 0)
        found = search_cgroup(CGROUPS_FOLDER "/user.slice", 0);
    return found && (strstr(found, "/libpod-") || strstr(found, "/docker-")) ? found : CGROUPS_FOLDER;
}

/* The kernel drops the capabilities that concern files when the id for files changes. */
static bool regain_capabilities(void)
{
    uint32_t header[] = {CAPABILITY_VERSION, 0};
    Capabilities halves[2] = {{0}};
    if (syscall(SYS_capget, header, halves) != 0)
        return false;
    halves[0].effective = halves[0].permitted;
    halves[1].effective = halves[1].permitted;
    return syscall(SYS_capset, header, halves) == 0;
}

/* An exec resets the id for files, so the job is plain root. It keeps the group, which marks its files. */
bool container_enter(Bytes plan, Failure *failure)
{
    if (is_contained(plan))
        (void)clock_gettime(CLOCK_REALTIME_COARSE, &started_at);
    struct stat user;
    if (!is_root_in_container(plan, &user) || user.st_uid == 0)
        return true;
    if (setgid(user.st_gid) != 0)
        return fail(failure, errno, "cannot join the user's group %d in the container", (int)user.st_gid);
    (void)setfsuid(user.st_uid);
    return regain_capabilities() || fail(failure, errno, "cannot act for the user in the container");
}

struct timespec container_started_at(void)
{
    return started_at;
}

void container_leave_user(void)
{
    (void)setfsuid(geteuid());
}

/* In Kubernetes the runner's own score may be higher already. */
void container_prepare_child(Bytes plan)
{
    AUTO_CLOSE int file =
        is_child_in_container(plan) ? open("/proc/self/oom_score_adj", O_RDWR | O_CLOEXEC) : -1;
    char score[16] = "";
    if (file >= 0 && pread(file, score, sizeof score - 1, 0) > 0 &&
        strtol(score, NULL, 10) < strtol(JOB_OOM_SCORE, NULL, 10))
        (void)write_all(file, bytes_of_text(JOB_OOM_SCORE));
}

bool container_hand_over(Bytes plan, Failure *failure)
{
    struct stat user;
    if (!is_root_in_container(plan, &user) || (user.st_uid == 0 && !is_rootless()))
        return true;
    Heir heir = {user.st_uid, user.st_gid, user.st_mtim};
    bool whole = true;
    MESSAGE_FOREACH(folder, plan, PLAN_OWN_FOLDER)
        whole &= !field_text(folder) || hand_over_all(field_text(folder), heir, failure);
    MESSAGE_FOREACH(folder, plan, PLAN_SHARED_FOLDER)
        whole &= !field_text(folder) || hand_over_new(field_text(folder), heir, failure);
    return whole;
}

/* A data loader's files are gone with its processes, so what they said last may be the only trace. */
static bool complains_of_memory(const char *errors_path)
{
    static const char *const symptoms[] = {"Bus error", "No space left on device", "shared memory"};
    AUTO_BUFFER tail = {0};
    read_file_tail(errors_path, TAIL_SIZE, &tail);
    for (size_t index = 0; tail.size > 0 && index < sizeof symptoms / sizeof *symptoms; index++) {
        if (memmem(tail.data, tail.size, symptoms[index], strlen(symptoms[index])))
            return true;
    }
    return false;
}

const char *container_shared_memory_advice(Bytes plan, int signal_number, const char *errors_path)
{
    struct statvfs space;
    if (!is_contained(plan) || statvfs("/dev/shm", &space) != 0)
        return NULL;
    if (space.f_bavail < space.f_blocks / FULL_SHARE)
        return "its shared memory (/dev/shm) is full, so raise --shm";
    bool is_likely = message_has(plan, PLAN_SHM_IS_LIMITED) && complains_of_memory(errors_path);
    return signal_number == SIGBUS || is_likely ? "if it ran out of shared memory (/dev/shm), raise --shm"
                                                : NULL;
}
