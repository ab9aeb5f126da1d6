/* What a set-up phase has made of its shell's variables, folder and umask, for sessions and further processes
 * to start with.
 *
 * The shell runs `stoker-runner snapshot`, which inherits them and prints them to the gate: a message with
 * SnapshotField, in hexadecimal so that it is one line. */
#pragma once

#include "wire/buffer.h"

typedef enum SnapshotField {
    SNAPSHOT_VARIABLE = 1, /* repeated text */
    SNAPSHOT_UMASK = 2,
    SNAPSHOT_FOLDER = 3, /* the last, so a snapshot that has it is whole */
} SnapshotField;

enum {
    SNAPSHOT_LINE_LIMIT = 16 * 1024 * 1024,
};

/* Returns the exit code. */
int snapshot_print(void);
/* Turns the line into the message, or empties it if it holds no whole one. */
void snapshot_decode(Buffer *line);
