#include "runner/datasets/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/datasets/parallel.h"
#include "runner/system/files.h"

enum {
    DISK_BLOCK = 4096,
    NANOSECONDS = 1000 * 1000 * 1000,
    /* Syncing a whole disk waits for others' writes too, so up to so many pieces are synced one by one. */
    FEW_PIECES = 64,
};

typedef struct Inspection {
    const Listing *listing;
    int data;
    Meter *meter;
} Inspection;

static size_t pieces_of(const ManifestEntry *entry)
{
    if (entry->kind != ENTRY_FILE)
        return 0;
    return entry->size == 0 ? 1 : (size_t)((entry->size - 1) / DATASET_PIECE) + 1;
}

static size_t *number_pieces(const Listing *listing)
{
    size_t *firsts = checked_realloc(NULL, (listing->count + 1) * sizeof *firsts);
    firsts[0] = 0;
    for (size_t index = 0; index < listing->count; index++)
        firsts[index + 1] = firsts[index] + pieces_of(&listing->entries[index]);
    return firsts;
}

size_t copy_piece_count(const Copy *copy)
{
    return copy->first_pieces[copy->listing->count];
}

Piece copy_piece(const Copy *copy, size_t number)
{
    size_t low = 0;
    for (size_t high = copy->listing->count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(copy->first_pieces[middle] <= number ? &low : &high) = middle;
    }
    const ManifestEntry *entry = &copy->listing->entries[low];
    int64_t offset = (int64_t)(number - copy->first_pieces[low]) * DATASET_PIECE;
    int64_t rest = entry->size - offset;
    return (Piece){number, entry, offset, (size_t)(rest < DATASET_PIECE ? rest : DATASET_PIECE)};
}

