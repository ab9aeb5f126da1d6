/* Searches whose cost does not grow with the size of the log. */
#include "runner/serve/log_search.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/serve/task_files.h"
#include "runner/system/files.h"
#include "wire/task.h"

enum {
    LINE_LIMIT = 4 * 1024 * 1024,
    SCAN_BLOCK = 16 * 1024,
    BLOCKS_PER_TURN = 64,
};

typedef enum IndexColumn {
    INDEX_TIME,
    INDEX_OFFSET,
    INDEX_COLUMN_COUNT,
} IndexColumn;

/* Two neighbouring entries. Before the first entry stands one of zeros, after the last one of INT64_MAX. */
typedef struct IndexGap {
    int64_t before[INDEX_COLUMN_COUNT];
    int64_t after[INDEX_COLUMN_COUNT];
} IndexGap;

/* Finds where `column` rises above `value`. What cannot be read of the index counts as not written. */
static IndexGap search_index(const char *log_path, IndexColumn column, int64_t value)
{
    IndexGap gap = {.after = {INT64_MAX, INT64_MAX}};
    AUTO_FREE char *path = text_format("%s" LOG_INDEX_SUFFIX, log_path);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return gap;
    for (int64_t low = 0, high = status.st_size / LOG_INDEX_ENTRY_SIZE; low < high;) {
        int64_t middle = low + (high - low) / 2;
        uint8_t bytes[LOG_INDEX_ENTRY_SIZE];
        if (pread(file, bytes, sizeof bytes, middle * LOG_INDEX_ENTRY_SIZE) != sizeof bytes)
            break;
        int64_t entry[INDEX_COLUMN_COUNT] = {
            [INDEX_TIME] = (int64_t)number_decode(bytes, sizeof(int64_t)),
            [INDEX_OFFSET] = (int64_t)number_decode(bytes + sizeof(int64_t), sizeof(int64_t)),
        };
        if (entry[column] > value) {
            memcpy(gap.after, entry, sizeof entry);
            high = middle;
        } else {
            memcpy(gap.before, entry, sizeof entry);
            low = middle + 1;
        }
    }
    return gap;
}

LogSpan log_find_span(const char *path, int64_t offset)
{
    IndexGap gap = search_index(path, INDEX_OFFSET, offset);
    return (LogSpan){.time = gap.before[INDEX_TIME], .end = gap.after[INDEX_OFFSET]};
}

int64_t log_find_time(const char *path, int64_t time, int64_t size)
{
    IndexGap gap = search_index(path, INDEX_TIME, time - 1);
    int64_t offset = gap.after[INDEX_OFFSET];
    if (gap.before[INDEX_TIME] == 0 || offset <= 0)
        return 0;
    if (offset >= size)
        return size;
    char block[SCAN_BLOCK];
    ssize_t count = task_file_read(path, offset - 1, block, sizeof block, NULL);
    const char *newline = count > 0 ? memchr(block, '\n', (size_t)count) : NULL;
    return newline ? offset + (newline - block) : offset;
}

LogTail log_tail_begin(int64_t size, int64_t lines)
{
    /* The last byte belongs to the last line, whether or not it is a newline. */
    return (LogTail){
        .position = lines > 0 && size > 0 ? size - 1 : size, .lines_wanted = lines, .line_end = size};
}

/* Moves back through a block that ends at the tail's position. */
static void count_lines(LogTail *tail, const char *block, size_t size)
{
    for (; size > 0; size--, tail->position--) {
        if (block[size - 1] == '\n') {
            tail->line_end = tail->position;
            tail->lines_wanted--;
        } else if (tail->line_end - tail->position >= LINE_LIMIT) {
            tail->line_cut = true;
            tail->lines_wanted = 0;
        }
        if (tail->lines_wanted == 0)
            return;
    }
}

Progress log_tail_continue(LogTail *tail, const char *path, Failure *failure)
{
    char block[SCAN_BLOCK];
    for (int turn = 0; turn < BLOCKS_PER_TURN; turn++) {
        if (tail->lines_wanted <= 0 || tail->position == 0)
            return PROGRESS_DONE;
        ssize_t size = tail->position < SCAN_BLOCK ? tail->position : SCAN_BLOCK;
        ssize_t count = task_file_read(path, tail->position - size, block, (size_t)size, failure);
        if (count < 0)
            return PROGRESS_FAILED;
        if (count < size)
            return fail(failure, ENODATA, "%s shrank while it was read", path);
        count_lines(tail, block, (size_t)size);
    }
    return PROGRESS_WAITING;
}
