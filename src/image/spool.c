#include "image/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "wire/descriptor.h"

enum {
    PIECE_SIZE = 128 * 1024,
    DOCUMENT_LIMIT = 8 * 1024 * 1024,
    DIGEST_DIGITS = 2 * crypto_hash_sha256_BYTES,
};

static const char *spool_folder(void)
{
    const char *named = g_getenv("TMPDIR");
    return named && *named ? named : "/var/tmp";
}

static bool fail_to_write(GError **error)
{
    error_set_errno(error, errno, "write in %s, which the server's TMPDIR can replace", spool_folder());
    return false;
}

Spool *spool_new(int64_t limit, GError **error)
{
    g_autofree char *path = g_build_filename(spool_folder(), "stoker-image-XXXXXX", NULL);
    int file = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (file < 0) {
        fail_to_write(error);
        return NULL;
    }
    (void)unlink(path);
    return g_memdup2(&(Spool){{.file = file}, limit}, sizeof(Spool));
}

void spool_free(Spool *spool)
{
    if (spool)
        descriptor_close(&spool->whole.file);
    g_free(spool);
}

bool spool_check_size(int64_t size, int64_t limit, GError **error)
{
    if (size <= limit)
        return true;
    g_autofree char *shown = size_describe(limit);
    return error_set(
        error, ERROR_TOO_LARGE,
        "it is past the limit of %s; keep data in /userhome or a mount, or have `images.max_size` "
        "raised",
        shown);
}

bool spool_write(void *data, Bytes piece, GError **error)
{
    Spool *spool = data;
    spool->whole.size += (int64_t)piece.size;
    return spool_check_size(spool->whole.size, spool->limit, error) &&
           (write_all(spool->whole.file, piece) || fail_to_write(error));
}

bool region_read(Region region, Sink sink, void *data, GError **error)
{
    g_autofree uint8_t *piece = g_malloc(PIECE_SIZE);
    for (int64_t done = 0; done < region.size;) {
        size_t wanted = (size_t)MIN(region.size - done, PIECE_SIZE);
        ssize_t count = pread(region.file, piece, wanted, region.offset + done);
        if (count <= 0)
            return error_set_errno(error, count < 0 ? errno : EIO, "read from %s", spool_folder());
        if (!sink(data, (Bytes){piece, (size_t)count}, error))
            return false;
        done += count;
    }
    return true;
}

bool document_append(void *buffer, Bytes piece, GError **error)
{
    buffer_append(buffer, piece.data, piece.size);
    return ((Buffer *)buffer)->size <= DOCUMENT_LIMIT ||
           error_set(error, ERROR_TOO_LARGE, "a description of the image has more than %d bytes",
                     DOCUMENT_LIMIT);
}

static bool add_to_hash(void *state, Bytes piece, GError **error G_GNUC_UNUSED)
{
    crypto_hash_sha256_update(state, piece.data, piece.size);
    return true;
}

char *region_digest(Region region, GError **error)
{
    crypto_hash_sha256_state state;
    crypto_hash_sha256_init(&state);
    return region_read(region, add_to_hash, &state, error) ? digest_finish(&state) : NULL;
}

char *digest_finish(crypto_hash_sha256_state *state)
{
    uint8_t hash[crypto_hash_sha256_BYTES];
    char digits[DIGEST_DIGITS + 1];
    crypto_hash_sha256_final(state, hash);
    return g_strconcat(DIGEST_PREFIX, sodium_bin2hex(digits, sizeof digits, hash, sizeof hash), NULL);
}

char *digest_of(Bytes bytes)
{
    crypto_hash_sha256_state state;
    crypto_hash_sha256_init(&state);
    crypto_hash_sha256_update(&state, bytes.data, bytes.size);
    return digest_finish(&state);
}

bool digest_is_valid(const char *text)
{
    const char *digits = text && g_str_has_prefix(text, DIGEST_PREFIX) ? text + strlen(DIGEST_PREFIX) : "";
    return strspn(digits, "0123456789abcdef") == DIGEST_DIGITS && !digits[DIGEST_DIGITS];
}
