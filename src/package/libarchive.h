/* libarchive, loaded when an archive is first used. Linked dynamically it would add milliseconds to every
 * command, and linked statically its zip reader needs four more libraries. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/error.h"

/* The functions in use, without their prefix "archive_". */
// clang-format off
#define LIBARCHIVE_FUNCTIONS(EACH) \
    EACH(entry_copy_hardlink) \
    EACH(entry_copy_pathname) \
    EACH(entry_copy_symlink) \
    EACH(entry_filetype) \
    EACH(entry_free) \
    EACH(entry_hardlink) \
    EACH(entry_is_encrypted) \
    EACH(entry_mtime) \
    EACH(entry_mtime_nsec) \
    EACH(entry_new) \
    EACH(entry_pathname) \
    EACH(entry_perm) \
    EACH(entry_set_gid) \
    EACH(entry_set_mode) \
    EACH(entry_set_mtime) \
    EACH(entry_set_size) \
    EACH(entry_set_uid) \
    EACH(entry_size) \
    EACH(entry_symlink) \
    EACH(entry_xattr_add_entry) \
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
    EACH(read_support_filter_gzip) \
    EACH(read_support_filter_zstd) \
    EACH(read_support_format_empty) \
    EACH(read_support_format_tar) \
    EACH(read_support_format_zip_seekable) \
    EACH(set_error) \
    EACH(write_add_filter_gzip) \
    EACH(write_close) \
    EACH(write_data) \
    EACH(write_free) \
    EACH(write_header) \
    EACH(write_new) \
    EACH(write_open) \
    EACH(write_set_bytes_in_last_block) \
    EACH(write_set_bytes_per_block) \
    EACH(write_set_format_gnutar) \
    EACH(write_set_format_pax_restricted) \
    EACH(write_set_options)
// clang-format on

typedef struct Libarchive {
#define DECLARE(name) __typeof__(archive_##name) *name;
    LIBARCHIVE_FUNCTIONS(DECLARE)
#undef DECLARE
} Libarchive;

/* Filled by libarchive_load(), which may be called again. */
extern Libarchive libarchive;

bool libarchive_load(GError **error);
