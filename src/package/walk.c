#include "package/walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "base/text.h"
#include "package/checkout.h"

enum {
    /* Listing goes this far past the limit, to find out which folders are to blame. */
    EXTRA_FILE_LIMIT = 200 * 1000,
};

typedef struct Walk {
    Listing *listing;
    GString *path;         /* absolute, of what is being looked at */
    size_t relative_start; /* where in it the path inside the package begins */
    IgnoreRules *rules;    /* from .stokerignore files */
    struct stat home;      /* Stoker's; zeros if there is none */
} Walk;

typedef struct Folder {
    int descriptor;
    Checkout *checkout;
    bool excluded; /* by git's rules, and entered only for the exceptions in it */
} Folder;

typedef enum Choice {
    CHOICE_SKIP,
    CHOICE_TAKE,
    CHOICE_TAKE_EXCEPTIONS,
} Choice;

static bool visit_folder(Walk *walk, Folder folder, GError **error);

bool report_unreadable(const char *path, GError **error)
{
    int number = errno;
    g_autofree char *shown = text_escape(path);
    return error_set(error, ERROR_FAILED,
                     "read %s: %s; if the job does not need it, list it in .stokerignore", shown,
                     g_strerror(number));
}

void item_set_status(Item *item, const struct stat *status)
{
    item->stamp = file_stamp_of(status);
    item->entry.kind = ENTRY_FILE;
    item->entry.mode = status->st_mode & 0777;
    item->entry.size = item->stamp.size;
    item->entry.modified = item->stamp.modified;
}

static bool is_stoker_home(const Walk *walk, const struct stat *status)
{
    return S_ISDIR(walk->home.st_mode) && status->st_dev == walk->home.st_dev &&
           status->st_ino == walk->home.st_ino;
}

static Choice choose(const Walk *walk, const Folder *parent, const char *name, bool is_folder)
{
    const char *path = walk->path->str;
    IgnoreVerdict verdict = ignore_rules_judge(walk->rules, path, is_folder);
    if (verdict != IGNORE_UNDECIDED)
        return verdict == IGNORE_INCLUDED ? CHOICE_TAKE : CHOICE_SKIP;
    bool is_clutter = g_str_equal(name, ".git") || g_str_equal(name, "__pycache__");
    if (!is_clutter && !parent->excluded &&
        ignore_rules_judge(parent->checkout->rules, path, is_folder) != IGNORE_EXCLUDED)
        return CHOICE_TAKE;
    bool has_exceptions = (is_folder && ignore_rules_include_below(walk->rules, path)) ||
                          (!is_clutter && checkout_tracks(parent->checkout, path));
    return has_exceptions ? CHOICE_TAKE_EXCEPTIONS : CHOICE_SKIP;
}

static bool add_item(Walk *walk, Item item, GError **error)
{
    Listing *listing = walk->listing;
    item.entry.path = walk->path->str + walk->relative_start;
    if (!entry_path_is_valid(item.entry.path)) {
        g_autofree char *shown = text_escape(item.entry.path);
        return error_set(error, ERROR_INVALID,
                         "%s is longer than %d bytes or deeper than %d folders; list it in .stokerignore",
                         shown, ENTRY_PATH_LIMIT, ENTRY_DEPTH_LIMIT);
    }
    listing_add(listing, item);
    listing->is_partial = (int64_t)listing->items->len - EXTRA_FILE_LIMIT > listing->options.file_limit;
    listing_report(listing, PACKAGE_LISTING, listing->items->len, 0);
    return true;
}

/* What vanishes during the walk is as good as never there. */
static bool tolerate_vanished(const Walk *walk, GError **error)
{
    return errno == ENOENT || report_unreadable(walk->path->str, error);
}

static bool add_link(Walk *walk, const Folder *parent, const char *name, const struct stat *status,
                     GError **error)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(parent->descriptor, name, target, sizeof target - 1);
    if (length < 0)
        return tolerate_vanished(walk, error);
    target[length] = '\0';
    ManifestEntry entry = {
        .kind = ENTRY_LINK, .mode = 0777, .modified = nanoseconds_of(status->st_mtim), .content = target};
    return add_item(walk, (Item){.entry = entry}, error);
}

