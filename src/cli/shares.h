/* As cli/fields.h, for the members that queues, nodes and usage have. */
#pragma once

#include "base/json.h"

/* "3/8"; NULL where there is nothing to share. */
char *field_part(const json_t *object, const char *part_key, const char *whole_key);
/* Texts or numbers, with commas; NULL for none. */
char *field_list(const json_t *object, const char *key);
/* "gpus 3/8, jobs 1/4": what is used of each limit. */
char *field_quota(const json_t *object, const char *key);
