/* What the server remembers of nodes: which are drained, and the driver that a task last found on each. A
 * note is a row of store/queue_table.h. */
#pragma once

#include "job/job.h"
#include "server/context.h"

void node_notes_restore(Server *server, const json_t *rows);
/* Those of a cloud, by the nodes' names; or NULL. */
json_t *node_notes_of(const Server *server, const char *cloud);

/* It takes effect at once, and `stored` is called when it is on disk. `reason` may be NULL. */
void node_notes_drain(Server *server, const Cloud *cloud, const char *node, int64_t by, const char *reason,
                      Lifetime *lifetime, StoreCallback stored, void *data);
void node_notes_resume(Server *server, const Cloud *cloud, const char *node, Lifetime *lifetime,
                       StoreCallback stored, void *data);
/* `report` has `driver` and `cuda`. */
void node_notes_take_report(Server *server, const Job *job, const Task *task, const json_t *report);
