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

typedef ErrorPlace StokerErrorPrivate;

static void stoker_error_private_init(ErrorPlace *place)
{
    *place = (ErrorPlace){0};
}

static void stoker_error_private_copy(const ErrorPlace *place, ErrorPlace *copy)
{
    *copy = (ErrorPlace){g_strdup(place->key), place->line, g_strdup(place->reason)};
}

static void stoker_error_private_clear(ErrorPlace *place)
{
    g_free(place->key);
    g_free(place->reason);
}

G_DEFINE_EXTENDED_ERROR(StokerError, stoker_error)

const ErrorPlace *error_place(const GError *error)
{
    static const ErrorPlace nowhere;
    return error->domain == STOKER_ERROR ? stoker_error_get_private(error) : &nowhere;
}

static ErrorPlace *place_to_change(GError **error)
{
    return error && (*error)->domain == STOKER_ERROR ? stoker_error_get_private(*error) : NULL;
}

bool error_blame(GError **error, const char *key)
{
    ErrorPlace *place = place_to_change(error);
    if (place && !place->key)
        place->key = g_strdup(key);
    return false;
}

bool error_locate(GError **error, size_t line, const char *reason)
{
    ErrorPlace *place = place_to_change(error);
    if (place) {
        g_free(place->reason);
        *place = (ErrorPlace){place->key, line, g_strdup(reason)};
    }
    return false;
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
