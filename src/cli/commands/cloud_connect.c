/* stoker cloud connect and disconnect */
#include "base/home.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/server_control.h"
#include "spec/config.h"

static const char *name_cloud(const Call *call, GError **error)
{
    const char *name = arguments_word(&call->arguments, 0);
    if (!name || !*name)
        error_set(error, ERROR_USAGE, "name a cloud; `stoker cloud list` shows them");
    return name && *name ? name : NULL;
}

static json_t *try_sites(Client *client, const char *name, GError **error)
{
    g_autofree char *encoded = g_uri_escape_string(name, NULL, FALSE);
    g_autofree char *target = g_strdup_printf("/clouds/%s/connect", encoded);
    return client_call(client, "POST", target, NULL, error);
}

/* One host's failure does not keep the next from being asked. Returns how many were signed in to. */
static unsigned sign_in_where_needed(const json_t *cloud)
{
    g_auto(GStrv) options = json_get_strings(cloud, "ssh_options");
    unsigned count = 0;
    size_t index;
    json_t *site;
    json_array_foreach(json_object_get(cloud, "sites"), index, site) {
        g_autofree char *destination = json_get_bytes(site, "destination");
        if (!destination || json_get_flag(site, "connected"))
            continue;
        print_note("Signing in to %s", destination);
        g_autoptr(GError) error = NULL;
        if (ssh_sign_in(&(SshTarget){.destination = destination, .options = options}, &error))
            count++;
        else
            json_object_set_new(site, "error", json_from_bytes(error->message));
    }
    return count;
}

static void report_sites(Call *call, const json_t *cloud)
{
    if (call->json)
        print_json(cloud);
    size_t index;
    json_t *site;
    json_array_foreach(json_object_get(cloud, "sites"), index, site) {
        g_autofree char *destination = json_get_bytes(site, "destination");
        g_autofree char *trouble = json_get_bytes(site, "error");
        if (!json_get_flag(site, "connected")) {
            print_error("%s", trouble);
            call->exit_status = EXIT_FAILURE;
        } else if (!call->json) {
            print_result("connected to %s", destination ? destination : json_get_text(cloud, "name"));
        }
    }
    if (server_config_is_stale(call->client))
        print_error("config.yaml is newer than the server; `stoker server restart` applies it");
}

static bool connect_cloud(Call *call, GError **error)
{
    const char *name = name_cloud(call, error);
    g_autoptr(json_t) cloud = name ? try_sites(call->client, name, error) : NULL;
    if (cloud && !client_is_remote(call->client) && sign_in_where_needed(cloud) > 0) {
        json_decref(cloud);
        cloud = try_sites(call->client, name, error);
    }
    if (cloud)
        report_sites(call, cloud);
    return cloud != NULL;
}

static void sign_out(const CloudConfig *cloud, const char *destination, json_t *closed)
{
    if (destination && ssh_sign_out(&(SshTarget){.destination = destination, .options = cloud->ssh_options}))
        json_array_append_new(closed, json_from_bytes(destination));
}

/* From the file, since asking the server would start it. */
static bool disconnect_cloud(Call *call, GError **error)
{
    const char *name = name_cloud(call, error);
    g_autoptr(Config) config = name ? config_load(home_config_path(), error) : NULL;
    if (!config)
        return false;
    const CloudConfig *cloud = NULL;
    for (guint index = 0; index < config->clouds->len; index++) {
        if (g_str_equal(((CloudConfig *)config->clouds->pdata[index])->name, name))
            cloud = config->clouds->pdata[index];
    }
    if (!cloud)
        return error_set(error, ERROR_INVALID, "there is no cloud %s; `stoker cloud list` shows them", name);
    g_autoptr(json_t) closed = json_array();
    sign_out(cloud, cloud->login_node, closed);
    for (char **host = cloud->hosts; host && *host; host++)
        sign_out(cloud, *host, closed);
    if (call->json)
        print_json(closed);
    else
        print_result(json_array_size(closed) ? "signed out of %s; its jobs go on"
                                             : "you were not signed in to %s",
                     name);
    return true;
}

const Command cloud_connect_command = {
    .name = "cloud connect",
    .usage = "CLOUD [FLAGS]",
    .summary = "Sign in to a cloud that asks for a password or a code",
    .details =
        "ssh asks its questions once, and the server then uses that connection for as long as it lasts.",
    .examples = "cloud connect t-slurm",
    .options = OPTION_TABLES(common_options),
    .most_words = 1,
    .venue = VENUE_SERVER_TERMINAL,
    .suits_team = true,
    .run = connect_cloud,
};

const Command cloud_disconnect_command = {
    .name = "cloud disconnect",
    .usage = "CLOUD [FLAGS]",
    .summary = "Close what `cloud connect` opened",
    .examples = "cloud disconnect t-slurm",
    .options = OPTION_TABLES(common_options),
    .most_words = 1,
    .venue = VENUE_SERVER,
    .run = disconnect_cloud,
};
