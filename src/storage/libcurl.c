#include "storage/libcurl.h"

#include "base/library.h"

Libcurl libcurl;

#define ENTRY(name) {"curl_" #name, &libcurl.name},
static const LibraryFunction functions[] = {LIBCURL_FUNCTIONS(ENTRY){0}};
#undef ENTRY

bool libcurl_load(GError **error)
{
    return library_load("libcurl.so.4", functions,
                        "object storage, images and webhooks need it, so install libcurl4", error);
}
