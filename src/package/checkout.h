/* Git's view of a folder, which need not be in a repository. Paths here are absolute. */
#pragma once

#include "package/ignore.h"

typedef struct Checkout {
    char *folder;
    IgnoreRules *rules; /* at first, those that come from outside the folder */
    bool in_repository;
    GHashTable *tracked; /* private */
} Checkout;

Checkout *checkout_open(const char *folder, GError **error);
void checkout_free(Checkout *checkout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Checkout, checkout_free)

/* For a path that the rules exclude: whether git tracks it, or something in it, all the same. The first call
 * asks git; without git, nothing is tracked. */
bool checkout_tracks(Checkout *checkout, const char *path);
