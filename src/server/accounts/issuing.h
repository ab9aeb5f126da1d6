/* Making a token for a request, and storing it. Both answer errors themselves, and use the call's `state`. */
#pragma once

#include "server/accounts/accounts.h"

typedef void (*TokenHandler)(Call *call, const Token *token, const char *secret);

/* For the call's user. It lasts for ever if `milliseconds` is 0. */
void issue_api_token(Call *call, const char *name, int64_t milliseconds, TokenHandler then);

typedef struct NewLogin {
    const User *user;
    const char *password; /* the hash that must still be the user's; NULL if there is none */
    const char *name;
    int64_t milliseconds;
} NewLogin;

/* Its user becomes the call's actor. */
void issue_login(Call *call, const NewLogin *login, TokenHandler then);
