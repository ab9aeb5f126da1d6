#include "program/checkpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"

#define MAGIC "stokerck"

enum {
    CHECKPOINT_FORMAT = 1,
    DIGEST_SIZE = 32,
};

typedef struct Header {
    char magic[sizeof MAGIC - 1];
    int64_t format;
    uint8_t shape[DIGEST_SIZE]; /* of what follows the header, and of the batches */
    uint8_t owner[DIGEST_SIZE]; /* the job and its command line */
    uint64_t seed;
    int64_t pass;
    int64_t batch;
    UpdaterCounts counts;
} Header;

static char *checkpoint_path(const Flags *flags)
{
    return g_build_filename(flags->save_dir, ".checkpoint", NULL);
}

static void digest(const char *text, uint8_t ret_digest[DIGEST_SIZE])
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    size_t size = DIGEST_SIZE;
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, ret_digest, &size);
}

/* The weights, and then the optimizer's state. */
static GArray *all_matrices(const Session *session)
{
    GArray *matrices = updater_matrices(session->updater);
    return g_array_prepend_vals(matrices, session->machine->weights,
                                session->machine->model->parameter_count);
}

static Header header_for(const Session *session, const Progress *progress)
{
    const Model *model = session->machine->model;
    g_autoptr(GArray) matrices = all_matrices(session);
    g_autoptr(GString) shape =
        g_string_new(json_get_text(json_object_get(session->description, "optimizer"), "method"));
    g_string_append_printf(shape, " %" PRId64 " %zu", session_batch_size(session), progress->tally->count);
    for (size_t index = 0; index < matrices->len; index++)
        g_string_append_printf(shape, " %s:%" PRId64,
                               index < model->parameter_count ? model->parameters[index].name : "",
                               matrix_count(g_array_index(matrices, Matrix, index)));
    g_autofree char *command = g_strjoinv("\n", session->flags->words);
    g_autofree char *owner = g_strconcat(command, "\n", g_getenv("STOKER_JOB_ID"), NULL);

    Header header = {
        .format = CHECKPOINT_FORMAT,
        .seed = session->seed,
        .pass = progress->pass,
        .batch = progress->batch,
        .counts = *updater_counts(session->updater),
    };
    memcpy(header.magic, MAGIC, sizeof header.magic);
    digest(shape->str, header.shape);
    digest(owner, header.owner);
    return header;
}

bool checkpoint_is_wanted(const Flags *flags)
{
    return flags->resume || g_getenv("STOKER_JOB_ID");
}

static bool write_to(Session *session, const Progress *progress, const char *path, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "wbe");
    if (!file)
        return error_set_errno(error, errno, "write %s", path);
    Header header = header_for(session, progress);
    g_autoptr(GArray) matrices = all_matrices(session);
    fwrite(&header, sizeof header, 1, file);
    fwrite(progress->tally->totals, sizeof(double), progress->tally->count, file);
    for (size_t index = 0; index < matrices->len; index++)
        matrix_write(session->machine->device, g_array_index(matrices, Matrix, index), file);
    return file_finish(file, path, error);
}

bool checkpoint_write(Session *session, const Progress *progress, GError **error)
{
    g_autofree char *path = checkpoint_path(session->flags);
    g_autofree char *draft = g_strdup_printf("%s.%d", path, (int)getpid());
    bool written = write_to(session, progress, draft, error) &&
                   (rename(draft, path) == 0 || error_set_errno(error, errno, "write %s", path)) &&
                   folder_sync(session->flags->save_dir, error);
    (void)unlink(draft);
    return written;
}

void checkpoint_remove(const Flags *flags)
{
    g_autofree char *path = checkpoint_path(flags);
    (void)unlink(path);
}

static bool refuse(const char *path, const char *problem, GError **error)
{
    return error_set(error, ERROR_INVALID, "%s %s; remove it to start afresh", path, problem);
}

static bool has_sound_counts(const Header *header)
{
    const UpdaterCounts *counts = &header->counts;
    const int64_t all[] = {header->pass, header->batch,     counts->batches, counts->samples,
                           counts->pass, counts->caught_up, counts->window,  counts->previous_window};
    for (size_t index = 0; index < G_N_ELEMENTS(all); index++) {
        if (all[index] < 0 || all[index] > INT64_MAX / 4)
            return false;
    }
    return true;
}

static bool restore(Session *session, Progress *progress, const Header *header, FILE *file)
{
    g_autoptr(GArray) matrices = all_matrices(session);
    if (fread(progress->tally->totals, sizeof(double), progress->tally->count, file) !=
        progress->tally->count)
        return false;
    for (size_t index = 0; index < matrices->len; index++)
        matrix_read(session->machine->device, g_array_index(matrices, Matrix, index), file);
    machine_note_change(session->machine, NULL);
    session->seed = session->machine->options.seed = header->seed;
    progress->pass = header->pass;
    progress->batch = header->batch;
    *updater_counts(session->updater) = header->counts;
    return !ferror(file) && !feof(file) && has_sound_counts(header);
}

static bool is_retry(void)
{
    const char *attempt = g_getenv("STOKER_ATTEMPT");
    return attempt && g_ascii_strtoll(attempt, NULL, 10) > 1;
}

/* A retry passes over the checkpoint of another job or command, and --resume takes any that fits. */
bool checkpoint_resume(Session *session, Progress *progress, bool *ret_resumed, GError **error)
{
    const Flags *flags = session->flags;
    *ret_resumed = false;
    if (!flags->save_dir || !(flags->resume || is_retry()))
        return true;
    g_autofree char *path = checkpoint_path(flags);
    g_autoptr(FILE) file = fopen(path, "rbe");
    if (!file)
        return errno == ENOENT || error_set_errno(error, errno, "read %s", path);
    Header wanted = header_for(session, progress);
    Header header;
    if (fread(&header, sizeof header, 1, file) != 1 || memcmp(header.magic, MAGIC, sizeof header.magic) != 0)
        return refuse(path, "is not a checkpoint", error);
    if (header.format != CHECKPOINT_FORMAT)
        return refuse(path, "is from a newer Stoker", error);
    if (!flags->resume && memcmp(header.owner, wanted.owner, DIGEST_SIZE) != 0)
        return true;
    if (memcmp(header.shape, wanted.shape, DIGEST_SIZE) != 0)
        return refuse(path, "is for other parameters, evaluators, batch size or optimizer", error);
    *ret_resumed = restore(session, progress, &header, file);
    return *ret_resumed || refuse(path, "is truncated or damaged", error);
}
