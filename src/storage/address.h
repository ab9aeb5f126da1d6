/* Addresses in an object store: s3://BUCKET/KEY, and fds://BUCKET/KEY, which has an endpoint of its own. */
#pragma once

#include "base/error.h"

enum {
    OBJECT_KEY_LIMIT = 1024, /* bytes */
};

typedef struct Address {
    bool is_fds;
    char *bucket;
    char *key; /* as typed, never percent-decoded; may be empty */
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
/* A region's name goes into host names and headers. */
bool region_is_valid(const char *region);
