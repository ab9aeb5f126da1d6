/* Addresses that one of the user's stored keys opens, and that therefore only the server can visit. */
#pragma once

#include "cli/client.h"
#include "spec/job_spec.h"

/* Whether the text is an address that names a key, or the user has a default one. It may be NULL. */
bool stored_key_opens(Client *client, const char *text);
/* Has the server fetch the spec's package, prints the warnings, and returns the answer. */
json_t *stored_key_fetch(Client *client, const JobSpec *spec, GError **error);
/* As storage_probe() (storage/probe.h), by the server. */
bool stored_key_probe(Client *client, const char *address, char **ret_trouble, GError **error);
