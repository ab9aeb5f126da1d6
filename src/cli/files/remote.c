#include "cli/files/remote.h"

#include "cli/jobs.h"
#include "wire/home_files.h"

const Option remote_options[] = {
    {.names = "--cloud",
     .value = "NAME",
     .help = "The cloud whose home is meant (default: the default cloud)"},
    {.names = "--node",
     .value = "NAME",
     .help = "Of SSH hosts that share no disk, which (default: the first)",
     .aliases = "--host"},
    {0},
};

GString *remote_target(const Call *call, const char *route, const char *path)
{
    g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
    GString *target = g_string_new(NULL);
    g_string_printf(target, "%s?path=%s", route, escaped);
    const char *cloud = arguments_value(&call->arguments, "--cloud");
    const char *host = arguments_value(&call->arguments, "--node");
    if (cloud)
        query_append(target, "cloud", cloud);
    if (host)
        query_append(target, "host", host);
    return target;
}

json_t *remote_call(const Call *call, const char *method, const char *route, const char *path,
                    const char *name, const char *value, GError **error)
{
    g_autoptr(GString) target = remote_target(call, route, path);
    if (name)
        query_append(target, name, value);
    return client_call(call->client, method, target->str, NULL, error);
}

json_t *remote_describe(const Call *call, const char *path, GError **error)
{
    return remote_call(call, "GET", "/files", path, "limit", "0", error);
}

bool remote_is_folder(const Call *call, const char *path)
{
    g_autoptr(json_t) found = remote_describe(call, path, NULL);
    return entry_is(json_object_get(found, "entry"), "folder");
}

bool remote_read_pages(const Call *call, const char *path, PageHandler handle, void *data, GError **error)
{
    g_autofree char *after = g_strdup("");
    while (after) {
        g_autoptr(GString) target = remote_target(call, "/files", path);
        g_string_append_printf(target, "&limit=%d", HOME_PAGE_LIMIT);
        query_append(target, "after", after);
        g_autoptr(json_t) page = client_call(call->client, "GET", target->str, NULL, error);
        if (!page)
            return false;
        handle(data, page);
        g_free(after);
        after = json_get_bytes(page, "next");
    }
    return true;
}

static void index_page(void *entries, const json_t *page)
{
    size_t index = 0;
    json_t *entry = NULL;
    json_array_foreach(json_object_get(page, "entries"), index, entry)
        json_object_set(entries, json_get_text(entry, "name"), entry);
}

json_t *remote_list(const Call *call, const char *path, GError **error)
{
    g_autoptr(json_t) entries = json_object();
    return remote_read_pages(call, path, index_page, entries, error) ? g_steal_pointer(&entries) : NULL;
}

bool entry_is(const json_t *entry, const char *type)
{
    return g_strcmp0(json_get_text(entry, "type"), type) == 0;
}

bool path_names_container(const char *path)
{
    return !*path || g_str_has_suffix(path, "/") || g_str_has_suffix(path, "/.") ||
           g_strv_contains((const char *const[]){".", "..", "~", "/userhome", NULL}, path);
}

char *path_last_part(const char *path)
{
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    return g_path_get_basename(whole);
}
