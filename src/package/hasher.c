#include "package/hasher.h"

#include <glib.h>

enum {
    DIGEST_SIZE = HASH_TEXT_LENGTH / 2,
};

void hasher_init(Hasher *hasher)
{
    /* Picks the fastest code for this processor, the first time. */
    if (sodium_init() < 0)
        g_error("cannot initialise libsodium");
    crypto_generichash_init(&hasher->state, NULL, 0, DIGEST_SIZE);
}

void hasher_add(Hasher *hasher, Bytes bytes)
{
    crypto_generichash_update(&hasher->state, bytes.data, bytes.size);
}

Hash hasher_finish(Hasher *hasher)
{
    uint8_t digest[DIGEST_SIZE];
    crypto_generichash_final(&hasher->state, digest, sizeof digest);
    Hash hash;
    sodium_bin2hex(hash.text, sizeof hash.text, digest, sizeof digest);
    return hash;
}

Hash hash_of(Bytes bytes)
{
    Hasher hasher;
    hasher_init(&hasher);
    hasher_add(&hasher, bytes);
    return hasher_finish(&hasher);
}
