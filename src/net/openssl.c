#include "net/openssl.h"

#include "base/library.h"

Openssl openssl;

#define ENTRY(name) {#name, &openssl.name},
static const LibraryFunction functions[] = {OPENSSL_FUNCTIONS(ENTRY){0}};
#undef ENTRY

bool openssl_load(GError **error)
{
    static GMutex lock;
    static bool loaded;
    g_mutex_lock(&lock);
    if (!loaded)
        loaded = library_load("libssl.so.3", functions, "TLS needs libssl3", error);
    bool usable = loaded;
    g_mutex_unlock(&lock);
    return usable;
}
