/* The server's copy of the log of a task on another machine, laid out like the task folder. Its files' sizes
 * are its only state, so copying may be broken off and begun again at any time. */
#pragma once

#include "cloud/cloud.h"

bool log_is_copied(const Task *task);
/* The folder in the home with the copies of all the job's tasks. */
char *log_copies_folder(const Job *job);
/* The folder on this machine with a task's logs of any attempt: the copy, or else the task folder. */
char *log_folder(const Job *job, int64_t attempt, const Task *task);

/* Keeps the copy up to date until the lifetime ends. It calls back only to say why it cannot. */
void log_copy_follow(const Placement *placement, Lifetime *lifetime, DoneCallback failed, void *data);
/* For a task that has ended: copies the rest, syncs, and then removes the original. ERROR_INVALID means that
 * the original cannot be read, and so stays; after any other error, try again. */
void log_copy_complete(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data);
