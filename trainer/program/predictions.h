/* The outputs as text: a line for each row, with each output's numbers or id followed by a semicolon. */
#pragma once

#include <stdio.h>

#include "engine/machine.h"

/* Of the machine's last batch. */
bool predictions_write(Machine *machine, FILE *file, GError **error);
