/* Users' secrets and storage keys. Each is a JSON object, sealed with XChaCha20-Poly1305 under the key in
 * the file beside the database, and bound to its owner, kind and name. All are in memory, sealed there too.
 */
#pragma once

#include "server/context.h"

#define VAULT_KEY_FILE "secrets.key"

enum {
    VAULT_ENTRY_LIMIT = 100, /* of each kind, for each user */
};

/* Stored as these numbers. */
typedef enum VaultKind {
    VAULT_SECRET = 1,
    VAULT_STORAGE_KEY = 2,
} VaultKind;

typedef struct VaultSlot {
    int64_t owner;
    VaultKind kind;
    const char *name;
} VaultSlot;

/* Blocks. A key file that is lost or damaged fails only what needs it. */
Vault *vault_load(Database *database, GError **error);
void vault_free(Vault *vault);

/* The names of the owner's entries of that kind, sorted. */
char **vault_names(const Vault *vault, int64_t owner, VaultKind kind);
/* When it was set; 0 if there is no such entry. */
int64_t vault_updated_at(const Vault *vault, VaultSlot slot);
/* ERROR_NOT_FOUND if there is no such entry, with the command that makes one. */
bool vault_require(const Vault *vault, VaultSlot slot, GError **error);
json_t *vault_open(const Vault *vault, VaultSlot slot, GError **error);

/* Sets the entry, or with NULL deletes it. Once this has returned true, the change goes on to the disk and
 * into force even if the lifetime ends; `done` follows both. */
bool vault_change(Server *server, VaultSlot slot, const json_t *content, Lifetime *lifetime,
                  DoneCallback done, void *data, GError **error);
