#include "runner/watch/capture.h"

#include <ctype.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "runner/system/files.h"
#include "runner/watch/inspection.h"
#include "wire/stacks.h"

enum {
    MEASURING_TIME = 250, /* milliseconds */
    BUSY_PERCENT = 30,
    THREAD_LIMIT = 256,
    KERNEL_FRAME_LIMIT = 16,
};

typedef struct Subject {
    pid_t pid;
    ProcessStatus before;
    ProcessStatus status; /* not alive if it has gone meanwhile */
    int64_t cpu_percent;
    Buffer program;
    Buffer place; /* in the kernel */
} Subject;

typedef struct Scene {
    Subject *subjects;
    size_t count;
    const ProcessList *started;
} Scene;

static const char *state_name(char letter)
{
    switch (letter) {
    case 'R':
        return "running";
    case 'D':
        return "in uninterruptible sleep";
    case 'T':
    case 't':
        return "stopped";
    case 'Z':
        return "exiting";
    default:
        return "sleeping";
    }
}

/* Empty where the kernel does not say. The compiler's suffixes, as in ".constprop.0", are left out. */
static Buffer read_place(pid_t pid)
{
    AUTO_BUFFER whole = process_read_file(pid, "wchan");
    Buffer place = {0};
    if (strcmp(buffer_text(&whole), "0") != 0)
        buffer_append(&place, buffer_text(&whole), strcspn(buffer_text(&whole), ".\n"));
    return place;
}

static void measure(Scene *scene)
{
    int64_t began = monotonic_time();
    for (Subject *subject = scene->subjects; subject < scene->subjects + scene->count; subject++)
        (void)process_read_status(subject->pid, &subject->before);
    (void)poll(NULL, 0, MEASURING_TIME);
    int64_t elapsed = monotonic_time() - began;
    for (Subject *subject = scene->subjects; subject < scene->subjects + scene->count; subject++) {
        if (!process_read_status(subject->pid, &subject->status))
            continue;
        subject->cpu_percent = (subject->status.own_cpu_time - subject->before.own_cpu_time) * 100 / elapsed;
        subject->program = process_read_name(subject->pid);
        subject->place = read_place(subject->pid);
    }
}

/* By name, so that equal processes give equal answers. A child that has gone meanwhile has none. */
static const char *name_of_child(const Scene *scene, pid_t parent)
{
    const char *name = "";
    for (const Subject *subject = scene->subjects; subject < scene->subjects + scene->count; subject++)
        if (subject->status.parent == parent && strcmp(buffer_text(&subject->program), name) > 0)
            name = buffer_text(&subject->program);
    return *name ? name : "a child";
}

static void print_doing(Buffer *text, const Scene *scene, const Subject *subject)
{
    char state = subject->status.state;
    bool is_steady = state == subject->before.state;
    const char *place = buffer_text(&subject->place);
    buffer_print(text, STACK_DOING);
    if (state == 'T' || state == 't') {
        buffer_print(text, DOING_STOPPED);
    } else if (state == 'D' && is_steady) {
        buffer_print(text, DOING_BLOCKED "%s%s", *place ? " in " : "", place);
    } else if (subject->cpu_percent >= BUSY_PERCENT || state == 'R') {
        buffer_print(text, DOING_BUSY);
    } else if (strcmp(place, "do_wait") == 0) {
        buffer_print(text, DOING_WAITING "%s\n", name_of_child(scene, subject->pid));
        return;
    } else {
        buffer_print(text, "%s%s", *place ? "in " : "asleep", place);
    }
    buffer_print(text, " (%s)\n", buffer_text(&subject->program));
}

