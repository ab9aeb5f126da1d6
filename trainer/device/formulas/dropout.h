/* Dropout's choice is a hash of the key and the position, so the backward pass needs no stored mask. */
#pragma once

/* `place` is the position plus the key's low half, and `salt` is its high half. */
INLINED bool is_dropped(float rate, unsigned place, unsigned salt)
{
    unsigned hash = place * 0x9e3779b1U;
    hash = (hash ^ (hash >> 16) ^ salt) * 0x85ebca6bU;
    hash = (hash ^ (hash >> 13)) * 0xc2b2ae35U;
    return (int)(hash >> 8) < (int)(rate * (1 << 24));
}
