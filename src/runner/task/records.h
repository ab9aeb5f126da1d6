/* The writer of a task's records file (wire/task.h).
 *
 * Zeros follow the last record, always enough of them to hold the end record: a disk that fills up can cost
 * other records, never that one. */
#pragma once

#include "runner/system/failure.h"
#include "wire/buffer.h"
#include "wire/task.h"

typedef struct Records {
    int file;
    size_t used;
    size_t allocated;
} Records;

typedef enum ClaimResult {
    CLAIM_WON,
    CLAIM_LOST,
    CLAIM_FAILED,
} ClaimResult;

/* A message with its kind, the time, and the start of `text` unless that is NULL. */
Buffer record_new(RecordKind kind, const char *text);

/* Creates the file in the current folder, whole, unless someone else has. */
ClaimResult records_claim(Records *records, const Buffer *claim, Failure *failure);
void records_add(Records *records, const Buffer *record);
void records_add_text(Records *records, RecordKind kind, const char *text);
/* Adds the last record and closes the file. */
void records_end(Records *records, const Buffer *end);
