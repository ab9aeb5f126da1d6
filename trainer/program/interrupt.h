/* TERM and INT, which are noted and then acted on between batches. */
#pragma once

#include <stdbool.h>

void interrupt_watch(void);
bool interrupt_has_come(void);
/* As if TERM had come, unless one has. */
void interrupt_imitate(void);
/* If one has come, ends the process by it, as if it had not been caught. */
void interrupt_obey(void);
