/* Printing a log raw: the job's stdout to one descriptor and all else to stderr. Stoker's own lines begin on
 * a fresh line, by a newline that only ever goes to stderr. */
#pragma once

#include "cli/log_reader.h"

typedef struct LogPrinter {
    int output;
    bool shares_file; /* `output` and stderr are one file or terminal */
    bool is_mid_line; /* on stderr's file */
    LogStream latest; /* the stream that wrote there last */
} LogPrinter;

LogPrinter log_printer_make(int output);
/* A LogSink. */
bool log_printer_write(void *printer, LogStream stream, Bytes bytes, GError **error);
/* Call it before printing a note. */
void log_printer_end_line(LogPrinter *printer);
