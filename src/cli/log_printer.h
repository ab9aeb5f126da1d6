/* Printing a log: the job's stdout to one descriptor and all else to stderr.
 *
 * One process's log is printed raw. Stoker's own lines begin on a fresh line, by a newline that only ever
 * goes to stderr. A merged log is printed in whole lines, each after its source's label. Of a line that is
 * redrawn with carriage returns only the last state is kept, and a terminal shows the latest such line
 * meanwhile. */
#pragma once

#include "cli/log_reader.h"

typedef struct LogPrinter {
    int output;
    bool shares_file; /* `output` and stderr are one file or terminal */
    bool is_mid_line; /* on stderr's file */
    LogStream latest; /* the stream that wrote there last */

    Buffer batch; /* merged lines for `batch_output` */
    int batch_output;
    bool is_terminal;         /* stderr is */
    const LogSource *redrawn; /* whose unfinished line belongs on it; or NULL */
    bool shows_redrawn;
    GError *failure;
} LogPrinter;

/* Its data is a LogPrinter. */
extern const LogSink log_printer_sink;

LogPrinter log_printer_make(int output);
/* Call it before printing a note. */
void log_printer_end_line(LogPrinter *printer);
