/* Asks a task's runner for its container's changes (wire/changes.h), and reads them. */
#pragma once

#include "image/spool.h"

typedef struct ChangeReader ChangeReader;

/* Returns once the runner has begun. */
ChangeReader *change_reader_open(GError **error);
void change_reader_free(ChangeReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChangeReader, change_reader_free)

/* The node's processor. */
const char *change_reader_machine(const ChangeReader *reader);
/* The item is valid until the next is read, and unchecked. */
bool change_reader_next(ChangeReader *reader, Bytes *ret_item, GError **error);
bool change_reader_pass_on(ChangeReader *reader, int64_t size, Sink sink, void *data, GError **error);