/* Threads that follow one another with the same name and place share a line. */
static void print_threads(Buffer *text, pid_t pid)
{
    AUTO_FREE char *path = text_format("/proc/%d/task", (int)pid);
    AUTO_FOLDER DIR *threads = opendir(path);
    AUTO_BUFFER lines = {0};
    AUTO_FREE char *last = NULL;
    int count = 0;
    int repeats = 0;
    for (const struct dirent *entry; threads && (entry = folder_next(threads));) {
        if (++count > THREAD_LIMIT)
            continue;
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        AUTO_BUFFER name = process_read_name(thread);
        AUTO_BUFFER place = read_place(thread);
        char *line = text_format("%s%s%s", buffer_text(&name), place.size ? " in " : "", buffer_text(&place));
        if (last && strcmp(line, last) != 0) {
            buffer_print(&lines, STACK_FRAME "%d %s\n", repeats, last);
            repeats = 0;
        }
        free(last);
        last = line;
        repeats++;
    }
    buffer_print(text, STACK_THREADS "%d\n", count);
    if (count > 1)
        buffer_print(text, "%s" STACK_FRAME "%d %s\n", buffer_text(&lines), repeats, last);
}

/* Both take the right to trace the process, and the stack takes root. Its lines are as "[<0>] name+0x1/0x2".
 */
static void print_kernel_side(Buffer *text, pid_t pid)
{
    AUTO_BUFFER call = process_read_file(pid, "syscall");
    if (isdigit((unsigned char)*buffer_text(&call)))
        buffer_print(text, "  system call: %ld\n", strtol(buffer_text(&call), NULL, 10));
    AUTO_BUFFER stack = process_read_file(pid, "stack");
    const char *rest = buffer_text(&stack);
    for (int count = 0; count < KERNEL_FRAME_LIMIT && (rest = strstr(rest, "] ")); count++) {
        rest += strlen("] ");
        buffer_print(text, "%s" STACK_FRAME "%.*s\n", count == 0 ? "  kernel stack:\n" : "",
                     (int)strcspn(rest, "+\n"), rest);
    }
}

static void print_subject(Buffer *text, const Scene *scene, const Subject *subject,
                          const Inspection *inspection)
{
    const char *program = buffer_text(&subject->program);
    buffer_print(text, STACK_HEADING "%d: %s\n%s", (int)subject->pid,
                 inspection->command.size > 0 ? buffer_text(&inspection->command) : program,
                 buffer_text(&inspection->main_frames));
    print_doing(text, scene, subject);
    buffer_print(text, STACK_STATE "%s, with %" PRId64 "%% of a core\n", state_name(subject->status.state),
                 subject->cpu_percent);
    if (inspection->trouble.size > 0)
        buffer_print(text, "  no Python frames: %s\n", buffer_text(&inspection->trouble));
    if (inspection->rank.size > 0)
        buffer_print(text, STACK_RANK "%s\n", buffer_text(&inspection->rank));
    if (!process_list_holds(scene->started, subject->pid))
        buffer_print(text, STACK_PARENT "%d\n", (int)subject->status.parent);
    buffer_print(text, STACK_PROGRAM "%s\n", program);
    print_threads(text, subject->pid);
    buffer_print(text, "%s", buffer_text(&inspection->other_threads));
    print_kernel_side(text, subject->pid);
    buffer_print(text, "\n");
}

static void *allocate_zeros(size_t count, size_t size)
{
    return memset(checked_realloc(NULL, count * size + 1), 0, count * size);
}

void capture_stacks(const ProcessList *processes, const ProcessList *started, const Command *job,
                    Buffer *capture)
{
    ProcessList chosen = {processes->pids,
                          processes->count < STACKS_PROCESS_LIMIT ? processes->count : STACKS_PROCESS_LIMIT};
    AUTO_FREE Subject *subjects = allocate_zeros(chosen.count, sizeof *subjects);
    AUTO_FREE Inspection *inspections = allocate_zeros(chosen.count, sizeof *inspections);
    Scene scene = {subjects, chosen.count, started};
    for (size_t index = 0; index < chosen.count; index++)
        subjects[index].pid = chosen.pids[index];
    measure(&scene);
    inspect_processes(&chosen, job, inspections);
    for (size_t index = 0; index < chosen.count; index++) {
        AUTO_BUFFER text = {0};
        if (subjects[index].status.alive)
            print_subject(&text, &scene, &subjects[index], &inspections[index]);
        if (capture->size + text.size <= STACKS_SIZE_LIMIT)
            buffer_append(capture, text.data, text.size);
    }
    for (size_t index = 0; index < chosen.count; index++) {
        buffer_clear(&subjects[index].program);
        buffer_clear(&subjects[index].place);
        inspection_clear(&inspections[index]);
    }
}
