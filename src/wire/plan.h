/* A plan: all that a runner is to do for one task, as a message (wire/message.h).
 *
 * The runner makes the folders, runs the steps one after another, then runs the processes together. The task
 * succeeds when every process has exited 0; the first that does not ends the others.
 *
 * The tasks of a gang (wire/gang.h) meet before their first step, so every value may refer to any of them.
 * They wait for one another again before their processes start, or go on from their set-up phase. */
#pragma once

enum {
    PLAN_FORMAT = 1,
    PLAN_PORT_LIMIT = 256,
    PLAN_LEAST_SECRET = 4, /* bytes */
    PLAN_SIZE_LIMIT = 8 * 1024 * 1024,
};

/* Every process of a task carries the attempt's token, by which it is found if the runner dies. */
#define PLAN_TOKEN_VARIABLE "STOKER_TASK_TOKEN"
/* How the names of the variables begin by which Stoker's programs talk to one another. */
#define PLAN_OWN_PREFIX "STOKER_"
/* The names of the variables that hold secrets, with commas. */
#define PLAN_SECRETS_VARIABLE "STOKER_SECRETS"
/* A scratch folder is named by this and the token. */
#define PLAN_SCRATCH_PREFIX "stoker-"
/* A task has a second folder, named as that and then this, for its metrics' FIFO. */
#define PLAN_METRICS_SUFFIX "-metrics"
#define PLAN_SCRATCH_VARIABLE "STOKER_SCRATCH"
/* A program that is used like ssh. As a host it takes a task's address, its node's name, or this and its
 * rank. */
#define PLAN_REMOTE_SHELL "stoker-rsh"
#define PLAN_TASK_NAME_PREFIX "stoker-task-"

