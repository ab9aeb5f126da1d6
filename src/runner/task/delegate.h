/* Stops a task that has a delegate (wire/delegate.h). */
#pragma once

#include <stdbool.h>

#include "wire/buffer.h"

/* Sends TERM to all of the task's other processes. False, having done nothing, if no delegate runs. */
bool delegate_send_term(Bytes plan);
