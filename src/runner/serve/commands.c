/* Runs a short command for the server, such as a batch system's, and gathers what it says. */
#include "runner/serve/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/serve/helper.h"
#include "runner/serve/operations.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "runner/task/execute.h"
#include "wire/message.h"

enum {
    /* Milliseconds between looks at whether the server still waits. */
    LISTENER_INTERVAL = 200,
};

/* The arrays go by the command's descriptors: input, output, errors. */
typedef struct Child {
    const char *name;
    pid_t pid;
    struct pollfd pipes[STREAM_COUNT];
    Bytes input; /* what is left to write */
    Buffer said[STREAM_COUNT];
} Child;

static bool matches_any(Bytes request, RequestField patterns, const char *name)
{
    MESSAGE_FOREACH(pattern, request, patterns)
        if (field_text(pattern) && fnmatch(field_text(pattern), name, 0) == 0)
            return true;
    return false;
}

static void set_environment(Bytes request)
{
    char **kept = environ;
    for (char **entry = environ; *entry; entry++) {
        AUTO_FREE char *name = text_format("%.*s", (int)strcspn(*entry, "="), *entry);
        if (!matches_any(request, REQUEST_UNSET, name) || matches_any(request, REQUEST_KEEP, name))
            *kept++ = *entry;
    }
    *kept = NULL;
    MESSAGE_FOREACH(variable, request, REQUEST_VARIABLE)
        if (field_text(variable))
            (void)putenv((char *)field_text(variable));
}

void become_command(Bytes request, const int ends[STREAM_COUNT])
{
    (void)setpgid(0, 0);
    (void)signal(SIGPIPE, SIG_DFL);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        (void)dup2(ends[stream], stream);
    set_environment(request);
    AUTO_BUFFER list = {0};
    MESSAGE_FOREACH(argument, request, REQUEST_ARGUMENT)
        buffer_append(&list, &(const char *){field_text(argument)}, sizeof(char *));
    buffer_append(&list, &(const char *){NULL}, sizeof(char *));
    char **arguments = (char **)(void *)list.data;
    (void)execvp(arguments[0], arguments);
    int code = errno;
    (void)dprintf(STDERR_FILENO, "cannot run %s on %s: %s\n", arguments[0], host_name(),
                  code == ENOENT ? "no such program" : strerror(code));
    _exit(code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static bool start_child(Bytes request, Child *child, Failure *failure)
{
    int ends[STREAM_COUNT];
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        int pair[2];
        if (pipe2(pair, O_CLOEXEC) != 0)
            return fail(failure, errno, "cannot make a pipe for %s", child->name);
        bool is_input = stream == STDIN_FILENO;
        ends[stream] = pair[!is_input];
        child->pipes[stream] = (struct pollfd){.fd = pair[is_input], .events = is_input ? POLLOUT : POLLIN};
        (void)fcntl(pair[is_input], F_SETFL, O_NONBLOCK);
    }
    child->pid = fork();
    if (child->pid == 0)
        become_command(request, ends);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        descriptor_clear(&ends[stream]);
    if (child->pid < 0)
        return fail(failure, errno, "cannot start %s", child->name);
    (void)setpgid(child->pid, child->pid);
    return true;
}

static void give_input(Child *child)
{
    int *descriptor = &child->pipes[STDIN_FILENO].fd;
    ssize_t count = write(*descriptor, child->input.data, child->input.size);
    if (count > 0)
        child->input = bytes_after(child->input, (size_t)count);
    if (child->input.size == 0 || (count < 0 && errno != EAGAIN))
        descriptor_clear(descriptor);
}

static void take_output(Child *child, int stream)
{
    Buffer *said = &child->said[stream];
    ssize_t count = read(child->pipes[stream].fd, buffer_reserve(said, LINK_CHUNK), LINK_CHUNK);
    if (count > 0)
        buffer_commit(said, (size_t)count);
    else if (count == 0 || errno != EAGAIN)
        descriptor_clear(&child->pipes[stream].fd);
    if (stream == STDERR_FILENO && said->size > RUN_ERRORS_LIMIT)
        buffer_discard(said, said->size - RUN_ERRORS_LIMIT);
}

static bool wait_for_child(Child *child, int64_t time_limit, int *ret_status, Failure *failure)
{
    int64_t deadline = time_limit > 0 ? monotonic_time() + time_limit * MILLISECOND : INT64_MAX;
    while (helper_sleep(0, failure)) {
        /* A process closes its descriptors a moment before it can be reaped. */
        bool silent = child->pipes[STDOUT_FILENO].fd < 0 && child->pipes[STDERR_FILENO].fd < 0;
        if (silent && waitpid(child->pid, ret_status, WNOHANG) == child->pid)
            return true;
        if (monotonic_time() >= deadline)
            return fail(failure, ETIMEDOUT, "%s did not finish in %g s", child->name,
                        (double)time_limit / 1000);
        if (child->said[STDOUT_FILENO].size > RUN_OUTPUT_LIMIT)
            return fail(failure, EFBIG, "%s printed more than %d bytes", child->name, RUN_OUTPUT_LIMIT);
        if (poll(child->pipes, STREAM_COUNT, silent ? 1 : LISTENER_INTERVAL) <= 0)
            continue;
        if (child->pipes[STDIN_FILENO].revents)
            give_input(child);
        for (int stream = STDOUT_FILENO; stream < STREAM_COUNT; stream++)
            if (child->pipes[stream].revents)
                take_output(child, stream);
    }
    return false;
}

bool run_requested_command(Bytes request, Buffer *reply, Failure *failure)
{
    Child child = {
        .name = message_optional_text(request, REQUEST_ARGUMENT),
        .input = message_bytes(request, REQUEST_CONTENT),
    };
    if (!child.name)
        return fail(failure, EINVAL, "there is no command to run");
    if (!start_child(request, &child, failure))
        return false;
    int status = 0;
    bool finished = wait_for_child(&child, message_number(request, REQUEST_TIME_LIMIT), &status, failure);
    if (finished) {
        message_add_number(reply, REPLY_STATUS, process_exit_code(status));
        message_add_text(reply, REPLY_OUTPUT, buffer_text(&child.said[STDOUT_FILENO]));
        message_add_text(reply, REPLY_ERRORS, buffer_text(&child.said[STDERR_FILENO]));
    } else {
        (void)kill(-child.pid, SIGKILL);
    }
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        buffer_clear(&child.said[stream]);
    return finished;
}
