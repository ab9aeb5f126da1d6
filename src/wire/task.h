/* The task folder: the truth about one task. Each file in it has one writer.
 *
 *   plan          by the server (wire/plan.h); it exists only while something may be left to clean up
 *   orders        by the server (wire/orders.h)
 *   engine        by `serve`: a symbolic link to the socket of the engine that has the task's container
 *   records       by the runner (wire/record.h), with RecordField. Creating this file is the claim on the
 *                 task. An empty one is the server's claim: the task never started and never will.
 *   STREAM        by the runner: raw output, created with the first byte
 *   STREAM.index  by the runner: pairs of 8-byte numbers (time, offset), both rising; the bytes from that
 *                 offset on arrived at that time, to within LOG_INDEX_INTERVAL
 *
 * Times are microseconds since 1970. */
#pragma once

#define TASK_PLAN_FILE "plan"
#define TASK_ORDERS_FILE "orders"
#define TASK_ENGINE_FILE "engine"
#define TASK_RECORDS_FILE "records"

#define LOG_STDOUT "stdout"
#define LOG_STDERR "stderr"
#define LOG_SETUP "setup"
#define LOG_NOTES "notes"
/* These four are no part of the job's log. */
#define LOG_STACKS "stacks"   /* where its processes stood when it was found to hang (wire/stacks.h) */
#define LOG_METRICS "metrics" /* what it wrote to $STOKER_METRICS */
#define LOG_EVENTS "tfevents" /* the small records of its TensorBoard event files, whole and as they were */
/* A line for each sample: the time, CPU microseconds so far, bytes of memory, and with GPUs their mean use in
 * percent and their bytes of memory, all in decimal with a space between. More may follow. It has no index.
 */
#define LOG_USAGE "usage"
/* Before stdout and stderr in a task of several processes, with the process's index. */
#define LOG_PROCESS_PREFIX "process-%d."
#define LOG_INDEX_SUFFIX ".index"

enum {
    TASK_FORMAT = 1,
    LOG_INDEX_ENTRY_SIZE = 16,
    LOG_INDEX_INTERVAL = 250 * 1000,
};

typedef enum RecordKind {
    RECORD_CLAIM = 1,
    RECORD_STEP = 2,
    RECORD_RUNNING = 3,
    RECORD_NOTICE = 4,
    RECORD_STOPPING = 5,
    RECORD_END = 6, /* written once no process is left */
    /* By rank 0 of a gang, with MeetingField (wire/gang.h). It holds secrets. Framed by record_append(), it
     * is what the meeting file holds. */
    RECORD_MEETING = 7,
} RecordKind;

typedef enum RecordField {
    RECORD_KIND = 1,
    RECORD_TIME = 2,
    RECORD_TEXT = 3,
    RECORD_PID = 4, /* in a claim the runner's, in a running record the first process's; not in a container */

    CLAIM_VERSION = 10,
    CLAIM_START_TICKS = 11, /* with the pid and the boot id, identifies the runner */
    CLAIM_BOOT_ID = 12,
    CLAIM_HOST = 13,
    CLAIM_CGROUP = 14, /* repeated text: cgroups that the runner may create */

    STEP_DEVICES = 200,  /* a DeviceSet (wire/device.h): those that the task has taken */
    STEP_TIME_OFF = 480, /* milliseconds for which the timeout stood still */

    RUNNING_MEMORY_METHOD = 20, /* text: "cgroup v2", "cgroup v1", "sampling" or a scheduler's name */
    RUNNING_CPU_METHOD = 21,
    RUNNING_LOGOUT = 22, /* text: what a logout does to this task */

    NOTICE_GPU_DRIVER = 420, /* texts: versions, as a task with GPUs finds them under a scheduler */
    NOTICE_CUDA = 421,
    /* For sessions (wire/session.h). The file's mode keeps the secrets to the task's owner. */
    RUNNING_CALLERS_SECRET = 160,
    RUNNING_RUNNERS_SECRET = 161,
    RUNNING_SOCKET_FOLDER =
        162, /* text: holds SESSION_SOCKET_FILE; a relative one starts at the task folder */
    RUNNING_DOOR_TROUBLE = 163, /* text: why there is no socket */
    RUNNING_PORT = 164,         /* of TCP, on CLAIM_HOST */
    RUNNING_ADDRESS = 165,      /* text: in place of that, for a pod, whose name others cannot look up */

    END_REASON = 30,
    END_EXIT_CODE = 31, /* of the deciding process; absent if none ran, or if it died of END_SIGNAL */
    END_SIGNAL = 32,
    END_MEMORY_KILLS = 33, /* how many processes were killed for lack of memory */
    END_CPU_TIME = 34,     /* microseconds */
    END_PEAK_MEMORY = 35,
    END_LOST_LOG_BYTES = 36,
    END_PROCESS = 37, /* the index of the deciding process, if the task has several and one failed */
    /* The gang's verdict (wire/gang.h), if the task was still there to hear it. That of rank 0 is always
     * there, and counts. */
    END_GANG_OUTCOME = 38,
    END_GANG_RANK = 39,
    END_GANG_TEXT = 40, /* with GANG_LOST and GANG_LATE, what befell that rank; or where a hang stood */
} RecordField;

/* Whichever happened first. */
typedef enum EndReason {
    END_EXITED = 1,
    END_START_FAILED = 2,
    END_SETUP_FAILED = 3,
    END_TIMED_OUT = 4,
    END_STOPPED = 5,
    END_TERMINATED = 6,     /* the runner got TERM from outside, as at a shutdown */
    END_GANG_FAILED = 7,    /* collateral: stopped because of END_GANG_RANK */
    END_GANG_SUCCEEDED = 8, /* stopped because the ending rule was met */
    END_HUNG = 9,           /* the job was silent for too long; the text says where it stood */
    END_IDLE = 580,         /* nobody had used it for too long; the text says how long */
} EndReason;
