#include "store/sqlite.h"

#include "base/library.h"

Sqlite sqlite;

#define ENTRY(name) {"sqlite3_" #name, &sqlite.name},
static const LibraryFunction functions[] = {SQLITE_FUNCTIONS(ENTRY){0}};
#undef ENTRY

bool sqlite_load(GError **error)
{
    return library_load("libsqlite3.so.0", functions, "the server needs libsqlite3-0", error);
}
