/* What every job starts from: the config's model on a machine, and its data. The jobs are declared here too.
 */
#pragma once

#include "cluster/client.h"
#include "data/loader.h"
#include "engine/updater.h"
#include "engine/weights.h"
#include "program/flags.h"

typedef struct Session {
    const Flags *flags;
    Client *client; /* of parameter servers, or NULL; not its own */
    uint64_t seed;
    json_t *description;
    Machine *machine;
    Updater *updater; /* only for a job that learns */
    Loader *training; /* these two only once they are opened */
    Loader *testing;
} Session;

bool session_init(Session *session, const Flags *flags, bool learns, GError **error);
void session_clear(Session *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

int64_t session_batch_size(const Session *session);
bool session_has_data(const Session *session, bool for_training);
bool session_open_data(Session *session, bool for_training, int64_t first_pass, GError **error);
bool session_load_weights(Session *session, const char *folder, GError **error);
/* From --init_model_path, from the pass before --start_pass, or at random. */
bool session_start_weights(Session *session, GError **error);
/* Opens the training data, and takes one batch. */
Batch *session_first_batch(Session *session, GError **error);
/* Runs all the test data, unless it is interrupted. Writes the outputs to `predictions`, which may be NULL.
 */
bool session_test(Session *session, Tally *tally, FILE *predictions, GError **error);

bool train_job(Session *session, GError **error);
bool test_job(Session *session, GError **error);
bool time_job(Session *session, GError **error);
bool checkgrad_job(Session *session, GError **error);
