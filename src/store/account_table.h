/* The tables of users and their tokens. These are StoreFunctions.
 *
 * An account is {id, name, account, is_admin, is_disabled, password, created_at, tokens}, and a token
 * {id, name, hash, is_login, created_at, expires_at, used_at}; a member that is NULL is absent. Each write
 * gives the account as it is afterwards, or else {refusal: TEXT}, since an error would fail other writes too.
 */
#pragma once

#include "store/database.h"

enum {
    TOKEN_COUNT_LIMIT = 100, /* of one user's logins, and of the others */
};

/* An array of all, by id. */
json_t *account_table_load(Database *database, const json_t *arguments, GError **error);

/* Takes name, account, is_admin, created_at and perhaps password. */
json_t *account_table_add(Database *database, const json_t *arguments, GError **error);
/* Takes owner, and perhaps is_admin and is_disabled. A disabled user loses all tokens. */
json_t *account_table_update(Database *database, const json_t *arguments, GError **error);
/* Takes owner and perhaps password, and ends every login but the token `kept`. */
json_t *account_table_set_password(Database *database, const json_t *arguments, GError **error);

/* Takes owner and a token. A login also has `password`, if there is one: the hash that it was checked
 * against, which must still be the user's. It displaces the login that has gone unused for longest. */
json_t *account_table_add_token(Database *database, const json_t *arguments, GError **error);
/* Takes owner and id. */
json_t *account_table_remove_token(Database *database, const json_t *arguments, GError **error);
/* Takes id and used_at, and gives null. */
json_t *account_table_touch_token(Database *database, const json_t *arguments, GError **error);
