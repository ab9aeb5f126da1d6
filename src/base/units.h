/* Sizes, times and cores as people type and read them. A parse error says what is wrong and what to type. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* "100M", "1.5GiB", "2 gb": powers of 1024, rounded up to a byte. A bare number and 0 are refused. */
bool size_parse(const char *text, int64_t *ret_bytes, GError **error);
/* "90s", "1h30m", "2d", "0.5s", "HH:MM:SS", "D-HH:MM:SS". A bare number and "10:00" are refused. */
bool duration_parse(const char *text, int64_t *ret_milliseconds, GError **error);
/* "8", "0.5", "0"; rounded up to a thousandth. */
bool cores_parse(const char *text, int64_t *ret_millicores, GError **error);

/* Exact: these parse back to the same value. */
char *size_format(int64_t bytes);
char *duration_format(int64_t milliseconds);
char *cores_format(int64_t millicores);

/* Rounded, for reading: "12.3M", "0.04s", "3m12s", "2d4h". */
char *size_describe(int64_t bytes);
char *duration_describe(int64_t milliseconds);

/* RFC 3339 in UTC, to the millisecond, from microseconds since 1970. */
char *time_format(int64_t microseconds);
