/* The systemd unit of a personal server. Where it is enabled, commands leave starting the server to it, or a
 * command that is attached during a restart would start one outside it. */
#pragma once

#include <stdbool.h>

/* Returns once the server listens. False if the unit is not enabled, is not for this home, or fails. */
bool user_unit_start(void);
