/* Reading and writing a file of the home, either of which can be resumed. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "runner/home/actions.h"
#include "runner/home/place.h"
#include "runner/serve/helper.h"
#include "wire/home_files.h"
#include "wire/message.h"
#include "wire/partial.h"

static bool check_version(int file, Bytes request, Failure *failure)
{
    struct stat status;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
        strcmp(file_version(&status).text, message_text(request, HOME_VERSION)) == 0)
        return true;
    return place_refuse(failure, ESTALE, request, message_text(request, REQUEST_NAME),
                        "changed while it was being read");
}

bool read_home_file(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    const char *name = message_text(request, REQUEST_NAME);
    AUTO_PLACE place = PLACE_INIT;
    if (!place_find(&place, request, name, PLACE_FOLLOW, failure))
        return false;
    AUTO_CLOSE int file =
        openat(place.folder, place.name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file < 0)
        return place_fail(failure, errno, "read", request, name);
    int64_t offset = message_number(request, REQUEST_OFFSET);
    for (int64_t left = message_number(request, HOME_LIMIT); left > 0;) {
        uint8_t piece[LINK_CHUNK];
        ssize_t count = pread(file, piece, left < LINK_CHUNK ? (size_t)left : LINK_CHUNK, offset);
        int code = count < 0 ? errno : ENODATA;
        if (!check_version(file, request, failure))
            return false;
        if (count <= 0)
            return place_fail(failure, code, "read", request, name);
        if (!helper_send((Bytes){piece, (size_t)count}, failure))
            return false;
        offset += count;
        left -= count;
    }
    return true;
}

bool find_partial_file(Bytes request, Buffer *reply, Failure *failure)
{
    AUTO_PLACE place = PLACE_INIT;
    if (!place_find(&place, request, message_text(request, REQUEST_NAME), 0, failure))
        return failure->code == ENOENT;
    message_add_number(reply, REPLY_SIZE,
                       partial_size(place.folder, place.name, message_text(request, HOME_VERSION)));
    return true;
}

static bool begin_partial(Partial *partial, const Place *place, Bytes request, Failure *failure)
{
    const char *name = message_text(request, REQUEST_NAME);
    int64_t offset = message_number(request, REQUEST_OFFSET);
    struct stat status;
    if (fstatat(place->folder, place->name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        if (S_ISDIR(status.st_mode))
            return place_refuse(failure, EISDIR, request, name, "is a folder; choose another name");
    } else if (errno != ENOENT) {
        return place_fail(failure, errno, "write", request, name);
    }
    if (!partial_open(partial, place->folder, place->name, message_text(request, HOME_VERSION)))
        return errno == EBUSY ? place_refuse(failure, EBUSY, request, name, "is being uploaded already")
                              : place_fail(failure, errno, "write", request, name);
    if (offset > partial->size)
        return place_refuse(failure, ESTALE, request, name,
                            "has not arrived up to that offset; ask how much has, and go on from there");
    /* More may have trickled in from an earlier request since the client asked. */
    return offset == partial->size || partial_cut(partial, offset) ||
           place_fail(failure, errno, "write", request, name);
}

/* On failure errno is set. */
static bool take_input(Partial *partial, int64_t size)
{
    uint8_t piece[LINK_WINDOW];
    (void)signal(SIGXFSZ, SIG_IGN);
    for (ssize_t count; (count = read(STDIN_FILENO, piece, sizeof piece)) > 0;) {
        errno = EFBIG;
        if (count > size - partial->size)
            return false;
        partial->size += count;
        if (!write_all(partial->file, (Bytes){piece, (size_t)count}))
            return false;
    }
    return true;
}

bool write_home_file(Bytes request, Buffer *reply, Failure *failure)
{
    const char *name = message_text(request, REQUEST_NAME);
    int64_t size = message_number(request, HOME_LIMIT);
    int mode = message_has(request, HOME_MODE) ? (int)message_number(request, HOME_MODE) : -1;
    AUTO_PLACE place = PLACE_INIT;
    AUTO_PARTIAL partial = PARTIAL_INIT;
    if (!place_find(&place, request, name, PLACE_MAKE_FOLDERS, failure) ||
        !begin_partial(&partial, &place, request, failure))
        return false;
    bool is_taken = take_input(&partial, size);
    bool is_whole = is_taken && partial.size == size;
    if (is_whole && partial_finish(&partial, mode, message_number(request, HOME_MODIFIED))) {
        message_add_number(reply, REPLY_SIZE, size);
        return true;
    }
    int code = errno;
    if (!message_has(request, HOME_VERSION))
        (void)partial_cut(&partial, 0);
    message_add_number(reply, REPLY_SIZE, partial.size);
    return (is_taken && !is_whole) || place_fail(failure, code, "write", request, name);
}
