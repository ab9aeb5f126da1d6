/* What the tasks of a job know of one another (wire/gang.h). A job of one task has a roster too. */
#pragma once

#include "wire/buffer.h"

/* All zeros is an empty one. */
typedef struct Roster {
    Buffer message;
    Bytes *members; /* by rank, with MemberField */
    int64_t size;
} Roster;

/* Copies `message`. */
void roster_read(Roster *roster, Bytes message);
/* Empty if there is no such rank. */
Bytes roster_member(const Roster *roster, int64_t rank);
void roster_clear(Roster *roster);
