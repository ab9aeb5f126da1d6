/* How the server learns of the caches on nodes that no link leads to, and has them drop a dataset. In a
 * shared folder, each node keeps a list of its slots, and finds an empty file for each that is to go. */
#pragma once

#include "runner/datasets/shelf.h"

/* On the node. `staging` has StagingField. Neither can fail. */
void notes_obey(Bytes staging);
void notes_write(Bytes staging);

/* Beside the server's link. The first adds a REPLY_CACHED for each slot of each node. */
void notes_describe(const char *folder, Buffer *reply);
bool notes_order_drop(const char *folder, const char *node, SlotId id, Failure *failure);
