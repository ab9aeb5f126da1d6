/* Turns what LINK_PACK sends into a tar file, as it arrives. It does no I/O, once libarchive is loaded. */
#pragma once

#include "base/error.h"
#include "wire/buffer.h"

typedef struct TarStream TarStream;

/* Call libarchive_load() first. */
TarStream *tar_stream_new(void);
void tar_stream_free(TarStream *stream);

/* Each adds to `output` what there is of the file by then. Entries go below the folder `top`. */
bool tar_stream_add(TarStream *stream, const char *top, Bytes packed, Buffer *output, GError **error);
bool tar_stream_finish(TarStream *stream, Buffer *output, GError **error);
