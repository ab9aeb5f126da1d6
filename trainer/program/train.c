/* --job=train */
#include <inttypes.h>

#include "base/files.h"
#include "program/checkpoint.h"
#include "program/interrupt.h"
#include "program/log.h"
#include "program/saves.h"

enum {
    CONFIG_LIMIT = 16 << 20,
};

typedef struct Training {
    Session *session;
    const Flags *flags;
    GString *config;
    Progress progress; /* whose tally lacks `period` */
    Tally *period;     /* the batches since the last log line */
    char *last_save;
    bool has_begun;
    bool has_unsaved_work;
} Training;

static void training_clear(Training *training)
{
    if (training->config)
        g_string_free(training->config, TRUE);
    g_free(training->progress.tally);
    g_free(training->period);
    g_free(training->last_save);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Training, training_clear)

static bool is_due(int64_t count, int64_t period)
{
    return period > 0 && count % period == 0;
}

static int64_t total_batches(const Training *training)
{
    return updater_counts(training->session->updater)->batches;
}

/* Collects the last batches, and returns the tally of the pass so far, to be freed. */
static Tally *tally_pass(Training *training)
{
    Tally *whole = tally_new(training->session->machine->model);
    machine_collect(training->session->machine, training->period);
    tally_add(whole, training->progress.tally);
    tally_add(whole, training->period);
    return whole;
}

static void end_period(Training *training)
{
    machine_collect(training->session->machine, training->period);
    if (training->period->totals[TALLY_SAMPLES] > 0)
        log_metrics(NULL, total_batches(training), training->period);
    tally_add(training->progress.tally, training->period);
    tally_reset(training->period);
}

static void log_period(Training *training)
{
    g_autofree Tally *whole = tally_pass(training);
    g_autofree char *figures = log_describe_figures(whole);
    g_autofree char *current_figures = log_describe_figures(training->period);
    LOG_INFO(" Batch=%" PRId64 " samples=%.0f AvgCost=%g CurrentCost=%g Eval: %s CurrentEval: %s",
             training->progress.batch, whole->totals[TALLY_SAMPLES], tally_mean_cost(whole),
             tally_mean_cost(training->period), figures, current_figures);
    end_period(training);
}

static void log_parameters(Machine *machine)
{
    for (size_t index = 0; index < machine->model->parameter_count; index++) {
        const Parameter *parameter = &machine->model->parameters[index];
        int64_t count = parameter_size(parameter);
        Summary values = RUN(machine->device, summarize, machine->weights[index]);
        Matrix gradient = machine_merge_gradient(machine, machine->device, parameter, 0, count);
        Summary gradients = RUN(machine->device, summarize, gradient);
        LOG_INFO("%s avg_abs_val=%g max_val=%g avg_abs_grad=%g max_grad=%g", parameter->name,
                 values.absolute_sum / (double)count, values.absolute_max,
                 gradients.absolute_sum / (double)count, gradients.absolute_max);
    }
}

static bool test(Training *training, GError **error)
{
    Session *session = training->session;
    if (!session->testing)
        return true;
    g_autofree Tally *tally = tally_new(session->machine->model);
    machine_collect(session->machine, training->period);
    updater_catch_up(session->updater);
    updater_apply_average(session->updater);
    bool tested = session_test(session, tally, NULL, error);
    updater_restore(session->updater);
    if (!tested || interrupt_has_come())
        return tested;
    g_autofree char *figures = log_describe_figures(tally);
    LOG_INFO(" Test samples=%.0f cost=%g Eval: %s", tally->totals[TALLY_SAMPLES], tally_mean_cost(tally),
             figures);
    log_metrics("test", total_batches(training), tally);
    return true;
}

static bool keep_checkpoint(Training *training, GError **error)
{
    if (!checkpoint_is_wanted(training->flags) && !interrupt_has_come()) {
        checkpoint_remove(training->flags);
        return true;
    }
    g_autofree Tally *whole = tally_pass(training);
    Progress progress = {training->progress.pass, training->progress.batch, whole};
    return checkpoint_write(training->session, &progress, error);
}

/* Between passes, the save is that of the pass before. */
static bool save(Training *training, GError **error)
{
    Session *session = training->session;
    Progress progress = training->progress;
    if (!training->flags->save_dir)
        return true;
    g_autofree char *folder =
        save_path(training->flags->save_dir, progress.pass - !progress.batch, progress.batch);
    updater_catch_up(session->updater);
    if (!weights_check(session->machine, error))
        return false;
    LOG_INFO("Saving parameters to %s", folder);
    updater_apply_average(session->updater);
    bool saved = save_write(session->machine, folder, training->flags->config, training->config, error);
    updater_restore(session->updater);
    if (!saved || !keep_checkpoint(training, error))
        return false;
    if (training->flags->save_only_one && training->last_save && !g_str_equal(training->last_save, folder))
        save_remove(training->last_save);
    g_free(training->last_save);
    training->last_save = g_steal_pointer(&folder);
    training->has_unsaved_work = false;
    return true;
}

static void announce(Training *training)
{
    const Model *model = training->session->machine->model;
    int64_t count = 0;
    for (size_t index = 0; index < model->parameter_count; index++)
        count += model->parameters[index].is_static ? 0 : parameter_size(&model->parameters[index]);
    int64_t threads = training->flags->trainer_count;
    if (training->flags->use_gpu)
        LOG_INFO("Training %" PRId64 " weights on %" PRId64 " GPU%s", count, threads, threads > 1 ? "s" : "");
    else
        LOG_INFO("Training %" PRId64 " weights on %" PRId64 " of %u cores", count, threads,
                 g_get_num_processors());
    training->has_begun = true;
}

