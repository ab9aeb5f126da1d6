#include "base/error.h"

#include <errno.h>

static const char *const code_names[] = {
    [ERROR_FAILED] = "failed",
    [ERROR_USAGE] = "usage",
    [ERROR_INVALID] = "invalid",
    [ERROR_NOT_FOUND] = "not-found",
    [ERROR_CONFLICT] = "conflict",
    [ERROR_TOO_LARGE] = "too-large",
    [ERROR_DISK_FULL] = "disk-full",
    [ERROR_BUSY] = "busy",
    [ERROR_UNREACHABLE] = "unreachable",
    [ERROR_PACKAGE_MISSING] = "package-missing",
    [ERROR_PACKAGE_NEEDED] = "package-needed",
    [ERROR_CLOUD_UNREACHABLE] = "cloud-unreachable",
    [ERROR_UNAUTHENTICATED] = "unauthenticated",
    [ERROR_FORBIDDEN] = "forbidden",
    [ERROR_THROTTLED] = "throttled",
};

GQuark stoker_error_quark(void)
{
    return g_quark_from_static_string("stoker");
}

bool error_set(GError **error, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(STOKER_ERROR, (int)code, format, arguments));
    va_end(arguments);
    return false;
}

bool error_set_errno(GError **error, int number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *action = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(error, error_code_of_errno(number), "%s: %s", action, g_strerror(number));
}

bool error_is(const GError *error, ErrorCode code)
{
    return g_error_matches(error, STOKER_ERROR, (int)code);
}

ErrorCode error_code_of_errno(int number)
{
    if (number == ENOSPC || number == EDQUOT)
        return ERROR_DISK_FULL;
    return number == ENOENT ? ERROR_NOT_FOUND : ERROR_FAILED;
}

const char *error_code_name(ErrorCode code)
{
    return (size_t)code < G_N_ELEMENTS(code_names) ? code_names[code] : code_names[ERROR_FAILED];
}

ErrorCode error_code_from_name(const char *name)
{
    for (size_t code = 0; code < G_N_ELEMENTS(code_names); code++) {
        if (g_strcmp0(name, code_names[code]) == 0)
            return (ErrorCode)code;
    }
    return ERROR_FAILED;
}
