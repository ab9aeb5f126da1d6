#include "runner/task/pod.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/loop.h"
#include "runner/task/run.h"
#include "wire/pod.h"
#include "wire/record.h"
#include "wire/task.h"

enum {
    EXIT_USAGE = 2,
    FIRST_PAUSE = 10, /* milliseconds, like the next */
    LONGEST_PAUSE = 500,
    LEAST_PLAN_WAIT = 300,     /* seconds */
    IDLE_LOOK_INTERVAL = 5000, /* milliseconds */
    IDLE_LOOK_LIMIT = 120,
    RECORDS_SIZE_LIMIT = 16 * 1024 * 1024,
};

/* False if it was told to end. A container's first process gets only the signals that it asks for. */
static bool pause_for(int64_t milliseconds)
{
    sigset_t ends;
    (void)sigemptyset(&ends);
    (void)sigaddset(&ends, SIGTERM);
    (void)sigaddset(&ends, SIGINT);
    (void)sigprocmask(SIG_BLOCK, &ends, NULL);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    struct timespec pause = {milliseconds / 1000, milliseconds % 1000 * 1000 * 1000};
    return sigtimedwait(&ends, NULL, &pause) < 0;
}

/* Whether the file came to exist, or not to, in time. */
static bool await_file(const char *path, bool exists, int64_t seconds)
{
    int64_t deadline = monotonic_time() + delay_of_milliseconds(seconds * 1000);
    for (int64_t pause = FIRST_PAUSE; (access(path, F_OK) == 0) != exists; pause += pause < LONGEST_PAUSE) {
        if (monotonic_time() > deadline || !pause_for(pause))
            return false;
    }
    return true;
}

/* Kubernetes keeps this after the pod's files are gone. */
static void leave_result(const char *records_path)
{
    AUTO_BUFFER records = {0};
    (void)read_file(records_path, RECORDS_SIZE_LIMIT, &records, NULL);
    Bytes last = {0};
    Bytes rest = buffer_bytes(&records);
    for (Bytes record; record_take(&rest, &record);)
        last = record;
    FILE *file = fopen(POD_LAST_WORD_FILE, "we");
    if (!file)
        return;
    (void)fputs(POD_RESULT_PREFIX, file);
    for (size_t index = 0; index < last.size; index++)
        (void)fprintf(file, "%02x", last.data[index]);
    (void)fclose(file);
}

static int run_in_own_folder(const char *folder, int64_t seconds)
{
    AUTO_FREE char *plan = path_join(folder, TASK_PLAN_FILE);
    AUTO_FREE char *records = path_join(folder, TASK_RECORDS_FILE);
    if (!await_file(plan, true, seconds > LEAST_PLAN_WAIT ? seconds : LEAST_PLAN_WAIT)) {
        (void)fputs("the server did not come to hand it the job\n", stderr);
        return EXIT_FAILURE;
    }
    int status = run_task(folder, RUN_PLAIN);
    if (status == EXIT_SUCCESS) {
        leave_result(records);
        (void)await_file(records, false, seconds);
    }
    return status;
}

static int64_t number_of(const char *text)
{
    return text ? strtoll(text, NULL, 10) : 0;
}

int pod_run_task(int count, char **arguments)
{
    if (count != 2 && count != 3)
        return EXIT_USAGE;
    long long rank = number_of(arguments[1]) + number_of(getenv(POD_INDEX_VARIABLE));
    AUTO_FREE char *folder = text_format("%s%lld", arguments[0], rank);
    if (count == 3)
        return run_in_own_folder(folder, number_of(arguments[2]));
    /* `run` takes a missing folder for a task that was deleted. Here it is likelier the wrong disk. */
    if (access(folder, X_OK) != 0) {
        (void)fprintf(stderr, "it cannot enter %s; the cloud's `storage` must be one that all nodes share\n",
                      folder);
        return EXIT_FAILURE;
    }
    return run_task(folder, RUN_PLAIN);
}

static bool has_company(void)
{
    AUTO_FOLDER DIR *processes = folder_open(AT_FDCWD, "/proc");
    int count = 0;
    for (const struct dirent *entry; processes && (entry = folder_next(processes));)
        count += isdigit((unsigned char)*entry->d_name) != 0;
    return count > 1;
}

int pod_idle(void)
{
    for (int looks = 0; looks < IDLE_LOOK_LIMIT && pause_for(IDLE_LOOK_INTERVAL);)
        looks = has_company() ? 0 : looks + 1;
    return EXIT_SUCCESS;
}
