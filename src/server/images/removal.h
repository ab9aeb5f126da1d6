/* Deleting one of a user's images, with all its versions: from the catalog, and then from where they are. */
#pragma once

#include "server/context.h"

/* `notes` is an array of texts about what could not be deleted there; NULL with an error. */
typedef void (*ImageRemovalCallback)(void *data, json_t *notes, const GError *error);

/* It goes on if the lifetime ends. */
void image_removal_begin(Server *server, int64_t owner, const char *name, Lifetime *lifetime,
                         ImageRemovalCallback done, void *data);
bool image_removal_is_running(const Server *server, int64_t owner, const char *name);
