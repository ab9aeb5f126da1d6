/* The configuration's sections on what the server calls for its users: `storage` and `notify`. */
#pragma once

#include "spec/schema.h"

typedef struct StorageConfig {
    char *endpoint;
    char *fds_endpoint;
    char **endpoints; /* further ones that users' keys may name, or NULL */
    char *region;
    char *profile;
    char *bucket; /* an address */
} StorageConfig;

typedef struct NotifyConfig {
    char **webhooks; /* how the addresses begin that users may have called, or NULL */
} NotifyConfig;

extern const Key storage_config_keys[];
extern const Key notify_config_keys[];

/* All that the section names. */
char **storage_config_endpoints(const StorageConfig *config);
/* The section, as storage/settings.h takes it. The profile and the bucket go with the key of the server's
 * account, and so are for its own user alone. */
json_t *storage_config_describe(const StorageConfig *config, bool is_for_own_user);

/* Whether it has the scheme, host and port of one of `webhooks`, and a path that is that one's or below it.
 */
bool notify_config_allows(const NotifyConfig *config, const char *webhook);
