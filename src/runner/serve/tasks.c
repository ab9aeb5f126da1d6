/* The operations on a task's runner: launch it, observe it, give it orders, or take its place. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner/serve/operations.h"
#include "runner/serve/task_files.h"
#include "runner/serve/transport.h"
#include "runner/system/cgroup.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "wire/message.h"
#include "wire/task.h"

/* Newer than some libcs, and the same on every architecture. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

typedef struct Launch {
    Source errors; /* the runner's standard error, which it closes once the task is claimed */
    int leave;     /* a held runner's standard input */
    Buffer complaint;
} Launch;

typedef struct Observation {
    Source runner; /* a pidfd, where the kernel has them */
    Claim claim;
} Observation;

static void list_add(Buffer *list, const char *item)
{
    buffer_append(list, (const void *)&item, sizeof item);
}

/* Apptainer stays as the runner's parent, so it leaves the session as a runner does. It cleans the
 * environment, and so must be told to pass on what `serve` has to say to a runner. */
static int spawn_apptainer(Bytes request, const posix_spawn_file_actions_t *actions)
{
    static const char *const names[] = {MEMORY_CGROUPS_VARIABLE, CPU_CGROUPS_VARIABLE, LOGOUT_VARIABLE};
    AUTO_BUFFER passed = {0};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        const char *value = getenv(names[index]);
        AUTO_FREE char *entry = value ? text_format("APPTAINERENV_%s=%s", names[index], value) : NULL;
        message_add_text(&passed, REQUEST_VARIABLE, entry);
    }
    buffer_append(&passed, request.data, request.size);
    AUTO_BUFFER variables = {0};
    for (char **entry = environ; *entry; entry++)
        list_add(&variables, *entry);
    MESSAGE_FOREACH(entry, buffer_bytes(&passed), REQUEST_VARIABLE)
        list_add(&variables, field_text(entry));
    list_add(&variables, NULL);
    AUTO_BUFFER arguments = {0};
    MESSAGE_FOREACH(argument, request, REQUEST_ARGUMENT)
        list_add(&arguments, field_text(argument));
    list_add(&arguments, NULL);

    posix_spawnattr_t attributes;
    (void)posix_spawnattr_init(&attributes);
    (void)posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    pid_t pid;
    int code = posix_spawnp(&pid, message_text(request, REQUEST_ARGUMENT), actions, &attributes,
                            (char **)(void *)arguments.data, (char **)(void *)variables.data);
    (void)posix_spawnattr_destroy(&attributes);
    return code;
}

/* Returns 0 or an errno value. */
static int spawn_runner(Bytes request, int leave, int errors)
{
    posix_spawn_file_actions_t actions;
    (void)posix_spawn_file_actions_init(&actions);
    (void)posix_spawn_file_actions_adddup2(&actions, leave, STDIN_FILENO);
    (void)posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_RDWR, 0);
    (void)posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    bool held = message_number(request, REQUEST_HELD) != 0;
    char *arguments[] = {"stoker-runner", "run", (char *)message_text(request, REQUEST_PATH),
                         held ? "--held" : NULL, NULL};
    pid_t pid;
    int code = message_has(request, REQUEST_ARGUMENT)
                   ? spawn_apptainer(request, &actions)
                   : posix_spawn(&pid, "/proc/self/exe", &actions, NULL, arguments, environ);
    (void)posix_spawn_file_actions_destroy(&actions);
    return code;
}

static bool start_launch(Channel *channel, Failure *failure)
{
    Launch *launch = channel->state;
    int errors[2] = {-1, -1};
    int leave[2] = {-1, -1};
    bool piped = pipe2(errors, O_CLOEXEC | O_NONBLOCK) == 0 && pipe2(leave, O_CLOEXEC) == 0;
    int code = piped ? spawn_runner(channel->request, leave[0], errors[1]) : errno;
    descriptor_clear(&leave[0]);
    launch->leave = leave[1];
    descriptor_clear(&errors[1]);
    launch->errors = channel_source(channel, errors[0]);
    return code == 0 || fail(failure, code, "cannot start a runner");
}

