/* This node's identity and its processes, as /proc shows them. */
#pragma once

#include <sys/types.h>

#include "wire/buffer.h"
#include "wire/program.h"

/* All zeros is an empty list. The functions that find processes append to one. */
typedef struct ProcessList {
    pid_t *pids;
    size_t count;
} ProcessList;

#define AUTO_PROCESS_LIST __attribute__((cleanup(process_list_clear))) ProcessList

typedef struct ProcessStatus {
    bool alive; /* false for a zombie with no thread left */
    char state; /* the letter of proc(5), for its main thread */
    pid_t parent;
    int64_t start_ticks;
    int64_t cpu_time; /* microseconds, with that of the children it has reaped */
    int64_t own_cpu_time;
} ProcessStatus;

/* Each is read once and kept; "" if the system does not say. */
const char *boot_id(void);
const char *host_name(void);

/* False if there is no such process. */
bool process_read_status(pid_t pid, ProcessStatus *ret_status);
/* The start of a file in /proc/PID; empty if it cannot be read. */
Buffer process_read_file(pid_t pid, const char *name);
/* Its name, and its arguments with spaces between, each on one line. The second may block. */
Buffer process_read_name(pid_t pid);
Buffer process_read_command(pid_t pid);
/* Its variables, each ended by a zero byte. It may block. */
Buffer process_read_environment(pid_t pid);
/* The rest of the first of those that begins with `start`, such as "PATH="; or NULL. */
const char *environment_find(const Buffer *environment, const char *start);
/* The last part of its program's path, or ""; the caller frees it. */
char *process_program_name(pid_t pid);
/* ProcessStatus.cpu_time, or 0. */
int64_t process_cpu_time(pid_t pid);
/* Bytes, less file pages, which can be dropped. The first is quick, but counts a page once for each process
 * that shares it. The second is exact, but walks the page tables. */
int64_t process_resident_memory(pid_t pid);
int64_t process_proportional_memory(pid_t pid);
/* Bytes that the caller's reaped children, and theirs, have written to anything; or -1. For one thread. */
int64_t process_reaped_writes(void);
/* Has the kernel kill the caller and its later children first when memory runs out. */
void process_become_expendable(void);
/* What a shell makes of a status from wait(). */
int process_exit_code(int wait_status);
/* Reaps a child, or returns 0 if there is none or none ends by that monotonic time. CHLD must be blocked. */
pid_t process_await_child(int64_t deadline);
/* True if the process that started at `start_ticks` still has this pid, and is no zombie. */
bool process_is_alive(pid_t pid, int64_t start_ticks);

/* Finds all below `ancestor`, zombies too, parents before their children. Like every search here it is a
 * snapshot, which misses a process that forks meanwhile: to kill them all, repeat until none is found. */
void process_find_descendants(pid_t ancestor, ProcessList *found);
/* The same, but not the children of `ancestor` that are in `left_out`, nor what is below those. */
void process_find_descendants_except(pid_t ancestor, const ProcessList *left_out, ProcessList *found);
/* Finds the living processes whose environment holds `entry` ("NAME=value") and their living descendants,
 * never the caller. */
void process_find_by_environment(const char *entry, ProcessList *found);

void process_list_add(ProcessList *list, pid_t pid);
/* Keeps no order. */
void process_list_remove(ProcessList *list, pid_t pid);
bool process_list_holds(const ProcessList *list, pid_t pid);
/* Adds the pids in a file of decimal numbers. False if it cannot be read. */
bool process_list_read(ProcessList *list, const char *path);
int64_t process_list_add_up(const ProcessList *list, int64_t (*measure)(pid_t pid));
void process_list_signal(const ProcessList *list, int signal_number);
void process_list_clear(ProcessList *list);
