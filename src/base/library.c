#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

bool library_load(const char *file, const LibraryFunction *functions, const char *advice, GError **error)
{
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return error_set(error, ERROR_FAILED, "%s; %s", dlerror(), advice);
    for (const LibraryFunction *function = functions; function->name; function++) {
        void *address = dlsym(library, function->name);
        if (!address)
            return error_set(error, ERROR_FAILED, "%s; %s", dlerror(), advice);
        memcpy(function->pointer, &address, sizeof address);
    }
    return true;
}
