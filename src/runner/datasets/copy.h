/* A slot's data while it is filled and verified. Files go in pieces; an empty file has one too. The slot's
 * sums file has 8 bytes for each: the checksum of what the source gave, or 0 while the piece is missing. So a
 * copy that was killed goes on where it was, and what a power cut has spoilt is found by verifying. */
#pragma once

#include "runner/datasets/listing.h"
#include "runner/datasets/room.h"

typedef struct Copy {
    const Listing *listing;
    const Slot *slot;
    Meter *meter;
    int data; /* the folder */
    int sums_file;
    size_t *first_pieces; /* by entry, and one more: their count */
    uint64_t *sums;
} Copy;

typedef struct Piece {
    size_t number;
    const ManifestEntry *entry;
    int64_t offset;
    size_t size;
} Piece;

#define AUTO_COPY __attribute__((cleanup(copy_clear))) Copy

/* Set the first three members, and the descriptors to -1. This makes the folders and links. */
bool copy_open(Copy *copy, Failure *failure);
void copy_clear(Copy *copy);
/* Takes, by hard links, the files that another version has whole and unchanged. */
void copy_reuse(Copy *copy, const char *other_slot);

size_t copy_piece_count(const Copy *copy);
Piece copy_piece(const Copy *copy, size_t number);
/* `ret_bytes_left` is without waste. */
Demand copy_demand(const Copy *copy, int64_t *ret_bytes_left);

/* Any thread may use these, each on its own piece. Write all of a piece in order, and then record it. */
int copy_open_piece(const Copy *copy, Piece piece, Failure *failure);
bool copy_record_piece(Copy *copy, Piece piece, int *file, uint64_t sum, Failure *failure);
bool copy_fail_to_write(const Copy *copy, Piece piece, Failure *failure);

/* Reads every piece back from the disk. One that differs becomes missing; the rest become read-only. */
bool copy_verify(Copy *copy, Failure *failure);
/* Makes the folders read-only. */
bool copy_seal(const Copy *copy, Failure *failure);
/* Whether the folder has every entry, with its size and time. */
bool copy_is_intact(const Listing *listing, const Slot *slot, Meter *meter);

/* Reads a piece, a block at a time, and writes it to `target` unless that is -1. Returns its checksum; or 0
 * with errno set, to ESTALE if the file is too short. `ret_write_failed` tells whose fault that was. */
uint64_t piece_read(Piece piece, int source, int target, uint8_t *block, bool *ret_write_failed);
