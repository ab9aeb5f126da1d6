/* The hash that names blobs and packages: BLAKE2b-256, as text. */
#pragma once

#include <sodium.h>

#include "wire/manifest.h"

typedef struct Hash {
    char text[HASH_TEXT_LENGTH + 1];
} Hash;

typedef struct Hasher {
    crypto_generichash_state state;
} Hasher;

void hasher_init(Hasher *hasher);
void hasher_add(Hasher *hasher, Bytes bytes);
Hash hasher_finish(Hasher *hasher);
Hash hash_of(Bytes bytes);
