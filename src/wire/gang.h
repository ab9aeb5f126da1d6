/* A gang: the tasks of one attempt, whose runners start and end together with no help from the server.
 *
 * The runner of rank 0 is the hub. It listens on TCP, and says where and with which secrets in the meeting
 * file and in a record. Where tasks share no folder, the server writes the file for them, with mode 0600.
 * Each of the others calls the hub and joins; the hub answers all with the roster, lets them pass each
 * barrier together, hears how each ends, and gives the verdict. It stays until then, even if its own task has
 * ended. */
#pragma once

#include "wire/ending_rule.h"

/* In a plan. */
typedef enum GangField {
    GANG_RANK = 1,
    GANG_ROLE = 2,         /* repeated; see ending_rule_add_role(). Their counts add up to the gang's size */
    GANG_MEETING_FILE = 3, /* text: a path that is new in each attempt, in a folder that exists */
    GANG_IS_LOCAL = 4, /* if set, all tasks share one network stack, so the hub listens on loopback only */
    /* Milliseconds that a task waits for the others, to meet and again to start its processes; 0 has no end.
     */
    GANG_PATIENCE = 5,
} GangField;

/* Beside RecordField. */
typedef enum MeetingField {
    MEETING_HOST = 220,    /* text */
    MEETING_ADDRESS = 221, /* repeated text: IP addresses, the likeliest first */
    MEETING_DOOR = 222,    /* with the RUNNING_ fields of a door: its port and its secrets */
    MEETING_NETWORK = 223, /* text that is the same for all who share the hub's network stack */
    MEETING_VERDICT = 224, /* in the file only, and alone: the hub has given its verdict before all came */
} MeetingField;

/* The roster is a message that repeats ROSTER_MEMBER, by rank. */
enum {
    ROSTER_MEMBER = 1,
};

typedef enum MemberField {
    MEMBER_HOST = 1,    /* text */
    MEMBER_ADDRESS = 2, /* text */
    MEMBER_PORT = 3,    /* repeated */
    MEMBER_DEVICE = 4,  /* repeated, with DeviceField (wire/device.h) */
    MEMBER_DOOR = 5,    /* as MEETING_DOOR, with PLAN_PEER_SESSIONS */
} MemberField;

/* A verdict is an outcome and, but for a success, the rank that brought it about. */
typedef enum GangOutcome {
    GANG_UNDECIDED = 0,
    GANG_SUCCEEDED = 1, /* the ending rule was met */
    GANG_FAILED = 2,    /* that rank failed first, and its end record says how */
    GANG_LOST = 3,      /* its runner died, or could no longer be reached */
    GANG_LATE = 4,      /* it kept the others waiting for longer than GANG_PATIENCE */
    GANG_STOPPED = 5,   /* it had orders to stop; the others end with END_STOPPED too */
    GANG_TIMED_OUT = 6, /* the same with END_TIMED_OUT */
    GANG_HUNG = 7,      /* all were silent for too long, and end with END_HUNG; no rank stands out */
    GANG_STUCK = 8,     /* the same, and that rank is the odd one out */
} GangOutcome;
