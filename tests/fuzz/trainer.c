/* What the trainer reads. */
#include "base/files.h"
#include "cluster/secret.h"
#include "cluster/shard.h"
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

#define JOINING                                                                                         \
    "%d 1 {}\n%d 2 {\"proof\": \"p\", \"server\": 0, \"terms\": {\"servers\": 1, \"optimizer\": "       \
    "{\"method\": \"adagrad\", \"schedule\": \"constant\", \"average_window\": 1, \"is_async\": %s}, "  \
    "\"parameters\": {\"w\": {\"rows\": 1, \"columns\": 3}, "                                           \
    "\"e\": {\"rows\": 4, \"columns\": 2, \"l2_rate\": 0.1, \"sparse_update\": true}}}}\n"              \
    "%d 3 {\"counts\": {\"batches\": 0, \"samples\": 0, \"pass\": 0, \"caught_up\": 0, \"window\": 0, " \
    "\"previous_window\": 0}}\n"

enum {
    TRAINER_COUNT = 2,
    MODEL_SIZE_LIMIT = 1 << 14, /* numbers */
    UNIT_LIMIT = 8,
};

static Session session_new(const Flags *flags)
{
    Session session = {flags, .description = json_loads(DESCRIPTION, 0, NULL)};
    session.machine =
        machine_new(session.description, (MachineOptions){&cpu_device, 1, .learns = true}, NULL);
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
    if (!flags_parse(PROGRAM_TRAINER, words, &flags, NULL))
        return false;
    ENSURE(flags.help || (flags.trainer_count >= 1 && flags.trainer_count <= MOST_THREADS));
    return true;
}

bool fuzz_parcel(Bytes input)
{
    g_auto(Parcel) parcel = {0};
    if (!parcel_decode(input.data, input.size, &parcel, NULL))
        return false;
    if (parcel.fields)
        return true;
    ENSURE(parcel_piece_size(parcel.piece) == input.size);
    g_autofree uint8_t *again = g_malloc(input.size);
    Piece piece = parcel_encode_piece(again, parcel.type, parcel.piece);
    memcpy(piece.numbers, parcel.piece.numbers, piece.number_count * sizeof(float));
    ENSURE(bytes_equal((Bytes){again, input.size}, input));
    return true;
}

static struct {
    Server server;
    Bytes rest;
} conversation;

__typeof__(transport_receive) __wrap_transport_receive;
__typeof__(transport_send) __wrap_transport_send;
__typeof__(secret_is_proven) __wrap_secret_is_proven;
__typeof__(layout_new) __real_layout_new, __wrap_layout_new;

static Envelope *spell_piece(ParcelType type, char *text)
{
    int64_t units[UNIT_LIMIT];
    Piece piece = {.units = units};
    piece.parameter = (uint32_t)g_ascii_strtoull(text, &text, 10);
    piece.plane = (uint32_t)g_ascii_strtoull(text, &text, 10);
    piece.number_count = (int64_t)(g_ascii_strtoull(text, &text, 10) % MODEL_SIZE_LIMIT);
    while (*text == ' ' && piece.unit_count < UNIT_LIMIT)
        units[piece.unit_count++] = g_ascii_strtoll(text + 1, &text, 10);
    Envelope *envelope = envelope_with_piece(type, piece);
    for (int64_t index = 0; index < piece.number_count; index++)
        envelope->parcel.piece.numbers[index] = 1;
    return envelope;
}

/* The run fails when the lines are used up. */
Envelope *__wrap_transport_receive(void *socket G_GNUC_UNUSED, bool has_route G_GNUC_UNUSED)
{
    if (conversation.rest.size == 0)
        server_fail(&conversation.server, "all is said");
    Bytes line = bytes_take_line(&conversation.rest);
    g_autofree char *text = g_strndup((const char *)line.data, line.size);
    char *rest = text;
    guint64 trainer = g_ascii_strtoull(rest, &rest, 10);
    ParcelType type = (ParcelType)(g_ascii_strtoull(rest, &rest, 10) % PARCEL_TYPES);
    Envelope *envelope =
        type >= PARCEL_GET ? spell_piece(type, rest) : envelope_with_fields(type, json_loads(rest, 0, NULL));
    envelope->route = g_bytes_new(&trainer, sizeof trainer);
    g_autofree void *bytes = g_memdup2(zmq.msg_data(&envelope->message), envelope->size);
    if (parcel_decode(bytes, envelope->size, &envelope->parcel, &envelope->problem))
        envelope->aligned_copy = g_steal_pointer(&bytes);
    return envelope;
}

bool __wrap_transport_send(void *socket G_GNUC_UNUSED, GBytes *route, Envelope *envelope)
{
    ENSURE(route && envelope->size <= PARCEL_LIMIT);
    return !conversation.server.failure;
}

bool __wrap_secret_is_proven(const char *secret G_GNUC_UNUSED, const char *purpose G_GNUC_UNUSED,
                             const char *challenge, const char *proof)
{
    return challenge && proof;
}

/* A server would take as much memory as the machine has. */
Layout *__wrap_layout_new(const json_t *terms, Ports ports, GError **error)
{
    g_autofree Layout *layout = __real_layout_new(terms, ports, error);
    for (size_t index = 0; layout && index < layout->count; index++) {
        if (layout->placements[index].size > MODEL_SIZE_LIMIT) {
            error_set(error, ERROR_TOO_LARGE, "it is too large to fuzz");
            return NULL;
        }
    }
    return g_steal_pointer(&layout);
}

static void ignore_log(char level G_GNUC_UNUSED, const char *text G_GNUC_UNUSED)
{
}

static bool is_never_so(void)
{
    return false;
}

static bool converse(Bytes input)
{
    if (!zmq.ctx_new)
        transport_close(transport_open(1, NULL));
    Shard shard = {&conversation.server, .seats = g_new0(Seat, TRAINER_COUNT),
                   .taken = g_hash_table_new(g_bytes_hash, g_bytes_equal)};
    ServerOptions options = {.ports.dense = 1,
                             .trainers = TRAINER_COUNT,
                             .join_timeout = 600,
                             .log_period = 1,
                             .log = ignore_log,
                             .is_interrupted = is_never_so};
    conversation = (__typeof__(conversation)){{options, .shards = &shard, .shard_count = 1}, input};
    shard_run(&shard);
    shard_clear(&shard);
    g_free(conversation.server.failure);
    conversation.server = (Server){0};
    return shard.has_started;
}

/* What trainers say to one port of a server. A line has the sender, the type, and then the fields as JSON, or
 * the parameter, the plane, how many numbers, and the units. It counts if the training starts. */
bool fuzz_parameter_server(Bytes input)
{
    return converse(input);
}

/* The same after a sound start, for which few changed inputs would do. By its size it is asynchronous. */
bool fuzz_training_steps(Bytes input)
{
    AUTO_BUFFER lines = {0};
    for (int trainer = 0; trainer < TRAINER_COUNT; trainer++)
        buffer_print(&lines, JOINING, trainer, trainer, input.size % 2 ? "true" : "false", trainer);
    buffer_append(&lines, input.data, input.size);
    return converse(buffer_bytes(&lines));
}