typedef enum PlanField {
    PLAN_VERSION = 1,
    PLAN_TOKEN = 2,
    PLAN_FOLDER = 3,         /* repeated text: made before anything runs */
    PLAN_SCRATCH_PARENT = 4, /* text: the scratch folder is made in here */
    PLAN_WORKDIR = 5,
    PLAN_VARIABLE = 6,   /* repeated value, "NAME=text", or "NAME" to unset it; the later of two wins */
    PLAN_STEP = 7,       /* repeated, with StepField */
    PLAN_PROCESS = 8,    /* repeated, with ProcessField */
    PLAN_MILLICORES = 9, /* limits on the processes, not on the steps; absent means none */
    PLAN_MEMORY = 10,    /* bytes */
    PLAN_TIMEOUT = 11,   /* milliseconds from the runner's start */
    PLAN_GRACE = 12,     /* milliseconds from TERM to KILL */
    PLAN_LOG_LIMIT = 13, /* bytes, over all streams */
    PLAN_UMASK = 14,
    PLAN_OPEN_FILES = 15, /* the soft limit on descriptors */
    PLAN_OPEN_PORT = 160, /* if set, sessions (wire/session.h) are also taken from the network */
    /* Milliseconds. If set, the session of an owner counts as one more process, which exits 0 when it closes,
     * or when it has not come for this long. */
    PLAN_OWNER_PATIENCE = 161,
    /* Text: the scheduler that placed the task. That keeps the limits, and the runner looks for its orders
     * unasked, since they come from another host. */
    PLAN_SCHEDULER = 120,
    PLAN_LOG_FOLDER = 121, /* text: where the logs go, if not in the task folder; they are added to */
    /* If set, the runner's own environment lies under the variables, less PLAN_OWN_PREFIX's. */
    PLAN_KEEP_ENVIRONMENT = 180,

    PLAN_GANG = 220,            /* with GangField (wire/gang.h); absent if the job has one task */
    PLAN_PORT_COUNT = 221,      /* TCP ports that the runner finds and keeps for the processes */
    PLAN_PORTS_FOR_SETUP = 224, /* if set, the set-up phase may use them already */
    /* Repeated text. A process that fails with one of these near the end of its output, in any case, may only
     * have lost a peer; so another's failure just afterwards is taken to be the first. */
    PLAN_ECHO = 222,
    /* If set, the tasks may run commands in one another, with PLAN_REMOTE_SHELL in their scratch folders. */
    PLAN_PEER_SESSIONS = 223,

    /* If set, the task is a framework's. Other runners, its tenants, may start below it, and have their
     * scratch folders in its own. When it ends it sends TERM to each, and leaves their processes to them. */
    PLAN_HAS_TENANTS = 260,
    /* Milliseconds. The gang stops once none of its tasks has had a tenant or a guest for this long. */
    PLAN_IDLE_TIMEOUT = 261,
    PLAN_IDLE_TEXT = 262,      /* what its end record then says */
    PLAN_IDLE_AFTER_USE = 263, /* if set, that time is counted only after the first use */
    PLAN_IS_TENANT = 264,

    /* Repeated text: a folder in which no other job writes meanwhile. TensorBoard's event files are looked
     * for below these and the working folder. */
    PLAN_PRIVATE_FOLDER = 280,
    /* Milliseconds. The job ends once none of its tasks has written output or a metric for this long. */
    PLAN_HANG_TIMEOUT = 281,
    PLAN_HANG_TEXT = 282, /* that time, for people */
    /* Milliseconds for which GPUs must have been idle, or a rank slow, to be warned of. */
    PLAN_WARNING_SPAN = 283,
    PLAN_WARNING_SPAN_TEXT = 284,
    PLAN_WARN_SIGNAL = 285, /* its number */
    PLAN_WARN_NAME = 286,   /* text, as "USR1" */
    PLAN_WARN_BEFORE = 287, /* milliseconds before the timeout */
    /* How many other tasks Stoker had seated on its host when it was placed, if that is known. */
    PLAN_NEIGHBOURS = 288,

    PLAN_SECRET = 460, /* repeated text: a value that is kept out of the logs */

    /* Milliseconds. A person is reminded of the timeout this long before it. */
    PLAN_REMINDER_BEFORE = 580,
    PLAN_REMINDER_COMMAND = 581, /* text: what extends the timeout, less the new time */
    PLAN_LONGEST_TIMEOUT = 582,  /* to which it may be extended, or 0 */
    PLAN_REMINDER_ADVICE = 583,  /* text: what is said instead, where that command would not help */

    /* With StagingField (wire/dataset.h): the datasets, which are provided before the first step. */
    PLAN_STAGING = 480,

    /* Text: the image that the runner is in. */
    PLAN_IMAGE = 140,
    PLAN_SHM_IS_LIMITED = 207, /* if set, the job has chosen the size of its /dev/shm */
    /* Repeated text: the host's folders in which the job can leave files, that the user is to own. */
    PLAN_OWN_FOLDER = 141,    /* the job's alone */
    PLAN_SHARED_FOLDER = 142, /* with others' files too */

    /* Before the first step the runner takes this many devices, waiting while others have them. Without
     * PLAN_DEVICE_LOCKS it has those that the scheduler gave it. */
    PLAN_DEVICE_COUNT = 200,
    PLAN_DEVICE = 201,       /* repeated, with DeviceField (wire/device.h): those that it may take */
    PLAN_DEVICE_LOCKS = 202, /* text: a folder that all users of the node share */
    PLAN_DEVICE_KIND = 203,
    PLAN_DEVICE_SHARE = 204, /* the thousandths that it takes of each */
    PLAN_DEVICE_SEAT = 205,  /* a DeviceSet: those that it takes if it can */
    PLAN_DEVICE_GUEST =
        206, /* repeated text: a pattern for programs that do not make a GPU count as in use */
} PlanField;

/* A value is a message whose fields, in order, are joined into one string. All but a literal are references,
 * and hold a message with ReferenceField, which may be empty. One to something that is not there is "". */
