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

void hasher_begin(Hasher *hasher)
{
    start_library();
    crypto_generichash_init(&hasher->state, NULL, 0, HASH_SIZE);
}

void hasher_add(Hasher *hasher, Bytes bytes)
{
    crypto_generichash_update(&hasher->state, bytes.data, bytes.size);
}

void hasher_finish(Hasher *hasher, char ret_hash[HASH_TEXT_LENGTH + 1])
{
    unsigned char hash[HASH_SIZE];
    crypto_generichash_final(&hasher->state, hash, sizeof hash);
    sodium_bin2hex(ret_hash, HASH_TEXT_LENGTH + 1, hash, sizeof hash);
}

char *hash_bytes(Bytes bytes)
{
    Hasher hasher;
    hasher_begin(&hasher);
    hasher_add(&hasher, bytes);
    char *hash = g_malloc(HASH_TEXT_LENGTH + 1);
    hasher_finish(&hasher, hash);
    return hash;
}

char *random_token(size_t digits)
{
    unsigned char noise[HASH_SIZE];
    randombytes_buf(noise, sizeof noise);
    char text[HASH_TEXT_LENGTH + 1];
    return g_strndup(sodium_bin2hex(text, sizeof text, noise, sizeof noise), digits);
}
