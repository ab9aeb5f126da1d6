/* SQLite, which only the server loads. Even linked statically it would bring libm to every command. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"

/* The functions in use, without their prefix "sqlite3_". */
// clang-format off
#define SQLITE_FUNCTIONS(EACH) \
    EACH(backup_finish) \
    EACH(backup_init) \
    EACH(backup_step) \
    EACH(bind_int) \
    EACH(bind_int64) \
    EACH(bind_null) \
    EACH(bind_parameter_count) \
    EACH(bind_parameter_name) \
    EACH(bind_text) \
    EACH(clear_bindings) \
    EACH(close) \
    EACH(column_count) \
    EACH(column_int64) \
    EACH(column_name) \
    EACH(column_text) \
    EACH(column_type) \
    EACH(errcode) \
    EACH(errmsg) \
    EACH(exec) \
    EACH(finalize) \
    EACH(open_v2) \
    EACH(prepare_v3) \
    EACH(reset) \
    EACH(step) \
    EACH(system_errno) \
    EACH(wal_checkpoint_v2)
// clang-format on

typedef struct Sqlite {
#define DECLARE(name) __typeof__(sqlite3_##name) *name;
    SQLITE_FUNCTIONS(DECLARE)
#undef DECLARE
} Sqlite;

/* Filled by sqlite_load(), which may be called again. */
extern Sqlite sqlite;

bool sqlite_load(GError **error);
