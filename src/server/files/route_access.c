/* How a user gets in by FTP and SFTP: the addresses, and the file password. */
#include "base/text.h"
#include "server/accounts/accounts.h"
#include "server/files/file_login.h"
#include "server/files/gateway.h"
#include "server/files/radius.h"
#include "server/routes.h"
#include "store/disk_table.h"

static void reply_with_access(void *data, json_t *row, const GError *error)
{
    Call *call = data;
    if (error) {
        call_fail(call, error);
        return;
    }
    json_t *view = gateway_describe(call->server->gateway);
    json_object_set_new(view, "user", json_string(call->user->identity.name));
    json_object_set_new(view, "has_password", json_boolean(json_get_text(row, "password")));
    call_reply(call, 200, view);
}

static json_t *name_owner(const Call *call)
{
    return json_pack("{sI}", "owner", (json_int_t)call->owner);
}

void route_file_access(Call *call)
{
    store_read(call->server->store, call->lifetime, disk_table_password, name_owner(call), reply_with_access,
               call);
}

static void expel_owner(void *data, json_t *row, const GError *error)
{
    Server *server = data;
    if (error)
        return;
    const User *user = users_find(server->users, json_get_number(row, "owner"));
    gateway_expel(server->gateway, user);
    file_login_forgive(server, user);
}

/* The old password's sessions end even if the client has left. As a write, the look shares the change's fate.
 */
static void save_password(void *data, const char *hash, const GError *error)
{
    Call *call = data;
    Server *server = call->server;
    if (error) {
        call_fail(call, error);
        return;
    }
    json_t *row = json_pack("{sI ss*}", "owner", (json_int_t)call->owner, "password", hash);
    store_write(server->store, server->lifetime, disk_table_save_password, row, expel_owner, server);
    store_write(server->store, call->lifetime, disk_table_password, name_owner(call), reply_with_access,
                call);
}

/* It must survive being a line of FTP. */
static bool check_password(const char *password, GError **error)
{
    size_t size = strlen(password);
    if (!password_is_acceptable(password, error))
        return false;
    if (size <= RADIUS_PASSWORD_LIMIT && text_is_printable(password) && *password != ' ' &&
        password[size - 1] != ' ')
        return true;
    return error_set(error, ERROR_INVALID,
                     "a file password has up to %d bytes, no control character, and no space at either end",
                     RADIUS_PASSWORD_LIMIT);
}

void route_file_password(Call *call)
{
    if (!call_check_body(call, (const char *const[]){"Spassword", NULL}))
        return;
    const char *password = json_get_text(call->body, "password");
    Passwords *passwords = call->server->accounts->passwords;
    g_autoptr(GError) error = NULL;
    if (check_password(password, &error) && passwords_have_room(passwords, &error))
        password_hash(passwords, password, call->lifetime, save_password, call);
    else
        call_fail(call, error);
}

void route_file_password_remove(Call *call)
{
    save_password(call, NULL, NULL);
}
