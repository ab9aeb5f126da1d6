#include "runner/task/records.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/loop.h"
#include "runner/system/process.h"
#include "wire/message.h"
#include "wire/record.h"

enum {
    TEXT_SIZE = FAILURE_TEXT_SIZE,
    END_RESERVE = TEXT_SIZE + 512,
    GROWTH_STEP = 4096,
};

Buffer record_new(RecordKind kind, const char *text)
{
    Buffer record = {0};
    message_add_number(&record, RECORD_KIND, kind);
    message_add_number(&record, RECORD_TIME, wall_time());
    if (text) {
        char start[TEXT_SIZE];
        (void)snprintf(start, sizeof start, "%s", text);
        message_add_text(&record, RECORD_TEXT, start);
    }
    return record;
}

/* Writes real zeros, since a hole reserves nothing. The file's position is always `allocated`. */
static bool allocate(Records *records, size_t size)
{
    static const uint8_t zeros[GROWTH_STEP];
    while (records->allocated < size) {
        ssize_t count = write(records->file, zeros, GROWTH_STEP - records->allocated % GROWTH_STEP);
        if (count <= 0)
            return false;
        records->allocated += (size_t)count;
    }
    return true;
}

static bool store(Records *records, const Buffer *record, size_t reserve)
{
    AUTO_BUFFER framed = {0};
    record_append(&framed, buffer_bytes(record));
    if (!allocate(records, records->used + framed.size + reserve))
        return false;
    if (pwrite(records->file, framed.data, framed.size, (off_t)records->used) != (ssize_t)framed.size)
        return false;
    records->used += framed.size;
    return true;
}

static bool link_claim(const Records *records, const char *temporary)
{
    if (link(temporary, TASK_RECORDS_FILE) == 0)
        return true;
    /* Over NFS a link whose reply was lost is repeated, and then fails although it was made. */
    int code = errno;
    struct stat status;
    bool linked = fstat(records->file, &status) == 0 && status.st_nlink == 2;
    errno = code;
    return linked;
}

/* Watchers are told of writes under the name that the file was opened by. */
static void reopen_by_final_name(Records *records)
{
    AUTO_CLOSE int file = open(TASK_RECORDS_FILE, O_WRONLY | O_CLOEXEC);
    if (file < 0 || lseek(file, (off_t)records->allocated, SEEK_SET) < 0)
        return;
    descriptor_clear(&records->file);
    records->file = descriptor_take(&file);
}

ClaimResult records_claim(Records *records, const Buffer *claim, Failure *failure)
{
    AUTO_FREE char *temporary = text_format("claim.%s.%d", host_name(), (int)getpid());
    *records = (Records){.file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    bool won = records->file >= 0 && store(records, claim, END_RESERVE) && link_claim(records, temporary);
    int code = errno;
    if (won)
        reopen_by_final_name(records);
    else
        descriptor_clear(&records->file);
    (void)unlink(temporary);
    if (won)
        return CLAIM_WON;
    if (access(TASK_RECORDS_FILE, F_OK) == 0)
        return CLAIM_LOST;
    (void)fail(failure, code, "cannot create the task's records");
    return CLAIM_FAILED;
}

void records_add(Records *records, const Buffer *record)
{
    (void)store(records, record, END_RESERVE);
}

void records_add_text(Records *records, RecordKind kind, const char *text)
{
    AUTO_BUFFER record = record_new(kind, text);
    records_add(records, &record);
}

void records_end(Records *records, const Buffer *end)
{
    if (store(records, end, 0))
        (void)!ftruncate(records->file, (off_t)records->used);
    descriptor_clear(&records->file);
}
