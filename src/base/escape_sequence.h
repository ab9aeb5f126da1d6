/* The sequences by which a program speaks to a terminal. */
#pragma once

#include "wire/buffer.h"

#define ESCAPE '\033'

/* The size of the one that `text` begins with, which is at least its ESCAPE. A control sequence goes from "["
 * to the byte that names its function; any other is taken to have two bytes. */
size_t escape_sequence_size(Bytes text);
/* Whether that whole sequence sets a colour, or is one that a progress bar redraws itself with. */
bool escape_sequence_decorates(Bytes sequence);
