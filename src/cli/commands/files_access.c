/* stoker files address and password */
#include <inttypes.h>

#include "cli/command.h"
#include "cli/password.h"
#include "cli/table.h"

static const Option password_options[] = {
    {.names = PASSWORD_FLAG, .help = "Read it from standard input"},
    {.names = "--remove", .help = "Have none, so that nobody gets in as you by FTP or SFTP"},
    {0},
};

static void add_door(Table *table, const json_t *access, const char *protocol, const char *key_title)
{
    const json_t *door = json_object_get(access, protocol);
    if (!json_is_object(door))
        return;
    g_autofree char *title = g_ascii_strup(protocol, -1);
    g_autofree char *host = json_get_bytes(door, "host");
    table_take_field(table, title,
                     g_uri_join(G_URI_FLAGS_NONE, protocol, json_get_text(access, "user"), host,
                                (int)json_get_number(door, "port"), "", NULL, NULL));
    table_take_field(table, key_title, json_get_bytes(door, "fingerprint"));
}

static bool print_access(const Call *call, const json_t *access)
{
    if (!access)
        return false;
    if (call->json) {
        print_json(access);
        return true;
    }
    g_autoptr(Table) table = table_new();
    add_door(table, access, "sftp", "Host key");
    add_door(table, access, "ftp", "Certificate");
    table_print(table, stdout);
    if (json_is_null(json_object_get(access, "ftp")) && json_is_null(json_object_get(access, "sftp")))
        print_note(
            "FTP and SFTP are off; `files.ftp` and `files.sftp` in the server's configuration turn them on.");
    else if (!json_get_flag(access, "has_password"))
        print_note("You have no file password; `stoker files password` sets one.");
    else
        print_note("For your home on another cloud, log in as %s@CLOUD.", json_get_text(access, "user"));
    return true;
}

static bool show_address(Call *call, GError **error)
{
    g_autoptr(json_t) access = client_call(call->client, "GET", "/files/access", NULL, error);
    return print_access(call, access);
}

static bool set_password(Call *call, GError **error)
{
    g_autoptr(json_t) body = NULL;
    if (!arguments_have(&call->arguments, "--remove")) {
        g_autofree char *password = password_read(&call->arguments, "New file password", true, error);
        if (!password)
            return false;
        body = json_pack("{ss}", "password", password);
        if (!body)
            return error_set(error, ERROR_INVALID, "a file password must be text in UTF-8");
    }
    g_autoptr(json_t) access =
        client_call(call->client, body ? "PUT" : "DELETE", "/files/password", body, error);
    return print_access(call, access);
}

const Command files_address_command = {
    .name = "files address",
    .usage = "[FLAGS]",
    .summary = "Show where FTP and SFTP clients reach your home",
    .examples = "files address",
    .options = OPTION_TABLES(common_options),
    .run = show_address,
};

const Command files_password_command = {
    .name = "files password",
    .usage = "[FLAGS]",
    .summary = "Set your password for FTP and SFTP",
    .details = "It opens your home and nothing else. Changing it ends your FTP and SFTP sessions.",
    .examples = "files password",
    .options = OPTION_TABLES(password_options, common_options),
    .run = set_password,
};
