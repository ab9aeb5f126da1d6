/* The upload of an ended job's files to an object store.
 *
 * The work blocks and takes long, so each try is a process, `stoker server upload`, and only a few run at
 * once. Its key comes in its environment. It ends when its input does, and so with the server. It prints a
 * JSON object a line: files, size and total_size, and in the last also `result` (done, delayed or failed) and
 * perhaps `message`. */
#pragma once

#include "job/event.h"
#include "server/context.h"

typedef struct Upload Upload;

/* Takes an event for the job. After EVENT_UPLOAD_ENDED the lifetime must be ended, which may be done at once.
 */
typedef void (*UploadCallback)(void *data, const JobEvent *event);

/* It lasts as long as the lifetime, which the job must too. */
Upload *upload_begin(Server *server, const Job *job, Lifetime *lifetime, UploadCallback post, void *data);
/* The latest line of the try under way, or NULL. */
const json_t *upload_progress(const Upload *upload);

/* A request's `storage_variables`, which may be NULL. */
bool upload_check_variables(const json_t *variables, GError **error);
