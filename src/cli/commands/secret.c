/* stoker secret set, list and delete; and the same for storage keys. */
#include <string.h>
#include <unistd.h>

#include "base/vault_name.h"
#include "cli/command.h"
#include "cli/fields.h"
#include "cli/hidden_input.h"
#include "cli/table.h"
#include "storage/address.h"
#include "storage/settings.h"

/* What both share. `noun` is "secret" or "key". */

static char *make_target(const char *noun, const char *name, GError **error)
{
    if (!name)
        error_set(error, ERROR_USAGE, "name the %s", noun);
    else if (!vault_name_check(name, error))
        error_as_usage(error);
    else
        return g_strdup_printf("/%ss/%s", noun, name);
    return NULL;
}

static char *make_target_to_set(const Call *call, const char *noun, const char *name, GError **error)
{
    if (!arguments_word(&call->arguments, 1) && !(name && strchr(name, '=')))
        return make_target(noun, name, error);
    error_set(error, ERROR_USAGE,
              "others can read a command line, so give only the name there; the %s is asked for, or read "
              "from standard input or --file",
              noun);
    return NULL;
}

static bool asks(const Call *call)
{
    return !arguments_have(&call->arguments, "--file") && isatty(STDIN_FILENO);
}

static bool put_entry(Call *call, const char *noun, const char *target, const json_t *content, GError **error)
{
    g_autoptr(json_t) entry = client_call(call->client, "PUT", target, content, error);
    if (entry && call->json)
        print_json(entry);
    else if (entry)
        print_note("The %s %s is stored.", noun, json_get_text(entry, "name"));
    return entry != NULL;
}

static void add_row(Table *table, const json_t *entry, bool is_key)
{
    table_take(table, STYLE_PLAIN, json_get_bytes(entry, "name"));
    if (is_key) {
        table_take(table, STYLE_PLAIN, json_get_bytes(entry, "endpoint"));
        table_take(table, STYLE_PLAIN, json_get_bytes(entry, "region"));
    }
    if (json_get_flag(entry, "readable"))
        table_take(table, STYLE_PLAIN, field_time(entry, "updated_at"));
    else
        table_add(table, STYLE_BAD, "lost with the server's key file; set it again");
    table_end_row(table);
}

static bool list_entries(Call *call, const char *noun, GError **error)
{
    g_autofree char *target = g_strdup_printf("/%ss", noun);
    g_autoptr(json_t) entries = client_call(call->client, "GET", target, NULL, error);
    if (!entries)
        return false;
    bool is_key = g_str_equal(noun, "key");
    g_autoptr(Table) table = table_new();
    table_add_header(table, is_key ? "NAME ENDPOINT REGION SET" : "NAME SET");
    for (size_t index = 0; index < json_array_size(entries); index++)
        add_row(table, json_array_get(entries, index), is_key);
    if (call->json)
        print_json(entries);
    else if (json_array_size(entries) > 0)
        table_print(table, stdout);
    else
        print_note("You have no %ss; `%s %s set NAME` stores one.", noun, g_get_prgname(), noun);
    return true;
}

static bool delete_entry(Call *call, const char *noun, GError **error)
{
    g_autofree char *target = make_target(noun, arguments_word(&call->arguments, 0), error);
    g_autoptr(json_t) entry = target ? client_call(call->client, "DELETE", target, NULL, error) : NULL;
    if (entry && call->json)
        print_json(entry);
    else if (entry)
        print_note("The %s %s is deleted.", noun, json_get_text(entry, "name"));
    return entry != NULL;
}

/* Secrets */

/* `echo` and editors add one to a token. A text of several lines, such as a private key, needs its last. */
static void drop_ending_of_single_line(char *value)
{
    char *end = value + strcspn(value, "\r\n");
    if (!end[strspn(end, "\r\n")])
        *end = '\0';
}

static bool set_secret(Call *call, GError **error)
{
    const char *name = arguments_word(&call->arguments, 0);
    g_autofree char *target = make_target_to_set(call, "secret", name, error);
    if (!target)
        return false;
    g_autofree char *label = g_strconcat("Value of ", name, NULL);
    g_autofree char *value = asks(call) ? hidden_prompt(label, error)
                                        : hidden_read(arguments_value(&call->arguments, "--file"), error);
    if (!value)
        return false;
    drop_ending_of_single_line(value);
    if (!*value)
        return error_set(error, ERROR_INVALID, "the value is empty; nothing is stored");
    g_autoptr(json_t) content = json_pack("{so}", "value", json_from_bytes(value));
    return put_entry(call, "secret", target, content, error);
}

static bool list_secrets(Call *call, GError **error)
{
    return list_entries(call, "secret", error);
}

static bool delete_secret(Call *call, GError **error)
{
    return delete_entry(call, "secret", error);
}

/* Keys */

static const char *const key_parts[][2] = {
    {"access_key", "Access key"},
    {"secret", "Secret"},
    {"token", "Session token, if any"},
};

static bool ask_for_key(json_t *key, GError **error)
{
    for (size_t index = 0; index < G_N_ELEMENTS(key_parts); index++) {
        g_autofree char *text = hidden_prompt(key_parts[index][1], error);
        if (!text)
            return false;
        json_object_set_new(key, key_parts[index][0], json_from_bytes(text));
    }
    return true;
}

