/* --job=train. With parameter servers an exchange takes the updater's place, and trainer 0 alone tests and
 * saves. */
#include <inttypes.h>

#include "base/files.h"
#include "cluster/exchange.h"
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
    Exchange *exchange; /* NULL without servers */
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
    exchange_free(training->exchange);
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

/* Brings every weight up to date. */
static bool catch_up(Training *training, GError **error)
{
    if (training->exchange)
        return exchange_gather(training->exchange, error);
    updater_catch_up(training->session->updater);
    return true;
}

static bool test(Training *training, GError **error)
{
    Session *session = training->session;
    if (!session->testing)
        return true;
    g_autofree Tally *tally = tally_new(session->machine->model);
    machine_collect(session->machine, training->period);
    if (!catch_up(training, error))
        return false;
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
    if (!catch_up(training, error) || !weights_check(session->machine, error))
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

/* Returns whether the run was stopped before this trainer's last request. */
static bool heed_peers(Training *training)
{
    const ExchangeStatus *status = exchange_status(training->exchange);
    if (interrupt_has_come() || !(status->stopper || status->is_asked_to_stop))
        return status->stopper;
    LOG_WARNING("stopping, since %s was interrupted", status->stopper ? status->stopper : "a server");
    interrupt_imitate();
    return status->stopper;
}

static bool find_gradients(Training *training, const Batch *batch, GError **error)
{
    const Flags *flags = training->flags;
    const Progress *progress = &training->progress;
    bool shows_gradients = is_due(progress->batch + 1, flags->show_parameter_stats_period);
    Run run = {batch, total_batches(training), .is_training = true, .moves_statistics = true,
               .goes_backward = true};
    if (training->exchange)
        run.number = run.number * flags->num_gradient_servers + flags->trainer_id;
    if (training->exchange && !shows_gradients)
        run.watcher = exchange_watcher(training->exchange);
    if (!machine_run(training->session->machine, run, error)) {
        g_prefix_error(error, "pass %" PRId64 ", batch %" PRId64 ": ", progress->pass, progress->batch + 1);
        return false;
    }
    if (shows_gradients)
        log_parameters(training->session->machine);
    return true;
}

static bool learn_alone(Training *training, const Batch *batch, GError **error)
{
    Updater *updater = training->session->updater;
    if (!find_gradients(training, batch, error))
        return false;
    updater_begin_batch(updater, batch->samples, training->progress.pass);
    updater_update(updater, NULL);
    updater_end_batch(updater);
    return true;
}

static bool learn_with_servers(Training *training, const Batch *batch, GError **error)
{
    return exchange_begin_step(training->exchange, batch, training->progress.pass, error) &&
           find_gradients(training, batch, error) && exchange_end_step(training->exchange, error);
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

static bool learn(Training *training, const Batch *batch, GError **error)
{
    if (!training->has_begun)
        announce(training);
    if (!(training->exchange ? learn_with_servers : learn_alone)(training, batch, error))
        return false;
    if (training->exchange && heed_peers(training))
        return true;
    training->progress.batch++;
    training->has_unsaved_work = true;
    return follow_batch(training, error);
}

/* The synchronous batches that the others do meanwhile count as done here too, for a save's sake. */
static bool await_peers(Training *training, GError **error)
{
    if (!training->exchange || interrupt_has_come())
        return true;
    int64_t before = total_batches(training);
    if (!exchange_rest(training->exchange, error))
        return false;
    if (!exchange_status(training->exchange)->is_async)
        training->progress.batch += total_batches(training) - before;
    training->has_unsaved_work |= total_batches(training) > before;
    (void)heed_peers(training);
    return true;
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
        if (index >= training->progress.batch && !learn(training, batch, error))
            return false;
    }
    return await_peers(training, error);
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

static bool open_data(Training *training, GError **error)
{
    Session *session = training->session;
    bool tests =
        session_has_data(session, false) && (!training->exchange || training->flags->trainer_id == 0);
    if (!session_open_data(session, true, training->progress.pass, error) ||
        (tests && !session_open_data(session, false, 0, error)))
        return false;
    loader_request(session->training, training->flags->num_passes - training->progress.pass);
    return true;
}

/* Trainer 0's seed and progress become everybody's. */
static bool start_with_peers(Training *training, GError **error)
{
    Session *session = training->session;
    Beginning beginning = {(int64_t)session->seed, training->progress.pass, training->progress.batch};
    if (!exchange_start(training->exchange, &beginning, error))
        return false;
    session->seed = session->machine->options.seed = beginning.seed;
    training->progress.pass = beginning.pass;
    training->progress.batch = beginning.batch;
    return true;
}

/* The data starts on its way before the weights are made. */
static bool start_from_files(Training *training, GError **error)
{
    Session *session = training->session;
    const Flags *flags = training->flags;
    Progress *progress = &training->progress;
    bool resumed = false;
    training->config = file_read(flags->config, CONFIG_LIMIT, error);
    if (!training->config || !checkpoint_resume(session, progress, &resumed, error) ||
        !open_data(training, error))
        return false;
    if (resumed) {
        LOG_INFO("Resuming pass %" PRId64 " after %" PRId64 " batches", progress->pass, progress->batch);
        training->last_save = save_path(flags->save_dir, progress->pass - !progress->batch, progress->batch);
    }
    warn_of_unsaved_end(training);
    return (resumed || session_start_weights(session, error)) &&
           (!flags->save_dir || save_prepare(flags->save_dir, error));
}

static bool start(Training *training, GError **error)
{
    Session *session = training->session;
    if (!session->client)
        return start_from_files(training, error);
    training->exchange =
        exchange_new(session->client, session->machine, session->updater, training->flags->num_passes, error);
    if (!training->exchange)
        return false;
    if (training->flags->trainer_id == 0)
        return start_from_files(training, error) && start_with_peers(training, error);
    return start_with_peers(training, error) && open_data(training, error);
}

static void log_traffic(const Training *training)
{
    const ExchangeStatus *status = exchange_status(training->exchange);
    LOG_INFO(" Sent gradient_bytes=%" PRId64 " during_backward=%" PRId64, status->gradient_bytes,
             status->overlapped_bytes);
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
    if (training.exchange)
        log_traffic(&training);
    if (!interrupt_has_come())
        return weights_check(session->machine, error);
    if (training.exchange && !exchange_stop(training.exchange, error))
        return false;
    if (training.has_unsaved_work)
        return save(&training, error);
    /* The last save may have come before the signal, and so without a checkpoint. */
    return !training.last_save || keep_checkpoint(&training, error);
}
