#include "server/secrets/vault.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

#include "base/files.h"
#include "base/home.h"
#include "base/text.h"
#include "store/vault_table.h"

enum {
    KEY_SIZE = crypto_aead_xchacha20poly1305_ietf_KEYBYTES,
    NONCE_SIZE = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES,
    TAG_SIZE = crypto_aead_xchacha20poly1305_ietf_ABYTES,
    KEY_FILE_LIMIT = 1024,
};

typedef enum KeyState {
    KEY_ABSENT,
    KEY_UNSAVED,
    KEY_SAVED,
} KeyState;

struct Vault {
    json_t *shelves; /* by "OWNER/KIND": an object of the table's rows, by name */
    GQueue changes;  /* on their way to the disk, oldest first */
    char *key_path;
    KeyState key_state;
    uint8_t key[KEY_SIZE];
    GError *key_trouble; /* of a file that is there */
};

typedef struct Change {
    json_t *row;
    Lifetime *lifetime;
    DoneCallback done;
    void *data;
} Change;

/* Both a noun and a group of commands. */
static const char *const kind_names[] = {[VAULT_SECRET] = "secret", [VAULT_STORAGE_KEY] = "key"};

/* The rows */

static char *shelf_label(int64_t owner, VaultKind kind)
{
    return g_strdup_printf("%" PRId64 "/%d", owner, kind);
}

/* NULL if it never had an entry. */
static json_t *find_shelf(const Vault *vault, int64_t owner, VaultKind kind)
{
    g_autofree char *label = shelf_label(owner, kind);
    return json_object_get(vault->shelves, label);
}

static const json_t *find_row(const Vault *vault, VaultSlot slot)
{
    return json_object_get(find_shelf(vault, slot.owner, slot.kind), slot.name);
}

static VaultSlot slot_of(const json_t *row)
{
    return (VaultSlot){json_get_number(row, "owner"), (VaultKind)json_get_number(row, "kind"),
                       json_get_text(row, "name")};
}

static void apply_row(Vault *vault, json_t *row)
{
    VaultSlot slot = slot_of(row);
    g_autofree char *label = shelf_label(slot.owner, slot.kind);
    if (!json_object_get(vault->shelves, label))
        json_object_set_new(vault->shelves, label, json_object());
    if (json_get_text(row, "sealed"))
        json_object_set(json_object_get(vault->shelves, label), slot.name, row);
    else
        json_object_del(json_object_get(vault->shelves, label), slot.name);
}

static int compare_names(const void *first, const void *second)
{
    return strcmp(*(char *const *)first, *(char *const *)second);
}

char **vault_names(const Vault *vault, int64_t owner, VaultKind kind)
{
    json_t *shelf = find_shelf(vault, owner, kind);
    GPtrArray *names = g_ptr_array_new();
    for (void *item = json_object_iter(shelf); item; item = json_object_iter_next(shelf, item))
        g_ptr_array_add(names, g_strdup(json_object_iter_key(item)));
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, FALSE);
}

int64_t vault_updated_at(const Vault *vault, VaultSlot slot)
{
    return json_get_number(find_row(vault, slot), "updated_at");
}

bool vault_require(const Vault *vault, VaultSlot slot, GError **error)
{
    if (find_row(vault, slot))
        return true;
    const char *kind = kind_names[slot.kind];
    g_auto(GStrv) names = vault_names(vault, slot.owner, slot.kind);
    const char *nearest = text_nearest(slot.name, (const char *const *)names);
    g_autofree char *hint = nearest ? g_strdup_printf(" (did you mean '%s'?)", nearest) : g_strdup("");
    return error_set(error, ERROR_NOT_FOUND, "you have no %s '%s'%s; `stoker %s set %s` stores one", kind,
                     slot.name, hint, kind, slot.name);
}

/* The key */

static void start_library(void)
{
    if (sodium_init() < 0)
        g_error("cannot initialise libsodium");
}

static void read_key(Vault *vault)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GString) text = file_read(vault->key_path, KEY_FILE_LIMIT, &failure);
    size_t size = 0;
    if (text && sodium_hex2bin(vault->key, KEY_SIZE, text->str, text->len, " \r\n", &size, NULL) == 0 &&
        size == KEY_SIZE)
        vault->key_state = KEY_SAVED;
    else if (!error_is(failure, ERROR_NOT_FOUND))
        error_set(&vault->key_trouble, ERROR_FAILED,
                  "%s cannot be read as a key; restore it, or else remove it, and restart the server",
                  vault->key_path);
}

static bool check_key(const Vault *vault, GError **error)
{
    start_library();
    return !vault->key_trouble || error_set(error, ERROR_FAILED, "%s", vault->key_trouble->message);
}

/* Until one such write has succeeded, each takes the key with it. */
static void add_unsaved_key(Vault *vault, json_t *row)
{
    if (vault->key_state == KEY_SAVED)
        return;
    if (vault->key_state == KEY_ABSENT)
        crypto_aead_xchacha20poly1305_ietf_keygen(vault->key);
    vault->key_state = KEY_UNSAVED;
    char digits[2 * KEY_SIZE + 1];
    (void)sodium_bin2hex(digits, sizeof digits, vault->key, KEY_SIZE);
    json_object_set_new(row, "new_key", json_sprintf("%s\n", digits));
    json_object_set_new(row, "key_path", json_string_nocheck(vault->key_path));
}

/* Sealing */

