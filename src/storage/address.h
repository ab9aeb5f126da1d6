/* Addresses in an object store: s3://BUCKET/KEY, and fds://BUCKET/KEY, which has an endpoint of its own.
 * NAME@ before the bucket chooses one of the user's stored keys. */
#pragma once

#include "base/error.h"

/* The stored key for addresses that name none. */
#define DEFAULT_KEY_NAME "default"

enum {
    OBJECT_KEY_LIMIT = 1024, /* bytes */
};

typedef struct Address {
    bool is_fds;
    char *bucket;
    char *key;      /* as typed, never percent-decoded; may be empty */
    char *key_name; /* of the stored key that it names, or NULL */
} Address;

/* Whether it begins with one of the two schemes. It may be NULL. */
bool is_storage_address(const char *text);
bool address_parse(const char *text, Address *ret_address, GError **error);
void address_clear(Address *address);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Address, address_clear)

/* The key of `name` below the address, taken as a folder. */
char *address_key_below(const Address *address, const char *name);
/* The address of another key in the same bucket. */
char *address_format(const Address *address, const char *key);

/* An endpoint is http[s]://HOST[:PORT][/PATH], or a bare host for https. */
GUri *endpoint_parse(const char *text, GError **error);
bool endpoints_share_origin(GUri *first, GUri *second);
/* Without a last slash. */
size_t endpoint_path_length(GUri *endpoint);
bool endpoints_are_same(GUri *first, GUri *second);
/* A region's name goes into host names and headers. */
bool region_is_valid(const char *region);
