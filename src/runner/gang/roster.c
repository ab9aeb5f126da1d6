#include "runner/gang/roster.h"

#include <stdlib.h>

#include "wire/gang.h"
#include "wire/message.h"

void roster_read(Roster *roster, Bytes message)
{
    roster_clear(roster);
    buffer_append(&roster->message, message.data, message.size);
    MESSAGE_FOREACH(member, buffer_bytes(&roster->message), ROSTER_MEMBER) {
        roster->members = checked_realloc(roster->members, (size_t)(roster->size + 1) * sizeof member);
        roster->members[roster->size++] = member;
    }
}

Bytes roster_member(const Roster *roster, int64_t rank)
{
    return rank >= 0 && rank < roster->size ? roster->members[rank] : (Bytes){0};
}

void roster_clear(Roster *roster)
{
    buffer_clear(&roster->message);
    free(roster->members);
    *roster = (Roster){0};
}
