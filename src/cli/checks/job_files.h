/* What a job will find in its folder: a package, or a folder of this machine as it is now. */
#pragma once

#include "package/package.h"

typedef struct JobFiles {
    const Package *package; /* NULL for a job that runs in place */
    const char *folder;     /* where it does; else where the submitter is */
    bool sees_this_machine; /* absolute paths mean to the job what they mean here */
} JobFiles;

typedef enum Presence {
    PRESENCE_UNKNOWN, /* as behind a package's link, or a closed folder */
    PRESENCE_MISSING,
    PRESENCE_OUTSIDE, /* the path leads out of the package */
    PRESENCE_FILE,
    PRESENCE_PROGRAM,
    PRESENCE_FOLDER,
} Presence;

/* Paths are absolute, or from the job's folder. */
Presence job_files_look(const JobFiles *files, const char *path);
/* The names in a folder, ending with NULL; the first few thousand. */
char **job_files_list(const JobFiles *files, const char *folder);
/* Another path of the package that ends as this one does, or NULL. */
const char *job_files_find_namesake(const JobFiles *files, const char *path);

/* For a path of this machine. */
Presence disk_look(const char *path);
bool presence_is_there(Presence presence);
