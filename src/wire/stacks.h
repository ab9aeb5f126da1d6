/* A capture: where each of a task's processes stands. It is text, the same for people and for programs.
 *
 *     process 4121: python train.py
 *         load (data.py:41)                the Python frames of its main thread, innermost first, if known
 *         <module> (train.py:10)
 *       doing: in futex_wait (python)      facts
 *       state: sleeping
 *       threads: 3                         from this fact on, details that only people read
 *       kernel stack:
 *         futex_wait
 *
 * An empty line follows each process. */
#pragma once

#include "wire/buffer.h"

#define STACK_HEADING "process "
#define STACK_FRAME "    "
#define STACK_DOING "  doing: " /* by /proc; it can follow "it is" */
#define STACK_STATE "  state: "
#define STACK_PROGRAM "  program: "
#define STACK_PARENT "  parent: " /* not for one of the plan's processes */
#define STACK_RANK "  rank: "     /* as its launcher has numbered it */
#define STACK_THREADS "  threads: "

/* How a STACK_DOING may begin. */
#define DOING_BUSY "busy"
#define DOING_STOPPED "stopped"
#define DOING_BLOCKED "blocked on a disk or device"
#define DOING_WAITING "waiting for "

enum {
    STACKS_PROCESS_LIMIT = 512,
    STACKS_SIZE_LIMIT = 1024 * 1024,
    STACK_NO_RANK = -1,
};

/* Its bytes are borrowed from the capture. */
typedef struct StackProcess {
    int64_t task;
    int64_t role;
    Bytes text;  /* all of it, with the empty line */
    Bytes brief; /* the start of that, without the details */
    int64_t pid;
    int64_t parent; /* or 0 */
    int64_t rank;
    Bytes command;
    Bytes frames; /* whole lines */
    Bytes doing;
    Bytes state;
    Bytes program;

    /* Set by stacks_compare() (wire/odd_one.h). */
    int generation;    /* how many of its ancestors it is a forked copy of */
    uint64_t family;   /* the same for processes that should be alike */
    uint64_t likeness; /* the same for those of them that are */
} StackProcess;

/* All zeros is empty. */
typedef struct Stacks {
    StackProcess *processes;
    size_t count;
} Stacks;

#define AUTO_STACKS __attribute__((cleanup(stacks_clear))) Stacks

/* Adds the processes of a task's capture, which may hold any bytes. */
void stacks_add(Stacks *stacks, int64_t task, int64_t role, Bytes capture);
void stacks_clear(Stacks *stacks);
/* Moves `frames` past its first, and returns that without its indentation; no bytes at the end. */
Bytes stack_take_frame(Bytes *frames);
/* Whether the command line is of a program such as torchrun, which only starts and minds others. */
bool command_is_launcher(Bytes command);
