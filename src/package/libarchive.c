#include "package/libarchive.h"

#include "base/library.h"

Libarchive libarchive;

#define ENTRY(name) {"archive_" #name, &libarchive.name},
static const LibraryFunction functions[] = {LIBARCHIVE_FUNCTIONS(ENTRY){0}};
#undef ENTRY

bool libarchive_load(GError **error)
{
    static GMutex mutex;
    static bool is_loaded;
    g_mutex_lock(&mutex);
    bool loaded = is_loaded =
        is_loaded || library_load("libarchive.so.13", functions,
                                  "install libarchive13, or unpack the archive and submit its folder", error);
    g_mutex_unlock(&mutex);
    return loaded;
}
