/* An errand: work on an image, which blocks, and so is done by a process of the server's, `stoker server
 * image`. Only that process and the server ever hold the site's registry login.
 *
 * Its input and output are one socket. It reads its order, a JSON object on one line, and ends when its input
 * does. It writes an object a line:
 *
 *   {step, done, total}   what it is doing; the numbers are bytes, and `total` is 0 if it is not known
 *   {note}                something for the user to know
 *   {join}                comes with a socket, which the server joins to the "engine" or to a "session"
 *   {result}              the last, or {error}
 *
 * An order has `action` and `max_size`. A place in a registry is {address, repository, reference, login}. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* Reads the order, and returns it. */
json_t *errand_read_order(GError **error);
/* Carries it out, and writes the last line. */
void errand_run(const json_t *order);

/* For the actions. */
void errand_begin_step(const char *step, int64_t total);
void errand_advance(int64_t bytes);
void errand_note(const char *text);
/* A blocking socket that leads there, or -1. */
int errand_join(const char *where, GError **error);

/* Saves the container of a session as an image. The order has a `comment`, and:
 *   container   its name, if an engine has it
 *   base        where its image is, if that may be read from a registry
 *   target      where the new image goes; its `neighbours` are repositories that may have the same layers.
 *               Without an `address` it goes to the engine.
 * The result has `tag`, which no other image gets, the `size` of the new layer, and from a registry `digest`.
 */
json_t *image_commit(const json_t *order, GError **error);
/* Gives the engine the image at `source`, under `name`. */
json_t *image_deliver(const json_t *order, GError **error);
/* Deletes the manifests `digests` from `target`. */
json_t *image_withdraw(const json_t *order, GError **error);
