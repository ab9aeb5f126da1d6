/* Tells what a job made in its folder from what was unpacked there, to list the one or remove the other.
 * Both walk the folder in the same way, so that nothing a listing would show can be pruned. */
#include "runner/serve/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/serve/helper.h"
#include "runner/serve/operations.h"
#include "runner/system/files.h"
#include "wire/message.h"
#include "wire/partial.h"
#include "wire/record.h"

typedef enum Finding {
    FOUND_CHANGE,
    FOUND_LEFT_OUT, /* skipped, unchanged, or neither file, link nor folder */
    FOUND_FOLDER,   /* reported after all that is in it */
} Finding;

typedef struct Survey Survey;

/* `parent` is the open folder that holds the entry. */
typedef bool Visitor(Survey *survey, int parent, const ManifestEntry *entry, Finding finding,
                     Failure *failure);

struct Survey {
    Bytes request;
    const char *root;
    Manifest manifest;
    Visitor *visit;
    ChangeHandler *handle;
    void *context;
    int64_t kept;
};

static bool is_skipped(const Survey *survey, const char *name)
{
    MESSAGE_FOREACH(field, survey->request, REQUEST_SKIP) {
        const char *skipped = field_text(field);
        if (skipped && strcmp(skipped, name) == 0)
            return true;
    }
    return false;
}

static bool is_unchanged(const Survey *survey, const ManifestEntry *entry)
{
    const ManifestEntry *packed = manifest_find(&survey->manifest, entry->path);
    if (!packed || packed->kind != entry->kind)
        return false;
    if (entry->kind == ENTRY_LINK)
        return strcmp(packed->content, entry->content) == 0;
    return packed->size == entry->size && packed->modified == entry->modified;
}

static ManifestEntry describe(const char *path, const struct stat *status)
{
    ManifestEntry entry = {
        .path = path,
        .mode = status->st_mode & 0777,
        .size = status->st_size,
        .modified = file_modified(status),
        .inode = (int64_t)status->st_ino,
    };
    if (S_ISREG(status->st_mode))
        entry.kind = ENTRY_FILE;
    else if (S_ISDIR(status->st_mode))
        entry.kind = ENTRY_FOLDER;
    else if (S_ISLNK(status->st_mode))
        entry.kind = ENTRY_LINK;
    return entry;
}

/* The job may still be running, so what has vanished is no failure. */
static bool tolerate_missing(const Survey *survey, const char *path, Failure *failure)
{
    return errno == ENOENT || fail(failure, errno, "cannot read %s/%s", survey->root, path);
}

static bool survey_folder(Survey *survey, int parent, const char *name, const char *path, Failure *failure);

static bool survey_entry(Survey *survey, int parent, const char *name, const char *path, Failure *failure)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return tolerate_missing(survey, path, failure);
    ManifestEntry entry = describe(path, &status);
    if (!entry.kind || is_skipped(survey, name))
        return survey->visit(survey, parent, &entry, FOUND_LEFT_OUT, failure);
    if (!entry_path_is_valid(path))
        return fail(failure, ENAMETOOLONG, "a path in %s is over %d bytes or %d folders deep: %.200s",
                    survey->root, ENTRY_PATH_LIMIT, ENTRY_DEPTH_LIMIT, path);
    if (entry.kind == ENTRY_FOLDER)
        return survey_folder(survey, parent, name, path, failure) &&
               survey->visit(survey, parent, &entry, FOUND_FOLDER, failure);

    char target[PATH_MAX + 1];
    if (entry.kind == ENTRY_LINK) {
        ssize_t length = readlinkat(parent, name, target, PATH_MAX);
        if (length < 0)
            return tolerate_missing(survey, path, failure);
        target[length] = '\0';
        entry.content = target;
    }
    Finding finding = is_unchanged(survey, &entry) ? FOUND_LEFT_OUT : FOUND_CHANGE;
    return survey->visit(survey, parent, &entry, finding, failure);
}

