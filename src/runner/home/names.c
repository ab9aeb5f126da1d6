/* Making, moving and removing things in the home. A link at the end of a name is itself what is meant. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/home/actions.h"
#include "runner/home/place.h"
#include "wire/home_files.h"
#include "wire/message.h"

/* 0 if there is nothing. */
static mode_t mode_at(const Place *place)
{
    struct stat status;
    return fstatat(place->folder, place->name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_mode : 0;
}

static bool make_folder(const Place *place)
{
    return S_ISDIR(mode_at(place)) || mkdirat(place->folder, place->name, 0777) == 0;
}

static bool make_link(const Place *place, const char *target)
{
    if (S_ISLNK(mode_at(place)))
        (void)unlinkat(place->folder, place->name, 0);
    return symlinkat(target, place->folder, place->name) == 0;
}

bool make_in_home(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    const char *name = message_text(request, REQUEST_NAME);
    const char *target = message_optional_text(request, REQUEST_TARGET);
    AUTO_PLACE place = PLACE_INIT;
    if (!place_find(&place, request, name, PLACE_MAKE_FOLDERS | (target ? 0 : PLACE_FOLLOW), failure))
        return false;
    bool is_made = target ? make_link(&place, target) : make_folder(&place);
    return is_made || place_fail(failure, errno, "make", request, name);
}

bool move_in_home(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    const char *name = message_text(request, REQUEST_NAME);
    const char *new_name = message_text(request, REQUEST_TARGET);
    AUTO_PLACE from = PLACE_INIT;
    AUTO_PLACE to = PLACE_INIT;
    if (!place_find(&from, request, name, 0, failure))
        return false;
    if (!mode_at(&from))
        return place_fail(failure, errno, "move", request, name);
    if (!place_find(&to, request, new_name, PLACE_MAKE_FOLDERS, failure))
        return false;
    if (mode_at(&to))
        return place_refuse(failure, EEXIST, request, new_name, "exists; remove it, or choose another name");
    return renameat(from.folder, from.name, to.folder, to.name) == 0 ||
           place_fail(failure, errno, "move", request, name);
}

bool remove_from_home(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    const char *name = message_text(request, REQUEST_NAME);
    AUTO_PLACE place = PLACE_INIT;
    if (!place_find(&place, request, name, 0, failure))
        return false;
    if (unlinkat(place.folder, place.name, S_ISDIR(mode_at(&place)) ? AT_REMOVEDIR : 0) == 0)
        return true;
    if (errno != ENOTEMPTY && errno != EEXIST)
        return place_fail(failure, errno, "remove", request, name);
    if (!message_number(request, HOME_RECURSIVE))
        return place_refuse(failure, ENOTEMPTY, request, name, "is not empty; -r removes all that is in it");
    if (fchdir(place.folder) != 0)
        return place_fail(failure, errno, "remove", request, name);
    return remove_tree(place.name, NULL, failure) ||
           place_fail(failure, failure->code, "remove", request, name);
}
