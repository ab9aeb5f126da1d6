/* Where the running program is. Stoker's programs find each other from there, so they can be moved together.
 */
#pragma once

/* Absolute, with links resolved; "" without /proc. After an upgrade it names the program's successor. */
const char *program_path(void);
