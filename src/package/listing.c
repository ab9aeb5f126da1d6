#include "package/listing.h"

#include <stdlib.h>

#include "base/text.h"

enum {
    WARNING_LIMIT = 5,
    LINK_HOP_LIMIT = 40, /* the kernel's */
    LINK_STEP_LIMIT = 1000,
};

int64_t nanoseconds_of(struct timespec time)
{
    const int64_t second = 1000 * 1000 * 1000;
    const int64_t most_seconds = INT64_MAX / second - 1;
    return CLAMP(time.tv_sec, -most_seconds, most_seconds) * second + time.tv_nsec;
}

FileStamp file_stamp_of(const struct stat *status)
{
    return (FileStamp){
        .device = status->st_dev,
        .inode = status->st_ino,
        .size = status->st_size,
        .modified = nanoseconds_of(status->st_mtim),
        .changed = nanoseconds_of(status->st_ctim),
    };
}

void listing_init(Listing *listing, const char *origin, const PackageOptions *options)
{
    *listing = (Listing){
        .origin = g_strdup(origin),
        .options = *options,
        .items = g_array_new(FALSE, FALSE, sizeof(Item)),
        .texts = g_string_chunk_new(64 * 1024),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
}

void listing_clear(Listing *listing)
{
    g_clear_pointer(&listing->origin, g_free);
    g_clear_pointer(&listing->items, g_array_unref);
    g_clear_pointer(&listing->texts, g_string_chunk_free);
    g_clear_pointer(&listing->warnings, g_ptr_array_unref);
}

Item *listing_item(const Listing *listing, size_t index)
{
    return &g_array_index(listing->items, Item, index);
}

const char *listing_keep_text(Listing *listing, const char *text)
{
    return text ? g_string_chunk_insert(listing->texts, text) : NULL;
}

Item *listing_add(Listing *listing, Item item)
{
    item.entry.path = listing_keep_text(listing, item.entry.path);
    item.entry.content = listing_keep_text(listing, item.entry.content);
    if (__builtin_add_overflow(listing->size, item.entry.size, &listing->size))
        listing->size = INT64_MAX;
    g_array_append_val(listing->items, item);
    return listing_item(listing, listing->items->len - 1);
}

void listing_warn(Listing *listing, const char *format, ...)
{
    if (++listing->warning_count > WARNING_LIMIT)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(listing->warnings, text_escape(text));
}

void listing_report(const Listing *listing, PackagePhase phase, int64_t done, int64_t total)
{
    if (listing->options.progress)
        listing->options.progress(listing->options.progress_data, phase, done, total);
}

static int compare_items(const void *left, const void *right)
{
    return strcmp(((const Item *)left)->entry.path, ((const Item *)right)->entry.path);
}

void listing_sort(Listing *listing)
{
    g_array_sort(listing->items, compare_items); /* which is stable */
    guint kept = 0;
    listing->size = 0;
    for (guint index = 0; index < listing->items->len; index++) {
        const Item *item = listing_item(listing, index);
        if (index + 1 < listing->items->len && compare_items(item, item + 1) == 0)
            continue;
        listing->size += item->entry.size;
        *listing_item(listing, kept++) = *item;
    }
    g_array_set_size(listing->items, kept);
}

const Item *listing_find(const Listing *listing, const char *path)
{
    if (listing->items->len == 0)
        return NULL;
    return bsearch(&(Item){.entry.path = path}, listing->items->data, listing->items->len, sizeof(Item),
                   compare_items);
}

bool listing_has_python_files(const Listing *listing, const char *folder)
{
    static const char *const names[] = {"requirements.txt", "setup.py", "pyproject.toml"};
    for (size_t index = 0; index < G_N_ELEMENTS(names); index++) {
        g_autofree char *path = g_build_filename(folder, names[index], NULL);
        const Item *item = listing_find(listing, path);
        if (item && item->entry.kind != ENTRY_FOLDER)
            return true;
    }
    return false;
}

/* A place is "" for the top, else "/a/b". */
static void go_up(GString *place)
{
    g_string_truncate(place, (size_t)(strrchr(place->str, '/') - place->str));
}

/* Resolves the path as the kernel would. What does not exist counts as a folder, which the job may make. */
bool listing_link_escapes(const Listing *listing, const Item *link)
{
    g_autoptr(GString) place = g_string_new(NULL);
    g_autoptr(GString) rest = g_string_new(link->entry.path);
    for (int steps = 0, hops = 0; rest->len > 0 && hops <= LINK_HOP_LIMIT; steps++) {
        size_t length = strcspn(rest->str, "/");
        g_autofree char *name = g_strndup(rest->str, length);
        g_string_erase(rest, 0, (gssize)MIN(length + 1, rest->len));
        bool is_parent = g_str_equal(name, "..");
        if (steps == LINK_STEP_LIMIT || (is_parent && place->len == 0))
            return true;
        if (is_parent)
            go_up(place);
        if (is_parent || length == 0 || g_str_equal(name, "."))
            continue;
        g_string_append(g_string_append_c(place, '/'), name);
        const Item *item = listing_find(listing, place->str + 1);
        if (!item || item->entry.kind != ENTRY_LINK)
            continue;
        if (g_path_is_absolute(item->entry.content))
            return true;
        hops++;
        go_up(place);
        g_string_prepend(g_string_prepend_c(rest, '/'), item->entry.content);
    }
    return false;
}
