/* Hashing and checking passwords, with Argon2id on a worker. One is done at a time, since each takes 64 MiB.
 */
#pragma once

#include "server/users.h"

enum {
    PASSWORD_LEAST_LENGTH = 8, /* characters */
    PASSWORD_SIZE_LIMIT = 1024,
};

typedef struct Passwords Passwords;

Passwords *passwords_new(const Server *server);
void passwords_free(Passwords *passwords);

/* ERROR_BUSY if too many wait. Ask before any of the next three. */
bool passwords_have_room(const Passwords *passwords, GError **error);

/* `hash` is borrowed. */
typedef void (*PasswordCallback)(void *data, const char *hash, const GError *error);
void password_hash(Passwords *passwords, const char *password, Lifetime *lifetime, PasswordCallback done,
                   void *data);
/* A wrong password is ERROR_UNAUTHENTICATED. A user who is NULL, disabled or without a password gets the
 * same, after the same time. `hash` is the one that it was checked against, or NULL if PAM accepted it. */
void password_check(Passwords *passwords, const User *user, const char *password, Lifetime *lifetime,
                    PasswordCallback done, void *data);
/* The same against a hash from password_hash(), or NULL, which nothing matches. */
void password_verify(Passwords *passwords, const char *hash, const char *password, Lifetime *lifetime,
                     PasswordCallback done, void *data);

/* Whether a new password will do. */
bool password_is_acceptable(const char *password, GError **error);
/* Whether it is PAM that checks this user's. */
bool password_is_pams(const Server *server, const User *user);
