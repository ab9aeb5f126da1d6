#include "runner/task/mask.h"

#include <stdlib.h>
#include <string.h>

#include "wire/message.h"
#include "wire/plan.h"

enum {
    ROOT = 0, /* as a child or a sibling, it means none */
    LEAST_LINE = 8,
    BYTE_COUNT = 256,
};

/* A beginning of some text that is hidden. */
typedef struct State {
    uint32_t child;
    uint32_t sibling;
    uint32_t fallback; /* its longest proper ending that is a state too */
    uint32_t depth;
    uint32_t match; /* the length of the longest hidden text that it ends with, or 0 */
    uint8_t byte;
} State;

struct Mask {
    Buffer states;
    uint32_t first_states[BYTE_COUNT]; /* the root's children */
    bool is_opening[BYTE_COUNT]
                   [BYTE_COUNT]; /* by a hidden text's first two bytes; it rules out most places */
};

typedef struct Match {
    size_t start;
    size_t end;
} Match;

/* The automaton */

static State *state_at(const Mask *mask, uint32_t index)
{
    return (State *)(void *)mask->states.data + index;
}

static uint32_t find_child(const Mask *mask, uint32_t parent, uint8_t byte)
{
    if (parent == ROOT)
        return mask->first_states[byte];
    uint32_t child = state_at(mask, parent)->child;
    while (child != ROOT && state_at(mask, child)->byte != byte)
        child = state_at(mask, child)->sibling;
    return child;
}

static uint32_t advance(const Mask *mask, uint32_t state, uint8_t byte)
{
    for (;; state = state_at(mask, state)->fallback) {
        uint32_t child = find_child(mask, state, byte);
        if (child != ROOT || state == ROOT)
            return child;
    }
}

static uint32_t add_child(Mask *mask, uint32_t parent, uint8_t byte)
{
    uint32_t index = (uint32_t)(mask->states.size / sizeof(State));
    State *above = state_at(mask, parent);
    State child = {.sibling = above->child, .depth = above->depth + 1, .byte = byte};
    above->child = index;
    if (parent == ROOT)
        mask->first_states[byte] = index;
    buffer_append(&mask->states, &child, sizeof child);
    return index;
}

static bool is_space(char character)
{
    return character == ' ' || (character >= '\t' && character <= '\r');
}

static void add_text(Mask *mask, const char *start, const char *end, int least_length)
{
    while (start < end && is_space(*start))
        start++;
    while (start < end && is_space(end[-1]))
        end--;
    if (end - start < least_length)
        return;
    mask->is_opening[(uint8_t)start[0]][(uint8_t)start[1]] = true;
    uint32_t state = ROOT;
    for (; start < end; start++) {
        uint32_t child = find_child(mask, state, (uint8_t)*start);
        state = child != ROOT ? child : add_child(mask, state, (uint8_t)*start);
    }
    state_at(mask, state)->match = state_at(mask, state)->depth;
}

/* Makes the mask if there is none yet. */
static Mask *add_secret(Mask *mask, const char *value)
{
    if (!value)
        return mask;
    if (!mask) {
        mask = checked_realloc(NULL, sizeof *mask);
        memset(mask, 0, sizeof *mask);
        buffer_append(&mask->states, &(State){0}, sizeof(State));
    }
    add_text(mask, value, value + strlen(value), PLAN_LEAST_SECRET);
    for (const char *line = value, *end; *line; line = *end ? end + 1 : end) {
        end = strchrnul(line, '\n');
        add_text(mask, line, end, LEAST_LINE);
    }
    return mask;
}

/* By depth, since a fallback is found from shallower ones. */
static void link_fallbacks(Mask *mask)
{
    uint32_t *queue = checked_realloc(NULL, mask->states.size / sizeof(State) * sizeof *queue);
    size_t count = 0;
    queue[count++] = ROOT;
    for (size_t next = 0; next < count; next++) {
        const State *parent = state_at(mask, queue[next]);
        for (uint32_t index = parent->child; index != ROOT; index = state_at(mask, index)->sibling) {
            State *child = state_at(mask, index);
            child->fallback = parent->depth == 0 ? ROOT : advance(mask, parent->fallback, child->byte);
            if (child->match == 0)
                child->match = state_at(mask, child->fallback)->match;
            queue[count++] = index;
        }
    }
    free(queue);
}

