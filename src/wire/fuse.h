/* What Stoker uses of the kernel's FUSE protocol, version 7.31. The runner is built without the kernel's
 * headers. On the link, requests and replies follow one another as the kernel has them; each begins with its
 * length.
 *
 * The server answers two itself. FUSE_INIT does not cross the link, so that no user chooses how the server's
 * kernel behaves. Of a write it says at once that it is done, so that the next need not wait for a round
 * trip; a failure is reported when the file is synced or closed. */
#pragma once

#include <stdint.h>

enum {
    FUSE_MAJOR = 7,
    FUSE_MINOR = 31,
    FUSE_ROOT_NODE = 1,
    FUSE_DATA_LIMIT = 256 * 1024,
    FUSE_MESSAGE_LIMIT = FUSE_DATA_LIMIT + 8192,
    /* The user and group of every file, and the only ones that ProFTPD's namespace has. */
    FUSE_OWNER = 65534,
};

typedef enum FuseOperation {
    FUSE_LOOKUP = 1,
    FUSE_FORGET = 2,
    FUSE_GETATTR = 3,
    FUSE_SETATTR = 4,
    FUSE_READLINK = 5,
    FUSE_SYMLINK = 6,
    FUSE_MKDIR = 9,
    FUSE_UNLINK = 10,
    FUSE_RMDIR = 11,
    FUSE_RENAME = 12,
    FUSE_OPEN = 14,
    FUSE_READ = 15,
    FUSE_WRITE = 16,
    FUSE_STATFS = 17,
    FUSE_RELEASE = 18,
    FUSE_FSYNC = 20,
    FUSE_FLUSH = 25,
    FUSE_INIT = 26,
    FUSE_OPENDIR = 27,
    FUSE_READDIR = 28,
    FUSE_RELEASEDIR = 29,
    FUSE_CREATE = 35,
    FUSE_BATCH_FORGET = 42,
} FuseOperation;

typedef struct FuseRequest {
    uint32_t length;
    uint32_t operation;
    uint64_t unique;
    uint64_t node;
    uint32_t unused[4];
} FuseRequest;

typedef struct FuseReply {
    uint32_t length;
    int32_t error;   /* a negative errno value, or 0 */
    uint64_t unique; /* the request's */
} FuseReply;

enum {
    FUSE_ASYNC_READ = 1 << 0,
    FUSE_ATOMIC_TRUNCATION = 1 << 3,
    FUSE_BIG_WRITES = 1 << 5,
    FUSE_NOTICE_CHANGES = 1 << 12,
    FUSE_MANY_PAGES = 1 << 22,
};

/* The request has only the first four members. */
typedef struct FuseInit {
    uint32_t major;
    uint32_t minor;
    uint32_t read_ahead;
    uint32_t flags;
    uint32_t background;
    uint32_t write_limit;
    uint32_t time_grain;
    uint16_t page_limit;
    uint16_t unused[17];
} FuseInit;

typedef struct FuseAttributes {
    uint64_t inode;
    uint64_t size;
    uint64_t blocks;
    uint64_t seconds[3]; /* accessed, modified, changed */
    uint32_t nanoseconds[3];
    uint32_t mode;
    uint32_t links;
    uint32_t user;
    uint32_t group;
    uint32_t device;
    uint32_t block_size;
    uint32_t unused;
} FuseAttributes;

typedef struct FuseStatus {
    uint64_t valid_seconds;
    uint32_t unused[2];
    FuseAttributes attributes;
} FuseStatus;

typedef struct FuseEntry {
    uint64_t node;
    uint64_t generation;
    uint64_t name_valid_seconds;
    uint64_t valid_seconds;
    uint32_t unused[2];
    FuseAttributes attributes;
} FuseEntry;

enum {
    FUSE_SET_MODE = 1 << 0,
    FUSE_SET_SIZE = 1 << 3,
    FUSE_SET_ACCESSED = 1 << 4,
    FUSE_SET_MODIFIED = 1 << 5,
    FUSE_SET_BY_HANDLE = 1 << 6,
};

typedef struct FuseChange {
    uint64_t valid; /* the flags above */
    uint64_t handle;
    uint64_t size;
    uint64_t lock_owner;
    uint64_t seconds[3];
    uint32_t nanoseconds[3];
    uint32_t mode;
    uint32_t unused[4];
} FuseChange;

/* FUSE_OPEN has only the first two members. */
typedef struct FuseOpening {
    uint32_t flags;
    uint32_t mode;
    uint32_t unused[2];
} FuseOpening;

enum {
    FUSE_UNCACHED = 1 << 0,
};

typedef struct FuseOpened {
    uint64_t handle;
    uint64_t flags;
} FuseOpened;

/* For reading a file or a folder, and for writing. */
typedef struct FuseTransfer {
    uint64_t handle;
    uint64_t offset;
    uint32_t size;
    uint32_t unused[5];
} FuseTransfer;

/* The name follows, padded to a multiple of 8 bytes. */
typedef struct FuseListed {
    uint64_t inode;
    uint64_t next;
    uint32_t name_length;
    uint32_t type;
} FuseListed;

typedef struct FuseDisk {
    uint64_t blocks;
    uint64_t free_blocks;
    uint64_t available_blocks;
    uint64_t files;
    uint64_t free_files;
    uint32_t transfer_size;
    uint32_t name_limit;
    uint32_t block_size;
    uint32_t unused[7];
} FuseDisk;