/* A folder's time is left out: it changes with every ignored file that comes and goes. */
static bool add_folder(Walk *walk, const Folder *parent, const char *name, mode_t mode, Choice choice,
                       GError **error)
{
    AUTO_CLOSE descriptor = openat(parent->descriptor, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0)
        return tolerate_vanished(walk, error);
    return add_item(walk, (Item){.entry = {.kind = ENTRY_FOLDER, .mode = mode & 0777}}, error) &&
           visit_folder(walk, (Folder){descriptor, parent->checkout, choice == CHOICE_TAKE_EXCEPTIONS},
                        error);
}

static bool visit_entry(Walk *walk, const Folder *parent, const char *name, GError **error)
{
    struct stat status;
    if (fstatat(parent->descriptor, name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
        int number = errno;
        if (choose(walk, parent, name, true) == CHOICE_SKIP)
            return true;
        errno = number;
        return tolerate_vanished(walk, error);
    }
    Choice choice = choose(walk, parent, name, S_ISDIR(status.st_mode));
    if (choice == CHOICE_SKIP || is_stoker_home(walk, &status))
        return true;
    if (S_ISDIR(status.st_mode))
        return add_folder(walk, parent, name, status.st_mode, choice, error);
    if (S_ISLNK(status.st_mode))
        return add_link(walk, parent, name, &status, error);
    if (!S_ISREG(status.st_mode)) {
        listing_warn(walk->listing, "left out %s: a socket, FIFO or device cannot be packed",
                     walk->path->str + walk->relative_start);
        return true;
    }
    Item item = {0};
    item_set_status(&item, &status);
    return add_item(walk, item, error);
}

/* NULL-terminated. Sets errno on failure. */
static char **read_names(int descriptor)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autofree char *block = g_malloc(64 * 1024);
    for (ssize_t size = 0; (size = getdents64(descriptor, block, 64 * 1024)) != 0;) {
        if (size < 0)
            return NULL;
        for (ssize_t offset = 0; offset < size;) {
            const struct dirent64 *entry = (const void *)(block + offset);
            if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
                g_strv_builder_add(names, entry->d_name);
            offset += entry->d_reclen;
        }
    }
    return g_strv_builder_end(names);
}

static bool read_rules(const Walk *walk, IgnoreRules *rules, const char *const *names, const char *name,
                       GError **error)
{
    if (!g_strv_contains(names, name))
        return true;
    g_autofree char *file = g_build_filename(walk->path->str, name, NULL);
    return ignore_rules_read(rules, file, walk->path->str, error);
}

static bool visit_names(Walk *walk, const Folder *folder, const char *const *names, GError **error)
{
    size_t path_length = walk->path->len;
    size_t own_count = ignore_rules_count(walk->rules);
    size_t git_count = ignore_rules_count(folder->checkout->rules);
    if (!read_rules(walk, walk->rules, names, ".stokerignore", error) ||
        !read_rules(walk, folder->checkout->rules, names, ".gitignore", error))
        return false;
    for (; *names && !walk->listing->is_partial; names++) {
        g_string_append(g_string_append_c(walk->path, '/'), *names);
        if (!visit_entry(walk, folder, *names, error))
            return false;
        g_string_truncate(walk->path, path_length);
    }
    ignore_rules_truncate(walk->rules, own_count);
    ignore_rules_truncate(folder->checkout->rules, git_count);
    return true;
}

static bool visit_folder(Walk *walk, Folder folder, GError **error)
{
    g_auto(GStrv) names = read_names(folder.descriptor);
    if (!names)
        return tolerate_vanished(walk, error);
    /* A repository inside another, such as a submodule, has only its own rules. */
    g_autoptr(Checkout) checkout = NULL;
    if (!folder.checkout || g_strv_contains((const char *const *)names, ".git")) {
        checkout = checkout_open(walk->path->str, error);
        if (!checkout)
            return false;
        folder = (Folder){.descriptor = folder.descriptor, .checkout = checkout};
    }
    return visit_names(walk, &folder, (const char *const *)names, error);
}

bool walk_folder(Listing *listing, GError **error)
{
    AUTO_CLOSE top = open(listing->origin, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (top < 0)
        return error_set_errno(error, errno, "read %s", listing->origin);
    g_autoptr(GString) path = g_string_new(listing->origin);
    g_autoptr(IgnoreRules) rules = ignore_rules_new();
    Walk walk = {.listing = listing, .path = path, .relative_start = path->len + 1, .rules = rules};
    (void)stat(home_folder(), &walk.home);
    return visit_folder(&walk, (Folder){.descriptor = top}, error);
}
