#include "base/hash.h"

enum {
    HASH_SIZE = HASH_TEXT_LENGTH / 2,
};

/* Picks the fastest code for this CPU. It is left until first use, as most commands hash nothing. */
static void start_library(void)
{
    if (sodium_init() < 0)
        g_error("cannot initialise libsodium");
}

Hasher *hasher_new(void)
{
    return g_aligned_alloc(1, sizeof(Hasher), _Alignof(Hasher));
}

void hasher_free(Hasher *hasher)
{
    g_aligned_free(hasher);
}

void hasher_init(Hasher *hasher)
{
    start_library();
    crypto_generichash_init(&hasher->state, NULL, 0, HASH_SIZE);
}

void hasher_add(Hasher *hasher, Bytes bytes)
{
    crypto_generichash_update(&hasher->state, bytes.data, bytes.size);
}

Hash hasher_finish(Hasher *hasher)
{
    unsigned char raw[HASH_SIZE];
    crypto_generichash_final(&hasher->state, raw, sizeof raw);
    Hash hash;
    sodium_bin2hex(hash.text, sizeof hash.text, raw, sizeof raw);
    return hash;
}

Hash hash_of(Bytes bytes)
{
    Hasher hasher;
    hasher_init(&hasher);
    hasher_add(&hasher, bytes);
    return hasher_finish(&hasher);
}

char *random_token(size_t digits)
{
    unsigned char noise[HASH_SIZE];
    randombytes_buf(noise, sizeof noise);
    char text[HASH_TEXT_LENGTH + 1];
    return g_strndup(sodium_bin2hex(text, sizeof text, noise, sizeof noise), digits);
}
