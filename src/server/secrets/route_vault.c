/* Setting, listing and deleting the caller's secrets and storage keys. No route gives one back. */
#include "base/vault_name.h"
#include "server/routes.h"
#include "server/secrets/job_secrets.h"
#include "server/secrets/storage_keys.h"
#include "server/secrets/vault.h"
#include "server/view.h"

enum {
    NAME_SEGMENT = 3, /* api, v1, secrets, NAME */
};

typedef struct Request {
    Call *call;
    VaultSlot slot;
} Request;

static json_t *describe_entry(const Vault *vault, VaultSlot slot)
{
    g_autoptr(json_t) content = vault_open(vault, slot, NULL);
    json_t *entry = json_pack("{ss so sb}", "name", slot.name, "updated_at",
                              view_time(vault_updated_at(vault, slot)), "readable", content != NULL);
    if (slot.kind == VAULT_STORAGE_KEY)
        json_object_update_new(entry,
                               json_pack("{ss? ss? sb}", "endpoint", json_get_text(content, "endpoint"),
                                         "region", json_get_text(content, "region"), "has_token",
                                         json_get_text(content, "token") != NULL));
    return entry;
}

static void list_entries(Call *call, VaultKind kind)
{
    const Vault *vault = call->server->vault;
    g_auto(GStrv) names = vault_names(vault, call->owner, kind);
    json_t *entries = json_array();
    for (char **name = names; *name; name++)
        json_array_append_new(entries, describe_entry(vault, (VaultSlot){call->owner, kind, *name}));
    call_reply(call, 200, entries);
}

static void reply_to_change(void *data, const GError *error)
{
    const Request *request = data;
    const Vault *vault = request->call->server->vault;
    if (error)
        call_fail(request->call, error);
    else if (vault_updated_at(vault, request->slot))
        call_reply(request->call, 200, describe_entry(vault, request->slot));
    else
        call_reply(request->call, 200, json_pack("{ss}", "name", request->slot.name));
}

/* Without content, it deletes. */
static bool change_entry(Call *call, VaultKind kind, const json_t *content, GError **error)
{
    Request *request = lifetime_alloc(call->lifetime, sizeof(Request));
    *request = (Request){call, {call->owner, kind, http_request_path(call->request)[NAME_SEGMENT]}};
    return vault_name_check(request->slot.name, error) &&
           (content || vault_require(call->server->vault, request->slot, error)) &&
           vault_change(call->server, request->slot, content, call->lifetime, reply_to_change, request,
                        error);
}

static void delete_entry(Call *call, VaultKind kind)
{
    g_autoptr(GError) error = NULL;
    if (!change_entry(call, kind, NULL, &error))
        call_fail(call, error);
}

void route_secrets(Call *call)
{
    list_entries(call, VAULT_SECRET);
}

void route_set_secret(Call *call)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) content = secret_read(call->body, &error);
    if (!content || !change_entry(call, VAULT_SECRET, content, &error))
        call_fail(call, error);
}

void route_delete_secret(Call *call)
{
    delete_entry(call, VAULT_SECRET);
}

void route_keys(Call *call)
{
    list_entries(call, VAULT_STORAGE_KEY);
}

void route_set_key(Call *call)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) content = storage_key_read(call->server, call->owner, call->body, &error);
    if (!content || !change_entry(call, VAULT_STORAGE_KEY, content, &error))
        call_fail(call, error);
}

void route_delete_key(Call *call)
{
    delete_entry(call, VAULT_STORAGE_KEY);
}
