/* The one new layer of a saved container: its changes, and a whiteout for each deletion. */
#pragma once

#include "image/change_reader.h"

typedef struct Layer Layer;

typedef struct FinishedLayer {
    Region contents;
    const char *plain_digest; /* of the archive before any compression */
    int64_t plain_size;
} FinishedLayer;

/* Reads all changes. `limit` is of the plain archive. */
Layer *layer_read(ChangeReader *reader, bool is_compressed, int64_t limit, GError **error);
void layer_free(Layer *layer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layer, layer_free)

/* Tells it of a path that the image below has, from the root and with no slash at either end. Needless ones
 * do no harm. */
bool layer_compare(Layer *layer, const char *path, GError **error);
/* The result is the layer's own. */
bool layer_finish(Layer *layer, FinishedLayer *ret_finished, GError **error);
