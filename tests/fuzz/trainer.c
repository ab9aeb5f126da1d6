/* What the trainer reads. */
#include "base/files.h"
#include "engine/description.h"
#include "fuzz.h"
#include "program/checkpoint.h"

/* Only what these files depend on. */
#define DESCRIPTION                                                                               \
    "{\"format\": 1, \"parameters\": ["                                                           \
    "{\"name\": \"w\", \"rows\": 2, \"columns\": 2, \"learning_rate\": 1},"                       \
    "{\"name\": \"e\", \"rows\": 2, \"columns\": 1, \"sparse_update\": true, \"l2_rate\": 0.1}]," \
    "\"optimizer\": {\"method\": \"adagrad\", \"schedule\": \"poly\", \"batch_size\": 2, "        \
    "\"learning_rate\": 0.1, \"average_window\": 0.5, \"max_average_window\": 10}}"

static Session session_new(const Flags *flags)
{
    Session session = {flags, .description = json_loads(DESCRIPTION, 0, NULL)};
    session.machine = machine_new(session.description, (MachineOptions){&cpu_device, 1, 1, true}, NULL);
    ENSURE(session.machine);
    session.updater = updater_new(session.machine, json_object_get(session.description, "optimizer"), NULL);
    ENSURE(session.updater);
    return session;
}

bool fuzz_parameter_file(Bytes input)
{
    static Session session;
    if (!session.machine)
        session = session_new(NULL);
    Machine *machine = session.machine;
    const Parameter *parameter = &machine->model->parameters[0];
    if (!weight_load(machine, parameter, fuzz_write("w", input), NULL))
        return false;
    ENSURE(weight_save(machine, parameter, fuzz_write("w", (Bytes){0}), NULL));
    g_autoptr(GString) saved = file_read("w", input.size, NULL);
    ENSURE(saved && saved->len == input.size);
    /* By value, since a zero may lose its sign. */
    for (size_t index = 0; index < input.size / sizeof(float); index++)
        ENSURE(((const float *)(void *)saved->str)[index] ==
               ((const float *)(const void *)input.data)[index]);
    return true;
}

static GString *make_checkpoint(Session *session, const Progress *progress)
{
    weights_initialize(session->machine);
    ENSURE(checkpoint_write(session, progress, NULL));
    return file_read(".checkpoint", SIZE_MAX / 2, NULL);
}

/* The input is the bits to flip in a sound one, which is cut where it ends if that is a multiple of 8. The
 * run goes on from there for one batch. */
bool fuzz_checkpoint(Bytes input)
{
    Flags flags = {.words = (char *[]){NULL}, .save_dir = ".", .resume = true};
    g_auto(Session) session = session_new(&flags);
    g_autofree Tally *tally = tally_new(session.machine->model);
    Progress progress = {.tally = tally};
    bool is_resumed = false;
    static GString *sound;
    sound = sound ? sound : make_checkpoint(&session, &progress);
    AUTO_BUFFER changed = {0};
    buffer_append(&changed, sound->str, input.size % 8 ? sound->len : MIN(input.size, sound->len));
    for (size_t index = 0; index < MIN(input.size, changed.size); index++)
        changed.data[index] ^= input.data[index];
    fuzz_write(".checkpoint", buffer_bytes(&changed));
    if (!checkpoint_resume(&session, &progress, &is_resumed, NULL))
        return false;
    ENSURE(is_resumed && progress.pass >= 0 && progress.batch >= 0);
    updater_begin_batch(session.updater, 2, progress.pass);
    updater_update(session.updater, NULL);
    updater_end_batch(session.updater);
    updater_catch_up(session.updater);
    updater_apply_average(session.updater);
    return true;
}

/* No machine is made of it: the engine relies on the sizes that its own Python package has checked. */
bool fuzz_model_description(Bytes input)
{
    g_autoptr(json_t) description = json_loadb((const char *)input.data, input.size, 0, NULL);
    g_autoptr(Model) model = model_read(description, NULL);
    for (size_t index = 0; model && index < model->layers.count; index++)
        ENSURE(model->layers.items[index].kind);
    return model;
}

/* A word on each line. */
bool fuzz_trainer_flags(Bytes input)
{
    g_auto(GStrv) words = g_strsplit((const char *)input.data, "\n", -1);
    Flags flags;
    if (!flags_parse(words, &flags, NULL))
        return false;
    ENSURE(flags.help || (flags.trainer_count >= 1 && flags.trainer_count <= MOST_THREADS));
    return true;
}
