/* A log as plain text, for a download. With several tasks or processes each line is whole, and has a label.
 */
#pragma once

#include "server/log_sources.h"

typedef struct LogText LogText;

/* It lasts as long as the call, and the sources must too. */
LogText *log_text_new(Call *call, const GArray *sources);
void log_text_add(LogText *text, size_t source, Bytes bytes);
/* Ends the lines that are unfinished. */
void log_text_finish(LogText *text);
