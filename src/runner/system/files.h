/* Paths, descriptors, files and folders. Every descriptor opened here is closed on exec. */
#pragma once

#include <dirent.h>
#include <sys/types.h>

#include "runner/system/failure.h"
#include "wire/descriptor.h"

/* Released at the end of their scope. Initialise a descriptor to -1 and a pointer to NULL. */
#define AUTO_FREE __attribute__((cleanup(memory_clear)))
#define AUTO_CLOSE __attribute__((cleanup(descriptor_clear)))
#define AUTO_FOLDER __attribute__((cleanup(folder_clear)))

/* Each releases what its argument points to, if anything, and resets it. They keep errno. */
void memory_clear(void *pointer_address);
void descriptor_clear(int *descriptor);
void folder_clear(DIR **folder);
/* Returns the descriptor and leaves -1 in its place. */
int descriptor_take(int *descriptor);

/* The caller frees these. */
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *path_join(const char *folder, const char *name) __attribute__((returns_nonnull));
char *path_parent(const char *path) __attribute__((returns_nonnull));
/* The path of a program in the first absolute one of these folders, as in PATH, that has it; or NULL. Takes
 * NULL. */
char *find_program(const char *folders, const char *name);

/* Appends the whole file to `contents`; one of more than `limit` bytes fails with EFBIG. */
bool read_file(const char *path, size_t limit, Buffer *contents, Failure *failure);
/* What one read gives of its start, as text; "" on failure. */
void read_short_file(const char *path, char *text, size_t size);
/* Appends up to its last `size` bytes, or nothing if it cannot be read. */
void read_file_tail(const char *path, size_t size, Buffer *tail);
/* The number on the line "KEY NUMBER", as the kernel lists counters; 0 if there is none. */
int64_t find_counter(const Buffer *contents, const char *key);
/* Readers see the old contents or the new, never a part. Nothing is synced. */
bool replace_file(const char *path, Bytes contents, mode_t mode, Failure *failure);

/* Makes the folder and those above it that are missing, all with `mode` less the umask. */
bool make_folders(const char *path, mode_t mode, Failure *failure);
/* The same for the folder that is to hold `path`. */
bool make_parent_folders(const char *path, mode_t mode, Failure *failure);
/* Makes one folder in which, as in /tmp, every user may make files; unless it is there. */
bool make_shared_folder(const char *path, Failure *failure);
/* Opens `name` below the descriptor `parent` (or AT_FDCWD), unless it is a link. NULL sets errno. */
DIR *folder_open(int parent, const char *name);
/* Makes NFS ask its server what is in the folder now, which it does whenever one is opened. */
void folder_refresh(const char *path);
/* The next entry other than "." and "..", or NULL. */
struct dirent *folder_next(DIR *folder);
/* Removes a file, a link, or a folder and all below it, read-only or not, following no link. What is already
 * gone is no failure. Adds the sizes of the removed files to `freed`, which may be NULL. After a failure it
 * has still removed all that it could. */
bool remove_tree(const char *path, int64_t *freed, Failure *failure);

void close_descriptors_from(int first);
/* Lets this process open as many as it may ask for. */
void descriptors_raise_limit(void);
/* For a child: sets its soft limit to `count`, or if that is 0, back to what it was before it was raised. */
void descriptors_set_limit(int64_t count);
