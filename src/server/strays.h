/* A plan is written while its job is being stored, so a crash may leave a folder that is no job's. */
#pragma once

#include "server/context.h"

/* Removes those in the server's home. */
void strays_remove(Server *server, Lifetime *lifetime, DoneCallback done, void *data);
