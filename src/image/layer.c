/* A container's runner is the user's, so each item is checked: a layer names nothing outside the root, and
 * nothing through a link. */
#include "image/layer.h"

#include <sys/stat.h>
#define ZLIB_CONST
#include <zlib.h>

#include "image/errand.h"
#include "image/tar.h"
#include "wire/changes.h"
#include "wire/message.h"

enum {
    INDEX_LIMIT = 512 * 1024 * 1024, /* bytes of memory, for what is known of the paths */
    INDEX_ENTRY_COST = 96,
    COMPRESSED_PIECE_SIZE = 64 * 1024,
    GZIP_WINDOW_BITS = 15 + 16,
    DEFLATE_MEMORY_LEVEL = 8,
};

/* A path that the container has, or that has its whiteout. */
typedef struct Known {
    bool is_folder;
    bool is_listed;
    bool is_saved_file;
    Buffer unwritten; /* the item of a folder that is not in the archive yet */
} Known;

struct Layer {
    GHashTable *known; /* by path */
    size_t index_size;
    TarWriter *writer;
    Spool *spool;
    z_stream *deflation; /* or NULL */
    crypto_hash_sha256_state hash;
    int64_t plain_size;
    char *plain_digest;
};

static void known_free(void *known)
{
    buffer_clear(&((Known *)known)->unwritten);
    g_free(known);
}

void layer_free(Layer *layer)
{
    if (!layer)
        return;
    g_hash_table_unref(layer->known);
    tar_writer_free(layer->writer);
    spool_free(layer->spool);
    if (layer->deflation)
        (void)deflateEnd(layer->deflation);
    g_free(layer->deflation);
    g_free(layer->plain_digest);
    g_free(layer);
}

static bool compress_piece(Layer *layer, Bytes piece, int flush, GError **error)
{
    z_stream *stream = layer->deflation;
    uint8_t output[COMPRESSED_PIECE_SIZE];
    stream->next_in = piece.data;
    stream->avail_in = (uInt)piece.size;
    do {
        stream->next_out = output;
        stream->avail_out = sizeof output;
        (void)deflate(stream, flush);
        if (!spool_write(layer->spool, (Bytes){output, sizeof output - stream->avail_out}, error))
            return false;
    } while (stream->avail_out == 0);
    return true;
}

static bool take_archive(void *data, Bytes piece, GError **error)
{
    Layer *layer = data;
    layer->plain_size += (int64_t)piece.size;
    errand_advance((int64_t)piece.size);
    crypto_hash_sha256_update(&layer->hash, piece.data, piece.size);
    return spool_check_size(layer->plain_size, layer->spool->limit, error) &&
           (layer->deflation ? compress_piece(layer, piece, Z_NO_FLUSH, error)
                             : spool_write(layer->spool, piece, error));
}

