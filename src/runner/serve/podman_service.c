#include "runner/serve/podman_service.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/serve/commands.h"
#include "runner/serve/operations.h"
#include "runner/system/files.h"
#include "runner/system/loop.h"
#include "runner/system/sockets.h"
#include "wire/message.h"
#include "wire/plan.h"

#define SOCKET_NAME "stoker-podman.sock"
#define LOG_NAME "podman.log"
#define IDLE_OPTION "--time=600"

enum {
    START_SECONDS = 60,
    LOOK_INTERVAL = 10, /* milliseconds */
    COMPLAINT_SIZE = 600,
};

static bool is_private_folder(const char *path)
{
    struct stat status;
    return path && lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

char *runtime_folder(void)
{
    const char *named = getenv("XDG_RUNTIME_DIR");
    if (is_private_folder(named))
        return text_format("%s", named);
    char *usual = text_format("/run/user/%u", (unsigned)geteuid());
    if (!is_private_folder(usual))
        memory_clear(&usual);
    return usual;
}

char *podman_service_socket(void)
{
    AUTO_FREE char *folder = runtime_folder();
    return text_format("%s/stoker-podman-%u/" SOCKET_NAME, folder ? folder : "/tmp", (unsigned)geteuid());
}

bool is_podman_service_socket(const char *path)
{
    const char *name = strrchr(path, '/');
    return name && strcmp(name + 1, SOCKET_NAME) == 0;
}

static _Noreturn void become_service(const char *socket, int log)
{
    AUTO_FREE char *address = text_format("unix://%s", socket);
    const char *const arguments[] = {ENGINE_PODMAN, "--log-level=error", "system",
                                     "service",     IDLE_OPTION,         address};
    Buffer command = {0};
    for (size_t index = 0; index < sizeof arguments / sizeof *arguments; index++)
        message_add_text(&command, REQUEST_ARGUMENT, arguments[index]);
    message_add_text(&command, REQUEST_UNSET, PLAN_OWN_PREFIX "*");
    message_add_text(&command, REQUEST_UNSET, "LISTEN_*");
    AUTO_FREE char *folder = runtime_folder();
    (void)(folder ? setenv("XDG_RUNTIME_DIR", folder, true) : unsetenv("XDG_RUNTIME_DIR"));
    (void)setsid();
    if (chdir("/") != 0)
        _exit(EXIT_FAILURE);
    become_command(buffer_bytes(&command), (int[]){open("/dev/null", O_RDONLY | O_CLOEXEC), log, log});
}

static bool answers(const char *socket)
{
    AUTO_CLOSE int connection = connect_to_socket(socket, NULL);
    return connection >= 0;
}

static bool fail_with_log(const char *log_path, Failure *failure)
{
    AUTO_BUFFER tail = {0};
    read_file_tail(log_path, COMPLAINT_SIZE, &tail);
    return fail(failure, 0, "`podman system service` ended at once: %s",
                tail.size > 0 ? buffer_text(&tail) : "it printed nothing");
}

static bool start_service(const char *folder, const char *socket, Failure *failure)
{
    AUTO_FREE char *log_path = path_join(folder, LOG_NAME);
    AUTO_CLOSE int log =
        open(log_path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, PRIVATE_FILE_MODE);
    (void)unlink(socket);
    pid_t service = log < 0 ? -1 : fork();
    if (service == 0)
        become_service(socket, log);
    if (service < 0)
        return fail(failure, errno, "cannot start Podman's service in %s", folder);
    int64_t deadline = monotonic_time() + (int64_t)START_SECONDS * SECOND;
    while (!answers(socket)) {
        if (waitpid(service, NULL, WNOHANG) == service)
            return fail_with_log(log_path, failure);
        if (monotonic_time() > deadline)
            return fail(failure, 0, "`podman system service` did not answer in %d s", START_SECONDS);
        /* Also when nobody waits any more: the lock keeps a second service from starting meanwhile. */
        (void)usleep(LOOK_INTERVAL * MILLISECOND);
    }
    return true;
}

bool podman_service_ensure(const char *socket, Failure *failure)
{
    AUTO_FREE char *folder = path_parent(socket);
    if (mkdir(folder, PRIVATE_FOLDER_MODE) != 0 && errno != EEXIST)
        return fail(failure, errno, "cannot make %s", folder);
    if (!is_private_folder(folder))
        return fail(failure, 0, "%s is not yours alone; have it removed", folder);
    AUTO_CLOSE int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX) != 0)
        return fail(failure, errno, "cannot lock %s", folder);
    return answers(socket) || start_service(folder, socket, failure);
}
