#include "runner/datasets/freshness.h"

#include <fcntl.h>
#include <stdlib.h>

#include "runner/system/files.h"
#include "runner/system/loop.h"
#include "wire/message.h"

#define LONGEST_TRUST (INT64_C(7) * 24 * 3600 * SECOND)

enum {
    /* A start may take 100 ms more, and a network file system a third of one for each. */
    FOLDER_PROBES = 128,
    FILE_PROBES = 64,
    SMALL_DATASET = 1000, /* files: comparing them all is always worth it */
    REST_FACTOR = 100,
    NOTE_SIZE_LIMIT = 4096,
    PROBE = 1,
};

typedef enum ComparisonField {
    COMPARISON_ID = 1,
    COMPARISON_TIME = 2,
    COMPARISON_DURATION = 3,
    COMPARISON_FILE_COUNT = 4,
    COMPARISON_READ_ALL = 5,
    COMPARISON_IS_OUTDATED = 6,
} ComparisonField;

/* Spreads them evenly, from the first on. */
static void choose_kind(const Listing *listing, EntryKind kind, size_t wanted, Buffer *probes)
{
    size_t count = 0;
    for (size_t index = 0; index < listing->count; index++)
        count += listing->entries[index].kind == kind;
    size_t seen = 0;
    size_t chosen = 0;
    for (size_t index = 0; index < listing->count; index++) {
        if (listing->entries[index].kind != kind || seen++ * wanted < chosen * count)
            continue;
        chosen++;
        size_t probe = message_begin(probes, PROBE);
        entry_encode(probes, &listing->entries[index]);
        message_end(probes, probe);
    }
}

void probes_choose(const Listing *listing, Buffer *probes)
{
    choose_kind(listing, ENTRY_FOLDER, FOLDER_PROBES, probes);
    choose_kind(listing, ENTRY_FILE, FILE_PROBES, probes);
}

static bool look_at(int top, const char *path, struct stat *ret_status)
{
    return fstatat(top, path, ret_status, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) == 0;
}

/* Opening the source shows that the user may read it, and makes NFS ask its server. */
bool probes_hold(Bytes probes, const char *source, const Slot *slot)
{
    AUTO_FREE char *data_path = path_join(slot->path, SLOT_DATA_FOLDER);
    AUTO_CLOSE int data = open(data_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int top = source ? open(source, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
    bool is_one_file = entry_decode(message_bytes(probes, PROBE)).kind == ENTRY_FILE;
    MESSAGE_FOREACH(probe, probes, PROBE) {
        ManifestEntry entry = entry_decode(probe);
        struct stat status;
        if (!look_at(data, entry.path, &status) || !entry_is_copied(&entry, &status))
            return false;
        if (source &&
            !(look_at(top, is_one_file ? "" : entry.path, &status) && entry_is_unchanged(&entry, &status)))
            return false;
    }
    return message_has(probes, PROBE);
}

static char *note_path(const Shelf *shelf, StagingField about, const char *key)
{
    return text_format("%s/%.*s.%s", shelf->folder, DATASET_KEY_LENGTH, key,
                       about == shelf->kind ? "current" : "common");
}

bool comparison_read(const Shelf *shelf, StagingField about, const char *key, Comparison *ret_comparison)
{
    AUTO_FREE char *path = note_path(shelf, about, key);
    AUTO_BUFFER contents = {0};
    (void)read_file(path, NOTE_SIZE_LIMIT, &contents, NULL);
    Bytes note = buffer_bytes(&contents);
    Comparison comparison = {
        .time = message_number(note, COMPARISON_TIME),
        .duration = message_number(note, COMPARISON_DURATION),
        .file_count = message_number(note, COMPARISON_FILE_COUNT),
        .read_all = message_number(note, COMPARISON_READ_ALL),
        .is_outdated = message_number(note, COMPARISON_IS_OUTDATED),
    };
    if (!slot_id_parse(message_text(note, COMPARISON_ID), &comparison.id))
        return false;
    *ret_comparison = comparison;
    return true;
}

bool comparison_write(const Shelf *shelf, StagingField about, const Comparison *comparison, Failure *failure)
{
    AUTO_FREE char *path = note_path(shelf, about, comparison->id.text);
    AUTO_BUFFER note = {0};
    message_add_text(&note, COMPARISON_ID, comparison->id.text);
    message_add_number(&note, COMPARISON_TIME, comparison->time);
    message_add_number(&note, COMPARISON_DURATION, comparison->duration);
    message_add_number(&note, COMPARISON_FILE_COUNT, comparison->file_count);
    message_add_number(&note, COMPARISON_READ_ALL, comparison->read_all);
    message_add_number(&note, COMPARISON_IS_OUTDATED, comparison->is_outdated);
    return replace_file(path, buffer_bytes(&note), 0644, failure);
}

/* A clock that was put back makes it old too. */
static int64_t age_of(const Comparison *comparison)
{
    return llabs(wall_time() - comparison->time);
}

bool comparison_is_due(const Comparison *comparison)
{
    return comparison->file_count <= SMALL_DATASET ||
           age_of(comparison) / REST_FACTOR > comparison->duration || comparison_is_overdue(comparison);
}

bool comparison_is_overdue(const Comparison *comparison)
{
    return age_of(comparison) > LONGEST_TRUST;
}
