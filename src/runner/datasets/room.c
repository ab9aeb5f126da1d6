#include "runner/datasets/room.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "runner/datasets/meter.h"
#include "runner/system/files.h"
#include "wire/compare.h"

/* By default a tenth of the disk stays free, or this much if that is less. */
#define DEFAULT_KEEP_FREE (INT64_C(20) << 30)

enum {
    LAYOUT_BASE_SIZE = 1024 * 1024,
    LAYOUT_ENTRY_SIZE = 512,
};

typedef struct Survey {
    Buffer spare;       /* of SlotState, least recently used first */
    int64_t spare_size; /* what they hold now */
    int64_t taken_size; /* of the others, once they are whole */
    int64_t promised;   /* what those have yet to write */
} Survey;

typedef struct Disk {
    int64_t free;
    int64_t keep_free;
    int64_t free_files;
} Disk;

static int compare_uses(const void *first, const void *second)
{
    int64_t one = ((const SlotState *)first)->used_at;
    int64_t other = ((const SlotState *)second)->used_at;
    return COMPARE(one, other);
}

static int64_t size_now(const SlotState *state)
{
    return state->size - state->size_left;
}

static Survey survey_shelf(const Shelf *shelf, SlotId own)
{
    Survey survey = {0};
    AUTO_FOLDER DIR *folder = opendir(shelf->folder);
    for (SlotId id; shelf_next_slot(folder, NULL, &id);) {
        if (strcmp(id.text, own.text) == 0)
            continue;
        SlotState state = slot_inspect(shelf, id);
        if (state.is_held || state.is_pinned) {
            survey.taken_size += state.size;
            survey.promised += state.size_left;
        } else {
            survey.spare_size += size_now(&state);
            buffer_append(&survey.spare, &state, sizeof state);
        }
    }
    if (survey.spare.size > 0)
        qsort(survey.spare.data, survey.spare.size / sizeof(SlotState), sizeof(SlotState), compare_uses);
    return survey;
}

/* Some file systems state no size, and some no number of files. */
static Disk measure_disk(const Shelf *shelf)
{
    struct statvfs disk;
    if (statvfs(shelf->folder, &disk) != 0 || disk.f_blocks == 0)
        return (Disk){INT64_MAX / 2, 0, INT64_MAX};
    int64_t tenth = (int64_t)(disk.f_blocks / 10 * disk.f_frsize);
    int64_t usual = tenth < DEFAULT_KEEP_FREE ? tenth : DEFAULT_KEEP_FREE;
    return (Disk){(int64_t)(disk.f_bavail * disk.f_frsize), shelf->keep_free >= 0 ? shelf->keep_free : usual,
                  disk.f_files ? (int64_t)disk.f_favail : INT64_MAX};
}

static bool lack_room(Failure *failure)
{
    failure->code = ENOSPC;
    return false;
}

/* `spare_size` is what would stay of the spare slots, and `freed` what would go. */
static bool check_room(const Shelf *shelf, const Survey *survey, Demand demand, int64_t freed,
                       Failure *failure)
{
    int64_t others = survey->taken_size + survey->spare_size - freed;
    if (shelf->limit > 0 && demand.size > shelf->limit - others) {
        (void)fail(failure, 0, "it has %s, and the cache's limit is %s, of which %s are in use",
                   size_text(demand.size).text, size_text(shelf->limit).text, size_text(others).text);
        return lack_room(failure);
    }
    Disk disk = measure_disk(shelf);
    int64_t free = disk.free + freed - survey->promised;
    if (demand.disk_left > free - disk.keep_free) {
        (void)fail(failure, 0, "it needs %s, and the cache's disk can offer %s, of which %s must stay free",
                   size_text(demand.disk_left).text, size_text(free > 0 ? free : 0).text,
                   size_text(disk.keep_free).text);
        return lack_room(failure);
    }
    if (freed == 0 && demand.files_left > disk.free_files) {
        (void)fail(failure, 0, "the cache's disk cannot hold so many more files");
        return lack_room(failure);
    }
    return true;
}

static bool evict(const Shelf *shelf, Survey *survey, Demand demand, Failure *failure)
{
    if (!check_room(shelf, survey, demand, survey->spare_size, failure))
        return false;
    for (size_t offset = 0; !check_room(shelf, survey, demand, 0, failure); offset += sizeof(SlotState)) {
        if (offset == survey->spare.size)
            return false;
        const SlotState *state = (const void *)(survey->spare.data + offset);
        if (slot_remove(shelf, state->id, NULL))
            survey->spare_size -= size_now(state);
    }
    return true;
}

bool room_make(const Shelf *shelf, SlotId id, Demand demand, Failure *failure)
{
    AUTO_CLOSE int guard = shelf_lock(shelf, failure);
    if (guard < 0)
        return false;
    Survey survey = survey_shelf(shelf, id);
    bool has_room = evict(shelf, &survey, demand, failure);
    buffer_clear(&survey.spare);
    return has_room;
}

void room_make_for_layout(const Shelf *shelf, SlotId id, size_t entry_count)
{
    Shelf unbounded = *shelf;
    unbounded.limit = 0;
    unbounded.keep_free = 0;
    Demand demand = {.disk_left = LAYOUT_BASE_SIZE + ((int64_t)entry_count * LAYOUT_ENTRY_SIZE),
                     .files_left = 1};
    Failure failure;
    (void)room_make(&unbounded, id, demand, &failure);
}

void room_remove_others(const Shelf *shelf, SlotId id)
{
    AUTO_CLOSE int guard = shelf_lock(shelf, NULL);
    AUTO_FOLDER DIR *folder = guard >= 0 ? opendir(shelf->folder) : NULL;
    for (SlotId other; shelf_next_slot(folder, id.text, &other);) {
        if (strcmp(other.text, id.text) != 0 && !slot_inspect(shelf, other).is_pinned)
            (void)slot_remove(shelf, other, NULL);
    }
}
