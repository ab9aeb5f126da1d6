/* A line of a log without what was meant for a terminal. */
#pragma once

#include "wire/buffer.h"

/* Copies it to `text`, which has room for a NUL more. Escape sequences and byte order marks are dropped;
 * control characters, and the symbols that bars are drawn with, become spaces; full-width punctuation becomes
 * ASCII. */
void terminal_text_clean(Bytes line, char *text);
