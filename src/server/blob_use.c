#include "server/blob_use.h"

BlobUse *blob_use_of(const Server *server, int64_t owner)
{
    BlobUse *use = g_hash_table_lookup(server->blob_uses, GSIZE_TO_POINTER(owner));
    if (!use) {
        use = g_new0(BlobUse, 1);
        g_hash_table_insert(server->blob_uses, GSIZE_TO_POINTER(owner), use);
    }
    return use;
}

BlobUse *blob_use_hold(const Server *server, int64_t owner, GError **error)
{
    BlobUse *use = blob_use_of(server, owner);
    if (use->is_collecting) {
        error_set(error, ERROR_BUSY, "unused packages are being removed; try again in a moment");
        return NULL;
    }
    use->holders++;
    return use;
}

void blob_use_release(void *use)
{
    ((BlobUse *)use)->holders--;
}
