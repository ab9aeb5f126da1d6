/* v1's pass folders. One is written under another name and then renamed, so it is whole or absent. */
#pragma once

#include "engine/machine.h"

/* With a `batch` of 0, the save after the pass. To be freed. */
char *save_path(const char *save_dir, int64_t pass, int64_t batch);
bool save_is_done(const char *folder);
/* Makes the folder that saves go to, so that a wrong one is found before a pass has been spent. */
bool save_prepare(const char *save_dir, GError **error);
/* Replaces a save of that name. `config` is its path, and `source` what it held. */
bool save_write(Machine *machine, const char *folder, const char *config, const GString *source,
                GError **error);
/* Leaves alone any folders that have been put in it. */
void save_remove(const char *folder);
