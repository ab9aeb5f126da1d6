#include "wire/orders.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

bool orders_equal(Orders first, Orders second)
{
    return first.stop == second.stop && first.kill == second.kill && first.timeout == second.timeout;
}

void orders_format(Orders orders, char ret_text[ORDERS_TEXT_SIZE])
{
    (void)snprintf(ret_text, ORDERS_TEXT_SIZE, "%d %d %" PRId64, orders.stop, orders.kill, orders.timeout);
}

static int64_t take_number(const char **text, int64_t fallback)
{
    char *end = NULL;
    int64_t number = strtoll(*text, &end, 10);
    bool found = end != *text;
    *text = end;
    return found ? number : fallback;
}

Orders orders_parse(const char *text)
{
    Orders orders;
    orders.stop = take_number(&text, 0) != 0;
    orders.kill = take_number(&text, 0) != 0;
    orders.timeout = take_number(&text, ORDERS_PLANNED_TIMEOUT);
    return orders;
}
