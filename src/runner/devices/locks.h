/* Shares a node's devices among all its users' tasks. Each device has a file in a folder that is open to all,
 * and a task locks one of its first WHOLE_DEVICE bytes for every thousandth that it takes. The bytes after
 * those stand for times, and a lock there is a place in the line for the device.
 *
 * A lock belongs to the open file, and so lasts until every process that has inherited it is gone. */
#pragma once

#include <stdint.h>

#include "runner/system/failure.h"

/* Each returns a descriptor, or -1. */
int device_locks_open_folder(const char *path, Failure *failure);
int device_lock_open(int folder, const char *name);

/* The thousandths that no other task has. */
int device_lock_room(int lock);
/* If this fails, some may have been taken. */
bool device_lock_take(int lock, int share);
/* Gives back the share, though not the place in line. */
void device_lock_give_back(int lock);

/* A ticket is a time on the monotonic clock. */
void device_lock_join_line(int lock, int64_t ticket);
void device_lock_leave_line(int lock);
bool device_lock_has_earlier(int lock, int64_t ticket);
