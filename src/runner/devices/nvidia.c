#include "runner/devices/nvidia.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "wire/link.h"
#include "wire/message.h"

enum {
    /* Seconds. Without its persistence mode the driver takes one or two to wake each card. */
    PROBE_TIME_LIMIT = 30,
    REPORT_LIMIT = 1024 * 1024,
};

__asm__(".pushsection .rodata\n"
        "probe_start: .incbin \"" NVML_PROBE_FILE "\"\n"
        "probe_end:\n"
        ".popsection");
extern const uint8_t probe_start[] __attribute__((visibility("hidden")));
extern const uint8_t probe_end[] __attribute__((visibility("hidden")));

/* The last is that of Linux under Windows. */
bool nvidia_has_driver(void)
{
    return getenv(NVML_VARIABLE) || access("/proc/driver/nvidia", F_OK) == 0 ||
           access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
}

/* From memory, so it needs no folder in which programs may run. Returns only on failure. */
static void execute_probe(char *const *arguments)
{
    int program = memfd_create("stoker-nvml", MFD_CLOEXEC);
    if (program >= 0 &&
        write_all(program, (Bytes){probe_start, (uintptr_t)probe_end - (uintptr_t)probe_start}))
        (void)fexecve(program, arguments, environ);
}

void nvidia_become_meter(const char *cards)
{
    execute_probe((char *[]){"stoker-nvml", NVML_METER_OPTION, (char *)cards, NULL});
    _exit(EXIT_FAILURE);
}

static _Noreturn void become_probe(int output, bool with_closeness)
{
    (void)dup2(output, STDOUT_FILENO);
    close_descriptors_from(STDERR_FILENO + 1);
    sigset_t none;
    (void)sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
    (void)alarm(PROBE_TIME_LIMIT);
    execute_probe((char *[]){"stoker-nvml", with_closeness ? "--closeness" : NULL, NULL});
    Failure failure;
    (void)fail(&failure, errno, "cannot start a program for glibc");
    AUTO_BUFFER report = {0};
    message_add_text(&report, NODE_GPU_TROUBLE, failure.text);
    _exit(!write_all(STDOUT_FILENO, buffer_bytes(&report)));
}

int nvidia_probe_start(bool with_closeness, pid_t *ret_pid)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    AUTO_CLOSE int report = ends[0];
    AUTO_CLOSE int output = ends[1];
    pid_t pid = fork();
    if (pid == 0)
        become_probe(output, with_closeness);
    if (pid < 0)
        return -1;
    *ret_pid = pid;
    return descriptor_take(&report);
}

bool nvidia_probe_read(int descriptor, Buffer *report)
{
    ssize_t count = read(descriptor, buffer_reserve(report, LINK_CHUNK), LINK_CHUNK);
    buffer_commit(report, count > 0 ? (size_t)count : 0);
    return count > 0 && report->size < REPORT_LIMIT;
}

/* A probe that is stuck in the driver does not die of its alarm, so this has a limit of its own. */
static bool await_report(int descriptor, Buffer *report)
{
    struct pollfd readable = {.fd = descriptor, .events = POLLIN};
    while (poll(&readable, 1, (PROBE_TIME_LIMIT + 1) * 1000) > 0) {
        if (!nvidia_probe_read(descriptor, report))
            return true;
    }
    return false;
}

void nvidia_describe(bool with_closeness, Buffer *facts)
{
    if (!nvidia_has_driver())
        return;
    pid_t pid = 0;
    int status = 0;
    AUTO_BUFFER report = {0};
    AUTO_CLOSE int descriptor = nvidia_probe_start(with_closeness, &pid);
    bool has_ended = descriptor >= 0 && await_report(descriptor, &report);
    descriptor_clear(&descriptor);
    if (has_ended)
        (void)waitpid(pid, &status, 0);
    if (has_ended && status == 0)
        buffer_append(facts, report.data, report.size);
    else
        message_add_text(facts, NODE_GPU_TROUBLE, "the driver does not answer");
}
