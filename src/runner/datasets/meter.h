/* The progress of staging one dataset, in words. It is told less often as time goes on, since each telling
 * becomes one of the job's events. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "runner/system/failure.h"

enum {
    METER_TEXT_SIZE = 128,
};

typedef struct SizeText {
    char text[24];
} SizeText;

/* The owner sets the first three members and zeroes the rest. */
typedef struct Meter {
    const char *dataset;
    void (*tell)(const char *text); /* NULL for work that nobody waits for */
    int board;                      /* a file in which those who wait for this work read of it; or -1 */

    const char *activity;
    int64_t total; /* bytes, or 0 if files are being counted */
    atomic_int_least64_t done;
    int64_t first_told; /* on the monotonic clock */
    char last_told[METER_TEXT_SIZE];
    bool told_of_another;
    int64_t next_due;
    int64_t board_due;
} Meter;

/* As "12.3G". */
SizeText size_text(int64_t bytes);

void meter_begin(Meter *meter, const char *activity, int64_t done, int64_t total);
/* Each tells if that is due. They are cheap, and for one thread. */
void meter_tick(Meter *meter);
void meter_wait_for(Meter *meter, int others_board);
