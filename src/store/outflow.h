/* Reads stored blobs out as a bundle (wire/bundle.h), piece by piece. It blocks. */
#pragma once

#include "base/error.h"
#include "wire/buffer.h"

typedef struct Outflow Outflow;

/* Takes over `names`. */
Outflow *outflow_new(const char *folder, char **names);
void outflow_free(Outflow *outflow);
/* Appends about `size` bytes to `piece`; none at the end. */
bool outflow_read(Outflow *outflow, size_t size, Buffer *piece, GError **error);
