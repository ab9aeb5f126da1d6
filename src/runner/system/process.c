#include "runner/system/process.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/loop.h"

enum {
    PROC_FILE_LIMIT = 64 * 1024 * 1024,
    BOOT_ID_LENGTH = 36,
};

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_USER_TICKS = 14,
    STAT_SYSTEM_TICKS = 15,
    STAT_CHILD_USER_TICKS = 16,
    STAT_CHILD_SYSTEM_TICKS = 17,
    STAT_THREADS = 20,
    STAT_START_TICKS = 22,
};

/* Every process on the node, and at the same places their parents. */
typedef struct Census {
    ProcessList processes;
    ProcessList parents;
} Census;

/* For files that the kernel hands over in one read. Gives "" on failure. */
static void read_short_file(const char *path, char *text, size_t size)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    text[length > 0 ? length : 0] = '\0';
}

const char *boot_id(void)
{
    static char id[BOOT_ID_LENGTH + 1];
    if (!*id)
        read_short_file("/proc/sys/kernel/random/boot_id", id, sizeof id);
    return id;
}

const char *host_name(void)
{
    static char name[HOST_NAME_MAX + 2];
    if (!*name)
        (void)gethostname(name, sizeof name - 1);
    return name;
}

const char *program_path(void)
{
    static char path[PATH_MAX];
    if (!*path)
        (void)!readlink("/proc/self/exe", path, sizeof path - 1);
    return path;
}

bool process_read_status(pid_t pid, ProcessStatus *ret_status)
{
    char path[32];
    char text[1024];
    (void)snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    read_short_file(path, text, sizeof text);
    /* The name, in parentheses, may hold anything. */
    char *cursor = strrchr(text, ')');
    if (!cursor || strlen(cursor) < strlen(") S"))
        return false;
    bool zombie = cursor[2] == 'Z' || cursor[2] == 'X';
    cursor += strlen(") S");
    int64_t fields[STAT_START_TICKS + 1] = {0};
    for (int index = STAT_PARENT; index <= STAT_START_TICKS; index++)
        fields[index] = strtoll(cursor, &cursor, 10);
    int64_t ticks = fields[STAT_USER_TICKS] + fields[STAT_SYSTEM_TICKS] + fields[STAT_CHILD_USER_TICKS] +
                    fields[STAT_CHILD_SYSTEM_TICKS];
    *ret_status = (ProcessStatus){
        .alive = !zombie || fields[STAT_THREADS] > 1,
        .parent = (pid_t)fields[STAT_PARENT],
        .start_ticks = fields[STAT_START_TICKS],
        .cpu_time = ticks * SECOND / sysconf(_SC_CLK_TCK),
    };
    return true;
}

bool process_is_alive(pid_t pid, int64_t start_ticks)
{
    ProcessStatus status;
    return process_read_status(pid, &status) && status.alive && status.start_ticks == start_ticks;
}

static void census_clear(Census *census)
{
    process_list_clear(&census->processes);
    process_list_clear(&census->parents);
}

static Census census_take(bool with_zombies)
{
    Census census = {0};
    AUTO_FOLDER DIR *folder = folder_open(AT_FDCWD, "/proc");
    for (struct dirent *entry; folder && (entry = folder_next(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        ProcessStatus status;
        if (pid <= 0 || pid == getpid() || !process_read_status(pid, &status))
            continue;
        if (status.alive || with_zombies) {
            process_list_add(&census.processes, pid);
            process_list_add(&census.parents, status.parent);
        }
    }
    return census;
}

static void add_children_by_census(const Census *census, pid_t parent, ProcessList *found)
{
    for (size_t index = 0; index < census->processes.count; index++) {
        pid_t pid = census->processes.pids[index];
        if (census->parents.pids[index] == parent && !process_list_holds(found, pid))
            process_list_add(found, pid);
    }
}

static void add_children_by_file(pid_t parent, ProcessList *found)
{
    AUTO_FREE char *threads_path = text_format("/proc/%d/task", (int)parent);
    AUTO_FOLDER DIR *threads = folder_open(AT_FDCWD, threads_path);
    for (struct dirent *thread; threads && (thread = folder_next(threads));) {
        AUTO_FREE char *path = text_format("%s/%s/children", threads_path, thread->d_name);
        (void)process_list_read(found, path);
    }
}

void process_find_descendants(pid_t ancestor, ProcessList *found)
{
    bool kernel_lists_children = access("/proc/thread-self/children", R_OK) == 0;
    Census census = kernel_lists_children ? (Census){0} : census_take(true);
    size_t next = found->count;
    for (pid_t parent = ancestor; parent > 0; parent = next < found->count ? found->pids[next++] : 0) {
        if (kernel_lists_children)
            add_children_by_file(parent, found);
        else
            add_children_by_census(&census, parent, found);
    }
    census_clear(&census);
}

static bool environment_holds(pid_t pid, const char *entry)
{
    AUTO_FREE char *path = text_format("/proc/%d/environ", (int)pid);
    AUTO_BUFFER environment = {0};
    (void)read_file(path, PROC_FILE_LIMIT, &environment, NULL);
    const char *text = buffer_text(&environment);
    for (size_t offset = 0; offset < environment.size; offset += strlen(text + offset) + 1)
        if (strcmp(text + offset, entry) == 0)
            return true;
    return false;
}

void process_find_by_environment(const char *entry, ProcessList *found)
{
    Census census = census_take(false);
    size_t next = found->count;
    for (size_t index = 0; index < census.processes.count; index++)
        if (environment_holds(census.processes.pids[index], entry))
            process_list_add(found, census.processes.pids[index]);
    for (; next < found->count; next++)
        add_children_by_census(&census, found->pids[next], found);
    census_clear(&census);
}

void process_list_add(ProcessList *list, pid_t pid)
{
    /* The capacity doubles whenever the count reaches a power of two. */
    if ((list->count & (list->count - 1)) == 0)
        list->pids = checked_realloc(list->pids, (2 * list->count + 1) * sizeof pid);
    list->pids[list->count++] = pid;
}

void process_list_remove(ProcessList *list, pid_t pid)
{
    for (size_t index = 0; index < list->count; index++)
        if (list->pids[index] == pid)
            list->pids[index] = list->pids[--list->count];
}

bool process_list_holds(const ProcessList *list, pid_t pid)
{
    for (size_t index = 0; index < list->count; index++)
        if (list->pids[index] == pid)
            return true;
    return false;
}

bool process_list_read(ProcessList *list, const char *path)
{
    AUTO_BUFFER contents = {0};
    if (!read_file(path, PROC_FILE_LIMIT, &contents, NULL))
        return false;
    char *end = NULL;
    for (const char *cursor = buffer_text(&contents);; cursor = end) {
        pid_t pid = (pid_t)strtol(cursor, &end, 10);
        if (end == cursor)
            return true;
        /* A process of another pid namespace is listed as 0, which to kill() means the caller's group. */
        if (pid > 0)
            process_list_add(list, pid);
    }
}

void process_list_signal(const ProcessList *list, int signal_number)
{
    for (size_t index = 0; index < list->count; index++)
        (void)kill(list->pids[index], signal_number);
}

void process_list_clear(ProcessList *list)
{
    free(list->pids);
    *list = (ProcessList){0};
}
