/* A shelf: a folder of cached datasets that one Unix user writes (docs/formats.md). Each version of a dataset
 * is a slot. Locks are those of open files, so they work across containers and go with a killed process.
 *
 * Whoever uses or fills a slot holds a read lock on it. Slots are made and removed only under the shelf's
 * lock, and removed only with their own write lock. */
#pragma once

#include <dirent.h>

#include "runner/system/failure.h"
#include "wire/dataset.h"

#define SLOT_ABOUT_FILE "about"     /* with CachedField */
#define SLOT_LISTING_FILE "listing" /* runner/datasets/listing.h */
#define SLOT_SUMS_FILE "sums"       /* runner/datasets/copy.h */
#define SLOT_READY_FILE "ready"     /* runner/datasets/freshness.h; there only while the copy is whole */
#define SLOT_DATA_FOLDER "data"

enum {
    SLOT_ID_LENGTH = DATASET_KEY_LENGTH + 1 + 16, /* the key, a dash and the listing's fingerprint */
};

typedef struct Shelf {
    StagingField kind;
    const char *folder; /* NULL if there is no such shelf */
    const char *view;
    int64_t limit;     /* 0 for none */
    int64_t keep_free; /* negative for the default */
    bool is_read_only;
    bool is_of_pod;
} Shelf;

typedef struct SlotId {
    char text[SLOT_ID_LENGTH + 1];
} SlotId;

/* One that is held. It starts as all zeros. */
typedef struct Slot {
    SlotId id;
    char *path;
    int lock;
} Slot;

#define AUTO_SLOT __attribute__((cleanup(slot_release))) Slot

/* What is known of any slot. */
typedef struct SlotState {
    SlotId id;
    int64_t size;
    int64_t size_left;
    int64_t used_at;
    bool is_ready;
    bool is_held;
    bool is_pinned;
} SlotState;

Shelf shelf_of(Bytes staging, StagingField kind);
/* The one that takes what the server fetches. */
Shelf shelf_for_fetching(Bytes staging);
/* Makes its folder if need be, and refuses one that another user has made. */
bool shelf_prepare(const Shelf *shelf, Failure *failure);
/* Each returns a descriptor that holds the lock, or -1. The second does not take it yet. */
int shelf_lock(const Shelf *shelf, Failure *failure);
int shelf_open_key_lock(const Shelf *shelf, const char *key, Failure *failure);
/* False sets errno, to EAGAIN if another has the lock. */
bool lock_try(int descriptor);

bool slot_id_parse(const char *text, SlotId *ret_id);
/* The next slot in a shelf's folder, which may be NULL; with a key, only that dataset's. */
bool shelf_next_slot(DIR *folder, const char *key, SlotId *ret_id);
char *slot_file(const Shelf *shelf, SlotId id, const char *name);
SlotState slot_inspect(const Shelf *shelf, SlotId id);
/* Adds a REPLY_CACHED for each slot. `node` is for a note, and else NULL. */
void shelf_describe(const Shelf *shelf, const char *node, Buffer *message);

/* Holds a slot that exists, and gives what its ready file holds. False if it has none. */
bool slot_hold_ready(const Shelf *shelf, SlotId id, Slot *ret_slot, Buffer *ready);
/* Holds a slot, which is made if need be. */
bool slot_hold_any(const Shelf *shelf, SlotId id, Bytes about, Slot *ret_slot, Failure *failure);
void slot_note_use(const Slot *slot);
void slot_release(Slot *slot);
/* Where the job finds the dataset, if the shelf's folder is at `top`. */
char *slot_data_path(const Slot *slot, const char *top);

/* A pin keeps a slot that nobody holds from eviction, for a time. */
bool slot_pin(const Slot *slot, const char *pin, int64_t seconds, Failure *failure);
bool slot_has_pin(const Shelf *shelf, SlotId id, const char *pin);
void slot_unpin(const Slot *slot, const char *pin);

/* Needs the shelf's lock. EBUSY means that it is held. */
bool slot_remove(const Shelf *shelf, SlotId id, Failure *failure);