static bool read_key(const char *path, json_t *key, GError **error)
{
    g_autofree char *text = hidden_read(path, error);
    if (!text)
        return false;
    g_auto(GStrv) words = g_strsplit_set(text, " \t\r\n", -1);
    size_t count = 0;
    for (char **word = words; *word; word++) {
        if (**word && count++ < G_N_ELEMENTS(key_parts))
            json_object_set_new(key, key_parts[count - 1][0], json_from_bytes(*word));
    }
    return (count >= 2 && count <= G_N_ELEMENTS(key_parts)) ||
           error_set(error, ERROR_INVALID,
                     "expected the access key, the secret and perhaps a session token, each alone on a line; "
                     "--from-shell reads AWS's variables and profiles");
}

static bool copy_key_of_shell(json_t *key, GError **error)
{
    StorageSettings settings = {0};
    bool is_found = storage_settings_load(&settings, &(Address){0}, NULL, error);
    g_autofree char *endpoint = settings.endpoint ? g_uri_to_string(settings.endpoint) : NULL;
    if (is_found)
        json_object_update_new(
            key, json_pack("{so so so so ss*}", "access_key", json_from_bytes(settings.key_id), "secret",
                           json_from_bytes(settings.secret), "token", json_from_bytes(settings.token),
                           "endpoint", json_from_bytes(endpoint), "region",
                           g_str_equal(settings.region, DEFAULT_REGION) ? NULL : settings.region));
    storage_settings_clear(&settings);
    return is_found;
}

static bool find_key(const Call *call, json_t *key, GError **error)
{
    if (arguments_have(&call->arguments, "--from-shell"))
        return copy_key_of_shell(key, error);
    return asks(call) ? ask_for_key(key, error)
                      : read_key(arguments_value(&call->arguments, "--file"), key, error);
}

static bool set_key(Call *call, GError **error)
{
    static const char *const flags[] = {"--endpoint", "--region"};
    const char *name = arguments_word(&call->arguments, 0);
    g_autofree char *target = make_target_to_set(call, "key", name ? name : DEFAULT_KEY_NAME, error);
    g_autoptr(json_t) key = json_object();
    if (!target || !find_key(call, key, error))
        return false;
    for (size_t index = 0; index < G_N_ELEMENTS(flags); index++) {
        const char *value = arguments_value(&call->arguments, flags[index]);
        if (value)
            json_object_set_new(key, flags[index] + strlen("--"), json_from_bytes(value));
    }
    return put_entry(call, "key", target, key, error);
}

static bool list_keys(Call *call, GError **error)
{
    return list_entries(call, "key", error);
}

static bool delete_key(Call *call, GError **error)
{
    return delete_entry(call, "key", error);
}

static const Option secret_options[] = {
    {.names = "--file", .value = "FILE", .help = "Read the value from this file"},
    {0},
};

static const Option key_options[] = {
    {.names = "--endpoint", .value = "URL", .help = "The store (default: the server's, or else Amazon's)"},
    {.names = "--region", .value = "NAME", .help = "Its region"},
    {.names = "--file", .value = "FILE", .help = "Read the key from this file"},
    {.names = "--from-shell", .help = "Copy the key of this shell's AWS variables or profile"},
    {0},
};

const Command secret_set_command = {
    .name = "secret set",
    .usage = "NAME [FLAGS]",
    .summary = "Store a value that jobs can be given, and that is never shown",
    .details = "The value is asked for on a terminal, and else read from standard input. A job gets it as a\n"
               "variable, with `secrets: [NAME]` or --secret NAME, and it is masked in the job's log.",
    .examples = "secret set HF_TOKEN\n"
                "secret set deploy-key --file id_ed25519",
    .options = OPTION_TABLES(secret_options, common_options),
    .most_words = ANY_WORDS,
    .run = set_secret,
};

const Command secret_list_command = {
    .name = "secret list",
    .usage = "[FLAGS]",
    .summary = "Show the names of your secrets",
    .examples = "secret list",
    .options = OPTION_TABLES(common_options),
    .run = list_secrets,
};

const Command secret_delete_command = {
    .name = "secret delete",
    .usage = "NAME [FLAGS]",
    .summary = "Delete a secret",
    .details = "Running jobs keep it. One that names it and has yet to start will fail.",
    .examples = "secret delete HF_TOKEN",
    .options = OPTION_TABLES(common_options),
    .most_words = 1,
    .run = delete_secret,
};

const Command key_set_command = {
    .name = "key set",
    .usage = "[NAME] [FLAGS]",
    .summary = "Store a key for an object store",
    .details =
        "The access key, the secret and any session token are asked for on a terminal, and else read from\n"
        "standard input, one a line. An address names the key as in s3://NAME@BUCKET/PATH. Without a name it\n"
        "is called `" DEFAULT_KEY_NAME "`, and opens the addresses that name none.",
    .examples = "key set\n"
                "key set lab --endpoint https://store.example.org --from-shell",
    .options = OPTION_TABLES(key_options, common_options),
    .most_words = ANY_WORDS,
    .run = set_key,
};

const Command key_list_command = {
    .name = "key list",
    .usage = "[FLAGS]",
    .summary = "Show the names and endpoints of your keys",
    .examples = "key list",
    .options = OPTION_TABLES(common_options),
    .run = list_keys,
};

const Command key_delete_command = {
    .name = "key delete",
    .usage = "NAME [FLAGS]",
    .summary = "Delete a key",
    .examples = "key delete lab",
    .options = OPTION_TABLES(common_options),
    .most_words = 1,
    .run = delete_key,
};
