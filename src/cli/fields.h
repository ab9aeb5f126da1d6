/* Members of the API's objects as text for people, to be freed. One that is null or absent gives NULL. */
#pragma once

#include "base/json.h"

char *field_number(const json_t *object, const char *key);
char *field_size(const json_t *object, const char *key);
/* The member is in seconds. */
char *field_duration(const json_t *object, const char *key);
/* In the local time zone. */
char *field_time(const json_t *object, const char *key);
/* The time from one member to another, or to now if that is NULL or absent. */
char *field_interval(const json_t *object, const char *start_key, const char *end_key);
