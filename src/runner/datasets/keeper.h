/* The helper (runner/task/helpers.h) that makes a task's datasets available, and then holds them until the
 * task ends, so that none is evicted. */
#pragma once

#include "wire/buffer.h"

/* A report has one of these. */
typedef enum KeeperField {
    KEEPER_PROGRESS = 1, /* text */
    KEEPER_NOTICE = 2,   /* text */
    KEEPER_FAILURE = 3,  /* text; the last report */
    KEEPER_PLACE = 4,    /* repeated text: where the job finds each dataset, now that all are there */
} KeeperField;

/* Returns only after a failure, or when the runner has hung up. */
void keeper_work(Bytes plan);
