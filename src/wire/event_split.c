#include "wire/event_split.h"

#include <string.h>

/* The folder's name, or its last word as in "loss_val"; NULL for any other. */
static const char *find_split(const char *path)
{
    static const char *const splits[] = {"validation", "valid", "val", "eval", "test"};
    const char *end = strrchr(path, '/');
    const char *start = end;
    while (start && start > path && start[-1] != '/' && start[-1] != '_')
        start--;
    for (size_t index = 0; end && index < sizeof splits / sizeof *splits; index++) {
        if (strlen(splits[index]) == (size_t)(end - start) &&
            memcmp(splits[index], start, (size_t)(end - start)) == 0)
            return splits[index];
    }
    return NULL;
}

static void append_mark(Buffer *frames, const char *split)
{
    buffer_append_number(frames, sizeof(uint64_t), strlen(split));
    buffer_append(frames, EVENT_MARK, strlen(EVENT_MARK));
    buffer_append(frames, split, strlen(split));
    buffer_append(frames, EVENT_MARK, strlen(EVENT_MARK));
}

void event_split_mark(Buffer *frames, size_t start, const char *path)
{
    const char *split = find_split(path);
    if (!split || frames->size == start)
        return;
    Buffer marked = {0};
    buffer_append(&marked, frames->data, start);
    append_mark(&marked, split);
    buffer_append(&marked, frames->data + start, frames->size - start);
    append_mark(&marked, "");
    buffer_clear(frames);
    *frames = marked;
}