static const char *last_part(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static char *parent_of(const char *path)
{
    return g_strndup(path, (size_t)MAX(last_part(path) - path - 1, 0));
}

static Known *remember(Layer *layer, const char *path, size_t more, GError **error)
{
    layer->index_size += INDEX_ENTRY_COST + strlen(path) + more;
    if (layer->index_size > INDEX_LIMIT) {
        error_set(error, ERROR_TOO_LARGE, "it has millions of files; keep data in /userhome or a mount");
        return NULL;
    }
    Known *known = g_new0(Known, 1);
    g_hash_table_insert(layer->known, g_strdup(path), known);
    return known;
}

/* An engine gives a folder that a layer passes through the owner and mode that this layer has for it. */
static bool write_folders_above(Layer *layer, const char *path, GError **error)
{
    g_autofree char *parent = parent_of(path);
    Known *known = g_hash_table_lookup(layer->known, parent);
    if (!*parent || known->unwritten.size == 0)
        return true;
    AUTO_BUFFER item = known->unwritten;
    known->unwritten = (Buffer){0};
    return write_folders_above(layer, parent, error) &&
           tar_begin_entry(layer->writer, buffer_bytes(&item), error);
}

static bool has_place(const Layer *layer, const char *path)
{
    if (!*path)
        return g_hash_table_size(layer->known) == 0;
    g_autofree char *parent = parent_of(path);
    const Known *above = g_hash_table_lookup(layer->known, parent);
    return *path != '/' && above && above->is_folder && !g_hash_table_contains(layer->known, path) &&
           !g_strv_contains((const char *const[]){"", ".", "..", NULL}, last_part(path));
}

static bool is_sound(const Layer *layer, Bytes item)
{
    const char *path = message_optional_text(item, CHANGE_PATH);
    int64_t kind = message_number(item, CHANGE_KIND);
    mode_t mode = (mode_t)message_number(item, CHANGE_MODE);
    int64_t size = message_number(item, CHANGE_SIZE);
    const char *earlier = message_optional_text(item, CHANGE_SAME_AS);
    const Known *same = earlier ? g_hash_table_lookup(layer->known, earlier) : NULL;
    if (!path || !has_place(layer, path) || size < 0 || (size > 0 && (!S_ISREG(mode) || earlier)))
        return false;
    if (kind == CHANGE_KEPT)
        return true;
    if (g_str_has_prefix(last_part(path), WHITEOUT_PREFIX) ||
        message_has(item, CHANGE_TARGET) != S_ISLNK(mode) ||
        (earlier && !(same && same->is_saved_file && S_ISREG(mode))))
        return false;
    return kind == CHANGE_WAY ? S_ISDIR(mode)
                              : kind == CHANGE_WHOLE && *path &&
                                    (S_ISDIR(mode) || S_ISREG(mode) || S_ISLNK(mode) || S_ISFIFO(mode));
}

static bool take_item(Layer *layer, ChangeReader *reader, Bytes item, GError **error)
{
    if (!is_sound(layer, item))
        return error_set(error, ERROR_FAILED, "the job's list of files is damaged; try again");
    const char *path = message_text(item, CHANGE_PATH);
    int64_t kind = message_number(item, CHANGE_KIND);
    Known *known = remember(layer, path, kind == CHANGE_WAY ? 2 * item.size : 0, error);
    if (!known || kind == CHANGE_KEPT)
        return known != NULL;
    known->is_folder = S_ISDIR(message_number(item, CHANGE_MODE));
    known->is_saved_file = S_ISREG(message_number(item, CHANGE_MODE));
    known->is_listed = known->is_folder && message_number(item, CHANGE_IS_LISTED);
    if (kind == CHANGE_WAY) {
        buffer_append(&known->unwritten, item.data, item.size);
        return true;
    }
    int64_t size = message_number(item, CHANGE_SIZE);
    return spool_check_size(size, layer->spool->limit, error) && write_folders_above(layer, path, error) &&
           tar_begin_entry(layer->writer, item, error) &&
           change_reader_pass_on(reader, size, tar_write, layer->writer, error);
}

static bool take_items(Layer *layer, ChangeReader *reader, GError **error)
{
    for (Bytes item = {0}; change_reader_next(reader, &item, error);) {
        int64_t kind = message_number(item, CHANGE_KIND);
        if (kind == CHANGE_END)
            return true;
        if (kind == CHANGE_NOTE)
            errand_note(message_text(item, CHANGE_TEXT));
        else if (!take_item(layer, reader, item, error))
            return false;
    }
    return false;
}

Layer *layer_read(ChangeReader *reader, bool is_compressed, int64_t limit, GError **error)
{
    g_autoptr(Layer) layer = g_new0(Layer, 1);
    layer->known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, known_free);
    crypto_hash_sha256_init(&layer->hash);
    layer->deflation = is_compressed ? g_new0(z_stream, 1) : NULL;
    if (is_compressed && deflateInit2(layer->deflation, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
                                      DEFLATE_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    layer->spool = spool_new(limit, error);
    layer->writer = layer->spool ? tar_writer_new(take_archive, layer, error) : NULL;
    return layer->writer && take_items(layer, reader, error) ? g_steal_pointer(&layer) : NULL;
}

static bool write_whiteout(Layer *layer, const char *path, GError **error)
{
    const char *name = last_part(path);
    if (g_str_has_prefix(name, WHITEOUT_PREFIX))
        return true;
    g_autofree char *whiteout = g_strdup_printf("%.*s" WHITEOUT_PREFIX "%s", (int)(name - path), path, name);
    return remember(layer, path, 0, error) && write_folders_above(layer, path, error) &&
           tar_begin_file(layer->writer, whiteout, 0, error);
}

/* An archive need not name the folders that its paths lead through, so those are compared too. */
bool layer_compare(Layer *layer, const char *path, GError **error)
{
    const Known *folder = g_hash_table_lookup(layer->known, "");
    for (const char *rest = path; folder && folder->is_folder && *rest; rest += *rest == '/') {
        rest += strcspn(rest, "/");
        g_autofree char *part = g_strndup(path, (size_t)(rest - path));
        const Known *known = g_hash_table_lookup(layer->known, part);
        if (!known && folder->is_listed)
            return write_whiteout(layer, part, error);
        folder = known;
    }
    return true;
}

bool layer_finish(Layer *layer, FinishedLayer *ret_finished, GError **error)
{
    if (!tar_finish(layer->writer, error) ||
        (layer->deflation && !compress_piece(layer, (Bytes){0}, Z_FINISH, error)))
        return false;
    layer->plain_digest = digest_finish(&layer->hash);
    *ret_finished = (FinishedLayer){layer->spool->whole, layer->plain_digest, layer->plain_size};
    return true;
}
