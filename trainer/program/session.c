#include "program/session.h"

#include <inttypes.h>

#include "data/python.h"
#include "program/interrupt.h"
#include "program/log.h"
#include "program/predictions.h"
#include "program/saves.h"

static json_t *run_config(const Session *session, GError **error)
{
    const Flags *flags = session->flags;
    g_autofree char *arguments = g_strdup_printf(
        "trainer_id=%" PRId64 ",local=%d,with_cost=%d,use_gpu=%d,%s", flags->trainer_id, flags->local,
        flags->with_cost, flags->use_gpu, flags->config_args ? flags->config_args : "");
    return python_run_config(&(ConfigRequest){flags->config, arguments, false}, error);
}

static bool check_learning(const Session *session, GError **error)
{
    if (session->machine->model->objective.count == 0)
        return error_set(
            error, ERROR_INVALID,
            "%s: its outputs reach no cost layer, so there is nothing to train; give outputs() a "
            "cost, or predict with --job=test",
            session->flags->config);
    return true;
}

static Machine *make_machine(const Session *session, bool learns, GError **error)
{
    const Flags *flags = session->flags;
    if (!flags->use_gpu && (unsigned)flags->trainer_count > g_get_num_processors())
        LOG_WARNING("--trainer_count is more than the %u cores here, which only slows it",
                    g_get_num_processors());
    MachineOptions options = {flags->use_gpu ? &opencl_device : &cpu_device, flags->trainer_count,
                              session->seed, learns, flags->gpu_id};
    Machine *machine = machine_new(session->description, options, error);
    for (size_t index = 0; machine && flags->use_gpu && index < options.threads; index++)
        LOG_INFO("Using %s", options.device->describe(machine->networks[index]->device->unit).name);
    return machine;
}

bool session_init(Session *session, const Flags *flags, bool learns, GError **error)
{
    session->flags = flags;
    session->seed = flags->seed ? (uint64_t)flags->seed : (uint64_t)g_get_real_time() % INT32_MAX;
    /* The device comes first, since a config that imports numpy would load OpenBLAS with other settings. */
    session->description = cpu_device.prepare(error) ? run_config(session, error) : NULL;
    if (!session->description)
        return false;
    json_t *optimizer = json_object_get(session->description, "optimizer");
    if (!optimizer)
        return error_set(error, ERROR_INVALID, "%s does not call settings(batch_size=...)", flags->config);
    session->machine = make_machine(session, learns, error);
    if (!session->machine || !learns)
        return session->machine;
    session->updater =
        check_learning(session, error) ? updater_new(session->machine, optimizer, error) : NULL;
    return session->updater;
}

void session_clear(Session *session)
{
    loader_free(session->training);
    loader_free(session->testing);
    updater_free(session->updater);
    machine_free(session->machine);
    json_decref(session->description);
}

int64_t session_batch_size(const Session *session)
{
    return json_get_number(json_object_get(session->description, "optimizer"), "batch_size");
}

bool session_has_data(const Session *session, bool for_training)
{
    return json_object_get(json_object_get(session->description, "data"), for_training ? "train" : "test");
}

bool session_open_data(Session *session, bool for_training, int64_t first_pass, GError **error)
{
    if (!session_has_data(session, for_training))
        return error_set(error, ERROR_INVALID, "%s has no %s; give one to define_py_data_sources2",
                         session->flags->config, for_training ? "train_list" : "test_list");
    const Flags *flags = session->flags;
    bool splits = for_training && flags->split_train_list && !flags->local;
    ListShare share = splits ? (ListShare){flags->trainer_id, flags->num_gradient_servers} : WHOLE_LIST;
    Provider *provider = provider_open(for_training, share, error);
    if (!provider)
        return false;
    LoaderPlan plan = {session_batch_size(session), session->seed, first_pass, interrupt_has_come};
    Loader **loader = for_training ? &session->training : &session->testing;
    *loader = loader_new(provider, plan);
    return true;
}

bool session_load_weights(Session *session, const char *folder, GError **error)
{
    const char *strategy = session->flags->load_missing_parameter_strategy;
    MissingFiles missing = MISSING_FAIL;
    if (!g_str_equal(strategy, "fail"))
        missing = g_str_equal(strategy, "rand") ? MISSING_RANDOM : MISSING_ZERO;
    g_autofree char *shown = g_filename_display_name(folder);
    LOG_INFO("Loading parameters from %s", shown);
    return weights_load(session->machine, folder, missing, error);
}

bool session_start_weights(Session *session, GError **error)
{
    const Flags *flags = session->flags;
    if (flags->init_model_path)
        return session_load_weights(session, flags->init_model_path, error);
    if (flags->start_pass == 0) {
        weights_initialize(session->machine);
        return true;
    }
    g_autofree char *folder = save_path(flags->save_dir, flags->start_pass - 1, 0);
    if (!save_is_done(folder))
        return error_set(error, ERROR_NOT_FOUND,
                         "--start_pass=%" PRId64 " needs the finished save %s, with its file 'done'",
                         flags->start_pass, folder);
    return session_load_weights(session, folder, error);
}

Batch *session_first_batch(Session *session, GError **error)
{
    Batch *batch = NULL;
    if (!session_open_data(session, true, 0, error))
        return NULL;
    interrupt_watch();
    loader_request(session->training, 1);
    if (loader_next(session->training, &batch, error) && !batch) {
        interrupt_obey();
        error_set(error, ERROR_INVALID, "the provider gave no training samples");
    }
    return batch;
}

bool session_test(Session *session, Tally *tally, FILE *predictions, GError **error)
{
    loader_request(session->testing, 1);
    for (int64_t index = 0; !interrupt_has_come(); index++) {
        g_autoptr(Batch) batch = NULL;
        if (!loader_next(session->testing, &batch, error))
            return false;
        if (!batch && index == 0 && !interrupt_has_come())
            return error_set(
                error, ERROR_INVALID,
                "the provider gave no test samples; check test_list, and that the generator yields");
        if (!batch)
            break;
        if (!machine_run(session->machine, (Run){.batch = batch}, error) ||
            (predictions && !predictions_write(session->machine, predictions, error)))
            return false;
    }
    machine_collect(session->machine, tally);
    return true;
}
