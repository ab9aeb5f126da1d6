#include "package/comparison.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "package/line_diff.h"
#include "wire/manifest.h"

/* By git's name for the empty file, `patch` knows that it is to make or remove one. */
#define EMPTY_FILE_INDEX "e69de29"

enum {
    TEXT_SIZE_LIMIT = 1024 * 1024,
    READ_LIMIT = 256 * 1024 * 1024,
    PATCH_LIMIT = 16 * 1024 * 1024,
    FILE_LIMIT = 10000,
    EFFORT_LIMIT = 200 * 1000 * 1000,
};

/* What is left of each limit. */
typedef struct Comparison {
    const char *folder;
    json_t *files;
    int64_t unlisted;
    int64_t readable;
    int64_t patch_room;
    int64_t effort;
} Comparison;

/* One path in both packages. Either may be NULL; if neither is, they are of one kind. */
typedef struct Pair {
    const ManifestEntry *before;
    const ManifestEntry *after;
} Pair;

static const char *path_of(Pair pair)
{
    return pair.before ? pair.before->path : pair.after->path;
}

static bool has_same_content(Pair pair)
{
    return pair.before && pair.after && g_str_equal(pair.before->content, pair.after->content);
}

/* As git writes it, and `patch` reads it. */
static char *quote_path(const char *prefix, const char *path)
{
    if (text_is_printable(path) && !strpbrk(path, " \"\\"))
        return g_strconcat(prefix, path, NULL);
    g_autofree char *escaped = g_strescape(path, NULL);
    return g_strconcat("\"", prefix, escaped, "\"", NULL);
}

static unsigned full_mode(const ManifestEntry *entry)
{
    return entry->kind == ENTRY_LINK ? S_IFLNK : S_IFREG | entry->mode;
}

static void append_header(GString *patch, Pair pair, bool has_hunks)
{
    g_autofree char *before = quote_path("a/", path_of(pair));
    g_autofree char *after = quote_path("b/", path_of(pair));
    g_string_append_printf(patch, "diff --git %s %s\n", before, after);
    if (!pair.before)
        g_string_append_printf(patch, "new file mode %o\n%s", full_mode(pair.after),
                               has_hunks ? "" : "index 0000000.." EMPTY_FILE_INDEX "\n");
    else if (!pair.after)
        g_string_append_printf(patch, "deleted file mode %o\n%s", full_mode(pair.before),
                               has_hunks ? "" : "index " EMPTY_FILE_INDEX "..0000000\n");
    else if (pair.before->mode != pair.after->mode)
        g_string_append_printf(patch, "old mode %o\nnew mode %o\n", full_mode(pair.before),
                               full_mode(pair.after));
    if (has_hunks)
        g_string_append_printf(patch, "--- %s\n+++ %s\n", pair.before ? before : "/dev/null",
                               pair.after ? after : "/dev/null");
}

static GString *read_content(Comparison *comparison, const ManifestEntry *entry, GError **error)
{
    if (!entry || entry->kind == ENTRY_LINK)
        return g_string_new(entry ? entry->content : NULL);
    comparison->readable -= entry->size;
    g_autofree char *path = g_build_filename(comparison->folder, entry->content, NULL);
    return file_read(path, TEXT_SIZE_LIMIT, error);
}

static Bytes bytes_of_string(const GString *string)
{
    return (Bytes){(const uint8_t *)string->str, string->len};
}

static void set_patch(Comparison *comparison, Pair pair, const GString *hunks, json_t *file)
{
    g_autoptr(GString) patch = g_string_new(NULL);
    append_header(patch, pair, hunks->len > 0);
    g_string_append(patch, hunks->str);
    if ((int64_t)patch->len > comparison->patch_room) {
        json_object_set_new(file, "omitted", json_string("limit"));
        return;
    }
    comparison->patch_room -= (int64_t)patch->len;
    json_object_set_new(file, "patch", json_from_bytes(patch->str));
}

/* Why the contents are not even read, or NULL. */
static const char *find_obstacle(const Comparison *comparison, Pair pair)
{
    if ((pair.before && pair.before->size > TEXT_SIZE_LIMIT) ||
        (pair.after && pair.after->size > TEXT_SIZE_LIMIT))
        return "oversized";
    return comparison->readable <= 0 ? "limit" : NULL;
}

