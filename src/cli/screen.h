/* The whole terminal, for a view that is drawn again and again. However the command ends, by a key, a signal
 * or an error, and while it is suspended, the terminal is as it was. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

void screen_open(void);
void screen_close(void);
size_t screen_rows(void);
/* What is printed to stdout between these two replaces all that was shown, at once. */
void screen_begin_frame(void);
/* Then waits until it is time to draw again. False if the user has pressed q. */
bool screen_end_frame(int milliseconds);