Demand copy_demand(const Copy *copy, int64_t *ret_bytes_left)
{
    Demand demand = {.size = listing_size(copy->listing)};
    int64_t bytes_left = 0;
    for (size_t number = 0; number < copy_piece_count(copy); number++) {
        if (copy->sums[number])
            continue;
        size_t size = copy_piece(copy, number).size;
        bytes_left += (int64_t)size;
        demand.disk_left += (int64_t)((size + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK);
        demand.files_left++;
    }
    *ret_bytes_left = bytes_left;
    return demand;
}

/* Opening */

/* What the file lacks is zeros. */
static uint64_t *read_sums(int file, size_t count)
{
    size_t size = count * sizeof(uint64_t);
    uint8_t *sums = memset(checked_realloc(NULL, size + 1), 0, size);
    ssize_t step = 0;
    for (size_t done = 0; done < size && (step = pread(file, sums + done, size - done, (off_t)done)) > 0;)
        done += (size_t)step;
    return (void *)sums;
}

static const char *path_in_data(const ManifestEntry *entry)
{
    return *entry->path ? entry->path : ".";
}

static bool fail_at(const Copy *copy, const ManifestEntry *entry, Failure *failure)
{
    return fail(failure, errno, "cannot write %s/" SLOT_DATA_FOLDER "/%s", copy->slot->path, entry->path);
}

static bool lay_out(const Copy *copy, const ManifestEntry *entry)
{
    if (entry->kind == ENTRY_LINK)
        return symlinkat(entry->content, copy->data, entry->path) == 0 || errno == EEXIST;
    return entry->kind != ENTRY_FOLDER || mkdirat(copy->data, path_in_data(entry), 0700) == 0 ||
           (errno == EEXIST && fchmodat(copy->data, path_in_data(entry), 0755, 0) == 0);
}

bool copy_open(Copy *copy, Failure *failure)
{
    const Listing *listing = copy->listing;
    AUTO_FREE char *data_path = path_join(copy->slot->path, SLOT_DATA_FOLDER);
    AUTO_FREE char *sums_path = path_join(copy->slot->path, SLOT_SUMS_FILE);
    AUTO_FREE char *listing_path = path_join(copy->slot->path, SLOT_LISTING_FILE);
    if (!listing_save(listing, listing_path, failure) || !make_folders(data_path, 0700, failure))
        return false;
    copy->first_pieces = number_pieces(listing);
    copy->data = open(data_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    copy->sums_file = open(sums_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (copy->data < 0 || copy->sums_file < 0 || fchmod(copy->data, 0755) != 0 ||
        ftruncate(copy->sums_file, (off_t)(copy_piece_count(copy) * sizeof *copy->sums)) != 0)
        return fail(failure, errno, "cannot write in %s", copy->slot->path);
    copy->sums = read_sums(copy->sums_file, copy_piece_count(copy));
    for (size_t index = 0; index < listing->count; index++) {
        if (!lay_out(copy, &listing->entries[index]))
            return fail_at(copy, &listing->entries[index], failure);
    }
    return true;
}

void copy_clear(Copy *copy)
{
    descriptor_clear(&copy->data);
    descriptor_clear(&copy->sums_file);
    memory_clear(&copy->first_pieces);
    memory_clear(&copy->sums);
}

static bool store_sums(const Copy *copy, size_t first, size_t count)
{
    size_t size = count * sizeof *copy->sums;
    return pwrite(copy->sums_file, copy->sums + first, size, (off_t)(first * sizeof *copy->sums)) ==
           (ssize_t)size;
}

/* Reusing */

static bool are_all_there(const uint64_t *sums, size_t count)
{
    while (count > 0 && sums[count - 1])
        count--;
    return count == 0;
}

static void reuse_file(Copy *copy, size_t index, const Copy *other)
{
    const ManifestEntry *entry = &copy->listing->entries[index];
    size_t first = copy->first_pieces[index];
    size_t count = pieces_of(entry);
    const ManifestEntry *twin =
        count && !copy->sums[first] ? listing_find(other->listing, entry->path) : NULL;
    if (!twin || twin->kind != ENTRY_FILE || twin->size != entry->size || twin->modified != entry->modified ||
        (twin->mode & S_IXUSR) != (entry->mode & S_IXUSR))
        return;
    const uint64_t *sums = other->sums + other->first_pieces[twin - other->listing->entries];
    if (!are_all_there(sums, count) || linkat(other->data, entry->path, copy->data, entry->path, 0) != 0)
        return;
    memcpy(copy->sums + first, sums, count * sizeof *sums);
    (void)store_sums(copy, first, count);
}

void copy_reuse(Copy *copy, const char *other_slot)
{
    AUTO_LISTING listing = {0};
    AUTO_FREE char *listing_path = path_join(other_slot, SLOT_LISTING_FILE);
    AUTO_FREE char *data_path = path_join(other_slot, SLOT_DATA_FOLDER);
    AUTO_FREE char *sums_path = path_join(other_slot, SLOT_SUMS_FILE);
    AUTO_COPY other = {&listing, .data = open(data_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                       .sums_file = open(sums_path, O_RDONLY | O_CLOEXEC)};
    if (other.data < 0 || other.sums_file < 0 || !listing_load(&listing, listing_path))
        return;
    other.first_pieces = number_pieces(&listing);
    other.sums = read_sums(other.sums_file, copy_piece_count(&other));
    meter_begin(copy->meter, "keeping the files that have not changed", 0, 0);
    for (size_t index = 0; index < copy->listing->count; index++) {
        reuse_file(copy, index, &other);
        copy->meter->done++;
        meter_tick(copy->meter);
    }
}

/* Writing */

static bool is_last(Piece piece)
{
    return piece.offset + (int64_t)piece.size == piece.entry->size;
}

bool copy_fail_to_write(const Copy *copy, Piece piece, Failure *failure)
{
    return fail_at(copy, piece.entry, failure);
}

int copy_open_piece(const Copy *copy, Piece piece, Failure *failure)
{
    const char *path = piece.entry->path;
    int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC | (pieces_of(piece.entry) == 1 ? O_TRUNC : 0);
    AUTO_CLOSE int file = openat(copy->data, path, flags, 0600);
    if (file < 0 && errno == EACCES && fchmodat(copy->data, path, 0644, 0) == 0)
        file = openat(copy->data, path, flags, 0600);
    if (file >= 0 && (piece.offset == 0 || lseek(file, piece.offset, SEEK_SET) >= 0))
        return descriptor_take(&file);
    (void)copy_fail_to_write(copy, piece, failure);
    return -1;
}

/* NFS tells of a full disk only when the file is closed. */
bool copy_record_piece(Copy *copy, Piece piece, int *file, uint64_t sum, Failure *failure)
{
    if ((piece.offset > 0 && is_last(piece) && ftruncate(*file, piece.entry->size) != 0) ||
        close(descriptor_take(file)) != 0)
        return copy_fail_to_write(copy, piece, failure);
    copy->sums[piece.number] = sum;
    copy->meter->done += (int64_t)piece.size;
    return store_sums(copy, piece.number, 1) || copy_fail_to_write(copy, piece, failure);
}

static bool read_block(int source, uint8_t *block, size_t size, int64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(source, block + done, size - done, offset + (off_t)done);
        if (count == 0)
            errno = ESTALE;
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

uint64_t piece_read(Piece piece, int source, int target, uint8_t *block, bool *ret_write_failed)
{
    uint64_t sum = 0;
    for (size_t done = 0; sum == 0 || done < piece.size; done += DATASET_BLOCK) {
        Bytes bytes = {block, piece.size - done < DATASET_BLOCK ? piece.size - done : DATASET_BLOCK};
        if (!read_block(source, block, bytes.size, piece.offset + (int64_t)done))
            return 0;
        if (target >= 0 && !write_all(target, bytes)) {
            *ret_write_failed = true;
            return 0;
        }
        sum = dataset_checksum(sum, bytes);
    }
    return sum;
}

/* Verifying */

static bool seal_file(int file, const ManifestEntry *entry)
{
    int64_t modified = entry->modified;
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     {modified / NANOSECONDS, modified > 0 ? modified % NANOSECONDS : 0}};
    return fchmod(file, entry->mode & S_IXUSR ? 0555 : 0444) == 0 && futimens(file, times) == 0;
}

/* Only pages that are on the disk can be dropped, and only then does a read show what the disk has. */
static bool verify_piece(void *context, size_t number, uint8_t *block, Failure *failure)
{
    Copy *copy = context;
    Piece piece = copy_piece(copy, number);
    AUTO_CLOSE int file = openat(copy->data, piece.entry->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (copy_piece_count(copy) <= FEW_PIECES)
        (void)fdatasync(file);
    (void)posix_fadvise(file, piece.offset, (off_t)piece.size, POSIX_FADV_DONTNEED);
    bool is_sound = file >= 0 && piece_read(piece, file, -1, block, NULL) == copy->sums[number] &&
                    (!is_last(piece) || lseek(file, 0, SEEK_END) == piece.entry->size);
    copy->meter->done += (int64_t)piece.size;
    if (!is_sound)
        copy->sums[number] = 0;
    bool is_noted = is_sound ? !is_last(piece) || seal_file(file, piece.entry) : store_sums(copy, number, 1);
    return is_noted || copy_fail_to_write(copy, piece, failure);
}

bool copy_verify(Copy *copy, Failure *failure)
{
    meter_begin(copy->meter, "verifying", 0, listing_size(copy->listing));
    if (copy_piece_count(copy) > FEW_PIECES)
        (void)syncfs(copy->data);
    return parallel_run(copy_piece_count(copy), verify_piece, copy, copy->meter, failure);
}

bool copy_seal(const Copy *copy, Failure *failure)
{
    for (size_t index = 0; index < copy->listing->count; index++) {
        const ManifestEntry *entry = &copy->listing->entries[index];
        if (entry->kind == ENTRY_FOLDER && fchmodat(copy->data, path_in_data(entry), 0555, 0) != 0)
            return fail_at(copy, entry, failure);
    }
    (void)fchmod(copy->data, 0555);
    return true;
}

static bool inspect_entry(void *context, size_t index, uint8_t *block __attribute__((unused)), // NOLINT
                          Failure *failure)
{
    const Inspection *inspection = context;
    const ManifestEntry *entry = &inspection->listing->entries[index];
    struct stat status;
    inspection->meter->done++;
    return (fstatat(inspection->data, path_in_data(entry), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            entry_is_copied(entry, &status)) ||
           fail(failure, 0, "%s is damaged", entry->path);
}

bool copy_is_intact(const Listing *listing, const Slot *slot, Meter *meter)
{
    AUTO_FREE char *path = path_join(slot->path, SLOT_DATA_FOLDER);
    AUTO_CLOSE int data = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    Failure failure;
    meter_begin(meter, "looking at the files of its copy", 0, 0);
    return parallel_run(listing->count, inspect_entry, &(Inspection){listing, data, meter}, meter, &failure);
}
