#include "package/libarchive.h"

#include "base/library.h"

Libarchive libarchive;

#define ENTRY(name) {"archive_" #name, &libarchive.name},
static const LibraryFunction functions[] = {LIBARCHIVE_FUNCTIONS(ENTRY){0}};
#undef ENTRY

bool libarchive_load(GError **error)
{
    return library_load("libarchive.so.13", functions,
                        "install libarchive13, or unpack the archive and submit its folder", error);
}
