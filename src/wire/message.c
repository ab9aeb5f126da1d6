#include "wire/message.h"

#include <string.h>

enum {
    TAG_WIDTH = 2,
    LENGTH_WIDTH = 4,
    HEADER_SIZE = TAG_WIDTH + LENGTH_WIDTH,
    NUMBER_WIDTH = 8,
};

size_t message_begin(Buffer *message, unsigned tag)
{
    buffer_append_number(message, TAG_WIDTH, tag);
    buffer_append_number(message, LENGTH_WIDTH, 0);
    return message->size;
}

void message_end(Buffer *message, size_t begun)
{
    number_encode(message->data + begun - LENGTH_WIDTH, LENGTH_WIDTH, message->size - begun);
}

void message_add_bytes(Buffer *message, unsigned tag, Bytes value)
{
    size_t begun = message_begin(message, tag);
    buffer_append(message, value.data, value.size);
    message_end(message, begun);
}

void message_add_text(Buffer *message, unsigned tag, const char *value)
{
    if (value)
        message_add_bytes(message, tag, (Bytes){(const uint8_t *)value, strlen(value) + 1});
}

void message_add_number(Buffer *message, unsigned tag, int64_t value)
{
    size_t begun = message_begin(message, tag);
    buffer_append_number(message, NUMBER_WIDTH, (uint64_t)value);
    message_end(message, begun);
}

bool message_next(Bytes *rest, unsigned *ret_tag, Bytes *ret_value)
{
    if (rest->size < HEADER_SIZE)
        return false;
    size_t length = number_decode(rest->data + TAG_WIDTH, LENGTH_WIDTH);
    if (length > rest->size - HEADER_SIZE)
        return false;
    *ret_tag = (unsigned)number_decode(rest->data, TAG_WIDTH);
    *ret_value = (Bytes){rest->data + HEADER_SIZE, length};
    *rest = bytes_after(*rest, HEADER_SIZE + length);
    return true;
}

bool message_take(Bytes *rest, unsigned tag, Bytes *ret_value)
{
    unsigned found = 0;
    Bytes value = {0};
    while (message_next(rest, &found, &value)) {
        if (found == tag) {
            *ret_value = value;
            return true;
        }
    }
    return false;
}

const char *field_text(Bytes value)
{
    if (value.size == 0 || memchr(value.data, '\0', value.size) != value.data + value.size - 1)
        return NULL;
    return (const char *)value.data;
}

int64_t number_of_field(Bytes value)
{
    return value.size == NUMBER_WIDTH ? (int64_t)number_decode(value.data, NUMBER_WIDTH) : 0;
}

Bytes message_bytes(Bytes message, unsigned tag)
{
    Bytes value = {0};
    (void)message_take(&message, tag, &value);
    return value;
}

const char *message_optional_text(Bytes message, unsigned tag)
{
    return field_text(message_bytes(message, tag));
}

const char *message_text(Bytes message, unsigned tag)
{
    const char *text = message_optional_text(message, tag);
    return text ? text : "";
}

int64_t message_number(Bytes message, unsigned tag)
{
    return number_of_field(message_bytes(message, tag));
}

bool message_has(Bytes message, unsigned tag)
{
    Bytes value = {0};
    return message_take(&message, tag, &value);
}

Bytes message_bytes_at(Bytes message, unsigned tag, int64_t index)
{
    MESSAGE_FOREACH(value, message, tag)
        if (index-- == 0)
            return value;
    return (Bytes){0};
}