static bool compare_contents(Comparison *comparison, Pair pair, GString *hunks, json_t *file, GError **error)
{
    const char *obstacle = find_obstacle(comparison, pair);
    if (obstacle) {
        json_object_set_new(file, "omitted", json_string(obstacle));
        return true;
    }
    g_autoptr(GString) before = read_content(comparison, pair.before, error);
    g_autoptr(GString) after = before ? read_content(comparison, pair.after, error) : NULL;
    if (!after)
        return false;
    if (strlen(before->str) < before->len || strlen(after->str) < after->len) {
        json_object_set_new(file, "omitted", json_string("binary"));
        return true;
    }
    LineCounts counts =
        line_diff(bytes_of_string(before), bytes_of_string(after), &comparison->effort, hunks);
    json_object_set_new(file, "added_lines", json_integer(counts.added));
    json_object_set_new(file, "removed_lines", json_integer(counts.removed));
    return true;
}

static json_t *describe_entry(const ManifestEntry *entry)
{
    if (!entry)
        return json_null();
    return json_pack("{ss so sI}", "type", entry->kind == ENTRY_LINK ? "link" : "file", "mode",
                     json_sprintf("%03o", entry->mode), "size", (json_int_t)entry->size);
}

static bool add_file(Comparison *comparison, Pair pair, GError **error)
{
    if (json_array_size(comparison->files) == FILE_LIMIT) {
        comparison->unlisted++;
        return true;
    }
    const char *change = !pair.before             ? "added"
                         : !pair.after            ? "removed"
                         : has_same_content(pair) ? "mode"
                                                  : "changed";
    json_t *file = json_pack("{so ss so so si si sn sn}", "path", json_from_bytes(path_of(pair)), "change",
                             change, "a", describe_entry(pair.before), "b", describe_entry(pair.after),
                             "added_lines", 0, "removed_lines", 0, "omitted", "patch");
    json_array_append_new(comparison->files, file);
    g_autoptr(GString) hunks = g_string_new(NULL);
    if (!has_same_content(pair) && !compare_contents(comparison, pair, hunks, file, error))
        return false;
    if (!json_get_text(file, "omitted"))
        set_patch(comparison, pair, hunks, file);
    return true;
}

/* Folders show through what is in them. A link is never edited: it goes, and something else comes. */
static bool compare_entries(Comparison *comparison, const ManifestEntry *before, const ManifestEntry *after,
                            GError **error)
{
    Pair pair = {before && before->kind != ENTRY_FOLDER ? before : NULL,
                 after && after->kind != ENTRY_FOLDER ? after : NULL};
    bool has_both = pair.before && pair.after;
    if ((!pair.before && !pair.after) ||
        (has_same_content(pair) && full_mode(pair.before) == full_mode(pair.after)))
        return true;
    if (has_both && (pair.before->kind == ENTRY_LINK || pair.after->kind == ENTRY_LINK))
        return add_file(comparison, (Pair){.before = before}, error) &&
               add_file(comparison, (Pair){.after = after}, error);
    return add_file(comparison, pair, error);
}

static bool compare_manifests(Comparison *comparison, const Manifest *before, const Manifest *after,
                              GError **error)
{
    for (size_t left = 0, right = 0; left < before->count || right < after->count;) {
        int order = left == before->count   ? 1
                    : right == after->count ? -1
                                            : strcmp(before->entries[left].path, after->entries[right].path);
        const ManifestEntry *earlier = order <= 0 ? &before->entries[left++] : NULL;
        const ManifestEntry *later = order >= 0 ? &after->entries[right++] : NULL;
        if (!compare_entries(comparison, earlier, later, error))
            return false;
    }
    return true;
}

/* Returns the bytes into which the manifest points. */
static GString *load_manifest(const char *folder, const char *id, Manifest *ret_manifest, GError **error)
{
    g_autofree char *path = g_strconcat(folder, "/", id, MANIFEST_SUFFIX, NULL);
    g_autoptr(GString) bytes = file_read(path, MANIFEST_SIZE_LIMIT, error);
    const char *fault = bytes ? manifest_read(bytes_of_string(bytes), ret_manifest) : NULL;
    if (fault)
        error_set(error, ERROR_FAILED, "%s is damaged: %s", path, fault);
    return fault ? NULL : g_steal_pointer(&bytes);
}

json_t *packages_compare(const char *folder, const char *before_id, const char *after_id, GError **error)
{
    AUTO_MANIFEST before = {0};
    AUTO_MANIFEST after = {0};
    g_autoptr(GString) before_bytes = load_manifest(folder, before_id, &before, error);
    g_autoptr(GString) after_bytes = before_bytes ? load_manifest(folder, after_id, &after, error) : NULL;
    g_autoptr(json_t) files = json_array();
    Comparison comparison = {folder, files, 0, READ_LIMIT, PATCH_LIMIT, EFFORT_LIMIT};
    if (!after_bytes || !compare_manifests(&comparison, &before, &after, error))
        return NULL;
    return json_pack("{sO sI}", "files", files, "unlisted", (json_int_t)comparison.unlisted);
}
