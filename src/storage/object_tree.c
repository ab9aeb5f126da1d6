#include "storage/object_tree.h"

#include <string.h>

#include "base/text.h"
#include "storage/objects.h"
#include "wire/dataset.h"

enum {
    NANOSECONDS = 1000 * 1000 * 1000,
    CHUNK_SIZE = 64 * 1024,
};

typedef struct Lister {
    ObjectTree *tree;
    GHashTable *folders;
    const char *only_key; /* if one object is sought */
} Lister;

typedef struct Reading {
    Buffer *content;
    size_t wanted;
} Reading;

/* 0 without an ETag. Some stores quote it in one place and not in another. */
static int64_t stamp_of(const char *version)
{
    if (!version)
        return 0;
    version += strspn(version, "\"");
    uint64_t sum = dataset_checksum(0, (Bytes){(const uint8_t *)version, strcspn(version, "\"")});
    return (int64_t)(sum % (NANOSECONDS - 1)) + 1;
}

static void add_folders_above(Lister *lister, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        g_autofree char *folder = g_strndup(path, (size_t)(slash - path));
        if (g_hash_table_contains(lister->folders, folder))
            continue;
        char *kept = g_string_chunk_insert(lister->tree->paths, folder);
        g_hash_table_add(lister->folders, kept);
        g_array_append_vals(lister->tree->entries, &(ManifestEntry){.kind = ENTRY_FOLDER, .path = kept}, 1);
    }
}

/* A key that ends with a slash stands for a folder. */
static bool add_object(void *data, const ObjectEntry *object, GError **error)
{
    Lister *lister = data;
    ObjectTree *tree = lister->tree;
    if (lister->only_key && !g_str_equal(object->key, lister->only_key))
        return false;
    const char *path = object->key + strlen(tree->prefix);
    bool is_folder = !*path || g_str_has_suffix(path, "/");
    g_autofree char *bare = g_strndup(path, strlen(path) - (*path && is_folder));
    if (*path && !entry_path_is_valid(bare)) {
        g_autofree char *shown = text_excerpt(object->key);
        return error_set(error, ERROR_INVALID, "the key '%s' cannot be a file's path; rename that object",
                         shown);
    }
    if (tree->entries->len >= DATASET_ENTRY_LIMIT)
        return error_set(error, ERROR_INVALID, "it has more than the limit of %d objects; name a part of it",
                         DATASET_ENTRY_LIMIT);
    add_folders_above(lister, path);
    ManifestEntry file = {.kind = ENTRY_FILE,
                          .path = g_string_chunk_insert(tree->paths, path),
                          .size = object->size,
                          .modified = object->modified + stamp_of(object->version)};
    if (!is_folder)
        g_array_append_val(tree->entries, file);
    return true;
}

static int compare_paths(const void *first, const void *second)
{
    return strcmp(((const ManifestEntry *)first)->path, ((const ManifestEntry *)second)->path);
}

static bool settle_folder(Lister *lister, GError **error)
{
    GArray *entries = lister->tree->entries;
    for (guint index = 0; index < entries->len; index++) {
        const ManifestEntry *entry = &g_array_index(entries, ManifestEntry, index);
        if (entry->kind == ENTRY_FILE && g_hash_table_contains(lister->folders, entry->path)) {
            g_autofree char *shown = text_excerpt(entry->path);
            return error_set(error, ERROR_INVALID, "'%s' is both an object and a folder; rename one", shown);
        }
    }
    g_array_append_vals(entries, &(ManifestEntry){.kind = ENTRY_FOLDER, .path = ""}, 1);
    g_array_sort(entries, compare_paths);
    return true;
}

/* It is the first of the keys that begin with its own, so the next ends the listing, with no error. */
static bool list_one_object(Bucket *bucket, Lister *lister, GError **error)
{
    const char *key = bucket->address.key;
    const char *slash = strrchr(key, '/');
    g_free(lister->tree->prefix);
    lister->tree->prefix = g_strndup(key, slash ? (size_t)(slash + 1 - key) : 0);
    lister->only_key = key;
    g_autoptr(GError) failure = NULL;
    if (!objects_list(bucket, key, add_object, lister, &failure) && failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    g_autofree char *address = address_format(&bucket->address, key);
    return lister->tree->entries->len > 0 ||
           error_set(error, ERROR_NOT_FOUND, "there is no object at or below %s; check the address", address);
}

bool object_tree_list(Bucket *bucket, ObjectTree *tree, GError **error)
{
    *tree = (ObjectTree){g_array_new(FALSE, FALSE, sizeof(ManifestEntry)), g_string_chunk_new(CHUNK_SIZE),
                         address_key_below(&bucket->address, "")};
    g_autoptr(GHashTable) folders = g_hash_table_new(g_str_hash, g_str_equal);
    Lister lister = {tree, folders, NULL};
    if (!objects_list(bucket, tree->prefix, add_object, &lister, error))
        return false;
    return tree->entries->len > 0 ? settle_folder(&lister, error) : list_one_object(bucket, &lister, error);
}

void object_tree_clear(ObjectTree *tree)
{
    g_clear_pointer(&tree->entries, g_array_unref);
    g_clear_pointer(&tree->paths, g_string_chunk_free);
    g_clear_pointer(&tree->prefix, g_free);
}

/* A store that knows no ranges sends more. */
static bool take_bytes(void *data, Bytes piece, GError **error G_GNUC_UNUSED)
{
    Reading *reading = data;
    size_t size = MIN(piece.size, reading->wanted);
    buffer_append(reading->content, piece.data, size);
    reading->wanted -= size;
    return true;
}

bool object_tree_read(Bucket *bucket, const ObjectTree *tree, const ManifestEntry *file, int64_t offset,
                      size_t size, Buffer *content, GError **error)
{
    if (size == 0)
        return true;
    g_autofree char *key = g_strconcat(tree->prefix, file->path, NULL);
    Reading reading = {content, size};
    StorageRequest request = {"GET",
                              key,
                              .sink = take_bytes,
                              .sink_data = &reading,
                              .offset = offset,
                              .length = (int64_t)size < file->size ? (int64_t)size : 0};
    g_auto(StorageAnswer) answer = {0};
    g_autoptr(GError) failure = NULL;
    if (!bucket_request(bucket, &request, &answer, &failure) && !error_is(failure, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    int64_t listed = file->modified % NANOSECONDS;
    int64_t found = stamp_of(json_get_text(answer.headers, "etag"));
    return (!failure && reading.wanted == 0 && (!listed || !found || listed == found)) ||
           error_set(error, ERROR_CONFLICT, "%s has changed", key);
}
