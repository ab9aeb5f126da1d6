/* Starts the runner's children. Each has its own process group and no blocked signal, and is killed
 * if its parent dies. */
#pragma once

#include "runner/task/command.h"
#include "runner/task/limits.h"

typedef struct Spawn {
    Bytes plan;
    int input; /* unless set, the runner's own */
    int output;
    int errors;
    /* For a set-up phase; otherwise the gate is -1. */
    int gate;
    int setup_output;
    Limits *limits; /* NULL for none */
    Bytes snapshot; /* runner/task/snapshot.h: gives the folder and the umask, unless it is empty */
    /* It leads a session, with `input` as its terminal if that is one, and is the first to be killed when
     * memory runs out. */
    bool is_for_session;
} Spawn;

typedef bool SpawnedWork(void *context, Failure *failure);

/* Returns once the command's program is loaded. If that fails it returns -1, and `ret_exit_code` is as from
 * execute(), or 0 if there was no process; the caller reaps any that there was. */
pid_t spawn_command(const Spawn *spawn, const Command *command, int *ret_exit_code, Failure *failure);
/* The child exits 0 if the work succeeds, else prints the failure and exits 1. */
pid_t spawn_work(const Spawn *spawn, SpawnedWork *work, void *context, Failure *failure);
