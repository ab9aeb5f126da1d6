/* Links to the pages that jobs serve. */
#pragma once

#include "cli/command.h"

/* Waits until the job runs, and prints a link that works on this machine. `query` is "" or begins with "&".
 */
bool page_link_print(Call *call, json_t *job, const char *query, GError **error);
/* After a login by ssh, makes the `url` and `origin` of a link to the server's loopback work on this machine.
 */
bool page_link_bring_here(const Call *call, json_t *link, GError **error);
