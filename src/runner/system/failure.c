#include "runner/system/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool fail(Failure *failure, int code, const char *format, ...)
{
    if (!failure)
        return false;
    Failure described = {.code = code};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(described.text, sizeof described.text, format, arguments);
    va_end(arguments);
    size_t length = strlen(described.text);
    if (code != 0)
        (void)snprintf(described.text + length, sizeof described.text - length, ": %s", strerror(code));
    *failure = described;
    return false;
}
