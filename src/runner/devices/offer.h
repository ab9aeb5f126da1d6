/* The devices that a plan lets its task choose from, and which of them it can have just now. */
#pragma once

#include "runner/system/failure.h"
#include "wire/buffer.h"
#include "wire/device.h"

typedef struct Offer {
    Bytes plan;
    DeviceKind kind;
    int count;
    int share; /* of each */
    int64_t ticket;
    DeviceSet ids;
    Bytes devices[DEVICE_ID_LIMIT]; /* by id, with DeviceField */

    int folder;
    int locks[DEVICE_ID_LIMIT];

    /* As of the last survey. */
    DeviceSet roomy; /* other tasks leave enough of these */
    DeviceSet idle;  /* and have no part of these */
    /* As of the last report of the probe. */
    DeviceSet in_use;
    int64_t users[DEVICE_ID_LIMIT];
} Offer;

void offer_init(Offer *offer, Bytes plan);
bool offer_open_locks(Offer *offer, Failure *failure);
/* Closes all locks but those of `kept`, which the task's processes will inherit. */
void offer_settle(Offer *offer, DeviceSet kept);
void offer_clear(Offer *offer);

void offer_survey(Offer *offer);
void offer_read_report(Offer *offer, Bytes report);
/* In use without Stoker. The processes on a card that some task has a part of are taken for that task's. */
DeviceSet offer_foreign(const Offer *offer);
/* Those that are roomy and not foreign. */
DeviceSet offer_usable(const Offer *offer);
/* Locks the devices that the queue chose, or failing that others. Empty if there are too few. */
DeviceSet offer_take(Offer *offer);
/* Keeps later tasks from taking what this one waits for. */
void offer_join_line(const Offer *offer);

/* These are to be freed. The second is as in "0,2". */
char *offer_explain_wait(const Offer *offer);
char *device_set_text(DeviceSet set);
