#include "runner/datasets/stager.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/loop.h"
#include "wire/message.h"

enum {
    TRY_LIMIT = 3,
    FIRST_PAUSE = 5, /* milliseconds */
    LONGEST_PAUSE = 200,
};

/* The source as it is now. */
typedef struct Version {
    Listing listing;
    Comparison comparison;
} Version;

#define AUTO_VERSION __attribute__((cleanup(version_clear))) Version

static void version_clear(Version *version)
{
    listing_clear(&version->listing);
}

Stager stager_for(Bytes dataset, const Supply *supply, Shelf shelf, void (*tell)(const char *text))
{
    return (Stager){
        .dataset = dataset,
        .supply = supply,
        .shelf = shelf,
        .own_shelf = shelf,
        .meter = {message_text(dataset, DATASET_NAME), tell, .board = -1},
        .began_at = wall_time(),
    };
}

static const char *key_of(const Stager *stager)
{
    return message_text(stager->dataset, DATASET_KEY);
}

static bool must_read_all(const Stager *stager)
{
    return message_number(stager->dataset, DATASET_IS_VERIFIED);
}

static bool list_source(Stager *stager, Version *version, Failure *failure)
{
    Comparison *comparison = &version->comparison;
    int64_t began_at = monotonic_time();
    if (!stager->supply->list(stager, &version->listing, failure))
        return false;
    comparison->duration = monotonic_time() - began_at;
    comparison->file_count = listing_file_count(&version->listing);
    (void)snprintf(comparison->id.text, sizeof comparison->id.text, "%.*s-%016" PRIx64, DATASET_KEY_LENGTH,
                   key_of(stager), listing_fingerprint(&version->listing));
    return true;
}

/* A copy that is there */

static bool read_comparison(const Stager *stager, Comparison *ret_comparison)
{
    if (!comparison_read(&stager->shelf, stager->shelf.kind, key_of(stager), ret_comparison))
        return false;
    Comparison own;
    if (stager->shelf.is_read_only &&
        comparison_read(&stager->own_shelf, stager->shelf.kind, key_of(stager), &own) &&
        strcmp(own.id.text, ret_comparison->id.text) == 0 && own.time > ret_comparison->time)
        *ret_comparison = own;
    return true;
}

static bool compare_all(Stager *stager, const Slot *slot)
{
    AUTO_VERSION version = {0};
    Failure failure;
    bool is_alike = list_source(stager, &version, &failure) &&
                    strcmp(version.comparison.id.text, slot->id.text) == 0 &&
                    copy_is_intact(&version.listing, slot, &stager->meter);
    version.comparison.id = slot->id;
    version.comparison.time = wall_time();
    version.comparison.is_outdated = !is_alike;
    (void)comparison_write(&stager->own_shelf, stager->shelf.kind, &version.comparison, NULL);
    return is_alike;
}

/* Without probes of its source, a copy is good only while no comparison is due. */
static bool is_recent_enough(const Stager *stager, const Comparison *comparison)
{
    bool is_new = comparison->time >= stager->began_at && comparison->time <= wall_time();
    if (must_read_all(stager))
        return is_new && comparison->read_all;
    return is_new || !(stager->source ? comparison_is_overdue(comparison) : comparison_is_due(comparison));
}

bool stager_take_current(Stager *stager, Slot *ret_slot)
{
    Comparison comparison;
    AUTO_BUFFER probes = {0};
    AUTO_SLOT slot = {0};
    if (!read_comparison(stager, &comparison) || comparison.is_outdated ||
        !slot_hold_ready(&stager->shelf, comparison.id, &slot, &probes) ||
        !probes_hold(buffer_bytes(&probes), stager->source, &slot))
        return false;
    bool can_only_compare = stager->shelf.is_read_only && !must_read_all(stager);
    if (!is_recent_enough(stager, &comparison) && !(can_only_compare && compare_all(stager, &slot)))
        return false;
    slot_note_use(&slot);
    *ret_slot = slot;
    slot = (Slot){0};
    return true;
}

/* The lock spares others the same work, and keeps the note from naming a version that has been replaced. */
bool stager_review(Stager *stager, const Slot *slot)
{
    AUTO_CLOSE int lock = shelf_open_key_lock(&stager->own_shelf, key_of(stager), NULL);
    Comparison comparison;
    if (lock < 0 || !lock_try(lock) || !read_comparison(stager, &comparison) ||
        strcmp(comparison.id.text, slot->id.text) != 0 || comparison.time >= stager->began_at ||
        !comparison_is_due(&comparison))
        return true;
    stager->meter.tell = NULL;
    stager->meter.board = lock;
    bool is_alike = compare_all(stager, slot);
    stager->meter.board = -1;
    return is_alike;
}

/* Making one */

static bool hold_slot(const Stager *stager, const Version *version, Slot *ret_slot, Failure *failure)
{
    AUTO_BUFFER about = {0};
    message_add_text(&about, CACHED_NAME, message_text(stager->dataset, DATASET_NAME));
    message_add_text(&about, CACHED_ORIGIN, message_text(stager->dataset, DATASET_ORIGIN));
    message_add_number(&about, CACHED_SIZE, listing_size(&version->listing));
    message_add_number(&about, CACHED_FILES, version->comparison.file_count);
    message_add_text(&about, CACHED_FILE_NAME, listing_file_name(&version->listing));
    room_make_for_layout(&stager->shelf, version->comparison.id, version->listing.count);
    return slot_hold_any(&stager->shelf, version->comparison.id, buffer_bytes(&about), ret_slot, failure);
}

