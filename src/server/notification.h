/* Telling a webhook or a command of a job's end: a chore (server/chore.h). Its process calls the webhook, and
 * describes the command in its last line, as `command`. That runs through a link, and so as the job's owner.
 */
#pragma once

#include "server/context.h"

/* Where the `notify.command` of a job on the named cloud would run; or NULL with ERROR_FORBIDDEN. */
Cloud *notification_cloud(const Server *server, int64_t owner, const char *cloud_name, GError **error);
