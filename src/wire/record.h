/* Messages in a file that someone else may still be writing: a 4-byte length, the CRC-32 of the message,
 * then the message. Whatever does not check out means "not written yet". */
#pragma once

#include "wire/buffer.h"

enum {
    RECORD_SIZE_LIMIT = 32 * 1024,
};

void record_append(Buffer *file, Bytes message);
/* Moves `rest` past its first record, if that is whole and sound. */
bool record_take(Bytes *rest, Bytes *ret_message);
