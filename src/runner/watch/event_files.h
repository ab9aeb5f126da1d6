/* Follows the TensorBoard event files that this task writes, for LOG_EVENTS (wire/task.h).
 *
 * Others may write in the same folders, so a file counts only if its name, which ends in TIME.HOST.PID, fits
 * the task. If the name has no pid, or that of a process that came and went unseen, then one of the task's
 * processes must have the file open, or nobody else on this host may use the folder. */
#pragma once

#include "runner/system/process.h"

typedef struct EventFile EventFile;

/* The owner sets the first five members and zeroes the rest. */
typedef struct EventFiles {
    Bytes plan;
    const char *workdir;
    int64_t since;              /* the task's start, in seconds since 1970 */
    bool is_alone_on_host;      /* of its gang */
    const ProcessList *started; /* the plan's processes, whether or not they have ended */

    ProcessList seen; /* since the last search */
    EventFile *files;
    size_t count;
} EventFiles;

/* Takes note of the task's present processes. */
void event_files_see(EventFiles *files, const ProcessList *processes);
/* `steps` is as in runner/watch/event_search.h. */
void event_files_search(EventFiles *files, int64_t steps);
/* Appends the small frames that are new. False if there is more to be read at once. */
bool event_files_read(EventFiles *files, Buffer *frames);
void event_files_clear(EventFiles *files);
