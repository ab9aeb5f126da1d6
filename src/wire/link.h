/* The link: the protocol between the server and `stoker-runner serve`, over any byte stream.
 *
 * The node first sends the line LINK_GREETING; whatever precedes it, such as a login banner, is skipped. All
 * else is frames: a 4-byte payload length, a 4-byte channel, a 1-byte type and the payload.
 *
 * The server opens a channel with a request and the node closes it with an end. In between, either side may
 * send data while it has credit: it starts with LINK_WINDOW bytes, and one frame may overdraw. So a slow
 * reader stalls its own channel only. Frames for a closed channel are dropped. */
#pragma once

#include "wire/buffer.h"

#define LINK_GREETING_PREFIX "stoker-link "
#define LINK_GREETING LINK_GREETING_PREFIX "1"
/* Begins a line that says why there will be no greeting. */
#define LINK_REFUSAL_PREFIX "stoker-refuses: "

/* In a root, a runner is named by this prefix and the first 16 digits of its hash. */
#define INSTALLED_RUNNERS_FOLDER "bin"
#define INSTALLED_RUNNER_PREFIX "stoker-runner-"

#define ENGINE_DOCKER "docker"
#define ENGINE_PODMAN "podman"
#define ENGINE_APPTAINER "apptainer"

enum {
    FRAME_HEADER_SIZE = 9,
    FRAME_PAYLOAD_LIMIT = 9 * 1024 * 1024, /* room for a plan */
    LINK_CHUNK = 64 * 1024,
    LINK_WINDOW = 4 * LINK_CHUNK,
    LINK_LOG_STREAM_LIMIT = 32 * 1024,
    LOG_WINDOW_LIMIT = 1024 * 1024,
    LOG_SEARCH_TEXT_LIMIT = 256,
    RUN_OUTPUT_LIMIT = 8 * 1024 * 1024,
    RUN_ERRORS_LIMIT = 16 * 1024,
};

typedef enum FrameType {
    FRAME_REQUEST = 1, /* a message with RequestField */
    FRAME_DATA = 2,    /* an empty one ends the server's input */
    FRAME_CREDIT = 3,  /* a 4-byte count */
    FRAME_END = 4,     /* a message with ReplyField */
    FRAME_CANCEL = 5,
} FrameType;

typedef struct FrameHeader {
    size_t size;
    uint32_t channel;
    FrameType type;
} FrameHeader;

