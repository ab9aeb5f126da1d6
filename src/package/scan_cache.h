/* The hashes of a folder's files at its last scan, by their stamps. Losing it costs only time, so nothing
 * here fails. */
#pragma once

#include "package/listing.h"

typedef struct ScanCache ScanCache;

ScanCache *scan_cache_load(const char *folder);
void scan_cache_free(ScanCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScanCache, scan_cache_free)

/* A hash, or NULL. */
const char *scan_cache_find(const ScanCache *cache, const FileStamp *stamp);
/* Notes a hash for the next scan, which knows only those noted in this one. */
void scan_cache_note(ScanCache *cache, const FileStamp *stamp, const char *hash);
/* Writes nothing if the notes are what was loaded. */
void scan_cache_save(const ScanCache *cache);
void scan_cache_delete(const char *folder);

/* File times move in ticks, so a file written again within one keeps its stamp. A hash may be noted only if
 * it was read once the stamp had settled: this many nanoseconds from now, if that is positive. */
int64_t file_stamp_time_to_settle(const FileStamp *stamp);

enum {
    FINE_TICK_NANOSECONDS = 20 * 1000 * 1000, /* at least a tick, wherever times have fractions of a second */
};
