/* What only a process's memory can tell. Reading that may block for ever, so each inspection is a process. */
#pragma once

#include "runner/system/process.h"
#include "runner/task/command.h"

/* All zeros is one that has found nothing. */
typedef struct Inspection {
    Buffer command;
    Buffer rank;
    Buffer main_frames;   /* Python's, as lines of a capture (wire/stacks.h) */
    Buffer other_threads; /* the same, each below a line with its name */
    Buffer trouble;       /* why a Python process has no frames */
} Inspection;

/* Fills in one for each process, within a time limit. py-spy is looked for on the PATH of the process, and
 * then on that of `job`, whose variables it gets. The caller must have no other child. */
void inspect_processes(const ProcessList *processes, const Command *job, Inspection *inspections);
void inspection_clear(Inspection *inspection);