typedef enum ValuePart {
    VALUE_LITERAL = 1,
    VALUE_HOST = 2,          /* the name of a task's node */
    VALUE_SCRATCH = 3,       /* the scratch folder */
    VALUE_SHELL = 4,         /* bash if this node has it, else sh */
    VALUE_RUNNER = 5,        /* the path of the runner's program */
    VALUE_METRICS = 6,       /* the FIFO that leads to LOG_METRICS (wire/task.h) */
    VALUE_DEVICE_MASK = 200, /* this task's devices, as their kind's mask variable lists them */
    VALUE_DEVICE_IDS = 201,  /* their ids, with commas */

    VALUE_HOSTS = 220,          /* the node of every task, by rank, with commas */
    VALUE_ADDRESS = 221,        /* the IP address at which the others reach a task; loopback on one node */
    VALUE_PORT = 222,           /* one of a task's ports */
    VALUE_ENDPOINT = 223,       /* both, as in "10.0.0.1:20000" or "[fd00::1]:20000" */
    VALUE_INTERFACE = 224,      /* the network interface that has this task's address */
    VALUE_DEVICE = 225,         /* the DEVICE_ID (wire/device.h) of one of a task's devices */
    VALUE_DEVICE_ADDRESS = 226, /* its DEVICE_ADDRESS */
    /* VALUE_ADDRESS, and then "-RANK" if a task of lower rank has the same. */
    VALUE_UNIQUE_ADDRESS = 240,
    VALUE_DEVICE_IN_MASK = 241, /* one item of this task's VALUE_DEVICE_MASK */
    VALUE_DATASET = 480,        /* where one of the task's datasets is */
} ValuePart;

typedef enum ReferenceField {
    REFERENCE_RANK = 1,  /* of the task; if absent, this one */
    REFERENCE_INDEX = 2, /* of the port or the device, from 0 */
} ReferenceField;

typedef enum StepKind {
    STEP_UNPACK = 1,  /* lays out the package STEP_PACKAGE from STEP_BLOBS at STEP_PATH, unless it is there */
    STEP_WRITE = 2,   /* writes STEP_CONTENT, and then STEP_VALUE, to STEP_PATH */
    STEP_COMMAND = 3, /* runs STEP_ARGUMENT in the working folder */
    /* Adds the lines of STEP_VALUE to /etc/hosts if that is a container's own; elsewhere it says that it
     * cannot. */
    STEP_NAME_HOSTS = 4,
    STEP_WAIT = 5, /* stands where other tasks have a STEP_ONCE that does not concern this one */
} StepKind;

typedef enum StepField {
    STEP_KIND = 1,
    STEP_TITLE = 2, /* text, as in "unpacking the package"; a step without one is not announced */
    STEP_PATH = 3,
    STEP_PACKAGE = 4,
    STEP_BLOBS = 5,
    STEP_CONTENT = 6,
    STEP_ARGUMENT = 7, /* repeated value */
    STEP_VALUE = 8,    /* value */
    /* Text: the path of a claim, new in each attempt. Of a gang's tasks that see the same folder there, only
     * one does the step, and the others wait for it. Tasks wait at such steps by their order. */
    STEP_ONCE = 9,
} StepField;

typedef enum ProcessField {
    PROCESS_ARGUMENT = 1,   /* repeated value */
    PROCESS_VARIABLE = 2,   /* repeated value, applied after the plan's */
    PROCESS_LOG_PREFIX = 3, /* text, put before the names of its two log files; see LOG_PROCESS_PREFIX */
    /* Text, on the first process only: the title of a set-up phase that this process begins with. It gets
     * the three descriptors below. It ends the phase by writing a line to the gate, and goes on when it has
     * read one back. Limits apply, and the other processes start, at that moment. If the line is what
     * `stoker-runner snapshot` prints, sessions and the other processes start with the variables, folder and
     * umask that this had; over those, a process gets its own variables where they differ from the first's.
     */
    PROCESS_SETUP_TITLE = 4,
} ProcessField;

enum {
    PROCESS_RUNNER_DESCRIPTOR = 7, /* the runner's program */
    PROCESS_SETUP_OUTPUT_DESCRIPTOR = 8,
    PROCESS_GATE_DESCRIPTOR = 9,
};
