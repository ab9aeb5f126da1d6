/* The runner as the first process of a Docker or Podman container.
 *
 * There it and the job are root, while the task folder belongs to a user of the host. So the runner makes its
 * own files in that user's name, and at the end gives the user what the job has made. In a rootless engine
 * root is that user, and what is given is what the container's other users have made. Under Apptainer there
 * is nothing to do. Call these in the task folder. */
#pragma once

#include <time.h>

#include "runner/system/failure.h"
#include "wire/buffer.h"

/* If so, its process ids mean nothing on the host, and nothing of the task outlives it. */
bool is_contained(Bytes plan);
/* The same, asked by a child of the runner. */
bool is_child_in_container(Bytes plan);
/* Where the container's own group is, if the host has cgroup v2. */
const char *container_cgroup(void);
/* Comes before the runner makes any file. */
bool container_enter(Bytes plan, Failure *failure);
/* When that was, by the clock that stamps files; all zeros outside a container. */
struct timespec container_started_at(void);
/* Undoes container_enter() in a child which is to look into the job's processes. */
void container_leave_user(void);
/* In a child that is about to become one of the job's processes. */
void container_prepare_child(Bytes plan);
/* Once the job has no process left. A failure says what may be left as root's. */
bool container_hand_over(Bytes plan, Failure *failure);
/* Advice if a job that has failed seems to have filled /dev/shm; else NULL. */
const char *container_shared_memory_advice(Bytes plan, int signal_number, const char *errors_path);
