#include "runner/home/place.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/serve/operations.h"
#include "wire/home_files.h"
#include "wire/message.h"

enum {
    DEPTH_LIMIT = 256,
    LINK_LIMIT = 40,
};

typedef struct Walk {
    Bytes request;
    PlaceFlag flags;
    int folders[DEPTH_LIMIT]; /* from the top to where it is */
    size_t depth;
    int links;
    char *way;
    const char *rest; /* of the way */
} Walk;

void place_clear(Place *place)
{
    descriptor_clear(&place->folder);
    memory_clear(&place->name);
}

bool place_fail(Failure *failure, int code, const char *verb, Bytes request, const char *name)
{
    return fail(failure, code, "cannot %s %s%s%s", verb, message_text(request, HOME_ALIAS), *name ? "/" : "",
                name);
}

bool place_refuse(Failure *failure, int code, Bytes request, const char *name, const char *reason)
{
    (void)fail(failure, 0, "%s%s%s %s", message_text(request, HOME_ALIAS), *name ? "/" : "", name, reason);
    failure->code = code;
    return false;
}

static void climb_to(Walk *walk, size_t depth)
{
    while (walk->depth > depth)
        descriptor_clear(&walk->folders[--walk->depth]);
}

static void walk_clear(Walk *walk)
{
    climb_to(walk, 0);
    memory_clear(&walk->way);
}

static int present_folder(const Walk *walk)
{
    return walk->folders[walk->depth - 1];
}

static const char *after_folder(const char *path, const char *folder)
{
    size_t length = folder ? strlen(folder) : 0;
    bool is_below =
        length > 0 && strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
    return is_below ? path + length : NULL;
}

/* What an absolute path has after the top, by any of that one's names; or NULL. */
static const char *after_top(const Walk *walk, const char *path)
{
    const char *top = message_text(walk->request, REQUEST_PATH);
    AUTO_FREE char *real = realpath(top, NULL);
    const char *names[] = {top, real, message_text(walk->request, HOME_ALIAS)};
    const char *rest = NULL;
    for (size_t index = 0; !rest && index < sizeof names / sizeof *names; index++)
        rest = after_folder(path, names[index]);
    return rest;
}

/* This and the next two return an errno value, or 0. */
static int take_link(Walk *walk, const char *target)
{
    if (++walk->links > LINK_LIMIT)
        return ELOOP;
    if (*target == '/') {
        target = after_top(walk, target);
        climb_to(walk, 1);
    }
    if (!target)
        return EXDEV;
    char *way = text_format("%s%s", target, walk->rest);
    free(walk->way);
    walk->rest = walk->way = way;
    return 0;
}

static int enter(Walk *walk, const char *part)
{
    const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    if (walk->depth == DEPTH_LIMIT)
        return ENAMETOOLONG;
    int folder = openat(present_folder(walk), part, flags);
    if (folder < 0 && errno == ENOENT && (walk->flags & PLACE_MAKE_FOLDERS) &&
        (mkdirat(present_folder(walk), part, 0777) == 0 || errno == EEXIST))
        folder = openat(present_folder(walk), part, flags);
    if (folder < 0)
        return errno;
    walk->folders[walk->depth++] = folder;
    return 0;
}

/* Sets the place's name once it has arrived. */
static int step(Walk *walk, Place *place)
{
    const char *start = walk->rest + strspn(walk->rest, "/");
    walk->rest = start + strcspn(start, "/");
    AUTO_FREE char *part = text_format("%.*s", (int)(walk->rest - start), start);
    bool is_last = !walk->rest[strspn(walk->rest, "/")];
    if (strcmp(part, "..") == 0) {
        climb_to(walk, walk->depth - 1);
        return walk->depth > 0 ? 0 : EXDEV;
    }
    char target[PATH_MAX] = "";
    if ((!is_last || (walk->flags & PLACE_FOLLOW)) &&
        readlinkat(present_folder(walk), part, target, sizeof target - 1) > 0)
        return take_link(walk, target);
    if (!is_last)
        return strcmp(part, ".") == 0 ? 0 : enter(walk, part);
    *place = (Place){walk->folders[--walk->depth], text_format("%s", *part ? part : ".")};
    return 0;
}

static int open_top(Bytes request, Failure *failure)
{
    const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
    const char *path = message_text(request, REQUEST_PATH);
    int top = open(path, flags);
    if (top < 0 && errno == ENOENT && message_number(request, HOME_MAKE_TOP)) {
        if (!make_folders(path, PRIVATE_FOLDER_MODE, failure))
            return -1;
        top = open(path, flags);
    }
    if (top < 0)
        (void)fail(failure, errno, "cannot open %s, which is %s", path, message_text(request, HOME_ALIAS));
    return top;
}

bool place_find(Place *place, Bytes request, const char *name, PlaceFlag flags, Failure *failure)
{
    __attribute__((cleanup(walk_clear)))
    Walk walk = {request, flags, {open_top(request, failure)}, .depth = 1, .rest = name};
    if (present_folder(&walk) < 0)
        return false;
    int code = 0;
    while (code == 0 && !place->name)
        code = step(&walk, place);
    if (code == EXDEV)
        return place_refuse(failure, code, request, name, "leads outside by a symbolic link");
    return code == 0 || place_fail(failure, code, "reach", request, name);
}
