/* BLAKE2b-256 in hexadecimal: the name of whatever is stored by content. */
#pragma once

#include <glib.h>
#include <sodium.h>

#include "wire/manifest.h"

typedef struct Hash {
    char text[HASH_TEXT_LENGTH + 1];
} Hash;

typedef struct Hasher {
    crypto_generichash_state state;
} Hasher;

/* A hasher needs 64-byte alignment: put it on the stack, or use hasher_new(). */
Hasher *hasher_new(void);
void hasher_free(Hasher *hasher);

void hasher_init(Hasher *hasher);
void hasher_add(Hasher *hasher, Bytes bytes);
Hash hasher_finish(Hasher *hasher);
Hash hash_of(Bytes bytes);

/* `digits` unguessable hexadecimal digits, at most HASH_TEXT_LENGTH. */
char *random_token(size_t digits);