typedef enum LinkOperation {
    /* Describes the node. */
    LINK_INSPECT = 1,
    /* Replaces the file PATH with CONTENT, making its folders and each FOLDER, if the disk has SPACE bytes
     * free. */
    LINK_WRITE = 2,
    /* Starts a runner on the task folder PATH, and ends once the task is claimed. With HELD, the runner gets
     * ready but claims only when the server ends its input. With ARGUMENTs it is that Apptainer command which
     * starts the runner, with each VARIABLE; then it ends when the command does. */
    LINK_LAUNCH = 3,
    /* Sends the task's whole records from OFFSET on; with FOLLOW, up to its end record. */
    LINK_RECORDS = 4,
    /* Ends when the task has no living runner; if it ever had one, TEXT says what became of it. */
    LINK_OBSERVE = 5,
    /* Makes the task's runner read its orders. */
    LINK_WAKE = 6,
    /* Claims the task for the server. ABANDONED is set unless a runner was first. */
    LINK_ABANDON = 7,
    /* Ends when nothing that the task started is left. */
    LINK_RELEASE = 8,
    /* Sends the STREAMs below PATH merged by time, a message with ChunkField in each frame: the last LINES of
     * each, or all. With FOLLOW it goes on until the server ends its input. */
    LINK_LOGS = 9,
    /* Reads blob names, one a line, and sends back those that the folder PATH lacks. */
    LINK_MISSING_BLOBS = 10,
    /* Reads a bundle (wire/bundle.h) into the folder PATH. */
    LINK_STORE_BLOBS = 11,
    /* Sends a record with EntryField (wire/manifest.h) for all below PATH, less what is named in a SKIP and
     * what is still as the manifest file MANIFEST has it. */
    LINK_LIST = 12,
    /* Sends the regular file NAME below PATH, following no link on the way. */
    LINK_READ = 13,
    /* Removes from PATH what LINK_LIST leaves out, then empty folders; COUNT is the files that stay. */
    LINK_PRUNE = 14,
    /* Removes every PATH and all below it; SIZE is the bytes freed. */
    LINK_REMOVE = 15,
    /* Removes the unused entries of the cache folder PATH (docs/formats.md), giving COUNT and SIZE. */
    LINK_COLLECT = 16,
    /* Replaces the task's orders with ORDERS. */
    LINK_ORDER = 17,
    /* Runs the command ARGUMENT with CONTENT as its input, giving STATUS, OUTPUT and ERRORS. It is killed
     * at TIME_LIMIT, or when the channel closes. */
    LINK_RUN = 30,
    /* Removes the runners installed in the root PATH that nothing needs, giving COUNT and SIZE. */
    LINK_COLLECT_RUNNERS = 31,

    /* Passes data both ways to the unix socket PATH, until that closes. */
    LINK_TUNNEL = 40,
    /* Finds a container engine for the task: the one called NAME, the one at SOCKET, or any. Each SOURCE of a
     * mount must exist. The first SOCKET that is found stays the task's. Replies as the next does. */
    LINK_CHOOSE_ENGINE = 41,
    /* Gives the SOCKET of the task's engine, if it has one, and whether the task is CLAIMED and RELEASED. */
    LINK_RECALL_ENGINE = 42,
    /* Gives LOGINS for each of the user's files of registry credentials, the preferred one first. */
    LINK_REGISTRY_LOGINS = 43,
    /* Greets the running task's runner as ROLE, and carries a session's packets both ways (wire/session.h).
     * If the runner is out of reach, it takes a detour: a command, given as for LINK_RUN, that runs
     * `stoker-runner attach` on the task's node. */
    LINK_SESSION = 50,
    /* Of the GPUs that CONTENT offers, as a plan does, gives the DEVICES that are in use without Stoker. */
    LINK_FOREIGN_GPUS = 60,

    /* Sends what LINK_LIST would list, each file's record followed by its bytes. */
    LINK_PACK = 70,
    /* Reads that into the folder PATH. A file that is there and no older stays. */
    LINK_RECEIVE = 71,
    /* Does both at once, by hard links into TARGET, if the path WITNESS exists. Then COUNT is 1. */
    LINK_BORROW = 72,
    /* Lays out the package NAME from the blobs in SOURCE at PATH, unless that is there. */
    LINK_UNPACK = 73,

    /* See wire/home_files.h. */
    LINK_HOME_LIST = 80,
    LINK_HOME_READ = 81,
    LINK_HOME_PARTIAL = 82,
    LINK_HOME_WRITE = 83,
    LINK_HOME_MAKE = 84,
    LINK_HOME_MOVE = 85,
    LINK_HOME_REMOVE = 86,
    LINK_HOME_MOUNT = 87,
    LINK_MEASURE = 88,
    /* Gives each CACHED dataset of STAGING, and what is SHARED in the folder PATH, or TEXT if that is closed.
     */
    LINK_LIST_DATASETS = 89,
    /* Removes the cached dataset NAME; with TARGET, leaves that node the order to. */
    LINK_DROP_DATASET = 90,
    /* Brings STAGING's dataset up to date, by the stream of wire/dataset.h. */
    LINK_FETCH_DATASET = 91,

    /* Of the STREAMs as LINK_LOGS would merge them, gives the WINDOW bytes from OFFSET on as CHUNKs. An
     * OFFSET below 0 counts from the end. POSITION is where they begin, and SIZE is the sum of each
     * STREAM_SIZE. */
    LINK_LOG_WINDOW = 92,
    /* Gives the POSITION in those of the first CONTENT from OFFSET on, or BACKWARD of the last before it,
     * ignoring ASCII case; or else, unless it has searched all, the NEXT offset to try. */
    LINK_LOG_SEARCH = 93,

    /* Starts the engine at the socket PATH again, if `serve` once started it and it has ended since. */
    LINK_WAKE_ENGINE = 94,
} LinkOperation;

