/* Reading a task folder (wire/task.h). Nothing here keeps a descriptor: any number of tasks can be followed,
 * and on NFS only opening a file again shows what is new in it. */
#pragma once

#include <sys/types.h>

#include "runner/system/failure.h"
#include "wire/buffer.h"

/* The path of `name` in the request's folder, for the caller to free. */
char *task_file_path(Bytes request, const char *name);

/* These two take a missing file for an empty one, and return -1 on failure. */
int64_t task_file_size(const char *path, Failure *failure);
ssize_t task_file_read(const char *path, int64_t offset, void *data, size_t size, Failure *failure);

typedef struct Claim {
    bool exists; /* false if no runner has claimed the task */
    /* Empty, with the rest zero, if it did not outlast a crash of the machine. */
    Buffer record;
    bool from_other_boot;
    pid_t pid;
    int64_t start_ticks;
} Claim;

#define AUTO_CLAIM __attribute__((cleanup(claim_clear))) Claim

bool claim_read(Bytes request, Claim *ret_claim, Failure *failure);
bool claim_runner_is_alive(const Claim *claim);
void claim_clear(Claim *claim);
