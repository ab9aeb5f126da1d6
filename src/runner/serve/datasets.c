/* The operations on datasets: list them, drop a cached one, and take one that the server fetches. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "runner/datasets/notes.h"
#include "runner/datasets/stager.h"
#include "runner/serve/helper.h"
#include "runner/serve/operations.h"
#include "runner/system/files.h"
#include "wire/message.h"
#include "wire/partial.h"

static const StagingField shelf_kinds[] = {STAGING_OWN_SHELF, STAGING_COMMON_SHELF, STAGING_RELAY_SHELF};

/* Listing and dropping */

static void list_shared(const char *path, Buffer *reply)
{
    AUTO_FOLDER DIR *folder = opendir(path);
    if (!folder && errno != ENOENT) {
        AUTO_FREE char *text = text_format("cannot read %s: %s", path, strerror(errno));
        message_add_text(reply, REPLY_TEXT, text);
    }
    int count = 0;
    for (const struct dirent *found;
         folder && count < SHARED_DATASET_LIST_LIMIT && (found = folder_next(folder));) {
        struct stat status;
        if (*found->d_name == '.' || fstatat(dirfd(folder), found->d_name, &status, 0) != 0)
            continue;
        bool is_folder = S_ISDIR(status.st_mode);
        size_t field = message_begin(reply, REPLY_SHARED);
        entry_encode(reply, &(ManifestEntry){.kind = is_folder ? ENTRY_FOLDER : ENTRY_FILE,
                                             .path = found->d_name,
                                             .size = is_folder ? 0 : status.st_size,
                                             .modified = file_modified(&status)});
        message_end(reply, field);
        count++;
    }
}

bool list_datasets(Bytes request, Buffer *reply, Failure *failure)
{
    (void)failure;
    Bytes staging = message_bytes(request, REQUEST_STAGING);
    for (size_t index = 0; index < sizeof shelf_kinds / sizeof *shelf_kinds; index++) {
        Shelf shelf = shelf_of(staging, shelf_kinds[index]);
        shelf_describe(&shelf, NULL, reply);
    }
    if (message_has(staging, STAGING_NOTES))
        notes_describe(message_text(staging, STAGING_NOTES), reply);
    if (message_has(request, REQUEST_PATH))
        list_shared(message_text(request, REQUEST_PATH), reply);
    return true;
}

static bool has_slot(const Shelf *shelf, SlotId id)
{
    AUTO_FREE char *path = shelf->folder ? slot_file(shelf, id, "") : NULL;
    return path && access(path, F_OK) == 0;
}

bool drop_dataset(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    Bytes staging = message_bytes(request, REQUEST_STAGING);
    SlotId id;
    if (!slot_id_parse(message_text(request, REQUEST_NAME), &id))
        return fail(failure, ENOENT, "that is no id of a cached dataset");
    if (message_has(request, REQUEST_TARGET))
        return notes_order_drop(message_text(staging, STAGING_NOTES), message_text(request, REQUEST_TARGET),
                                id, failure);
    for (size_t index = 0; index < sizeof shelf_kinds / sizeof *shelf_kinds; index++) {
        Shelf shelf = shelf_of(staging, shelf_kinds[index]);
        if (!has_slot(&shelf, id))
            continue;
        if (shelf.is_read_only)
            return fail(failure, EROFS, "only the server's own account may change the common cache");
        AUTO_CLOSE int guard = shelf_prepare(&shelf, failure) ? shelf_lock(&shelf, failure) : -1;
        return guard >= 0 && slot_remove(&shelf, id, failure);
    }
    return fail(failure, ENOENT, "it is not cached there");
}

/* Fetching */

static bool send_field(FetchField tag, Bytes value, Failure *failure)
{
    AUTO_BUFFER field = {0};
    message_add_bytes(&field, tag, value);
    return helper_send(buffer_bytes(&field), failure);
}

static void tell_progress(const char *text)
{
    (void)send_field(FETCH_PROGRESS, (Bytes){(const uint8_t *)text, strlen(text) + 1}, NULL);
}

