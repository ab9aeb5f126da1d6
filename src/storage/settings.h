/* How to reach a store, and with which key: from this process's variables, Stoker's configuration and a
 * profile, in that order (docs/storage.md). No instance metadata is ever asked. */
#pragma once

#include "base/json.h"
#include "storage/address.h"

#define DEFAULT_REGION "us-east-1"
/* Set by the server, to the name of the stored key that the variables hold. Then nothing else is read. */
#define STORED_KEY_VARIABLE "STOKER_STORED_KEY"

typedef struct StorageSettings {
    GUri *endpoint; /* NULL for Amazon's own */
    char *region;
    char *authorities; /* a file of certificates, or NULL for the system's */
    bool bucket_in_host;
    int attempts; /* of one request */

    char *key_id;
    char *secret;
    char *token;      /* or NULL */
    char *key_source; /* for messages: "the profile 'work'" */
} StorageSettings;

/* `config` is the configuration's `storage`, as the API gives it. Clear the settings even if this fails. */
bool storage_settings_load(StorageSettings *settings, const Address *address, const json_t *config,
                           GError **error);
void storage_settings_clear(StorageSettings *settings);

/* The names of the variables that are read, NULL-terminated. */
extern const char *const storage_variables[];
/* An object with those that are set here, in a form that holds in any folder. It has secrets. */
json_t *storage_variables_collect(void);
