#include "package/libarchive.h"

#include <dlfcn.h>

Libarchive libarchive;

bool libarchive_load(GError **error)
{
    void *library = dlopen("libarchive.so.13", RTLD_LAZY | RTLD_LOCAL);
    bool found = library != NULL;
#define FIND(name) found = found && (libarchive.name = dlsym(library, "archive_" #name));
    LIBARCHIVE_FUNCTIONS(FIND)
#undef FIND
    return found ||
           error_set(error, ERROR_FAILED,
                     "%s; install libarchive13, or unpack the archive and submit its folder", dlerror());
}
