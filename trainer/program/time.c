/* --job=time: trains on one batch over and over, so that the provider's speed does not count. */
#include <inttypes.h>

#include "program/interrupt.h"
#include "program/log.h"
#include "program/session.h"

enum {
    WARM_UP_BATCHES = 2,
    USUAL_BATCHES = 100,
    USUAL_SECONDS = 10,
};

typedef struct Timing {
    int64_t batches;
    int64_t computing; /* in microseconds */
    int64_t updating;
} Timing;

static bool time_batch(Session *session, const Batch *batch, Timing *timing, GError **error)
{
    Run run = {batch, timing->batches++, .is_training = true, .moves_statistics = true,
               .goes_backward = true};
    int64_t start = g_get_monotonic_time();
    if (!machine_run(session->machine, run, error))
        return false;
    machine_finish(session->machine);
    int64_t middle = g_get_monotonic_time();
    updater_begin_batch(session->updater, batch->samples, 0);
    updater_update(session->updater, NULL);
    updater_end_batch(session->updater);
    machine_finish(session->machine);
    timing->computing += middle - start;
    timing->updating += g_get_monotonic_time() - middle;
    return true;
}

static bool is_enough(const Flags *flags, Timing timing)
{
    if (flags->test_period)
        return timing.batches >= flags->test_period;
    return timing.batches >= USUAL_BATCHES ||
           timing.computing + timing.updating > USUAL_SECONDS * G_USEC_PER_SEC;
}

bool time_job(Session *session, GError **error)
{
    g_autoptr(Batch) batch =
        session_start_weights(session, error) ? session_first_batch(session, error) : NULL;
    if (!batch)
        return false;
    for (Timing warm_up = {0}; warm_up.batches < WARM_UP_BATCHES;) {
        if (!time_batch(session, batch, &warm_up, error))
            return false;
    }
    Timing timing = {0};
    do {
        if (!time_batch(session, batch, &timing, error))
            return false;
    } while (!is_enough(session->flags, timing) && !interrupt_has_come());

    double batches = (double)timing.batches;
    double total = (double)MAX(timing.computing + timing.updating, 1);
    LOG_INFO(" Batches=%" PRId64 " samples=%" PRId64
             " ms_per_batch=%g forward_backward_ms=%g update_ms=%g samples_per_second=%g",
             timing.batches, timing.batches * batch->samples, total / batches / 1000,
             (double)timing.computing / batches / 1000, (double)timing.updating / batches / 1000,
             batches * (double)batch->samples * G_USEC_PER_SEC / total);
    return true;
}
