/* What a framework's task does about the jobs that run in it, its tenants (PLAN_HAS_TENANTS); and how it, or
 * a notebook, finds that it is idle. */

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/task/supervisor.h"
#include "wire/message.h"
#include "wire/plan.h"

enum {
    LOOKS_IN_IDLE_TIME = 4,
    SHORTEST_INTERVAL = 10 * MILLISECOND,
    LONGEST_INTERVAL = 5 * SECOND,
    ARGUMENTS_SIZE_LIMIT = 16 * 1024,
};

static int64_t idle_time(const Supervisor *supervisor)
{
    return delay_of_milliseconds(message_number(supervisor->plan, PLAN_IDLE_TIMEOUT));
}

static int64_t look_interval(const Supervisor *supervisor)
{
    int64_t interval = idle_time(supervisor) / LOOKS_IN_IDLE_TIME;
    if (interval < SHORTEST_INTERVAL)
        return SHORTEST_INTERVAL;
    return interval < LONGEST_INTERVAL ? interval : LONGEST_INTERVAL;
}

static int64_t change_time(const char *folder)
{
    struct stat status = {0};
    (void)stat(folder, &status);
    return (int64_t)status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000;
}

static bool has_tenant(const char *scratch)
{
    AUTO_FOLDER DIR *folder = opendir(scratch);
    for (const struct dirent *entry; folder && (entry = folder_next(folder));) {
        if (strncmp(entry->d_name, PLAN_SCRATCH_PREFIX, strlen(PLAN_SCRATCH_PREFIX)) == 0)
            return true;
    }
    return false;
}

/* A tenant that came and went between two looks has changed the folder. A notebook in use touches it. */
static bool is_in_use(Supervisor *supervisor)
{
    const Sessions *sessions = &supervisor->sessions;
    int64_t seen = supervisor->tenancy.last_change;
    supervisor->tenancy.last_change = change_time(supervisor->facts.scratch);
    return supervisor->tenancy.last_change != seen || has_tenant(supervisor->facts.scratch) ||
           sessions->processes.count > sessions->links.count + sessions->viewers.count;
}

static void look(void *context)
{
    Supervisor *supervisor = context;
    if (supervisor->phase != PHASE_RUNNING)
        return;
    if (is_in_use(supervisor))
        membership_report_use(supervisor);
    timer_start(&supervisor->loop, &supervisor->tenancy.next_look, look_interval(supervisor));
}

static void on_idle(void *context)
{
    Supervisor *supervisor = context;
    if (supervisor->phase != PHASE_RUNNING)
        return;
    const char *text = message_text(supervisor->plan, PLAN_IDLE_TEXT);
    (void)fail(&supervisor->explanation, 0, "%s", text);
    ending_stop(supervisor, message_number(supervisor->plan, PLAN_HAS_TENANTS) ? END_STOPPED : END_IDLE,
                text);
}

void tenancy_begin(Supervisor *supervisor)
{
    if (idle_time(supervisor) <= 0 || !supervisor->facts.scratch)
        return;
    supervisor->tenancy = (Tenancy){
        .next_look = {.handler = look, .context = supervisor},
        .idleness = {.handler = on_idle, .context = supervisor},
        .last_change = change_time(supervisor->facts.scratch),
    };
    timer_start(&supervisor->loop, &supervisor->tenancy.next_look, look_interval(supervisor));
    if (supervisor->facts.rank == 0 && !message_number(supervisor->plan, PLAN_IDLE_AFTER_USE))
        tenancy_note_use(supervisor);
}

/* A use that begins just before the time is over is heard of only at the next look. */
void tenancy_note_use(Supervisor *supervisor)
{
    if (supervisor->tenancy.idleness.handler)
        timer_start(&supervisor->loop, &supervisor->tenancy.idleness,
                    idle_time(supervisor) + look_interval(supervisor));
}

/* A runner's sessions have its arguments too, but lead no session of the kernel's. */
static bool is_runner(pid_t pid)
{
    static const char verb[] = "stoker-runner\0run";
    AUTO_FREE char *path = text_format("/proc/%d/cmdline", (int)pid);
    AUTO_BUFFER arguments = {0};
    if (getsid(pid) != pid || !read_file(path, ARGUMENTS_SIZE_LIMIT, &arguments, NULL))
        return false;
    const char *program = buffer_text(&arguments);
    size_t name = strrchr(program, '/') ? (size_t)(strrchr(program, '/') + 1 - program) : 0;
    return arguments.size >= name + sizeof verb && memcmp(program + name, verb, sizeof verb) == 0;
}

void tenancy_leave_out_processes(ProcessList *descendants)
{
    AUTO_PROCESS_LIST below = {0};
    size_t kept = 0;
    for (size_t index = 0; index < descendants->count; index++) {
        pid_t pid = descendants->pids[index];
        if (process_list_holds(&below, pid))
            continue;
        descendants->pids[kept++] = pid;
        if (is_runner(pid))
            process_find_descendants(pid, &below);
    }
    descendants->count = kept;
}
