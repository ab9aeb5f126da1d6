/* --job=test, which also predicts. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "program/interrupt.h"
#include "program/log.h"
#include "program/saves.h"
#include "program/session.h"

enum {
    MODEL_LIST_LIMIT = 1 << 20,
    WAIT_MICROSECONDS = 200 * 1000,
};

typedef struct Tester {
    Session *session;
    FILE *predictions; /* may be NULL */
    bool has_begun;
} Tester;

/* Not before a model has loaded, so that a wrong one leaves earlier predictions alone. A pipe has none. */
static void begin_predictions(Tester *tester)
{
    if (tester->predictions && !tester->has_begun)
        (void)!ftruncate(fileno(tester->predictions), 0);
    tester->has_begun = true;
}

static bool test_folder(Tester *tester, const char *folder, int64_t pass, GError **error)
{
    Session *session = tester->session;
    while (session->flags->test_wait && !save_is_done(folder) && !interrupt_has_come())
        g_usleep(WAIT_MICROSECONDS);
    g_autofree Tally *tally = tally_new(session->machine->model);
    if (interrupt_has_come())
        return true;
    if (!session_load_weights(session, folder, error))
        return false;
    begin_predictions(tester);
    if (!session_test(session, tally, tester->predictions, error))
        return false;
    if (interrupt_has_come())
        return true;
    g_autofree char *figures = log_describe_figures(tally);
    LOG_INFO(" Pass=%" PRId64 " samples=%.0f AvgCost=%g Eval: %s", pass, tally->totals[TALLY_SAMPLES],
             tally_mean_cost(tally), figures);
    log_metrics("test", pass, tally);
    return true;
}

static bool test_listed(Tester *tester, const char *path, GError **error)
{
    g_autoptr(GString) bytes = file_read(path, MODEL_LIST_LIMIT, error);
    if (!bytes)
        return false;
    g_autoptr(GString) text = text_decode(bytes->str, bytes->len);
    g_auto(GStrv) lines = g_strsplit_set(text ? text->str : "", "\r\n", -1);
    int64_t count = 0;
    for (char **line = lines; *line; line++) {
        if (*g_strstrip(*line) && !test_folder(tester, *line, count++, error))
            return false;
    }
    return count > 0 || error_set(error, ERROR_INVALID, "%s lists no folder of parameters", path);
}

/* The first save must be there. After it, they are tested for as long as they are. */
static bool test_passes(Tester *tester, GError **error)
{
    const Flags *flags = tester->session->flags;
    int64_t pass = flags->test_pass;
    do {
        g_autofree char *folder = save_path(flags->save_dir, pass, 0);
        if (pass > flags->test_pass && !flags->test_wait && !save_is_done(folder))
            break;
        if (!test_folder(tester, folder, pass, error))
            return false;
        pass += flags->saving_period;
    } while (pass < flags->num_passes && !interrupt_has_come());
    return true;
}

static bool test_all(Tester *tester, GError **error)
{
    const Flags *flags = tester->session->flags;
    if (flags->model_list)
        return test_listed(tester, flags->model_list, error);
    if (flags->init_model_path)
        return test_folder(tester, flags->init_model_path, 0, error);
    return test_passes(tester, error);
}

static char *prediction_path(const Flags *flags)
{
    if (!flags->predict_output_dir)
        return g_strdup(flags->feat_file);
    (void)g_mkdir_with_parents(flags->predict_output_dir, 0777);
    return g_strdup_printf("%s/rank-%05" PRId64, flags->predict_output_dir, flags->trainer_id);
}

bool test_job(Session *session, GError **error)
{
    const Flags *flags = session->flags;
    if (!flags->model_list && !flags->init_model_path && flags->test_pass < 0)
        return error_set(error, ERROR_USAGE,
                         "--job=test needs --init_model_path, --test_pass or --model_list");
    if (!session_open_data(session, false, 0, error))
        return false;
    g_autofree char *path = prediction_path(flags);
    g_autoptr(FILE) predictions = path ? fopen(path, "ae") : NULL;
    if (path && !predictions)
        return error_set_errno(error, errno, "write %s", path);
    interrupt_watch();
    if (!test_all(&(Tester){session, predictions, false}, error))
        return false;
    if (predictions && (ferror(predictions) || fflush(predictions) != 0))
        return error_set_errno(error, errno, "write %s", path);
    return true;
}