static bool learn(Training *training, const Batch *batch, GError **error)
{
    Session *session = training->session;
    Progress *progress = &training->progress;
    Run run = {batch, total_batches(training), .is_training = true, .moves_statistics = true,
               .goes_backward = true};
    if (!training->has_begun)
        announce(training);
    if (!machine_run(session->machine, run, error)) {
        g_prefix_error(error, "pass %" PRId64 ", batch %" PRId64 ": ", progress->pass, progress->batch + 1);
        return false;
    }
    if (is_due(++progress->batch, training->flags->show_parameter_stats_period))
        log_parameters(session->machine);
    updater_begin_batch(session->updater, batch->samples, progress->pass);
    updater_update(session->updater, NULL);
    updater_end_batch(session->updater);
    training->has_unsaved_work = true;
    return true;
}

static bool follow_batch(Training *training, GError **error)
{
    const Flags *flags = training->flags;
    int64_t batch = training->progress.batch;
    if (is_due(batch, flags->log_period))
        log_period(training);
    else if (is_due(batch, flags->dot_period))
        log_dot();
    return (!is_due(batch, flags->test_period) || test(training, error)) &&
           (!is_due(batch, flags->saving_period_by_batches) || save(training, error));
}

/* A resumed pass is read again from its start, and the batches that were done are passed over. */
static bool run_batches(Training *training, GError **error)
{
    for (int64_t index = 0; !interrupt_has_come(); index++) {
        g_autoptr(Batch) batch = NULL;
        if (!loader_next(training->session->training, &batch, error))
            return false;
        if (!batch && index == 0 && !interrupt_has_come())
            return error_set(error, ERROR_INVALID,
                             "the provider gave no training samples in pass %" PRId64
                             "; check train_list, and that the generator yields",
                             training->progress.pass);
        if (!batch)
            break;
        if (index >= training->progress.batch &&
            !(learn(training, batch, error) && follow_batch(training, error)))
            return false;
    }
    return true;
}

static bool finish_pass(Training *training, GError **error)
{
    Progress *progress = &training->progress;
    end_period(training);
    g_autofree char *figures = log_describe_figures(progress->tally);
    LOG_INFO(" Pass=%" PRId64 " Batch=%" PRId64 " samples=%.0f AvgCost=%g Eval: %s", progress->pass,
             progress->batch, progress->tally->totals[TALLY_SAMPLES], tally_mean_cost(progress->tally),
             figures);
    /* A pass is saved even if its test fails. */
    bool is_tested = test(training, error);
    if (is_tested && interrupt_has_come())
        return true;
    tally_reset(progress->tally);
    progress->batch = 0;
    bool is_to_be_saved = is_due(progress->pass++, training->flags->saving_period);
    return (!is_to_be_saved || save(training, is_tested ? error : NULL)) && is_tested;
}

static void warn_of_unsaved_end(const Training *training)
{
    const Flags *flags = training->flags;
    if (training->progress.pass >= flags->num_passes)
        LOG_WARNING("there is no pass to run: the next is %" PRId64 ", and --num_passes is %" PRId64,
                    training->progress.pass, flags->num_passes);
    else if (flags->save_dir && !is_due(flags->num_passes - 1, flags->saving_period))
        LOG_WARNING("the last pass, %" PRId64 ", will not be saved: it is no multiple of --saving_period",
                    flags->num_passes - 1);
}

/* The data starts on its way before the weights are made. */
static bool start(Training *training, GError **error)
{
    Session *session = training->session;
    const Flags *flags = training->flags;
    Progress *progress = &training->progress;
    bool resumed = false;
    training->config = file_read(flags->config, CONFIG_LIMIT, error);
    if (!training->config || !checkpoint_resume(session, progress, &resumed, error) ||
        !session_open_data(session, true, progress->pass, error) ||
        (session_has_data(session, false) && !session_open_data(session, false, 0, error)))
        return false;
    loader_request(session->training, flags->num_passes - progress->pass);
    if (resumed) {
        LOG_INFO("Resuming pass %" PRId64 " after %" PRId64 " batches", progress->pass, progress->batch);
        training->last_save = save_path(flags->save_dir, progress->pass - !progress->batch, progress->batch);
    }
    warn_of_unsaved_end(training);
    return (resumed || session_start_weights(session, error)) &&
           (!flags->save_dir || save_prepare(flags->save_dir, error));
}

bool train_job(Session *session, GError **error)
{
    const Flags *flags = session->flags;
    g_auto(Training) training = {
        .session = session,
        .flags = flags,
        .progress = {.pass = flags->start_pass, .tally = tally_new(session->machine->model)},
        .period = tally_new(session->machine->model),
    };
    if (!start(&training, error))
        return false;
    interrupt_watch();
    while (training.progress.pass < flags->num_passes && !interrupt_has_come()) {
        if (!run_batches(&training, error) || (!interrupt_has_come() && !finish_pass(&training, error)))
            return false;
    }
    if (!interrupt_has_come())
        return weights_check(session->machine, error);
    if (training.has_unsaved_work)
        return save(&training, error);
    /* The last save may have come before the signal, and so without a checkpoint. */
    return !training.last_save || keep_checkpoint(&training, error);
}
