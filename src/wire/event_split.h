/* Keras and others write one tag to several event files, and tell them apart by the folder: "train" and
 * "validation". LOG_EVENTS (wire/task.h) has no folders, so there the frames from one that is about held-out
 * data stand between two marks. A mark is a frame with EVENT_MARK in place of both checksums; the first holds
 * the split's name, and the second nothing. */
#pragma once

#include "wire/buffer.h"

#define EVENT_MARK "mark"

enum {
    EVENT_SPLIT_LIMIT = 15, /* bytes */
};

/* Adds marks, if any are called for, around the frames from `start` on, which came from the file `path`. */
void event_split_mark(Buffer *frames, size_t start, const char *path);
