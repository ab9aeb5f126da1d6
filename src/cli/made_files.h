/* The files that a job made, as one folder: its two areas, the output folder and the copy of the code, are
 * merged, and so are its sites. */
#pragma once

#include "cli/command.h"

#define COLLISION_FOLDER "from-copy"
#define SITE_FOLDER "from-task-"

/* The API's entries from every site, or that of the call's --task. Each gains `saved_as`, and in a gang the
 * `task` to fetch it by. */
json_t *made_files_list(Call *call, const json_t *job, GError **error);
/* The request for an entry's contents. */
char *made_file_target(const json_t *job, const json_t *entry);
bool made_file_has(const json_t *entry, const char *key, const char *value);
