/* The scalars in TensorBoard's event files.
 *
 * A file is a run of frames: an 8-byte length, its masked CRC-32C, that many bytes, and theirs. The bytes are
 * an Event in protobuf's encoding. */
#pragma once

#include "metrics/observation.h"
#include "wire/buffer.h"

enum {
    TENSORBOARD_EVENT_LIMIT = 64 * 1024,
};

/* Moves `rest` past the next event and any damage before it. False if the bytes end first; what is left must
 * then be offered again with those that follow. */
bool tensorboard_next_event(Bytes *rest, Bytes *ret_event);
void tensorboard_read_event(Bytes event, Observation *observation);
