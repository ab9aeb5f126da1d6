/* The file is an array of records in this machine's byte order. Damage makes a record match no file. */
#include "package/scan_cache.h"

#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/home.h"

typedef struct Record {
    FileStamp stamp;
    char hash[HASH_TEXT_LENGTH + 4];
    uint32_t check;
} Record;

struct ScanCache {
    char *path;
    GString *loaded;
    GHashTable *known; /* records in `loaded` */
    GArray *noted;
};

static guint hash_stamp(const void *stamp)
{
    return g_int64_hash(&((const FileStamp *)stamp)->inode);
}

static gboolean stamps_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(FileStamp)) == 0;
}

static char *cache_path(const char *folder)
{
    g_autofree char *name = g_strconcat("cache/scans/", hash_of(bytes_of_text(folder)).text, NULL);
    return home_path(name);
}

ScanCache *scan_cache_load(const char *folder)
{
    ScanCache *cache = g_new(ScanCache, 1);
    cache->path = cache_path(folder);
    cache->known = g_hash_table_new(hash_stamp, stamps_equal);
    cache->noted = g_array_new(FALSE, FALSE, sizeof(Record));
    cache->loaded = file_read(cache->path, MANIFEST_SIZE_LIMIT, NULL);
    if (!cache->loaded)
        cache->loaded = g_string_new(NULL);
    Record *records = (Record *)cache->loaded->str;
    for (size_t index = 0; index < cache->loaded->len / sizeof(Record); index++) {
        Record *record = &records[index];
        if (record->hash[HASH_TEXT_LENGTH] == '\0' && hash_is_valid(record->hash) &&
            record->check == g_str_hash(record->hash))
            g_hash_table_add(cache->known, record);
    }
    return cache;
}

void scan_cache_free(ScanCache *cache)
{
    if (!cache)
        return;
    g_free(cache->path);
    g_hash_table_unref(cache->known);
    g_string_free(cache->loaded, TRUE);
    g_array_unref(cache->noted);
    g_free(cache);
}

const char *scan_cache_find(const ScanCache *cache, const FileStamp *stamp)
{
    const Record *record = g_hash_table_lookup(cache->known, stamp);
    return record ? record->hash : NULL;
}

void scan_cache_note(ScanCache *cache, const FileStamp *stamp, const char *hash)
{
    Record record = {.stamp = *stamp, .check = g_str_hash(hash)};
    memcpy(record.hash, hash, HASH_TEXT_LENGTH);
    g_array_append_val(cache->noted, record);
}

void scan_cache_save(const ScanCache *cache)
{
    size_t size = cache->noted->len * sizeof(Record);
    if (size == cache->loaded->len &&
        (size == 0 || memcmp(cache->noted->data, cache->loaded->str, size) == 0))
        return;
    g_autofree char *folder = g_path_get_dirname(cache->path);
    if (folder_make(folder, NULL))
        (void)file_replace(cache->path, cache->noted->data, size, NULL);
}

void scan_cache_delete(const char *folder)
{
    g_autofree char *path = cache_path(folder);
    (void)unlink(path);
}

int64_t file_stamp_time_to_settle(const FileStamp *stamp)
{
    const int64_t second = 1000 * 1000 * 1000;
    int64_t tick = stamp->changed % second != 0 ? FINE_TICK_NANOSECONDS : 2 * second + FINE_TICK_NANOSECONDS;
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    return MAX(stamp->changed, 0) - nanoseconds_of(now) + tick;
}
