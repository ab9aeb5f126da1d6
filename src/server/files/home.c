#include "server/files/home.h"

#include "base/files.h"
#include "base/text.h"
#include "spec/cloud_config.h"
#include "spec/values.h"
#include "wire/manifest.h"

static const char *const aliases[] = {
    [LASTING_USER_HOME] = CONTAINED_USER_HOME,
    [LASTING_GDATA] = CONTAINED_GDATA,
};

typedef struct Approach {
    const Site *site;
    DoneCallback done;
    void *data;
} Approach;

static Site *find_host(const Cloud *cloud, const char *host, GError **error)
{
    if (!host)
        return cloud->sites->pdata[0];
    Site *site = cloud_find_site(cloud, host);
    if (site)
        return site;
    g_autoptr(GString) known = g_string_new(NULL);
    for (guint index = 0; index < cloud->sites->len; index++)
        g_string_append_printf(known, "%s%s", index ? ", " : "", ((Site *)cloud->sites->pdata[index])->name);
    g_autofree char *shown = text_excerpt(host);
    error_set(error, ERROR_INVALID, "cloud %s has no host %s; it has: %s", cloud->config->name, shown,
              known->str);
    return NULL;
}

Site *home_find_site(const Server *server, int64_t owner, const char *cloud_name, const char *host,
                     LastingFolder folder, GError **error)
{
    const char *with_group = cloud_name ? cloud_name : server->config->default_cloud;
    g_autofree char *name = cloud_name_without_group(with_group);
    const Cloud *cloud = server_find_cloud(server, owner, name, error);
    if (!cloud)
        return NULL;
    if (lasting_is_reachable(cloud, folder))
        return find_host(cloud, host, error);
    error_set(
        error, ERROR_CONFLICT,
        "only jobs can reach %s on cloud %s; for more, the cloud needs `storage`, and that folder in a claim",
        aliases[folder], name);
    return NULL;
}

static void finish_approach(void *data, const GError *failure)
{
    const Approach *approach = data;
    g_autoptr(GError) error = NULL;
    if (failure)
        error_set(&error, ERROR_CLOUD_UNREACHABLE, "%s is unreachable: %s", approach->site->name,
                  failure->message);
    approach->done(approach->data, error);
}

void home_reach(Site *site, Lifetime *lifetime, DoneCallback done, void *data)
{
    if (site->ready) {
        done(data, NULL);
        return;
    }
    Approach *approach = lifetime_alloc(lifetime, sizeof(Approach));
    *approach = (Approach){site, done, data};
    site_reach(site, lifetime, finish_approach, approach);
}

/* What follows the folder with which the path begins, or NULL. */
static const char *skip_folder(const char *path, LastingFolder *ret_folder)
{
    for (LastingFolder folder = 0; folder < G_N_ELEMENTS(aliases); folder++) {
        if (path_is_within(path, aliases[folder])) {
            *ret_folder = folder;
            return path + strlen(aliases[folder]);
        }
    }
    *ret_folder = LASTING_USER_HOME;
    return *path == '/' ? NULL : path + path_is_from_home(path);
}

char *home_parse_path(const char *path, LastingFolder *ret_folder, GError **error)
{
    const char *rest = skip_folder(path, ret_folder);
    g_auto(GStrv) parts = g_strsplit(rest ? rest : "", "/", -1);
    g_autoptr(GString) name = g_string_new(NULL);
    for (char **part = parts; *part; part++) {
        if (**part && !g_str_equal(*part, "."))
            g_string_append_printf(name, "%s%s", name->len ? "/" : "", *part);
    }
    g_autofree char *shown = text_excerpt(path);
    if (!rest || g_strv_contains((const char *const *)parts, ".."))
        error_set(error, ERROR_INVALID,
                  "%s: write a path from your home, or one below " CONTAINED_USER_HOME " or " CONTAINED_GDATA
                  ", with no \"..\"",
                  shown);
    else if (name->len > 0 && !entry_path_is_valid(name->str))
        error_set(error, ERROR_INVALID, "%s: a path may have %d bytes and %d parts", shown, ENTRY_PATH_LIMIT,
                  ENTRY_DEPTH_LIMIT);
    else
        return g_strdup(name->str);
    return NULL;
}

char *home_show_path(LastingFolder folder, const char *name)
{
    return g_strconcat(aliases[folder], *name ? "/" : "", name, NULL);
}

Buffer home_request(const Site *site, LastingFolder folder, LinkOperation operation, const char *name)
{
    g_autofree char *top = site_path(site, lasting_stored_path(site->cloud, folder));
    Buffer request = link_request(operation, top);
    message_add_text(&request, HOME_ALIAS, aliases[folder]);
    message_add_number(&request, HOME_MAKE_TOP, folder == LASTING_USER_HOME || !site->cloud->config->gdata);
    message_add_text(&request, REQUEST_NAME, name);
    return request;
}
