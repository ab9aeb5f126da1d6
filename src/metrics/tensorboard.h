/* The scalars in TensorBoard's event files.
 *
 * A file is a run of frames: an 8-byte length, its masked CRC-32C, that many bytes, and theirs. The bytes are
 * an Event in protobuf's encoding. */
#pragma once

#include "metrics/observation.h"
#include "wire/event_split.h"

enum {
    TENSORBOARD_EVENT_LIMIT = 64 * 1024,
};

/* Zeroed, it is that of a new stream. */
typedef struct EventContext {
    char split[EVENT_SPLIT_LIMIT + 1]; /* as the latest mark has it */
} EventContext;

/* Moves `rest` past the next event and any mark or damage before it. False if the bytes end first; what is
 * left must then be offered again with those that follow. */
bool tensorboard_next_event(EventContext *context, Bytes *rest, Bytes *ret_event);
/* In a split, a tag that does not name it is "SPLIT/TAG". */
void tensorboard_read_event(const EventContext *context, Bytes event, Observation *observation);
