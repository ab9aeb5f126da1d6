/* All that the server wants of a runner now; giving the same orders twice is harmless.
 *
 * They are kept as the target of a symbolic link, "STOP KILL TIMEOUT". A short link is replaced in one step
 * and takes no block, so a job that has filled the disk can still be stopped. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    ORDERS_TEXT_SIZE = 48,
    ORDERS_PLANNED_TIMEOUT = -1,
};

typedef struct Orders {
    bool stop;
    bool kill;       /* stop without grace */
    int64_t timeout; /* milliseconds, replacing the plan's; 0 means none */
} Orders;

#define NO_ORDERS ((Orders){.timeout = ORDERS_PLANNED_TIMEOUT})

bool orders_equal(Orders first, Orders second);
void orders_format(Orders orders, char ret_text[ORDERS_TEXT_SIZE]);
/* What is missing from the text is as in NO_ORDERS. */
Orders orders_parse(const char *text);
