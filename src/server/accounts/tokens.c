#include "server/accounts/tokens.h"

#include "server/view.h"
#include "wire/compare.h"

enum {
    SECRET_DIGITS = 48,
};

struct Tokens {
    GHashTable *by_hash;
};

static void token_free(void *data)
{
    Token *token = data;
    g_free(token->name);
    g_free(token);
}

static GHashTable *table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, token_free);
}

Tokens *tokens_new(void)
{
    Tokens *tokens = g_new(Tokens, 1);
    tokens->by_hash = table_new();
    return tokens;
}

void tokens_free(Tokens *tokens)
{
    g_hash_table_unref(tokens->by_hash);
    g_free(tokens);
}

static Token *token_from_row(const json_t *row)
{
    Token *token = g_new(Token, 1);
    *token = (Token){
        .owner = json_get_number(row, "owner"),
        .name = json_get_bytes(row, "name"),
        .is_login = json_get_number(row, "is_login"),
        .created_at = json_get_number(row, "created_at"),
        .expires_at = json_get_number(row, "expires_at"),
        .used_at = json_get_number(row, "used_at"),
        .stored_used_at = json_get_number(row, "used_at"),
    };
    g_strlcpy(token->id, json_get_text(row, "id"), sizeof token->id);
    g_strlcpy(token->hash.text, json_get_text(row, "hash"), sizeof token->hash.text);
    return token;
}

void tokens_adopt(Tokens *tokens, int64_t owner, const json_t *rows)
{
    g_autoptr(GHashTable) earlier = table_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, tokens->by_hash);
    for (Token *token = NULL; g_hash_table_iter_next(&each, NULL, (void **)&token);) {
        if (token->owner == owner) {
            g_hash_table_iter_steal(&each);
            g_hash_table_insert(earlier, token->hash.text, token);
        }
    }
    for (size_t index = 0; index < json_array_size(rows); index++) {
        Token *token = token_from_row(json_array_get(rows, index));
        const Token *known = g_hash_table_lookup(earlier, token->hash.text);
        if (known)
            token->used_at = known->used_at;
        g_hash_table_replace(tokens->by_hash, token->hash.text, token);
    }
}

static bool has_expired(const Token *token)
{
    return token->expires_at && token->expires_at <= g_get_real_time();
}

Token *tokens_find(const Tokens *tokens, const Hash *hash)
{
    Token *token = g_hash_table_lookup(tokens->by_hash, hash->text);
    return token && !has_expired(token) ? token : NULL;
}

static int compare_ages(const void *one, const void *other)
{
    int64_t first = (*(Token *const *)one)->created_at;
    int64_t second = (*(Token *const *)other)->created_at;
    return COMPARE(first, second);
}

GPtrArray *tokens_list(const Tokens *tokens, int64_t owner)
{
    GPtrArray *list = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, tokens->by_hash);
    for (Token *token = NULL; g_hash_table_iter_next(&each, NULL, (void **)&token);) {
        if (token->owner == owner && !has_expired(token))
            g_ptr_array_add(list, token);
    }
    g_ptr_array_sort(list, compare_ages);
    return list;
}

json_t *token_make(int64_t owner, const char *name, int64_t milliseconds, char **ret_secret)
{
    g_autofree char *id = random_token(TOKEN_ID_DIGITS);
    g_autofree char *digits = random_token(SECRET_DIGITS);
    *ret_secret = g_strconcat(TOKEN_PREFIX, digits, NULL);
    Hash hash = hash_of(bytes_of_text(*ret_secret));
    int64_t now = g_get_real_time();
    return json_pack("{ss sI so ss sb sI so}", "id", id, "owner", (json_int_t)owner, "name",
                     json_from_bytes(name), "hash", hash.text, "is_login", false, "created_at",
                     (json_int_t)now, "expires_at",
                     milliseconds ? json_integer(now + milliseconds * 1000) : json_null());
}

json_t *token_view(const Token *token)
{
    return json_pack("{ss so ss so so so}", "id", token->id, "name", json_from_bytes(token->name), "kind",
                     token->is_login ? "login" : "api", "created_at", view_time(token->created_at),
                     "expires_at", view_time(token->expires_at), "used_at", view_time(token->used_at));
}
