#include "cli/made_files.h"

#include <string.h>

#include "cli/jobs.h"

typedef struct Listing {
    const json_t *job;
    json_t *entries;
    GHashTable *seen;
    GHashTable *taken;
    bool has_gap; /* an earlier site has not answered, so any name may be one of its own */
} Listing;

bool made_file_has(const json_t *entry, const char *key, const char *value)
{
    return g_strcmp0(json_get_text(entry, key), value) == 0;
}

char *made_file_target(const json_t *job, const json_t *entry)
{
    g_autofree char *path = json_get_bytes(entry, "path");
    g_autoptr(GString) rest = g_string_new("/file?area=");
    g_string_append(rest, json_get_text(entry, "area"));
    query_append(rest, "path", path);
    if (json_get_text(entry, "task"))
        query_append(rest, "task", json_get_text(entry, "task"));
    return job_target(job, rest->str);
}

/* `taken` has each path with its entry, and each folder on the way to one with NULL. */
static void take_path(GHashTable *taken, json_t *entry)
{
    const char *path = json_get_text(entry, "saved_as");
    g_hash_table_insert(taken, g_strdup(path), entry);
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        g_hash_table_insert(taken, g_strndup(path, (size_t)(slash - path)), NULL);
}

static bool collides(GHashTable *taken, const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *folder = g_strndup(path, (size_t)(slash - path));
        if (g_hash_table_lookup(taken, folder))
            return true;
    }
    return g_hash_table_contains(taken, path);
}

/* Sites that share a file system list the same files, with the same inodes and times. */
static bool is_new(GHashTable *seen, const json_t *entry)
{
    return g_hash_table_add(seen, json_to_text(entry));
}

/* Gives each of one site's entries the member `saved_as`. The outputs come first. */
static void name_entries(const json_t *entries)
{
    g_autoptr(GHashTable) outputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t index;
    json_t *entry;
    json_array_foreach(entries, index, entry) {
        const char *path = json_get_text(entry, "path");
        bool is_output = made_file_has(entry, "area", "output");
        bool moves = !is_output && collides(outputs, path);
        json_object_set_new(entry, "saved_as", json_sprintf("%s%s", moves ? COLLISION_FOLDER "/" : "", path));
        if (is_output)
            take_path(outputs, entry);
    }
}

/* `task` is as the API takes it, or NULL for a job of one. */
static void merge_entries(Listing *listing, const json_t *entries, const char *task)
{
    name_entries(entries);
    size_t index;
    json_t *entry;
    json_array_foreach(entries, index, entry) {
        if (task && !is_new(listing->seen, entry))
            continue;
        json_array_append(listing->entries, entry);
        if (!task)
            continue;
        const char *path = json_get_text(entry, "saved_as");
        if (listing->has_gap || collides(listing->taken, path))
            json_object_set_new(entry, "saved_as", json_sprintf(SITE_FOLDER "%s/%s", task, path));
        json_object_set_new(entry, "task", json_string(task));
        take_path(listing->taken, entry);
    }
}

static bool list_site(Call *call, Listing *listing, const char *task, GError **error)
{
    g_autoptr(GString) rest = g_string_new("/files?");
    if (task)
        query_append(rest, "task", task);
    g_autofree char *target = job_target(listing->job, rest->str);
    g_autoptr(json_t) entries = client_call(call->client, "GET", target, NULL, error);
    if (entries)
        merge_entries(listing, entries, task);
    return entries != NULL;
}

/* A site that fails is reported, and the others still give what they have. */
static bool list_sites(Call *call, Listing *listing, GError **error)
{
    const char *only = arguments_value(&call->arguments, "--task");
    if (only || json_get_number(listing->job, "size") == 1)
        return list_site(call, listing, only, error);
    g_autoptr(GHashTable) sites = g_hash_table_new(g_str_hash, g_str_equal);
    size_t rank;
    json_t *task;
    json_array_foreach(json_object_get(listing->job, "tasks"), rank, task) {
        const char *site = json_get_text(task, "site");
        if (!g_hash_table_add(sites, (char *)(site ? site : "")))
            continue;
        g_autofree char *number = g_strdup_printf("%zu", rank);
        g_autoptr(GError) failure = NULL;
        if (!list_site(call, listing, number, &failure)) {
            print_error("%s", failure->message);
            call->exit_status = EXIT_FAILURE;
            listing->has_gap = true;
        }
    }
    return true;
}

json_t *made_files_list(Call *call, const json_t *job, GError **error)
{
    g_autoptr(json_t) entries = json_array();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return list_sites(call, &(Listing){job, entries, seen, taken, false}, error) ? g_steal_pointer(&entries)
                                                                                 : NULL;
}
