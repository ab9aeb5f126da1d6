#include "base/escape_sequence.h"

#include <glib.h>
#include <string.h>

size_t escape_sequence_size(Bytes text)
{
    if (text.size < 2 || text.data[1] != '[')
        return MIN(text.size, 2);
    size_t size = 2;
    while (size < text.size && text.data[size] >= ' ' && text.data[size] < '@')
        size++;
    return MIN(size + 1, text.size);
}

bool escape_sequence_decorates(Bytes sequence)
{
    uint8_t function = sequence.data[sequence.size - 1];
    return sequence.size > 2 && function && strchr("mKAGhl", function);
}
