/* One page of a folder. However large that is, only twice the page's names are in memory. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/home/actions.h"
#include "runner/home/place.h"
#include "runner/serve/helper.h"
#include "wire/home_files.h"
#include "wire/manifest.h"
#include "wire/message.h"
#include "wire/partial.h"
#include "wire/record.h"

typedef struct Page {
    char **names;
    size_t count;
    size_t limit;
    bool has_more;
} Page;

static int compare_names(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

static void page_cut(Page *page, size_t count)
{
    qsort(page->names, page->count, sizeof *page->names, compare_names);
    page->has_more |= page->count > count;
    while (page->count > count)
        free(page->names[--page->count]);
}

static void page_clear(Page *page)
{
    page_cut(page, 0);
    free(page->names);
}

/* Leaves errno 0 at the folder's end. */
static const struct dirent *read_next(DIR *folder)
{
    errno = 0;
    return folder_next(folder);
}

static bool page_fill(Page *page, DIR *folder, const char *after)
{
    for (const struct dirent *entry; (entry = read_next(folder));) {
        const char *name = entry->d_name;
        if (strcmp(name, after) <= 0 || (page->has_more && strcmp(name, page->names[page->limit - 1]) > 0))
            continue;
        page->names[page->count++] = text_format("%s", name);
        if (page->count == 2 * page->limit)
            page_cut(page, page->limit);
    }
    if (errno != 0)
        return false;
    page_cut(page, page->limit);
    return true;
}

/* What is neither a file, a folder nor a link has no kind. */
static bool add_entry(Buffer *records, int folder, const char *name)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    ManifestEntry entry = {.path = name, .mode = status.st_mode & 0777, .modified = file_modified(&status)};
    char target[PATH_MAX] = "";
    if (S_ISREG(status.st_mode)) {
        entry.kind = ENTRY_FILE;
        entry.size = status.st_size;
    } else if (S_ISDIR(status.st_mode)) {
        entry.kind = ENTRY_FOLDER;
    } else if (readlinkat(folder, name, target, sizeof target - 1) > 0) {
        entry.kind = ENTRY_LINK;
        entry.content = target;
    }
    AUTO_BUFFER message = {0};
    entry_encode(&message, &entry);
    message_add_text(&message, HOME_VERSION, file_version(&status).text);
    record_append(records, buffer_bytes(&message));
    return true;
}

/* An entry that has gone meanwhile is left out. On failure errno is set. */
static bool add_page(Buffer *records, Buffer *reply, DIR *folder, size_t limit, const char *after)
{
    __attribute__((cleanup(page_clear)))
    Page page = {checked_realloc(NULL, 2 * limit * sizeof(char *)), .limit = limit};
    if (!page_fill(&page, folder, after))
        return false;
    for (size_t index = 0; index < page.count; index++) {
        if (!add_entry(records, dirfd(folder), page.names[index]) && errno != ENOENT)
            return false;
    }
    message_add_text(reply, REPLY_TEXT, page.has_more ? page.names[limit - 1] : NULL);
    return true;
}

bool list_home(Bytes request, Buffer *reply, Failure *failure)
{
    const char *name = message_text(request, REQUEST_NAME);
    AUTO_PLACE place = PLACE_INIT;
    AUTO_BUFFER records = {0};
    if (!place_find(&place, request, name, PLACE_FOLLOW, failure))
        return false;
    if (!add_entry(&records, place.folder, place.name))
        return place_fail(failure, errno, "find", request, name);

    size_t limit = (size_t)message_number(request, HOME_LIMIT);
    if (limit > HOME_PAGE_LIMIT)
        return place_fail(failure, E2BIG, "list", request, name);
    AUTO_FOLDER DIR *folder = limit > 0 ? folder_open(place.folder, place.name) : NULL;
    bool is_listed = folder ? add_page(&records, reply, folder, limit, message_text(request, HOME_AFTER))
                            : limit == 0 || errno == ENOTDIR;
    if (!is_listed)
        return place_fail(failure, errno, "list", request, name);
    return helper_send(buffer_bytes(&records), failure);
}
