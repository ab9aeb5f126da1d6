/* libarchive, loaded when an archive is first read. Linked dynamically it would add milliseconds to every
 * command, and linked statically its zip reader needs four more libraries. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/error.h"

/* The functions in use, without their prefix "archive_". */
// clang-format off
#define LIBARCHIVE_FUNCTIONS(EACH) \
    EACH(entry_filetype) \
    EACH(entry_hardlink) \
    EACH(entry_is_encrypted) \
    EACH(entry_mtime) \
    EACH(entry_mtime_nsec) \
    EACH(entry_pathname) \
    EACH(entry_perm) \
    EACH(entry_size) \
    EACH(entry_symlink) \
    EACH(error_string) \
    EACH(filter_bytes) \
    EACH(format) \
    EACH(read_data_block) \
    EACH(read_free) \
    EACH(read_header_position) \
    EACH(read_new) \
    EACH(read_next_header) \
    EACH(read_open) \
    EACH(read_open_fd) \
    EACH(read_support_format_tar) \
    EACH(read_support_format_zip_seekable) \
    EACH(set_error)
// clang-format on

typedef struct Libarchive {
#define DECLARE(name) __typeof__(archive_##name) *name;
    LIBARCHIVE_FUNCTIONS(DECLARE)
#undef DECLARE
} Libarchive;

/* Filled by libarchive_load(), which may be called again. */
extern Libarchive libarchive;

bool libarchive_load(GError **error);
