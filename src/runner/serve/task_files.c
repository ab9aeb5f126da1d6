/* Reads pieces of a task's files, and its claim. */
#include "runner/serve/task_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/process.h"
#include "wire/link.h"
#include "wire/message.h"
#include "wire/record.h"
#include "wire/task.h"

/* A job could put a named pipe in a file's place, and opening that must not stop the loop. */
#define READ_FLAGS (O_RDONLY | O_NONBLOCK | O_CLOEXEC)

char *task_file_path(Bytes request, const char *name)
{
    return path_join(message_text(request, REQUEST_PATH), name);
}

static int zero_if_missing(const char *path, Failure *failure)
{
    if (errno == ENOENT)
        return 0;
    (void)fail(failure, errno, "cannot read %s", path);
    return -1;
}

int64_t task_file_size(const char *path, Failure *failure)
{
    AUTO_CLOSE int file = open(path, READ_FLAGS);
    struct stat status;
    return file >= 0 && fstat(file, &status) == 0 ? status.st_size : zero_if_missing(path, failure);
}

ssize_t task_file_read(const char *path, int64_t offset, void *data, size_t size, Failure *failure)
{
    AUTO_CLOSE int file = open(path, READ_FLAGS);
    ssize_t count = file < 0 ? -1 : pread(file, data, size, offset);
    return count >= 0 ? count : zero_if_missing(path, failure);
}

bool claim_read(Bytes request, Claim *ret_claim, Failure *failure)
{
    AUTO_FREE char *path = task_file_path(request, TASK_RECORDS_FILE);
    uint8_t start[2 * RECORD_SIZE_LIMIT];
    ssize_t size = task_file_read(path, 0, start, sizeof start, failure);
    if (size < 0)
        return false;
    Claim claim = {.exists = size > 0};
    Bytes records = {start, (size_t)size};
    Bytes first = {0};
    if (record_take(&records, &first) && message_number(first, RECORD_KIND) == RECORD_CLAIM) {
        buffer_append(&claim.record, first.data, first.size);
        claim.from_other_boot = strcmp(message_text(first, CLAIM_BOOT_ID), boot_id()) != 0;
        claim.pid = (pid_t)message_number(first, RECORD_PID);
        claim.start_ticks = message_number(first, CLAIM_START_TICKS);
    }
    *ret_claim = claim;
    return true;
}

bool claim_runner_is_alive(const Claim *claim)
{
    return claim->pid > 0 && !claim->from_other_boot && process_is_alive(claim->pid, claim->start_ticks);
}

void claim_clear(Claim *claim)
{
    buffer_clear(&claim->record);
}
