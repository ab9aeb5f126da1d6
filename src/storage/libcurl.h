/* libcurl, loaded when a store is first used: with the libraries that it brings, that takes milliseconds. */
#pragma once

#include <curl/curl.h>

#include "base/error.h"

/* The functions in use, without their prefix "curl_". */
// clang-format off
#define LIBCURL_FUNCTIONS(EACH) \
    EACH(easy_cleanup) \
    EACH(easy_getinfo) \
    EACH(easy_init) \
    EACH(easy_perform) \
    EACH(easy_reset) \
    EACH(easy_setopt) \
    EACH(easy_strerror) \
    EACH(slist_append) \
    EACH(slist_free_all)
// clang-format on

typedef struct Libcurl {
#define DECLARE(name) __typeof__(curl_##name) *name;
    LIBCURL_FUNCTIONS(DECLARE)
#undef DECLARE
} Libcurl;

/* Filled by libcurl_load(), which may be called again. */
extern Libcurl libcurl;

bool libcurl_load(GError **error);