static bool take_failure(Bytes report, Failure *failure)
{
    (void)fail(failure, 0, "%s", message_text(report, FAILURE_TEXT));
    if (message_number(report, FAILURE_SOURCE_CHANGED))
        failure->code = ESTALE;
    else if (message_number(report, FAILURE_MAY_PASS))
        failure->code = EAGAIN;
    return false;
}

typedef bool Taker(void *context, Bytes value, Failure *failure);

static bool take_answer(FetchField question, Taker *take, void *context, Failure *failure)
{
    if (!send_field(question, (Bytes){0}, failure))
        return false;
    AUTO_BUFFER value = {0};
    for (unsigned tag; fetch_field_read(STDIN_FILENO, &tag, &value);) {
        if (tag == FETCH_DONE)
            return true;
        if (tag == FETCH_FAILURE)
            return take_failure(buffer_bytes(&value), failure);
        if (!take(context, buffer_bytes(&value), failure))
            return false;
    }
    return fail(failure, EAGAIN, "the process that fetches it has ended");
}

static bool take_entry(void *listing, Bytes value, Failure *failure)
{
    ManifestEntry entry = entry_decode(value);
    entry.content = NULL;
    bool is_valid = entry.kind == ENTRY_FOLDER ? !*entry.path || entry_path_is_valid(entry.path)
                                               : entry.kind == ENTRY_FILE && entry_path_is_valid(entry.path);
    return is_valid && entry.size >= 0 ? listing_add(listing, entry, failure)
                                       : fail(failure, 0, "its list of objects is damaged");
}

static bool list_objects(Stager *stager, Listing *listing, Failure *failure)
{
    (void)stager;
    return take_answer(FETCH_LIST, take_entry, listing, failure) &&
           (listing->count > 0 || fail(failure, 0, "its list of objects is empty"));
}

/* The checksum is the sender's, so verifying the copy covers the way here too. */
static bool take_piece(void *context, Bytes value, Failure *failure)
{
    Copy *copy = context;
    size_t number = (size_t)message_number(value, PIECE_NUMBER);
    Bytes content = message_bytes(value, PIECE_CONTENT);
    if (number >= copy_piece_count(copy) || content.size != copy_piece(copy, number).size)
        return fail(failure, 0, "a piece of it came that was not asked for");
    Piece piece = copy_piece(copy, number);
    AUTO_CLOSE int file = copy_open_piece(copy, piece, failure);
    if (file < 0)
        return false;
    if (!write_all(file, content))
        return copy_fail_to_write(copy, piece, failure);
    meter_tick(copy->meter);
    return copy_record_piece(copy, piece, &file, (uint64_t)message_number(value, PIECE_CHECKSUM), failure);
}

static bool fetch_pieces(Stager *stager, Copy *copy, Failure *failure)
{
    (void)stager;
    AUTO_BUFFER wants = {0};
    for (size_t number = 0; number < copy_piece_count(copy); number++) {
        if (copy->sums[number])
            continue;
        Piece piece = copy_piece(copy, number);
        size_t want = message_begin(&wants, FETCH_WANT);
        message_add_number(&wants, PIECE_NUMBER, (int64_t)number);
        message_add_number(&wants, PIECE_ENTRY, piece.entry - copy->listing->entries);
        message_add_number(&wants, PIECE_OFFSET, piece.offset);
        message_end(&wants, want);
    }
    return helper_send(buffer_bytes(&wants), failure) && take_answer(FETCH_GO, take_piece, copy, failure);
}

bool fetch_dataset(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    static const Supply supply = {list_objects, fetch_pieces, helper_sleep};
    Bytes staging = message_bytes(request, REQUEST_STAGING);
    Shelf shelf = shelf_for_fetching(staging);
    if (!shelf.folder)
        return fail(failure, EINVAL, "the request names no cache");
    Stager stager = stager_for(message_bytes(staging, STAGING_DATASET), &supply, shelf, tell_progress);
    AUTO_SLOT slot = {0};
    return stager_obtain(&stager, &slot, failure) &&
           slot_pin(&slot, message_text(staging, STAGING_PIN), message_number(staging, STAGING_PIN_TIME),
                    failure);
}
