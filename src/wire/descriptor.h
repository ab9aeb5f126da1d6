/* Moving a whole run of bytes through a descriptor that blocks. */
#pragma once

#include "wire/buffer.h"

/* False, with errno set, if not all was written. */
bool write_all(int descriptor, Bytes bytes);
/* False at an error, or at the end of the input. */
bool read_exactly(int descriptor, void *data, size_t size);
/* The same, onto the end of a buffer. After a failure that has what did come. */
bool append_exactly(int descriptor, Buffer *buffer, size_t size);
