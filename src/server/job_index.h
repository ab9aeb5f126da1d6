/* What a submit must know without asking the database: the names in use, and recent requests' keys. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct JobIndex JobIndex;

/* Beyond `key_limit`, the oldest key is forgotten. */
JobIndex *job_index_new(unsigned key_limit);
void job_index_free(JobIndex *index);

void job_index_count_name(JobIndex *index, int64_t owner, const char *name, int change);
bool job_index_has_name(const JobIndex *index, int64_t owner, const char *name);

void job_index_add_key(JobIndex *index, int64_t owner, const char *key, int64_t id);
/* 0 if the key is unknown. */
int64_t job_index_find_key(const JobIndex *index, int64_t owner, const char *key);
