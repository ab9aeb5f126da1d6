/* Moving this process into a cell (wire/cell.h). */
#pragma once

#include "base/error.h"

/* Leaves it in new namespaces, whose root holds the system's programs and libraries, `files` (each name in
 * CELL_FILES, with its contents as a GString) and the mount. Its next child is the first process there.
 * Returns the mount's device, or -1. */
int cell_enter(GHashTable *files, GError **error);
/* Leaves a program that is then run no right but to change its root. Sets errno. */
bool cell_drop_rights(void);
