/* The hub of a gang (wire/gang.h): takes the tasks' calls (runner/gang/line.h) and answers them. */
#pragma once

#include "runner/system/loop.h"
#include "runner/task/logs.h"

typedef struct Hub Hub;

/* Listens and publishes the meeting. `ret_connection` is rank 0's own line to it. */
Hub *hub_open(Loop *loop, Bytes plan, Logs *logs, int *ret_connection, Failure *failure);
/* True until every task that has joined has been given the verdict. */
bool hub_is_busy(const Hub *hub);
/* Takes NULL. */
void hub_close(Hub *hub);
