/* The secrets that a job names. Their values are looked up as each attempt starts, and go only into plans. */
#pragma once

#include "server/context.h"

/* Checks a request's `{value: TEXT}`, and returns what the vault is to keep. */
json_t *secret_read(json_t *request, GError **error);

/* Of a submitted job: the owner has all its secrets, and `env` sets none of their variables. */
bool job_secrets_check(const Server *server, int64_t owner, const JobSpec *spec, GError **error);
/* "VARIABLE=value" for each; or NULL with ERROR_INVALID. */
char **job_secrets_open(const Server *server, int64_t owner, const JobSpec *spec, GError **error);
/* The same for a dry run, with "<secret NAME>" for a value. */
char **job_secrets_describe(const JobSpec *spec);
