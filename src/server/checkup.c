#include "server/checkup.h"

#include "base/hash.h"
#include "cloud/host.h"
#include "cloud/site_command.h"

#define LIST_MISSING "for name; do command -v \"$name\" >/dev/null || echo \"$name\"; done"

enum {
    SPACE_NEEDED = 1024 * 1024,
    SUFFIX_DIGITS = 8,
};

typedef struct Checkup {
    Site *site;
    json_t *results;
    Lifetime *lifetime;
    Callback done;
    void *data;
    char *folder; /* stands in for a task's */
} Checkup;

static void set_text(const Checkup *checkup, const char *key, const char *text)
{
    json_object_set_new(checkup->results, key, json_from_bytes(text));
}

static void finish(void *data, const CommandResult *result, const GError *error G_GNUC_UNUSED)
{
    const Checkup *checkup = data;
    if (result) {
        g_auto(GStrv) names = g_strsplit(result->output, "\n", -1);
        json_t *missing = json_array();
        for (char **name = names; *name && **name; name++)
            json_array_append_new(missing, json_from_bytes(*name));
        json_object_set_new(checkup->results, "missing_programs", missing);
    }
    checkup->done(checkup->data);
}

static void look_for_programs(void *data, const GError *error G_GNUC_UNUSED)
{
    Checkup *checkup = data;
    const char *const *programs = checkup->site->cloud->type->programs;
    if (!programs) {
        checkup->done(checkup->data);
        return;
    }
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "sh", "-c", LIST_MISSING, "sh", NULL);
    g_strv_builder_addv(builder, (const char **)programs);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    site_run(checkup->site, checkup->lifetime, &(SiteCommand){.arguments = (const char *const *)arguments},
             finish, checkup);
}

static void tidy_up(Checkup *checkup)
{
    Buffer request = link_request(LINK_REMOVE, checkup->folder);
    link_do(checkup->site->link, checkup->lifetime, &request, look_for_programs, checkup);
}

static void take_engine(void *data, Bytes reply, const GError *error)
{
    Checkup *checkup = data;
    const char *socket = message_optional_text(reply, REPLY_SOCKET);
    if (error)
        set_text(checkup, "engine_error", error->message);
    else
        set_text(checkup, "engine", socket ? socket : ENGINE_APPTAINER);
    tidy_up(checkup);
}

static void look_for_engine(void *data, const GError *error)
{
    Checkup *checkup = data;
    set_text(checkup, "root_error", error ? error->message : NULL);
    if (error || checkup->site->cloud->type->is_container_service) {
        tidy_up(checkup);
        return;
    }
    Buffer request = host_request_engine(checkup->site, checkup->folder, NULL);
    link_ask(checkup->site->link, checkup->lifetime, &request, take_engine, checkup);
}

void checkup_begin(Site *site, json_t *results, Lifetime *lifetime, Callback done, void *data)
{
    g_autofree char *suffix = random_token(SUFFIX_DIGITS);
    g_autofree char *name = g_strconcat("checkup-", suffix, NULL);
    Checkup *checkup = lifetime_alloc(lifetime, sizeof(Checkup));
    *checkup =
        (Checkup){site, results, lifetime, done, data, site_path(site, cloud_stored_path(site->cloud, name))};
    lifetime_on_end(lifetime, g_free, checkup->folder);
    const CloudConfig *config = site->cloud->config;
    json_object_set_new(results, "engine_configured", json_boolean(config->engine || config->engine_socket));
    set_text(checkup, "root_error", "its file system does not answer");
    g_autofree char *path = g_build_filename(checkup->folder, "trial", NULL);
    Buffer request = link_request(LINK_WRITE, path);
    message_add_number(&request, REQUEST_SPACE, SPACE_NEEDED);
    link_do(site->link, lifetime, &request, look_for_engine, checkup);
}
