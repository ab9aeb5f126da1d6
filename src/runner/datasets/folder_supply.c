/* A dataset that is a folder, or a file, which the node can read. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "runner/datasets/parallel.h"
#include "runner/datasets/stager.h"
#include "runner/system/files.h"
#include "wire/message.h"

typedef struct Filling {
    const char *source;
    int top;
    Copy *copy;
} Filling;

/* In a container the source is mounted under another name. */
static bool list(Stager *stager, Listing *listing, Failure *failure)
{
    const char *origin = message_text(stager->dataset, DATASET_ORIGIN);
    const char *last_part = strrchr(origin, '/') ? strrchr(origin, '/') + 1 : origin;
    return listing_scan(listing, stager->source, entry_path_is_valid(last_part) ? last_part : "file",
                        &stager->meter, failure);
}

static bool fail_to_read(const Filling *filling, Piece piece, Failure *failure)
{
    bool is_one_file = listing_file_name(filling->copy->listing);
    return fail(failure, errno == ENOENT ? ESTALE : errno, "cannot read %s%s%s", filling->source,
                is_one_file ? "" : "/", is_one_file ? "" : piece.entry->path);
}

static int open_source(const Filling *filling, Piece piece)
{
    const int flags = O_RDONLY | O_NOCTTY | O_CLOEXEC;
    if (listing_file_name(filling->copy->listing))
        return open(filling->source, flags);
    return openat(filling->top, piece.entry->path, flags | O_NOFOLLOW);
}

static bool copy_one_piece(void *context, size_t number, uint8_t *block, Failure *failure)
{
    const Filling *filling = context;
    Copy *copy = filling->copy;
    if (copy->sums[number])
        return true;
    Piece piece = copy_piece(copy, number);
    AUTO_CLOSE int source = open_source(filling, piece);
    if (source < 0)
        return fail_to_read(filling, piece, failure);
    AUTO_CLOSE int target = copy_open_piece(copy, piece, failure);
    if (target < 0)
        return false;
    bool write_failed = false;
    uint64_t sum = piece_read(piece, source, target, block, &write_failed);
    struct stat status;
    if (sum == 0 || fstat(source, &status) != 0)
        return write_failed ? copy_fail_to_write(copy, piece, failure)
                            : fail_to_read(filling, piece, failure);
    if (!entry_is_unchanged(piece.entry, &status))
        return fail(failure, ESTALE, "%s has changed", piece.entry->path);
    return copy_record_piece(copy, piece, &target, sum, failure);
}

static bool fill(Stager *stager, Copy *copy, Failure *failure)
{
    AUTO_CLOSE int top = open(stager->source, O_PATH | O_CLOEXEC);
    if (top < 0)
        return fail(failure, errno, "cannot read %s", stager->source);
    return parallel_run(copy_piece_count(copy), copy_one_piece, &(Filling){stager->source, top, copy},
                        &stager->meter, failure);
}

static bool sleep_for(int milliseconds, Failure *failure)
{
    (void)failure;
    (void)poll(NULL, 0, milliseconds);
    return true;
}

const Supply folder_supply = {list, fill, sleep_for};