static Mask *add_inherited_secrets(Mask *mask)
{
    const char *names = getenv(PLAN_SECRETS_VARIABLE);
    char *copy = names ? strdup(names) : NULL;
    for (char *rest = copy; rest;)
        mask = add_secret(mask, getenv(strsep(&rest, ",")));
    free(copy);
    return mask;
}

Mask *mask_of_plan(Bytes plan)
{
    Mask *mask = add_inherited_secrets(NULL);
    MESSAGE_FOREACH(secret, plan, PLAN_SECRET)
        mask = add_secret(mask, field_text(secret));
    if (mask)
        link_fallbacks(mask);
    return mask;
}

void mask_free(Mask *mask)
{
    if (mask)
        buffer_clear(&mask->states);
    free(mask);
}

/* A stream */

static Match *matches_of(const Masking *masking, size_t *ret_count)
{
    *ret_count = masking->matches.size / sizeof(Match);
    return (Match *)(void *)masking->matches.data;
}

/* It ends after all the others, and takes in those that it overlaps. */
static void add_match(Masking *masking, Match match)
{
    size_t count = 0;
    const Match *earlier = matches_of(masking, &count);
    for (; count > 0 && earlier[count - 1].end > match.start; count--)
        match.start = earlier[count - 1].start < match.start ? earlier[count - 1].start : match.start;
    masking->matches.size = count * sizeof(Match);
    buffer_append(&masking->matches, &match, sizeof match);
}

/* The first place from `offset` on at which a hidden text may begin, or else `last`. */
static size_t find_opening(const Mask *mask, const uint8_t *bytes, size_t offset, size_t last)
{
    while (offset < last && !mask->is_opening[bytes[offset]][bytes[offset + 1]])
        offset++;
    return offset;
}

static void find_matches(Masking *masking, const Mask *mask, size_t offset)
{
    const uint8_t *bytes = masking->held.data;
    uint32_t state = masking->state;
    for (size_t size = masking->held.size; offset < size; offset++) {
        if (state == ROOT)
            offset = find_opening(mask, bytes, offset, size - 1);
        state = advance(mask, state, bytes[offset]);
        size_t length = state_at(mask, state)->match;
        if (length > 0)
            add_match(masking, (Match){offset + 1 - length, offset + 1});
    }
    masking->state = state;
}

/* Passes on the first `size` bytes, in which no further match can begin. */
static void release(Masking *masking, size_t size, Buffer *output)
{
    size_t count = 0;
    Match *matches = matches_of(masking, &count);
    size_t done = masking->hidden;
    size_t used = 0;
    for (; used < count && matches[used].start <= size; used++) {
        if (matches[used].start >= done) {
            buffer_append(output, masking->held.data + done, matches[used].start - done);
            buffer_append(output, MASK_TEXT, strlen(MASK_TEXT));
        }
        done = matches[used].end;
    }
    if (done < size)
        buffer_append(output, masking->held.data + done, size - done);
    masking->hidden = done > size ? done - size : 0;
    for (size_t index = used; size > 0 && index < count; index++)
        matches[index] = (Match){matches[index].start - size, matches[index].end - size};
    if (used > 0)
        buffer_discard(&masking->matches, used * sizeof(Match));
    if (size > 0)
        buffer_discard(&masking->held, size);
}

void masking_feed(Masking *masking, const Mask *mask, Bytes piece, Buffer *output)
{
    size_t offset = masking->held.size;
    buffer_append(&masking->held, piece.data, piece.size);
    find_matches(masking, mask, offset);
    release(masking, masking->held.size - state_at(mask, masking->state)->depth, output);
}

void masking_finish(Masking *masking, Buffer *output)
{
    release(masking, masking->held.size, output);
    buffer_clear(&masking->held);
    buffer_clear(&masking->matches);
}
