#include "runner/datasets/meter.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/loop.h"

enum {
    LONGEST_SILENCE = 60 * SECOND,
    SILENT_SHARE = 10, /* of the time so far */
    BOARD_INTERVAL = 250 * MILLISECOND,
};

SizeText size_text(int64_t bytes)
{
    const char *unit = "BKMGTPE";
    double amount = (double)bytes;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    int tenths = (int)(((amount * 20) + 1) / 2);
    SizeText size;
    if (tenths % 10 == 0)
        (void)snprintf(size.text, sizeof size.text, "%d%c", tenths / 10, *unit);
    else
        (void)snprintf(size.text, sizeof size.text, "%d.%d%c", tenths / 10, tenths % 10, *unit);
    return size;
}

static void tell_if_due(Meter *meter, bool is_anothers, const char *state)
{
    int64_t now = monotonic_time();
    bool is_old = is_anothers == meter->told_of_another && strcmp(state, meter->last_told) == 0;
    if (!meter->tell || now < meter->next_due || is_old)
        return;
    meter->told_of_another = is_anothers;
    (void)snprintf(meter->last_told, sizeof meter->last_told, "%s", state);
    meter->first_told = meter->first_told ? meter->first_told : now;
    int64_t silence = SECOND + ((now - meter->first_told) / SILENT_SHARE);
    meter->next_due = now + (silence < LONGEST_SILENCE ? silence : LONGEST_SILENCE);
    AUTO_FREE char *text =
        text_format("dataset %s: %s%s", meter->dataset, is_anothers ? "another task is " : "", state);
    meter->tell(text);
}

void meter_tick(Meter *meter)
{
    if (monotonic_time() < meter->board_due)
        return;
    meter->board_due = monotonic_time() + BOARD_INTERVAL;
    char state[METER_TEXT_SIZE] = "";
    int64_t done = meter->done;
    if (meter->total > 0)
        (void)snprintf(state, sizeof state, "%s, %s of %s (%d%%)", meter->activity, size_text(done).text,
                       size_text(meter->total).text, (int)((double)done * 100 / (double)meter->total));
    else if (done > 0)
        (void)snprintf(state, sizeof state, "%s, %" PRId64 " so far", meter->activity, done);
    else
        (void)snprintf(state, sizeof state, "%s", meter->activity);
    if (meter->board >= 0)
        (void)!pwrite(meter->board, state, sizeof state, 0);
    tell_if_due(meter, false, state);
}

void meter_begin(Meter *meter, const char *activity, int64_t done, int64_t total)
{
    meter->activity = activity;
    meter->done = done;
    meter->total = total;
    meter->board_due = 0;
    /* Only what has a size is worth an event at once; the rest may well be over in a moment. */
    if (!meter->first_told)
        meter->next_due = total > 0 ? 0 : monotonic_time() + SECOND;
    meter_tick(meter);
}

void meter_wait_for(Meter *meter, int others_board)
{
    char state[METER_TEXT_SIZE] = "";
    if (pread(others_board, state, sizeof state - 1, 0) > 0)
        tell_if_due(meter, true, state);
}
