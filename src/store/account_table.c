#include "store/account_table.h"

static bool attach_tokens(Database *database, json_t *account, GError **error)
{
    json_t *tokens = database_query(database, "SELECT * FROM tokens WHERE owner = :id ORDER BY created_at",
                                    account, error);
    return tokens && json_object_set_new(account, "tokens", tokens) == 0;
}

static json_t *read_account(Database *database, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) account = database_query_row(
        database, "SELECT * FROM users WHERE id = COALESCE(:owner, (SELECT MAX(id) FROM users))", arguments,
        error);
    return account && attach_tokens(database, account, error) ? g_steal_pointer(&account) : NULL;
}

json_t *account_table_load(Database *database, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) accounts =
        database_query(database, "SELECT * FROM users ORDER BY id", arguments, error);
    for (size_t index = 0; index < json_array_size(accounts); index++) {
        if (!attach_tokens(database, json_array_get(accounts, index), error))
            return NULL;
    }
    return g_steal_pointer(&accounts);
}

/* Runs the statements, unless `objection` is a query that gives a row. */
static json_t *change(Database *database, const char *objection, const char *const *statements,
                      const json_t *arguments, GError **error)
{
    json_t *refusal = objection ? database_query_row(database, objection, arguments, error) : json_null();
    if (!json_is_null(refusal))
        return refusal;
    for (; *statements; statements++) {
        if (!database_run(database, *statements, arguments, error))
            return NULL;
    }
    return read_account(database, arguments, error);
}

json_t *account_table_add(Database *database, const json_t *arguments, GError **error)
{
    static const char *const statements[] = {
        "INSERT INTO users (name, account, is_admin, password, created_at)"
        " VALUES (:name, :account, :is_admin, :password, :created_at)",
        NULL,
    };
    return change(database,
                  "SELECT IIF(name = :name, 'there is a user named ' || name || ' already',"
                  "    'the Unix account ' || account || ' is that of the user ' || name"
                  "    || '; two users who share one could read each other''s files') AS refusal"
                  " FROM users WHERE name = :name OR account = :account ORDER BY name != :name",
                  statements, arguments, error);
}

json_t *account_table_update(Database *database, const json_t *arguments, GError **error)
{
    static const char *const statements[] = {
        "UPDATE users SET is_admin = COALESCE(:is_admin, is_admin),"
        " is_disabled = COALESCE(:is_disabled, is_disabled) WHERE id = :owner",
        "DELETE FROM tokens WHERE owner = :owner AND :is_disabled",
        NULL,
    };
    return change(database, NULL, statements, arguments, error);
}

json_t *account_table_set_password(Database *database, const json_t *arguments, GError **error)
{
    static const char *const statements[] = {
        "UPDATE users SET password = :password WHERE id = :owner",
        "DELETE FROM tokens WHERE owner = :owner AND is_login AND id IS NOT :kept",
        NULL,
    };
    return change(database, NULL, statements, arguments, error);
}

json_t *account_table_add_token(Database *database, const json_t *arguments, GError **error)
{
    static const char *const statements[] = {
        "DELETE FROM tokens WHERE owner = :owner AND expires_at <= :created_at",
        "DELETE FROM tokens WHERE :is_login AND id IN (SELECT id FROM tokens WHERE owner = :owner AND is_login"
        "    ORDER BY COALESCE(used_at, created_at) DESC LIMIT -1 OFFSET :limit - 1)",
        "INSERT INTO tokens (id, owner, name, hash, is_login, created_at, expires_at)"
        " VALUES (:id, :owner, :name, :hash, :is_login, :created_at, :expires_at)",
        NULL,
    };
    g_autoptr(json_t) values = json_copy((json_t *)arguments);
    json_object_set_new(values, "limit", json_integer(TOKEN_COUNT_LIMIT));
    return change(
        database,
        "WITH others AS (SELECT name FROM tokens WHERE owner = :owner AND NOT is_login AND NOT :is_login"
        "    AND (expires_at IS NULL OR expires_at > :created_at))"
        " SELECT name || ' is disabled' AS refusal FROM users WHERE id = :owner AND is_disabled"
        " UNION ALL SELECT 'the password has just been changed' FROM users"
        "    WHERE id = :owner AND :is_login AND password IS NOT :password"
        " UNION ALL SELECT 'there is a token named ' || name || ' already; revoke it, or choose another name'"
        "    FROM others WHERE name = :name"
        " UNION ALL SELECT 'a user may have ' || :limit || ' tokens; revoke one'"
        "    WHERE (SELECT COUNT(*) FROM others) >= :limit"
        " UNION ALL SELECT 'please try again' FROM tokens WHERE id = :id",
        statements, values, error);
}

json_t *account_table_remove_token(Database *database, const json_t *arguments, GError **error)
{
    static const char *const statements[] = {"DELETE FROM tokens WHERE owner = :owner AND id = :id", NULL};
    return change(database, NULL, statements, arguments, error);
}

json_t *account_table_touch_token(Database *database, const json_t *arguments, GError **error)
{
    return database_run(database, "UPDATE tokens SET used_at = :used_at WHERE id = :id", arguments, error)
               ? json_null()
               : NULL;
}
