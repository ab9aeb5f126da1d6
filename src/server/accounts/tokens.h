/* The tokens by which users show who they are. Only a secret's hash is kept, here and in the database. */
#pragma once

#include "base/hash.h"
#include "base/json.h"

#define TOKEN_PREFIX "stoker_"

enum {
    TOKEN_ID_DIGITS = 8,
};

typedef struct Token {
    char id[TOKEN_ID_DIGITS + 1];
    int64_t owner;
    char *name;
    Hash hash;
    bool is_login; /* it was given for a password */
    int64_t created_at;
    int64_t expires_at; /* 0 for never */
    int64_t used_at;
    int64_t stored_used_at;
} Token;

/* A Token from it is good until control returns to the loop. */
typedef struct Tokens Tokens;

Tokens *tokens_new(void);
void tokens_free(Tokens *tokens);
/* Replaces the user's tokens with these rows of store/account_table.h. */
void tokens_adopt(Tokens *tokens, int64_t owner, const json_t *rows);

/* NULL if there is none, or it has expired. */
Token *tokens_find(const Tokens *tokens, const Hash *hash);
/* Of Token: those of the user that have not expired, oldest first. */
GPtrArray *tokens_list(const Tokens *tokens, int64_t owner);

/* The row of a new token, and its secret. It lasts for ever if `milliseconds` is 0. */
json_t *token_make(int64_t owner, const char *name, int64_t milliseconds, char **ret_secret);
/* As the API shows it. */
json_t *token_view(const Token *token);
