#include "package/archive_layout.h"

#include "base/text.h"

enum {
    SHOWN_PATH_LIMIT = 300,
};

bool refuse_entry(const char *path, const char *problem, GError **error)
{
    g_autofree char *start = g_strndup(path, SHOWN_PATH_LIMIT);
    g_autofree char *shown = text_escape(start);
    return error_set(error, ERROR_INVALID, "the entry %s %s; make the archive again without it", shown,
                     problem);
}

char *archive_path_clean(const char *path, GError **error)
{
    const char *problem = g_path_is_absolute(path) ? "has an absolute path, outside the package" : NULL;
    g_autoptr(GString) clean = g_string_new(NULL);
    g_autofree char *copy = g_strdup(path);
    for (char *rest = copy; rest;) {
        const char *name = strsep(&rest, "/");
        if (g_str_equal(name, ".."))
            problem = "has '..' in its path, which could lead outside the package";
        else if (*name && !g_str_equal(name, "."))
            g_string_append(clean->len > 0 ? g_string_append_c(clean, '/') : clean, name);
    }
    if (!problem && clean->len > 0 && !entry_path_is_valid(clean->str))
        problem = "has too long or too deep a path";
    if (!problem)
        return g_string_free(g_steal_pointer(&clean), FALSE);
    refuse_entry(path, problem, error);
    return NULL;
}

/* These sit beside the top folder, and would hide that there is only one. */
static bool is_macos_addition(const char *path)
{
    return g_str_equal(path, "__MACOSX") || g_str_has_prefix(path, "__MACOSX/") ||
           g_str_equal(path, ".DS_Store") || g_str_has_prefix(path, "._");
}

static void drop_macos_additions(Listing *listing)
{
    guint kept = 0;
    for (guint index = 0; index < listing->items->len; index++) {
        if (!is_macos_addition(listing_item(listing, index)->entry.path))
            *listing_item(listing, kept++) = *listing_item(listing, index);
    }
    g_array_set_size(listing->items, kept);
}

/* The folders that it adds have their turn too. */
static bool add_parents(Listing *listing, GError **error)
{
    g_autoptr(GHashTable) kinds = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t index = 0; index < listing->items->len; index++) {
        const ManifestEntry *entry = &listing_item(listing, index)->entry;
        g_hash_table_insert(kinds, (void *)entry->path, GINT_TO_POINTER(entry->kind));
    }
    for (size_t index = 0; index < listing->items->len && !listing->is_partial; index++) {
        const char *path = listing_item(listing, index)->entry.path;
        if (!strchr(path, '/'))
            continue;
        g_autofree char *parent = g_path_get_dirname(path);
        int kind = GPOINTER_TO_INT(g_hash_table_lookup(kinds, parent));
        if (kind == ENTRY_LINK)
            return refuse_entry(path, "lies below a link, which could lead outside the package", error);
        if (kind == ENTRY_FILE)
            return refuse_entry(path, "lies below a file", error);
        if (kind == ENTRY_FOLDER)
            continue;
        const Item *added =
            listing_add(listing, (Item){.entry = {.kind = ENTRY_FOLDER, .mode = 0755, .path = parent}});
        g_hash_table_insert(kinds, (void *)added->entry.path, GINT_TO_POINTER(ENTRY_FOLDER));
        listing->is_partial = listing->items->len > listing->options.file_limit;
    }
    return true;
}

/* The folder that holds everything else, or NULL. */
static const char *find_top_folder(const Listing *listing)
{
    if (listing->items->len == 0 || listing_item(listing, 0)->entry.kind != ENTRY_FOLDER)
        return NULL;
    const char *top = listing_item(listing, 0)->entry.path;
    g_autofree char *prefix = g_strconcat(top, "/", NULL);
    for (size_t index = 1; index < listing->items->len; index++) {
        if (!g_str_has_prefix(listing_item(listing, index)->entry.path, prefix))
            return NULL;
    }
    return top;
}

static bool has_inside(const Listing *listing, const char *top, const char *name)
{
    g_autofree char *path = g_strconcat(top, "/", name, NULL);
    return listing_find(listing, path) != NULL;
}

/* As in `trainer.task` or `trainer/task.py`; but `train.py` means the file, if train/ has one of that name.
 */
static bool command_names(const Listing *listing, const char *top)
{
    const char *hint = listing->options.command_hint;
    g_auto(GStrv) words = g_strsplit_set(hint ? hint : "", " \t\n'\"=;&|<>()", -1);
    for (size_t index = 0; words[index]; index++) {
        const char *word = words[index] + (g_str_has_prefix(words[index], "./") ? 2 : 0);
        if (!g_str_has_prefix(word, top))
            continue;
        char next = word[strlen(top)];
        if ((next == '.' || next == '/') && !has_inside(listing, top, word))
            return true;
    }
    return false;
}

static bool is_itself_the_code(const Listing *listing, const char *top)
{
    return (has_inside(listing, top, "__init__.py") && !listing_has_python_files(listing, top)) ||
           (command_names(listing, top) && !has_inside(listing, top, top));
}

static void unwrap(Listing *listing)
{
    const char *top = find_top_folder(listing);
    if (!top || is_itself_the_code(listing, top))
        return;
    g_array_remove_index(listing->items, 0);
    for (size_t index = 0; index < listing->items->len; index++)
        listing_item(listing, index)->entry.path += strlen(top) + 1;
}

static bool check_links(const Listing *listing, GError **error)
{
    for (size_t index = 0; index < listing->items->len; index++) {
        const Item *item = listing_item(listing, index);
        if (item->entry.kind == ENTRY_LINK && listing_link_escapes(listing, item))
            return refuse_entry(item->entry.path, "is a link that leads outside the package", error);
    }
    return true;
}

bool archive_lay_out(Listing *listing, GError **error)
{
    drop_macos_additions(listing);
    listing_sort(listing);
    if (!add_parents(listing, error))
        return false;
    if (listing->is_partial)
        return true;
    listing_sort(listing);
    unwrap(listing);
    return check_links(listing, error);
}
