#include "runner/watch/inspection.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/loop.h"
#include "runner/watch/capture.h"
#include "wire/stacks.h"

#define PROFILER "py-spy"
#define ERROR_MARK "Error: "

enum {
    BATCH_SIZE = 16,
    BATCH_PATIENCE = CAPTURE_TIME_LIMIT / 2,
    /* The process is not paused, so a dump may trip over a change. */
    DUMP_TRIES = 3,
    OUTPUT_LIMIT = 512 * 1024,
    TEXT_LIMIT = 240,
    FRAME_LIMIT = 64,
    THREAD_LIMIT = 16,
};

/* In the inspector. It prints a line with the command, a line with the rank, and what py-spy prints. */

static const char *find_rank(const Buffer *environment)
{
    static const char *const names[] = {"RANK=", "OMPI_COMM_WORLD_RANK=", "PMI_RANK="};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        const char *rank = environment_find(environment, names[index]);
        if (rank && *rank && !rank[strspn(rank, "0123456789")])
            return rank;
    }
    return "";
}

static bool is_python(pid_t pid)
{
    AUTO_FREE char *program = process_program_name(pid);
    return strstr(program, "python");
}

static bool dump(const char *profiler, pid_t target, const Command *job)
{
    AUTO_FREE char *number = text_format("%d", (int)target);
    pid_t pid = fork();
    if (pid == 0) {
        /* In a container it shares the task's memory. */
        process_become_expendable();
        (void)execve(profiler, (char *[]){PROFILER, "dump", "--nonblocking", "--pid", number, NULL},
                     job->environment.items);
        _exit(EXIT_FAILURE);
    }
    int status = -1;
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

static void inspect(pid_t pid, const Command *job)
{
    AUTO_BUFFER command = process_read_command(pid);
    AUTO_BUFFER environment = process_read_environment(pid);
    (void)dprintf(STDOUT_FILENO, "%s\n%s\n", buffer_text(&command), find_rank(&environment));
    if (!is_python(pid))
        return;
    AUTO_FREE char *profiler = find_program(environment_find(&environment, "PATH="), PROFILER);
    if (!profiler)
        profiler = find_program(command_variable(job, "PATH"), PROFILER);
    if (!profiler)
        (void)dprintf(STDOUT_FILENO, ERROR_MARK "install " PROFILER " where the job runs to see them\n");
    for (int tries = 0; profiler && tries < DUMP_TRIES && !dump(profiler, pid, job); tries++)
        continue;
}

/* In the caller. */

static void append_shortened(Buffer *buffer, const char *before, Bytes text, const char *after)
{
    buffer_print(buffer, "%s%.*s%s%s", before, (int)(text.size < TEXT_LIMIT ? text.size : TEXT_LIMIT),
                 text.size > 0 ? (const char *)text.data : "", text.size > TEXT_LIMIT ? "..." : "", after);
}

static void take_frames(Bytes *rest, Buffer *frames)
{
    for (int count = 0; bytes_start_with(*rest, STACK_FRAME); count++) {
        Bytes line = bytes_take_line(rest);
        if (count < FRAME_LIMIT)
            append_shortened(frames, "", line, "\n");
    }
}

/* A thread's line is as in `Thread 4121 (idle): "MainThread"`. */
static void read_threads(Inspection *inspection, pid_t pid, Bytes rest)
{
    static const char main_name[] = "\"MainThread\"";
    AUTO_FREE char *main_start = text_format("Thread %d ", (int)pid);
    for (int count = 0; rest.size > 0;) {
        Bytes line = bytes_take_line(&rest);
        if (!bytes_start_with(line, "Thread "))
            continue;
        bool is_main =
            bytes_start_with(line, main_start) || memmem(line.data, line.size, main_name, strlen(main_name));
        if (is_main && inspection->main_frames.size == 0) {
            take_frames(&rest, &inspection->main_frames);
        } else if (count++ < THREAD_LIMIT) {
            append_shortened(&inspection->other_threads, "  Python t", bytes_after(line, 1), "\n");
            take_frames(&rest, &inspection->other_threads);
        }
    }
}

/* py-spy begins with the command, which may hold any lines, and then gives Python's version. */
static void read_output(Inspection *inspection, pid_t pid, int output)
{
    AUTO_BUFFER contents = {0};
    ssize_t count = pread(output, buffer_reserve(&contents, OUTPUT_LIMIT), OUTPUT_LIMIT, 0);
    buffer_commit(&contents, count > 0 ? (size_t)count : 0);
    Bytes rest = buffer_bytes(&contents);
    append_shortened(&inspection->command, "", bytes_take_line(&rest), "");
    append_shortened(&inspection->rank, "", bytes_take_line(&rest), "");
    Bytes threads = {0};
    Bytes trouble = {0};
    while (rest.size > 0) {
        Bytes line = bytes_take_line(&rest);
        if (bytes_start_with(line, "Python v"))
            threads = rest;
        else if (bytes_start_with(line, ERROR_MARK))
            trouble = bytes_after(line, strlen(ERROR_MARK));
        else if (bytes_start_with(line, "Permission Denied"))
            trouble = bytes_of_text(PROFILER " may not trace it; see kernel.yama.ptrace_scope");
    }
    read_threads(inspection, pid, threads);
    if (inspection->main_frames.size == 0)
        append_shortened(&inspection->trouble, "", trouble, "");
}

static void inspect_batch(ProcessList batch, const Command *job, Inspection *inspections, int64_t deadline)
{
    int outputs[BATCH_SIZE];
    AUTO_PROCESS_LIST inspectors = {0};
    for (size_t index = 0; index < batch.count; index++) {
        outputs[index] = memfd_create("inspection", MFD_CLOEXEC);
        pid_t pid = outputs[index] < 0 ? -1 : fork();
        if (pid == 0) {
            (void)dup2(outputs[index], STDIN_FILENO);
            (void)dup2(outputs[index], STDOUT_FILENO);
            (void)dup2(outputs[index], STDERR_FILENO);
            close_descriptors_from(STDERR_FILENO + 1);
            inspect(batch.pids[index], job);
            _exit(EXIT_SUCCESS);
        }
        if (pid > 0)
            process_list_add(&inspectors, pid);
    }
    for (pid_t pid; inspectors.count > 0 && (pid = process_await_child(deadline)) > 0;)
        process_list_remove(&inspectors, pid);
    for (size_t index = 0; index < inspectors.count; index++) {
        AUTO_PROCESS_LIST below = {0};
        process_find_descendants(inspectors.pids[index], &below);
        process_list_add(&below, inspectors.pids[index]);
        process_list_signal(&below, SIGKILL);
    }
    for (size_t index = 0; index < batch.count; index++) {
        read_output(&inspections[index], batch.pids[index], outputs[index]);
        descriptor_clear(&outputs[index]);
    }
}

void inspect_processes(const ProcessList *processes, const Command *job, Inspection *inspections)
{
    sigset_t child;
    (void)sigemptyset(&child);
    (void)sigaddset(&child, SIGCHLD);
    (void)sigprocmask(SIG_BLOCK, &child, NULL);
    int64_t end = monotonic_time() + CAPTURE_TIME_LIMIT;
    for (size_t done = 0; done < processes->count && monotonic_time() < end; done += BATCH_SIZE) {
        size_t left = processes->count - done;
        int64_t deadline = monotonic_time() + BATCH_PATIENCE;
        inspect_batch((ProcessList){processes->pids + done, left < BATCH_SIZE ? left : BATCH_SIZE}, job,
                      inspections + done, deadline < end ? deadline : end);
    }
}

void inspection_clear(Inspection *inspection)
{
    buffer_clear(&inspection->command);
    buffer_clear(&inspection->rank);
    buffer_clear(&inspection->main_frames);
    buffer_clear(&inspection->other_threads);
    buffer_clear(&inspection->trouble);
}