/* `path` leads from the root to the folder, and is "" for the root itself. */
static bool survey_folder(Survey *survey, int parent, const char *name, const char *path, Failure *failure)
{
    AUTO_FOLDER DIR *folder = folder_open(parent, name);
    if (!folder)
        return tolerate_missing(survey, path, failure);
    for (struct dirent *child; (child = folder_next(folder));) {
        AUTO_FREE char *child_path = text_format("%s%s%s", path, *path ? "/" : "", child->d_name);
        if (!survey_entry(survey, dirfd(folder), child->d_name, child_path, failure))
            return false;
    }
    return true;
}

/* Without a manifest every file counts as the job's, which loses nothing. */
static bool load_manifest(const char *path, Buffer *bytes, Manifest *ret_manifest, Failure *failure)
{
    if (!read_file(path, MANIFEST_SIZE_LIMIT, bytes, failure))
        return failure->code == ENOENT;
    const char *fault = manifest_read(buffer_bytes(bytes), ret_manifest);
    return !fault || fail(failure, EINVAL, "the manifest %s is damaged: %s", path, fault);
}

static bool run_survey(Survey *survey, Failure *failure)
{
    AUTO_BUFFER bytes = {0};
    survey->root = message_text(survey->request, REQUEST_PATH);
    if (!load_manifest(message_text(survey->request, REQUEST_MANIFEST), &bytes, &survey->manifest, failure))
        return false;
    bool surveyed = survey_folder(survey, AT_FDCWD, survey->root, "", failure);
    manifest_clear(&survey->manifest);
    return surveyed;
}

static bool pass_on_change(Survey *survey, int parent, const ManifestEntry *entry, Finding finding,
                           Failure *failure)
{
    return finding != FOUND_CHANGE || survey->handle(survey->context, parent, entry, failure);
}

bool survey_changes(Bytes request, ChangeHandler *handle, void *context, Failure *failure)
{
    Survey survey = {.request = request, .visit = pass_on_change, .handle = handle, .context = context};
    return run_survey(&survey, failure);
}

static bool send_listing(Buffer *listing, Failure *failure)
{
    bool sent = helper_send(buffer_bytes(listing), failure);
    buffer_clear(listing);
    return sent;
}

static bool list_entry(void *context, int parent, const ManifestEntry *entry, Failure *failure)
{
    (void)parent;
    Buffer *listing = context;
    AUTO_BUFFER message = {0};
    entry_encode(&message, entry);
    record_append(listing, buffer_bytes(&message));
    return listing->size < LINK_CHUNK || send_listing(listing, failure);
}

bool list_changes(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    AUTO_BUFFER listing = {0};
    return survey_changes(request, list_entry, &listing, failure) && send_listing(&listing, failure);
}

static bool remove_if_empty(const char *path, Failure *failure)
{
    if (rmdir(path) == 0 || errno == ENOTEMPTY || errno == EEXIST || errno == ENOENT)
        return true;
    return fail(failure, errno, "cannot remove %s", path);
}

static bool prune_entry(Survey *survey, int parent, const ManifestEntry *entry, Finding finding,
                        Failure *failure)
{
    if (finding == FOUND_CHANGE) {
        survey->kept++;
        return true;
    }
    /* A package keeps its modes, and may have read-only folders. */
    struct stat status;
    if (fstat(parent, &status) == 0 && !(status.st_mode & S_IWUSR))
        (void)fchmod(parent, status.st_mode | S_IWUSR);
    AUTO_FREE char *path = path_join(survey->root, entry->path);
    return finding == FOUND_FOLDER ? remove_if_empty(path, failure) : remove_tree(path, NULL, failure);
}

bool prune_unchanged(Bytes request, Buffer *reply, Failure *failure)
{
    Survey survey = {.request = request, .visit = prune_entry};
    if (!run_survey(&survey, failure) || !remove_if_empty(survey.root, failure))
        return false;
    message_add_number(reply, REPLY_COUNT, survey.kept);
    return true;
}