typedef enum RequestField {
    REQUEST_OPERATION = 1,
    REQUEST_PATH = 2,
    REQUEST_CONTENT = 3,
    REQUEST_SPACE = 4,
    REQUEST_OFFSET = 5,
    REQUEST_FOLLOW = 6,
    REQUEST_STREAM = 7, /* repeated, with StreamField */
    REQUEST_LINES = 8,
    REQUEST_MANIFEST = 9,
    REQUEST_SKIP = 10, /* repeated text */
    REQUEST_NAME = 11,
    REQUEST_ORDERS = 12, /* text (wire/orders.h) */
    REQUEST_HELD = 13,

    REQUEST_ARGUMENT = 120,   /* repeated text */
    REQUEST_UNSET = 121,      /* repeated text: a pattern for the names of variables to remove */
    REQUEST_VARIABLE = 122,   /* repeated text, "NAME=value" */
    REQUEST_TIME_LIMIT = 123, /* milliseconds; 0 means none */
    REQUEST_KEEP = 124,       /* repeated text: a pattern for exceptions to UNSET */

    REQUEST_FOLDER = 140, /* repeated text */
    REQUEST_SOCKET = 141,
    REQUEST_SOURCE = 142,    /* repeated text */
    REQUEST_ROOTLESS = 620,  /* if set, only such an engine will do */
    REQUEST_ONLY_LOOK = 621, /* if set, no engine is started */
    REQUEST_ROLE = 160,

    REQUEST_SHARED_FOLDER = 200, /* text: one more for LINK_WRITE to make, open to all users */
    REQUEST_TARGET = 280,
    REQUEST_WITNESS = 281,
    REQUEST_STAGING = 480,     /* with StagingField (wire/dataset.h) */
    REQUEST_HOME_FOLDER = 481, /* text: one more for LINK_WRITE to make, which must not be another user's */
    REQUEST_WINDOW = 700,
    REQUEST_BACKWARD = 701,
} RequestField;

typedef enum StreamField {
    STREAM_NAME = 1,       /* a relative path */
    STREAM_OFFSET = 2,     /* resumes here, whatever REQUEST_LINES says */
    STREAM_BACKGROUND = 3, /* a tail leaves out what is older than the lines shown of the other streams */
} StreamField;

typedef enum ChunkField {
    CHUNK_STREAM = 1, /* its place among the request's streams */
    CHUNK_OFFSET = 2,
    CHUNK_CONTENT = 3,  /* absent in the chunks that open a tail, which say where each stream starts */
    CHUNK_LINE_CUT = 4, /* the tail begins inside a line that is too long to show whole */
} ChunkField;

typedef enum ReplyField {
    REPLY_ERROR = 1, /* text; present if the request failed */
    REPLY_ERRNO = 2,
    REPLY_TEXT = 3,
    REPLY_COUNT = 4,
    REPLY_SIZE = 5,
    REPLY_ABANDONED = 6,

    NODE_HOST = 10,
    NODE_BOOT_ID = 11,
    NODE_MILLICORES = 12,
    NODE_MEMORY = 13,
    NODE_MEMORY_METHOD = 14, /* as in a running record */
    NODE_CPU_METHOD = 15,
    NODE_LIMITS_DETAIL = 16, /* text: where the cgroups go, or why there are none */
    NODE_SURVIVES_LOGOUT = 17,
    NODE_LOGOUT = 18,
    NODE_HOME = 19,
    NODE_RUNNER = 20, /* the path of the program that answers */

    REPLY_STATUS = 120, /* as a shell gives it */
    REPLY_OUTPUT = 121, /* text */
    REPLY_ERRORS = 122, /* text: the last RUN_ERRORS_LIMIT bytes */

    REPLY_SOCKET = 140,
    REPLY_CLAIMED = 141,
    REPLY_RELEASED = 142,
    REPLY_LOGINS = 143, /* repeated bytes */

    NODE_DEVICE = 200,   /* repeated, with DeviceField (wire/device.h) */
    NODE_GPU_MASK = 201, /* text: the mask variable, if that is set */
    NODE_NPU_MASK = 202,
    NODE_GPU_TROUBLE = 203, /* text: why there is a driver and yet no card */
    NODE_NPU_NODE = 204,    /* repeated text: the device nodes that a container needs */
    NODE_NPU_FILE = 205,    /* repeated text: and the driver's files */
    NODE_GPU_DRIVER = 420,  /* text: its version */
    NODE_CUDA = 421,        /* text: the newest that it supports */
    REPLY_DEVICES = 206,    /* a DeviceSet */

    NODE_USER_ID = 480,
    REPLY_CACHED = 481, /* repeated, with CachedField (wire/dataset.h) */
    REPLY_SHARED = 482, /* repeated, with EntryField (wire/manifest.h) */
    REPLY_POSITION = 700,
    REPLY_NEXT = 701,
    REPLY_CHUNK = 702,       /* repeated, with ChunkField */
    REPLY_STREAM_SIZE = 703, /* repeated */
} ReplyField;

void frame_header_encode(uint8_t data[FRAME_HEADER_SIZE], FrameHeader header);
FrameHeader frame_header_decode(const uint8_t data[FRAME_HEADER_SIZE]);
