/* A file on its way, up or down. It grows in a hidden folder beside its place, under a name made of its own
 * and of the version of its source, so its size is where to resume and no other version can add to it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Within another user's folder, a dash and this user's number follow. */
#define PARTIAL_FOLDER ".stoker-partial"

enum {
    PARTIAL_KEPT_DAYS = 7,
    PARTIAL_PATH_SIZE = 64,
    FILE_VERSION_SIZE = 96,
};

typedef struct FileVersion {
    char text[FILE_VERSION_SIZE];
} FileVersion;

typedef struct Partial {
    int folder; /* borrowed, as is the name */
    const char *name;
    int file; /* for appending */
    int64_t size;
    char store[PARTIAL_PATH_SIZE]; /* the hidden folder */
    char path[PARTIAL_PATH_SIZE];  /* in that */
    bool is_in_public;             /* the folder has the sticky bit */
} Partial;

#define AUTO_PARTIAL __attribute__((cleanup(partial_close))) Partial
#define PARTIAL_INIT ((Partial){.file = -1})

/* Differs once the file has been changed or replaced, even if its size and its time are put back. */
FileVersion file_version(const struct stat *status);
int64_t file_modified(const struct stat *status);

/* What there is of that version of the file `name` in the descriptor `folder`. */
int64_t partial_size(int folder, const char *name, const char *version);
/* Opens and locks it, and removes other versions and what has lain there for too long. These functions set
 * errno; here EBUSY means that another process is adding to it. */
bool partial_open(Partial *partial, int folder, const char *name, const char *version);
/* Keeps only its first `size` bytes. */
bool partial_cut(Partial *partial, int64_t size);
/* Syncs the file and gives it its name. A negative mode and a time of 0 are left as they are. */
bool partial_finish(Partial *partial, int mode, int64_t modified);
/* An unfinished file stays, unless it is empty. */
void partial_close(Partial *partial);