static void inherit_from_others(const Stager *stager, Copy *copy)
{
    AUTO_FOLDER DIR *folder = opendir(stager->shelf.folder);
    for (SlotId id; shelf_next_slot(folder, key_of(stager), &id);) {
        AUTO_FREE char *path = path_join(stager->shelf.folder, id.text);
        if (strcmp(id.text, copy->slot->id.text) != 0)
            copy_reuse(copy, path);
    }
    room_remove_others(&stager->shelf, copy->slot->id);
}

static bool fill_gaps(Stager *stager, Copy *copy, Failure *failure)
{
    int64_t bytes_left = 0;
    Demand demand = copy_demand(copy, &bytes_left);
    if (demand.files_left == 0)
        return true;
    AUTO_FREE char *ready = path_join(copy->slot->path, SLOT_READY_FILE);
    (void)unlink(ready);
    meter_begin(&stager->meter, "making room", 0, 0);
    if (!room_make(&stager->shelf, copy->slot->id, demand, failure))
        return false;
    meter_begin(&stager->meter, stager->source ? "copying" : "fetching", demand.size - bytes_left,
                demand.size);
    return stager->supply->fill(stager, copy, failure);
}

static bool complete_copy(Stager *stager, const Listing *listing, const Slot *slot, Failure *failure)
{
    AUTO_COPY copy = {listing, slot, &stager->meter, .data = -1, .sums_file = -1};
    if (!copy_open(&copy, failure))
        return false;
    inherit_from_others(stager, &copy);
    for (int tries = 0; tries < TRY_LIMIT; tries++) {
        if (!fill_gaps(stager, &copy, failure) || !copy_verify(&copy, failure))
            return false;
        if (copy_demand(&copy, &(int64_t){0}).files_left == 0)
            return copy_seal(&copy, failure);
    }
    return fail(failure, 0, "its copy in %s reads back wrong, after %d tries; check that disk",
                stager->shelf.folder, TRY_LIMIT);
}

/* Others may enter a slot of the common shelf only if they could read all of its source. */
static bool publish(const Stager *stager, Version *version, const Slot *slot, Failure *failure)
{
    AUTO_BUFFER probes = {0};
    probes_choose(&version->listing, &probes);
    AUTO_FREE char *ready = path_join(slot->path, SLOT_READY_FILE);
    bool is_open = stager->shelf.kind == STAGING_COMMON_SHELF && listing_is_public(&version->listing);
    (void)chmod(slot->path, is_open ? 0755 : 0700);
    version->comparison.time = wall_time();
    return replace_file(ready, buffer_bytes(&probes), 0644, failure) &&
           comparison_write(&stager->shelf, stager->shelf.kind, &version->comparison, failure);
}

static bool is_lack_of_room(const Failure *failure)
{
    return failure->code == ENOSPC || failure->code == EDQUOT;
}

/* A part that can never become whole would only take the room of others. */
static bool give_up_slot(const Stager *stager, Slot *slot, Failure *failure)
{
    SlotId id = slot->id;
    slot_release(slot);
    AUTO_CLOSE int guard = shelf_lock(&stager->shelf, NULL);
    if (guard >= 0)
        (void)slot_remove(&stager->shelf, id, NULL);
    failure->code = ENOSPC;
    return false;
}

static bool stage(Stager *stager, Slot *ret_slot, Failure *failure)
{
    AUTO_VERSION version = {0};
    AUTO_SLOT slot = {0};
    if (!list_source(stager, &version, failure) || !hold_slot(stager, &version, &slot, failure))
        return false;
    version.comparison.read_all = must_read_all(stager) || !slot_inspect(&stager->shelf, slot.id).is_ready ||
                                  !copy_is_intact(&version.listing, &slot, &stager->meter);
    if (version.comparison.read_all && !complete_copy(stager, &version.listing, &slot, failure))
        return is_lack_of_room(failure) && give_up_slot(stager, &slot, failure);
    if (!publish(stager, &version, &slot, failure))
        return false;
    *ret_slot = slot;
    slot = (Slot){0};
    return true;
}

static bool await_turn(Stager *stager, int lock, Failure *failure)
{
    for (int pause = FIRST_PAUSE; !lock_try(lock); pause += pause < LONGEST_PAUSE ? FIRST_PAUSE : 0) {
        if (errno != EAGAIN && errno != EACCES)
            return fail(failure, errno, "cannot lock a file in %s", stager->shelf.folder);
        meter_wait_for(&stager->meter, lock);
        if (!stager->supply->pause(pause, failure))
            return false;
    }
    return true;
}

static bool stage_patiently(Stager *stager, Slot *ret_slot, Failure *failure)
{
    for (int tries = 0; tries < TRY_LIMIT; tries++) {
        if (stage(stager, ret_slot, failure))
            return true;
        if (failure->code != ESTALE)
            return false;
    }
    return fail(failure, 0, "it keeps changing while it is copied; cache it once it is complete");
}

bool stager_obtain(Stager *stager, Slot *ret_slot, Failure *failure)
{
    if (!shelf_prepare(&stager->shelf, failure))
        return false;
    if (stager_take_current(stager, ret_slot))
        return true;
    AUTO_CLOSE int lock = shelf_open_key_lock(&stager->shelf, key_of(stager), failure);
    if (lock < 0 || !await_turn(stager, lock, failure))
        return false;
    if (stager_take_current(stager, ret_slot))
        return true;
    stager->meter.board = lock;
    bool is_staged = stage_patiently(stager, ret_slot, failure);
    stager->meter.board = -1;
    return is_staged;
}
