/* What jobs serve to browsers: a notebook's JupyterLab, or any port of a task (docs/notebooks.md).
 *
 * A job's pages may be hostile, so each has an origin of its own: a name below the administrator's domain, or
 * else a port. A page is open from its first link until its task ends, its owner is disabled or it is
 * revoked.
 *
 * pages.c keeps them, origins.c gives them their addresses, gate.c lets the owner's browser in, exchange.c
 * carries a request to the task and back, and headers.c decides what of its head passes. */
#pragma once

#include "server/context.h"

typedef struct Page Page;

/* For start-up, once the jobs and the users are loaded. It opens again the pages that were open. */
bool pages_start(Server *server, GError **error);

/* The page of that port (server/pages/tunnel.h) of a running task, which is opened if need be. Call it from
 * the store callback that gave the job. `host` is the Host by which the owner reaches the server, or NULL. */
Page *pages_open(Pages *pages, const Job *job, int64_t rank, int port, const char *host, GError **error);
/* Returns how many there were. */
int64_t pages_close_job(Pages *pages, int64_t id);

/* The API's Link, with a new ticket. It and its browser are good only as long as that token of the owner's
 * is; the id is empty for a caller on the unix socket. */
json_t *page_issue_link(Page *page, const char *token_id);
