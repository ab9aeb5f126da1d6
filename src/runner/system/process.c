#include "runner/system/process.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/loop.h"

enum {
    PROC_FILE_LIMIT = 64 * 1024 * 1024,
    PROCESS_FILE_LIMIT = 1024 * 1024,
    BOOT_ID_LENGTH = 36,
    KIBIBYTE = 1024,
    SIGNAL_EXIT_BASE = 128,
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
    char state = cursor[2];
    bool zombie = state == 'Z' || state == 'X';
    cursor += strlen(") S");
    int64_t fields[STAT_START_TICKS + 1] = {0};
    for (int index = STAT_PARENT; index <= STAT_START_TICKS; index++)
        fields[index] = strtoll(cursor, &cursor, 10);
    int64_t own_ticks = fields[STAT_USER_TICKS] + fields[STAT_SYSTEM_TICKS];
    int64_t ticks = own_ticks + fields[STAT_CHILD_USER_TICKS] + fields[STAT_CHILD_SYSTEM_TICKS];
    *ret_status = (ProcessStatus){
        .alive = !zombie || fields[STAT_THREADS] > 1,
        .state = state,
        .parent = (pid_t)fields[STAT_PARENT],
        .start_ticks = fields[STAT_START_TICKS],
        .cpu_time = ticks * SECOND / sysconf(_SC_CLK_TCK),
        .own_cpu_time = own_ticks * SECOND / sysconf(_SC_CLK_TCK),
    };
    return true;
}

static Buffer read_up_to(pid_t pid, const char *name, size_t limit)
{
    AUTO_FREE char *path = text_format("/proc/%d/%s", (int)pid, name);
    Buffer contents = {0};
    (void)read_file(path, limit, &contents, NULL);
    return contents;
}

Buffer process_read_file(pid_t pid, const char *name)
{
    return read_up_to(pid, name, PROCESS_FILE_LIMIT);
}

static Buffer read_as_line(pid_t pid, const char *name)
{
    Buffer text = process_read_file(pid, name);
    for (size_t index = 0; index < text.size; index++)
        text.data[index] = text.data[index] < ' ' ? ' ' : text.data[index];
    while (text.size > 0 && text.data[text.size - 1] == ' ')
        text.data[--text.size] = '\0';
    return text;
}

Buffer process_read_name(pid_t pid)
{
    return read_as_line(pid, "comm");
}

Buffer process_read_command(pid_t pid)
{
    return read_as_line(pid, "cmdline");
}

char *process_program_name(pid_t pid)
{
    AUTO_FREE char *link = text_format("/proc/%d/exe", (int)pid);
    char path[PATH_MAX] = "";
    (void)!readlink(link, path, sizeof path - 1);
    const char *slash = strrchr(path, '/');
    return text_format("%s", slash ? slash + 1 : path);
}

int64_t process_cpu_time(pid_t pid)
{
    ProcessStatus status;
    return process_read_status(pid, &status) ? status.cpu_time : 0;
}

int64_t process_resident_memory(pid_t pid)
{
    AUTO_BUFFER counters = process_read_file(pid, "status");
    return KIBIBYTE * (find_counter(&counters, "RssAnon:") + find_counter(&counters, "RssShmem:"));
}

int64_t process_proportional_memory(pid_t pid)
{
    AUTO_BUFFER counters = process_read_file(pid, "smaps_rollup");
    if (counters.size == 0)
        return process_resident_memory(pid);
    int64_t size = find_counter(&counters, "Pss_Anon:") + find_counter(&counters, "Pss_Shmem:");
    /* Before Linux 5.3 there is only the total. */
    return KIBIBYTE * (size > 0 ? size : find_counter(&counters, "Pss:"));
}

static int64_t count_writes(const char *path)
{
    AUTO_BUFFER counters = {0};
    (void)read_file(path, PROCESS_FILE_LIMIT, &counters, NULL);
    return find_counter(&counters, "wchar:");
}

int64_t process_reaped_writes(void)
{
    int64_t own = count_writes("/proc/thread-self/io");
    return own > 0 ? count_writes("/proc/self/io") - own : -1;
}

void process_become_expendable(void)
{
    AUTO_CLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    (void)write_all(score, bytes_of_text("1000"));
}

int process_exit_code(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : SIGNAL_EXIT_BASE + WTERMSIG(wait_status);
}

pid_t process_await_child(int64_t deadline)
{
    sigset_t child;
    (void)sigemptyset(&child);
    (void)sigaddset(&child, SIGCHLD);
    for (;;) {
        pid_t pid = waitpid(-1, NULL, WNOHANG);
        int64_t left = deadline - monotonic_time();
        if (pid != 0 || left <= 0)
            return pid > 0 ? pid : 0;
        (void)sigtimedwait(&child, NULL, &(struct timespec){left / SECOND, left % SECOND * 1000});
    }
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
    process_find_descendants_except(ancestor, &(ProcessList){0}, found);
}

void process_find_descendants_except(pid_t ancestor, const ProcessList *left_out, ProcessList *found)
{
    bool kernel_lists_children = access("/proc/thread-self/children", R_OK) == 0;
    Census census = kernel_lists_children ? (Census){0} : census_take(true);
    size_t next = found->count;
    for (pid_t parent = ancestor; parent > 0; parent = next < found->count ? found->pids[next++] : 0) {
        if (kernel_lists_children)
            add_children_by_file(parent, found);
        else
            add_children_by_census(&census, parent, found);
        for (size_t index = 0; parent == ancestor && index < left_out->count; index++)
            process_list_remove(found, left_out->pids[index]);
    }
    census_clear(&census);
}

Buffer process_read_environment(pid_t pid)
{
    return read_up_to(pid, "environ", PROC_FILE_LIMIT);
}

const char *environment_find(const Buffer *environment, const char *start)
{
    const char *text = buffer_text(environment);
    size_t length = strlen(start);
    for (size_t offset = 0; offset < environment->size; offset += strlen(text + offset) + 1)
        if (strncmp(text + offset, start, length) == 0)
            return text + offset + length;
    return NULL;
}

static bool environment_holds(pid_t pid, const char *entry)
{
    AUTO_BUFFER environment = process_read_environment(pid);
    const char *rest = environment_find(&environment, entry);
    return rest && !*rest;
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

int64_t process_list_add_up(const ProcessList *list, int64_t (*measure)(pid_t pid))
{
    int64_t total = 0;
    for (size_t index = 0; index < list->count; index++)
        total += measure(list->pids[index]);
    return total;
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