static char *binding_of(VaultSlot slot)
{
    return g_strdup_printf("%" PRId64 "/%d/%s", slot.owner, slot.kind, slot.name);
}

/* Base64 of the nonce, the ciphertext and its tag. */
static json_t *seal(const Vault *vault, VaultSlot slot, const json_t *content)
{
    g_autofree char *binding = binding_of(slot);
    g_autofree char *plain = json_to_text(content);
    size_t size = NONCE_SIZE + strlen(plain) + TAG_SIZE;
    g_autofree uint8_t *box = g_malloc(size);
    randombytes_buf(box, NONCE_SIZE);
    (void)crypto_aead_xchacha20poly1305_ietf_encrypt(box + NONCE_SIZE, NULL, (uint8_t *)plain, strlen(plain),
                                                     (uint8_t *)binding, strlen(binding), NULL, box,
                                                     vault->key);
    g_autofree char *text = g_base64_encode(box, size);
    return json_string(text);
}

static json_t *unseal(const Vault *vault, VaultSlot slot, const char *text)
{
    g_autofree char *binding = binding_of(slot);
    gsize size = 0;
    g_autofree uint8_t *box = g_base64_decode(text, &size);
    if (size <= NONCE_SIZE + TAG_SIZE || vault->key_state == KEY_ABSENT)
        return NULL;
    size_t length = size - NONCE_SIZE - TAG_SIZE;
    g_autofree uint8_t *plain = g_malloc(length);
    int status =
        crypto_aead_xchacha20poly1305_ietf_decrypt(plain, NULL, NULL, box + NONCE_SIZE, size - NONCE_SIZE,
                                                   (uint8_t *)binding, strlen(binding), box, vault->key);
    return status == 0 ? json_loadb((char *)plain, length, 0, NULL) : NULL;
}

json_t *vault_open(const Vault *vault, VaultSlot slot, GError **error)
{
    if (!vault_require(vault, slot, error) || !check_key(vault, error))
        return NULL;
    json_t *content = unseal(vault, slot, json_get_text(find_row(vault, slot), "sealed"));
    if (!content)
        error_set(error, ERROR_FAILED,
                  "the %s '%s' was not stored under the server's present " VAULT_KEY_FILE
                  "; restore that file and restart the server, or run `stoker %s set %s` again",
                  kind_names[slot.kind], slot.name, kind_names[slot.kind], slot.name);
    return content;
}

/* Changes */

static void change_free(void *data)
{
    Change *change = data;
    json_decref(change->row);
    lifetime_unref(change->lifetime);
    g_free(change);
}

static void finish_change(void *data, json_t *result G_GNUC_UNUSED, const GError *error)
{
    Vault *vault = data;
    Change *change = g_queue_pop_head(&vault->changes);
    if (!error && json_object_del(change->row, "new_key") == 0)
        vault->key_state = KEY_SAVED;
    if (!error)
        apply_row(vault, change->row);
    if (!lifetime_is_over(change->lifetime))
        change->done(change->data, error);
    change_free(change);
}

/* Those on their way count too. */
static bool check_room(const Vault *vault, VaultSlot slot, GError **error)
{
    size_t count = json_object_size(find_shelf(vault, slot.owner, slot.kind));
    for (const GList *item = vault->changes.head; item; item = item->next) {
        VaultSlot other = slot_of(((const Change *)item->data)->row);
        count += other.owner == slot.owner && other.kind == slot.kind && !find_row(vault, other);
    }
    return count < VAULT_ENTRY_LIMIT || find_row(vault, slot) ||
           error_set(error, ERROR_TOO_LARGE, "you have reached the limit of %d %ss; delete one",
                     VAULT_ENTRY_LIMIT, kind_names[slot.kind]);
}

bool vault_change(Server *server, VaultSlot slot, const json_t *content, Lifetime *lifetime,
                  DoneCallback done, void *data, GError **error)
{
    Vault *vault = server->vault;
    if (content && (!check_key(vault, error) || !check_room(vault, slot, error)))
        return false;
    json_t *row = json_pack("{sI si ss sI}", "owner", (json_int_t)slot.owner, "kind", (int)slot.kind, "name",
                            slot.name, "updated_at", (json_int_t)g_get_real_time());
    if (content) {
        add_unsaved_key(vault, row);
        json_object_set_new(row, "sealed", seal(vault, slot, content));
    }
    Change change = {row, lifetime_ref(lifetime), done, data};
    g_queue_push_tail(&vault->changes, g_memdup2(&change, sizeof change));
    store_write(server->store, server->lifetime, vault_table_save, json_deep_copy(row), finish_change, vault);
    return true;
}

Vault *vault_load(Database *database, GError **error)
{
    g_autoptr(json_t) rows = vault_table_load(database, NULL, error);
    if (!rows)
        return NULL;
    Vault *vault = g_new(Vault, 1);
    *vault = (Vault){.shelves = json_object(), .key_path = home_path(VAULT_KEY_FILE)};
    read_key(vault);
    for (size_t index = 0; index < json_array_size(rows); index++)
        apply_row(vault, json_array_get(rows, index));
    return vault;
}

void vault_free(Vault *vault)
{
    if (!vault)
        return;
    json_decref(vault->shelves);
    g_queue_clear_full(&vault->changes, change_free);
    g_clear_error(&vault->key_trouble);
    g_free(vault->key_path);
    g_free(vault);
}
