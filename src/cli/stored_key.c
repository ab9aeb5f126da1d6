#include "cli/stored_key.h"

#include "cli/output.h"
#include "storage/address.h"

bool stored_key_opens(Client *client, const char *text)
{
    g_auto(Address) address = {0};
    if (!address_parse(text, &address, NULL) || address.key_name)
        return address.key_name != NULL;
    g_autoptr(json_t) keys = client_call(client, "GET", "/keys", NULL, NULL);
    for (size_t index = 0; index < json_array_size(keys); index++) {
        if (g_strcmp0(json_get_text(json_array_get(keys, index), "name"), DEFAULT_KEY_NAME) == 0)
            return true;
    }
    return false;
}

json_t *stored_key_fetch(Client *client, const JobSpec *spec, GError **error)
{
    g_autofree char *argv = spec->argv ? g_strjoinv(" ", spec->argv) : NULL;
    const char *command = spec->run ? spec->run : spec->module ? spec->module : argv;
    g_autoptr(json_t) request = json_pack("{so so}", "address", json_from_bytes(spec->package), "command",
                                          json_from_bytes(command ? command : ""));
    slow_note_set("the server is fetching %s", spec->package);
    json_t *package = client_call(client, "POST", "/storage/fetch", request, error);
    slow_note_cancel();
    g_auto(GStrv) warnings = json_get_strings(package, "warnings");
    for (char **warning = warnings; *warning; warning++)
        print_error("%s", *warning);
    return package;
}

bool stored_key_probe(Client *client, const char *address, char **ret_trouble, GError **error)
{
    g_autoptr(json_t) request = json_pack("{so}", "address", json_from_bytes(address));
    g_autoptr(json_t) answer = client_call(client, "POST", "/storage/check", request, error);
    if (answer)
        *ret_trouble = json_get_bytes(answer, "trouble");
    return answer != NULL;
}
