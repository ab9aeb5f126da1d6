#include "cli/log_printer.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/output.h"

LogPrinter log_printer_make(int output)
{
    struct stat one;
    struct stat other;
    bool shares_file = fstat(output, &one) == 0 && fstat(STDERR_FILENO, &other) == 0 &&
                       one.st_dev == other.st_dev && one.st_ino == other.st_ino;
    return (LogPrinter){.output = output, .shares_file = shares_file};
}

void log_printer_end_line(LogPrinter *printer)
{
    if (printer->is_mid_line)
        (void)output_write(STDERR_FILENO, bytes_of_text("\n"), NULL);
    printer->is_mid_line = false;
}

bool log_printer_write(void *data, LogStream stream, Bytes bytes, GError **error)
{
    LogPrinter *printer = data;
    if ((stream == STREAM_NOTES || stream == STREAM_SERVER) && stream != printer->latest)
        log_printer_end_line(printer);
    if (stream != STREAM_STDOUT || printer->shares_file) {
        printer->is_mid_line = bytes.data[bytes.size - 1] != '\n';
        printer->latest = stream;
    }
    return output_write(stream == STREAM_STDOUT ? printer->output : STDERR_FILENO, bytes, error);
}
