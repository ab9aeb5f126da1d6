/* stoker server fetch: reads a dataset from an object store, as a node asks (wire/dataset.h). */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "cli/command.h"
#include "storage/object_tree.h"
#include "wire/dataset.h"
#include "wire/message.h"

enum {
    THREAD_COUNT = 8, /* each holds a piece */
    OUTPUT_CHUNK = 256 * 1024,
};

typedef struct Want {
    int64_t number;
    const ManifestEntry *file;
    int64_t offset;
} Want;

typedef struct Fetcher {
    const char *address;
    json_t *config;
    ObjectTree tree;
    GArray *wants;

    GMutex lock; /* for the rest */
    guint next_want;
    GError *failure;
    GMutex output_lock;
} Fetcher;

static void *exit_with_server(void *unused G_GNUC_UNUSED)
{
    (void)TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLRDHUP}, 1, -1));
    _exit(EXIT_SUCCESS);
}

/* Empties the buffer. */
static void send_fields(Fetcher *fetcher, Buffer *fields)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetcher->output_lock);
    if (fwrite(fields->data, 1, fields->size, stdout) != fields->size || fflush(stdout) != 0)
        _exit(EXIT_FAILURE);
    fields->size = 0;
}

static void end_answer(Fetcher *fetcher)
{
    g_autoptr(GError) failure = g_steal_pointer(&fetcher->failure);
    AUTO_BUFFER end = {0};
    size_t field = message_begin(&end, failure ? FETCH_FAILURE : FETCH_DONE);
    if (failure) {
        message_add_text(&end, FAILURE_TEXT, failure->message);
        message_add_number(&end, FAILURE_SOURCE_CHANGED, error_is(failure, ERROR_CONFLICT));
        message_add_number(&end, FAILURE_MAY_PASS, error_is(failure, ERROR_UNREACHABLE));
    }
    message_end(&end, field);
    send_fields(fetcher, &end);
}

static void send_list(Fetcher *fetcher)
{
    object_tree_clear(&fetcher->tree);
    g_array_set_size(fetcher->wants, 0);
    g_autoptr(Bucket) bucket = bucket_open(fetcher->address, fetcher->config, &fetcher->failure);
    if (!bucket || !object_tree_list(bucket, &fetcher->tree, &fetcher->failure))
        return;
    const GArray *entries = fetcher->tree.entries;
    AUTO_BUFFER fields = {0};
    for (guint index = 0; index < entries->len; index++) {
        size_t field = message_begin(&fields, FETCH_ENTRY);
        entry_encode(&fields, &g_array_index(entries, ManifestEntry, index));
        message_end(&fields, field);
        if (fields.size >= OUTPUT_CHUNK || index + 1 == entries->len)
            send_fields(fetcher, &fields);
    }
}

/* The node is not trusted. Wants come in order, so they cannot be more than the pieces. */
static bool add_want(Fetcher *fetcher, Bytes value)
{
    const GArray *entries = fetcher->tree.entries;
    int64_t index = message_number(value, PIECE_ENTRY);
    if (!entries || index < 0 || index >= entries->len)
        return false;
    Want want = {message_number(value, PIECE_NUMBER), &g_array_index(entries, ManifestEntry, index),
                 message_number(value, PIECE_OFFSET)};
    const Want *last =
        fetcher->wants->len ? &g_array_index(fetcher->wants, Want, fetcher->wants->len - 1) : NULL;
    if (want.offset < 0 || want.offset > want.file->size || want.offset % DATASET_PIECE != 0 ||
        (last && (want.file < last->file || (want.file == last->file && want.offset <= last->offset))))
        return false;
    g_array_append_val(fetcher->wants, want);
    return true;
}

static const Want *take_want(Fetcher *fetcher)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetcher->lock);
    bool is_over = fetcher->failure || fetcher->next_want == fetcher->wants->len;
    return is_over ? NULL : &g_array_index(fetcher->wants, Want, fetcher->next_want++);
}

static bool send_piece(Fetcher *fetcher, Bucket *bucket, const Want *want, Buffer *piece, GError **error)
{
    size_t size = (size_t)MIN(want->file->size - want->offset, DATASET_PIECE);
    size_t field = message_begin(piece, FETCH_PIECE);
    message_add_number(piece, PIECE_NUMBER, want->number);
    size_t content = message_begin(piece, PIECE_CONTENT);
    if (!object_tree_read(bucket, &fetcher->tree, want->file, want->offset, size, piece, error))
        return false;
    message_end(piece, content);
    uint64_t sum = dataset_checksum(0, bytes_after(buffer_bytes(piece), piece->size - size));
    message_add_number(piece, PIECE_CHECKSUM, (int64_t)sum);
    message_end(piece, field);
    send_fields(fetcher, piece);
    return true;
}

static Bucket *open_bucket(Fetcher *fetcher, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetcher->lock);
    return bucket_open(fetcher->address, fetcher->config, error);
}

static void *send_pieces(void *data)
{
    Fetcher *fetcher = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(Bucket) bucket = open_bucket(fetcher, &error);
    AUTO_BUFFER piece = {0};
    for (const Want *want; !error && (want = take_want(fetcher));)
        (void)send_piece(fetcher, bucket, want, &piece, &error);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetcher->lock);
    if (!fetcher->failure)
        fetcher->failure = g_steal_pointer(&error);
    return NULL;
}

static void send_wanted(Fetcher *fetcher)
{
    GThread *threads[THREAD_COUNT];
    guint count = MIN(fetcher->wants->len, THREAD_COUNT);
    fetcher->next_want = 0;
    for (guint index = 0; index < count; index++)
        threads[index] = g_thread_new("fetch", send_pieces, fetcher);
    for (guint index = 0; index < count; index++)
        g_thread_join(threads[index]);
    g_array_set_size(fetcher->wants, 0);
}

static bool answer(Fetcher *fetcher, unsigned tag, Bytes value)
{
    if (tag == FETCH_WANT)
        return add_want(fetcher, value);
    if (tag == FETCH_LIST)
        send_list(fetcher);
    else if (tag == FETCH_GO)
        send_wanted(fetcher);
    else
        return false;
    end_answer(fetcher);
    return true;
}

static bool fetch(Call *call G_GNUC_UNUSED, GError **error)
{
    const char *address = g_getenv(FETCH_ADDRESS_VARIABLE);
    const char *config_text = g_getenv(FETCH_CONFIG_VARIABLE);
    if (!address || !config_text)
        return error_set(error, ERROR_USAGE, "only the server runs this; see `stoker dataset --help`");
    g_thread_unref(g_thread_new("server", exit_with_server, NULL));
    g_autoptr(json_t) config = json_loads(config_text, 0, NULL);
    g_autoptr(GArray) wants = g_array_new(FALSE, FALSE, sizeof(Want));
    Fetcher fetcher = {address, config, .wants = wants};
    AUTO_BUFFER value = {0};
    unsigned tag = 0;
    while (fetch_field_read(STDIN_FILENO, &tag, &value) && answer(&fetcher, tag, buffer_bytes(&value)))
        continue;
    object_tree_clear(&fetcher.tree);
    return true;
}

const Command server_fetch_command = {
    .name = "server fetch",
    .usage = "",
    .summary = "Read a dataset from an object store, for the server",
    .examples = "server fetch",
    .options = OPTION_TABLES(common_options),
    .venue = VENUE_HERE,
    .hidden = true,
    .run = fetch,
};
