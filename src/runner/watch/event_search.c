#include "runner/watch/event_search.h"

#include <stdlib.h>
#include <string.h>

#include "runner/system/files.h"
#include "wire/message.h"
#include "wire/plan.h"

enum {
    DEPTH_LIMIT = 8,
    STATUS_STEPS = 10,
    /* Seconds by which a file server's clock may be behind. */
    CLOCK_SLACK = 120,
    LINKS_OF_A_LEAF = 2,
};

typedef struct Folder {
    struct Folder *next;
    char *path;
    int depth;
    bool is_private;
} Folder;

typedef struct FolderQueue {
    Folder *first;
    Folder *last;
} FolderQueue;

typedef struct Walk {
    const EventSearch *search;
    int64_t steps_left;
    FolderQueue changed;
    FolderQueue unchanged;
} Walk;

static bool is_barren(const char *path, const char *name)
{
    static const char *const names[] = {"__pycache__", "site-packages", "node_modules"};
    static const char *const paths[] = {"//proc", "//sys", "//dev", "//usr"};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++)
        if (strcmp(name, names[index]) == 0)
            return true;
    for (size_t index = 0; index < sizeof paths / sizeof *paths; index++)
        if (strcmp(path, paths[index]) == 0)
            return true;
    return *name == '.';
}

static bool is_recent(const Walk *walk, const struct stat *status)
{
    return status->st_mtime >= walk->search->since - CLOCK_SLACK;
}

/* A folder that has not changed holds no new file, and by its count of links may hold no folder either. */
static void add_folder(Walk *walk, const char *path, const struct stat *status, int depth, bool is_private)
{
    bool has_changed = is_recent(walk, status);
    if (depth > DEPTH_LIMIT || (!has_changed && depth > 0 && status->st_nlink == LINKS_OF_A_LEAF))
        return;
    Folder *folder = checked_realloc(NULL, sizeof *folder);
    *folder = (Folder){.path = text_format("%s", path), .depth = depth, .is_private = is_private};
    FolderQueue *queue = has_changed ? &walk->changed : &walk->unchanged;
    *(queue->first ? &queue->last->next : &queue->first) = folder;
    queue->last = folder;
}

static Folder *take_folder(Walk *walk)
{
    FolderQueue *queue = walk->changed.first ? &walk->changed : &walk->unchanged;
    Folder *folder = queue->first;
    if (folder)
        queue->first = folder->next;
    return folder;
}

/* Links are followed, since `runs` is often one to a larger disk. */
static void examine(Walk *walk, const Folder *folder, const struct dirent *entry)
{
    bool has_event_name = strstr(entry->d_name, "tfevents");
    if (entry->d_type == DT_REG && !has_event_name)
        return;
    AUTO_FREE char *path = path_join(folder->path, entry->d_name);
    if (is_barren(path, entry->d_name))
        return;
    walk->steps_left -= STATUS_STEPS;
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    bool is_private = folder->is_private && entry->d_type != DT_LNK;
    if (S_ISDIR(status.st_mode))
        add_folder(walk, path, &status, folder->depth + 1, is_private);
    else if (S_ISREG(status.st_mode) && has_event_name && is_recent(walk, &status))
        walk->search->found(walk->search->context, path, &status, is_private);
}

static void read_folder(Walk *walk, const Folder *folder)
{
    walk->steps_left -= STATUS_STEPS;
    int64_t reserve = walk->steps_left / 2;
    AUTO_FOLDER DIR *entries = opendir(folder->path);
    for (const struct dirent *entry;
         entries && walk->steps_left > reserve && (entry = folder_next(entries));) {
        walk->steps_left--;
        examine(walk, folder, entry);
    }
}

static void add_root(Walk *walk, const char *path, bool is_private)
{
    struct stat status;
    if (path && stat(path, &status) == 0)
        add_folder(walk, path, &status, 0, is_private);
}

void event_search_run(const EventSearch *search)
{
    Walk walk = {.search = search, .steps_left = search->steps};
    bool has_workdir = false;
    MESSAGE_FOREACH(field, search->plan, PLAN_PRIVATE_FOLDER) {
        add_root(&walk, field_text(field), true);
        has_workdir |= field_text(field) && strcmp(field_text(field), search->workdir) == 0;
    }
    if (!has_workdir)
        add_root(&walk, search->workdir, false);
    for (Folder *folder; (folder = take_folder(&walk)); free(folder)) {
        if (walk.steps_left > STATUS_STEPS)
            read_folder(&walk, folder);
        free(folder->path);
    }
}
