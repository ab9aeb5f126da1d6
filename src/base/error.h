/* The platform's one error domain. Lower layers return an error and callers prefix what they were doing;
 * only a command or a route reports it. A message names the cause and, where there is one, the fix. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define STOKER_ERROR (stoker_error_quark())

typedef enum ErrorCode {
    ERROR_FAILED,
    ERROR_USAGE,   /* a wrong command line */
    ERROR_INVALID, /* a wrong file or request */
    ERROR_NOT_FOUND,
    ERROR_CONFLICT, /* not in the present state */
    ERROR_TOO_LARGE,
    ERROR_DISK_FULL,
    ERROR_BUSY,            /* the same request will work in a moment */
    ERROR_UNREACHABLE,     /* the other side went away, and the outcome is unknown */
    ERROR_PACKAGE_MISSING, /* send the package, then repeat the request */
    ERROR_PACKAGE_NEEDED,  /* the job cannot run in the submitter's folder; repeat with that as its package */
    ERROR_CLOUD_UNREACHABLE, /* the server is there, but not the cloud; repeating at once will not help */
    ERROR_UNAUTHENTICATED,
    ERROR_FORBIDDEN,
    ERROR_THROTTLED, /* asked too often; the message says when to try again */
} ErrorCode;

GQuark stoker_error_quark(void);

/* Both return false. The second adds ": " and the text of `number`, an errno, from which it picks the code.
 */
bool error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool error_set_errno(GError **error, int number, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Where in a job an error lies, for a client that shows it there. It stays with the error when that is copied
 * or given a prefix. */
typedef struct ErrorPlace {
    char *key;    /* such as "resources.cpu"; or NULL */
    size_t line;  /* or 0 */
    char *reason; /* the message without those two; NULL if it has neither */
} ErrorPlace;

/* Never NULL. */
const ErrorPlace *error_place(const GError *error);
/* Both are for an error that has been set, and return false. The first leaves a key that it has. */
bool error_blame(GError **error, const char *key);
bool error_locate(GError **error, size_t line, const char *reason);

bool error_is(const GError *error, ErrorCode code);
ErrorCode error_code_of_errno(int number);
/* The names by which the API gives codes. An unknown name is ERROR_FAILED. */
const char *error_code_name(ErrorCode code);
ErrorCode error_code_from_name(const char *name);
