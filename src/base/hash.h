/* BLAKE2b-256 in hexadecimal: the name of whatever is stored by content. */
#pragma once

#include <glib.h>
#include <sodium.h>

#include "wire/manifest.h"

typedef struct Hasher {
    crypto_generichash_state state;
} Hasher;

/* A hasher needs 64-byte alignment: put it on the stack, or use hasher_new(). */
Hasher *hasher_new(void);
void hasher_free(Hasher *hasher);

void hasher_begin(Hasher *hasher);
void hasher_add(Hasher *hasher, Bytes bytes);
void hasher_finish(Hasher *hasher, char ret_hash[HASH_TEXT_LENGTH + 1]);

char *hash_bytes(Bytes bytes);
/* `digits` unguessable hexadecimal digits, at most HASH_TEXT_LENGTH. */
char *random_token(size_t digits);