static Progress resume_launch(Channel *channel, Failure *failure)
{
    Launch *launch = channel->state;
    if (channel->input_ended && launch->leave >= 0) {
        (void)write_all(launch->leave, bytes_of_text("\n"));
        descriptor_clear(&launch->leave);
    }
    Progress progress = channel_read_to_end(&launch->errors, &launch->complaint, LINK_CHUNK, failure);
    if (progress != PROGRESS_DONE || launch->complaint.size == 0)
        return progress;
    const char *text = buffer_text(&launch->complaint);
    /* With no room for its claim it has done nothing, and the server starts another once there is. */
    if (strstr(text, strerror(ENOSPC)) || strstr(text, strerror(EDQUOT)))
        return fail(failure, ENOSPC, "cannot start the runner");
    int length = (int)launch->complaint.size;
    return fail(failure, 0, "%.*s", text[length - 1] == '\n' ? length - 1 : length, text);
}

static void clear_launch(Channel *channel)
{
    Launch *launch = channel->state;
    loop_close(transport_loop(), &launch->errors);
    descriptor_clear(&launch->leave);
    buffer_clear(&launch->complaint);
}

const ChannelHandlers launch_handlers = {
    .state_size = sizeof(Launch),
    .start = start_launch,
    .resume = resume_launch,
    .clear = clear_launch,
};

static char *describe_loss(const Claim *claim)
{
    const char *host = message_text(buffer_bytes(&claim->record), CLAIM_HOST);
    if (claim->record.size == 0)
        return text_format("the runner's records are damaged, as after a crash of the machine");
    if (strcmp(host, host_name()) != 0)
        return text_format("the runner was started on %s, and this machine is %s", host, host_name());
    if (claim->from_other_boot)
        return text_format("the machine restarted");
    return text_format("the runner (pid %d) died", (int)claim->pid);
}

static bool start_observation(Channel *channel, Failure *failure)
{
    Observation *observation = channel->state;
    observation->runner = channel_source(channel, -1);
    if (!claim_read(channel->request, &observation->claim, failure))
        return false;
    /* Whose pid this is gets checked afterwards, so it cannot be reused in between. */
    observation->runner.descriptor = (int)syscall(SYS_pidfd_open, observation->claim.pid, 0);
    return true;
}

static Progress resume_observation(Channel *channel, Failure *failure)
{
    (void)failure;
    Observation *observation = channel->state;
    if (claim_runner_is_alive(&observation->claim)) {
        if (!loop_watch(transport_loop(), &observation->runner, EPOLLIN))
            channel_poll(channel);
        return PROGRESS_WAITING;
    }
    AUTO_FREE char *loss = observation->claim.exists ? describe_loss(&observation->claim) : NULL;
    message_add_text(&channel->reply, REPLY_TEXT, loss);
    return PROGRESS_DONE;
}

static void clear_observation(Channel *channel)
{
    Observation *observation = channel->state;
    loop_close(transport_loop(), &observation->runner);
    claim_clear(&observation->claim);
}

const ChannelHandlers observe_handlers = {
    .state_size = sizeof(Observation),
    .start = start_observation,
    .resume = resume_observation,
    .clear = clear_observation,
};

bool give_orders(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    AUTO_FREE char *path = task_file_path(request, TASK_ORDERS_FILE);
    AUTO_FREE char *draft = text_format("%s.new", path);
    (void)unlink(draft);
    if (symlink(message_text(request, REQUEST_ORDERS), draft) != 0 || rename(draft, path) != 0)
        return fail(failure, errno, "cannot write %s", path);
    return true;
}

bool wake_runner(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    AUTO_CLAIM claim = {0};
    if (!claim_read(request, &claim, failure))
        return false;
    if (claim_runner_is_alive(&claim) && kill(claim.pid, SIGUSR1) != 0 && errno != ESRCH)
        return fail(failure, errno, "cannot signal the runner (pid %d)", (int)claim.pid);
    return true;
}

bool abandon_task(Bytes request, Buffer *reply, Failure *failure)
{
    AUTO_FREE char *path = task_file_path(request, TASK_RECORDS_FILE);
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE_MODE);
    if (file < 0 && errno != EEXIST && errno != ENOENT)
        return fail(failure, errno, "cannot create %s", path);
    int64_t size = task_file_size(path, failure);
    if (size == 0)
        message_add_number(reply, REPLY_ABANDONED, true);
    return size >= 0;
}
