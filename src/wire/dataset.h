/* Datasets: what a plan and the link say of them, and the stream that brings one from an object store.
 * docs/formats.md describes a cache's folder. */
#pragma once

#include "wire/buffer.h"

/* In a pod, the name of its node. */
#define DATASET_NODE_VARIABLE "STOKER_NODE_NAME"
/* Tell the process that reads a store what to read: an address, and the JSON of the configuration's
 * `storage`. */
#define FETCH_ADDRESS_VARIABLE "STOKER_FETCH_ADDRESS"
#define FETCH_CONFIG_VARIABLE "STOKER_FETCH_CONFIG"

enum {
    DATASET_COUNT_LIMIT = 32, /* in a job */
    DATASET_ENTRY_LIMIT = 20 * 1000 * 1000,
    DATASET_KEY_LENGTH = 16,         /* hexadecimal digits */
    DATASET_BLOCK = 1024 * 1024,     /* the unit of a checksum */
    DATASET_PIECE = 8 * 1024 * 1024, /* the unit of copying and of resuming */
    SHARED_DATASET_LIST_LIMIT = 10000,
};

/* Of PLAN_STAGING, and of REQUEST_STAGING. A shelf is a folder that holds cached datasets. */
typedef enum StagingField {
    STAGING_DATASET = 1,      /* repeated, with DatasetField */
    STAGING_OWN_SHELF = 2,    /* with ShelfField, like the next two: the user's, on the node */
    STAGING_COMMON_SHELF = 3, /* the administrator's, on the node */
    STAGING_RELAY_SHELF = 4,  /* where the server leaves what it fetches, if it has no link to the node */
    STAGING_LINKS = 5,        /* text: a folder that gets a link to each dataset */
    /* Text: a shared folder. Nodes that have no link leave a list of their caches there, and find orders. */
    STAGING_NOTES = 6,
    STAGING_ALLOWANCE = 7, /* milliseconds: the most that the timeout is put off; absent for no limit */
    STAGING_PIN = 8,       /* text: keeps a fetched dataset from eviction until the runner holds it */
    STAGING_PIN_TIME = 9,  /* or for so many seconds */
} StagingField;

typedef enum DatasetField {
    DATASET_NAME = 1,
    DATASET_KEY = 2,    /* text: the same for every job that means the same source */
    DATASET_ORIGIN = 3, /* text: the source, for people */
    DATASET_SOURCE = 4, /* text: its path; absent if the server fetches it */
    DATASET_IS_CACHED = 5,
    DATASET_IS_VERIFIED = 6, /* all of the copy is read before every use */
    DATASET_IS_SHARED = 7,   /* it may be on the common shelf */
} DatasetField;

typedef enum ShelfField {
    SHELF_FOLDER = 1,
    SHELF_VIEW = 2, /* text: the same folder, as the job is to be told of it */
    SHELF_LIMIT = 3,
    SHELF_KEEP_FREE = 4, /* bytes; absent for the default */
    SHELF_IS_READ_ONLY = 5,
    SHELF_IS_OF_POD = 6, /* Kubernetes has made its folder, as root */
} ShelfField;

/* Of a cached copy: REPLY_CACHED, and in part its `about` file. */
typedef enum CachedField {
    CACHED_NAME = 1,
    CACHED_ORIGIN = 2,
    CACHED_SIZE = 3,
    CACHED_FILES = 4,
    CACHED_FILE_NAME = 5, /* text: of the one file that it is, if it is no folder */

    CACHED_ID = 10,
    CACHED_SHELF = 11, /* a StagingField */
    CACHED_USED_AT = 12,
    CACHED_IS_READY = 13,
    CACHED_IS_IN_USE = 14,
    CACHED_SIZE_LEFT = 15, /* about so much is still to be copied */
    CACHED_NODE = 16,      /* text; this and the next two only in a node's note */
    CACHED_NOTED_AT = 17,
    CACHED_IS_DOOMED = 18,
} CachedField;

/* The data of LINK_FETCH_DATASET is an endless message each way. The server passes it on between the node
 * and a process that reads the store, which it starts at the first FETCH_LIST. */
typedef enum FetchField {
    /* From the node. */
    FETCH_PROGRESS = 1, /* text, for the job's user */
    FETCH_LIST = 2,
    FETCH_WANT = 3, /* with PieceField: its number, entry and offset */
    FETCH_GO = 4,   /* those are all */

    /* To it. */
    FETCH_ENTRY = 10,   /* with EntryField (wire/manifest.h), sorted by path; the top folder's is empty */
    FETCH_PIECE = 11,   /* with PieceField: its number, checksum and content */
    FETCH_DONE = 12,    /* ends the answer to FETCH_LIST or FETCH_GO */
    FETCH_FAILURE = 13, /* with FailureField, in place of that */
} FetchField;

typedef enum PieceField {
    PIECE_NUMBER = 1,
    PIECE_ENTRY = 2, /* its file's place in the list */
    PIECE_OFFSET = 3,
    PIECE_CHECKSUM = 4,
    PIECE_CONTENT = 5,
} PieceField;

typedef enum FailureField {
    FAILURE_TEXT = 1,
    FAILURE_SOURCE_CHANGED = 2,
    FAILURE_MAY_PASS = 3, /* the store is out of reach or busy */
} FailureField;

/* Goes on from `sum`, which starts as 0. Only a run's last bytes may be less than a whole number of blocks.
 * The result is never 0. It finds accidents, not forgeries. */
uint64_t dataset_checksum(uint64_t sum, Bytes bytes);

/* Reads one field of the stream from a blocking descriptor. False at its end, or if the field is too long. */
bool fetch_field_read(int descriptor, unsigned *ret_tag, Buffer *value);
