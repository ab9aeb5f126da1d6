/* stoker token create, list and revoke */
#include "base/units.h"
#include "cli/command.h"
#include "cli/fields.h"
#include "cli/table.h"

#define DEFAULT_TIME "90d"

static const Option create_options[] = {
    {.names = "--expires",
     .value = "TIME",
     .help = "How long it lasts, or `none` for no end (default: " DEFAULT_TIME ")"},
    {0},
};

static bool read_expiry(const Call *call, json_t *body, GError **error)
{
    const char *time = arguments_value(&call->arguments, "--expires");
    int64_t milliseconds = 0;
    if (time && g_ascii_strcasecmp(time, "none") == 0)
        return true;
    g_autoptr(GError) failure = NULL;
    if (!duration_parse(time ? time : DEFAULT_TIME, &milliseconds, &failure))
        return error_set(error, ERROR_USAGE, "--expires: %s", failure->message);
    json_object_set_new(body, "expires_in", json_integer((milliseconds + 999) / 1000));
    return true;
}

static bool create(Call *call, GError **error)
{
    const char *name = arguments_word(&call->arguments, 0);
    if (!name || !*name)
        return error_set(error, ERROR_USAGE, "give the token a name that says what it is for");
    g_autoptr(json_t) body = json_pack("{so}", "name", json_from_bytes(name));
    g_autoptr(json_t) token =
        read_expiry(call, body, error) ? client_call(call->client, "POST", "/tokens", body, error) : NULL;
    if (token && call->json)
        print_json(token);
    if (!token || call->json)
        return token != NULL;
    g_autofree char *end = field_time(token, "expires_at");
    print_result("%s", json_get_text(token, "secret"));
    print_note(
        "It is shown only this once, and lasts until %s. Scripts give it as STOKER_TOKEN, beside STOKER_URL.",
        end ? end : "it is revoked");
    return true;
}

static bool list(Call *call, GError **error)
{
    g_autoptr(json_t) tokens = client_call(call->client, "GET", "/tokens", NULL, error);
    if (tokens && call->json)
        print_json(tokens);
    if (!tokens || call->json)
        return tokens != NULL;
    if (json_array_size(tokens) == 0) {
        print_note("There are no tokens; `stoker token create NAME` makes one.");
        return true;
    }
    g_autoptr(Table) table = table_new();
    table_add_header(table, "ID KIND NAME CREATED USED EXPIRES");
    for (size_t index = 0; index < json_array_size(tokens); index++) {
        const json_t *token = json_array_get(tokens, index);
        table_take(table, STYLE_PLAIN, json_get_bytes(token, "id"));
        table_take(table, STYLE_PLAIN, json_get_bytes(token, "kind"));
        table_take(table, STYLE_PLAIN, json_get_bytes(token, "name"));
        table_take(table, STYLE_FAINT, field_time(token, "created_at"));
        table_take(table, STYLE_PLAIN, field_time(token, "used_at"));
        table_take(table, STYLE_PLAIN, field_time(token, "expires_at"));
        table_end_row(table);
    }
    table_print(table, stdout);
    return true;
}

static bool revoke_token(Call *call, GError **error)
{
    const char *reference = arguments_word(&call->arguments, 0);
    if (!reference || !*reference)
        return error_set(error, ERROR_USAGE,
                         "name a token, by its id or its name; `stoker token list` shows them");
    g_autofree char *encoded = g_uri_escape_string(reference, NULL, FALSE);
    g_autofree char *target = g_strconcat("/tokens/", encoded, NULL);
    g_autoptr(json_t) token = client_call(call->client, "DELETE", target, NULL, error);
    if (token && call->json)
        print_json(token);
    else if (token)
        print_result("revoked %s (%s)", json_get_text(token, "id"), json_get_text(token, "name"));
    return token != NULL;
}

const Command token_create_command = {
    .name = "token create",
    .usage = "NAME [FLAGS]",
    .summary = "Make an API token, and print it alone on stdout",
    .details = "It may do all that you may.",
    .examples = "token create nightly --expires 365d",
    .options = OPTION_TABLES(create_options, common_options),
    .most_words = 1,
    .run = create,
};

const Command token_list_command = {
    .name = "token list",
    .usage = "[FLAGS]",
    .summary = "List your logins and API tokens",
    .examples = "token list",
    .options = OPTION_TABLES(common_options),
    .run = list,
};

const Command token_revoke_command = {
    .name = "token revoke",
    .usage = "TOKEN [FLAGS]",
    .summary = "End a login or an API token, and whatever it has open",
    .details = "TOKEN is an id, or an API token's name.",
    .examples = "token revoke nightly",
    .options = OPTION_TABLES(common_options),
    .most_words = 1,
    .run = revoke_token,
};
