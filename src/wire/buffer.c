#include "wire/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *checked_realloc(void *memory, size_t size)
{
    void *moved = realloc(memory, size ? size : 1);
    if (!moved)
        abort();
    return moved;
}

Bytes bytes_of_text(const char *text)
{
    return (Bytes){(const uint8_t *)text, strlen(text)};
}

Bytes bytes_after(Bytes bytes, size_t count)
{
    return count ? (Bytes){bytes.data + count, bytes.size - count} : bytes;
}

bool bytes_equal(Bytes first, Bytes second)
{
    return first.size == second.size && (first.size == 0 || memcmp(first.data, second.data, first.size) == 0);
}

bool bytes_start_with(Bytes bytes, const char *prefix)
{
    size_t length = strlen(prefix);
    return bytes.size >= length && bytes_equal((Bytes){bytes.data, length}, bytes_of_text(prefix));
}

Bytes bytes_take_line(Bytes *rest)
{
    const uint8_t *end = rest->size > 0 ? memchr(rest->data, '\n', rest->size) : NULL;
    Bytes line = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    if (rest->size > 0)
        *rest = bytes_after(*rest, line.size + (end != NULL));
    return line;
}

uint64_t number_decode(const uint8_t *data, size_t width)
{
    uint64_t value = 0;
    for (size_t index = 0; index < width; index++)
        value |= (uint64_t)data[index] << (8 * index);
    return value;
}

void number_encode(uint8_t *data, size_t width, uint64_t value)
{
    for (size_t index = 0; index < width; index++)
        data[index] = (uint8_t)(value >> (8 * index));
}

Bytes buffer_bytes(const Buffer *buffer)
{
    return (Bytes){buffer->data, buffer->size};
}

const char *buffer_text(const Buffer *buffer)
{
    return buffer->data ? (const char *)buffer->data : "";
}

uint8_t *buffer_reserve(Buffer *buffer, size_t count)
{
    size_t needed = buffer->size + count + 1;
    if (!buffer->data || needed > buffer->capacity) {
        buffer->capacity = needed + buffer->size / 2 + 128;
        buffer->data = checked_realloc(buffer->data, buffer->capacity);
        buffer->data[buffer->size] = '\0';
    }
    return buffer->data + buffer->size;
}

void buffer_commit(Buffer *buffer, size_t count)
{
    buffer->size += count;
    buffer->data[buffer->size] = '\0';
}

void buffer_append(Buffer *buffer, const void *data, size_t size)
{
    if (size == 0)
        return;
    memcpy(buffer_reserve(buffer, size), data, size);
    buffer_commit(buffer, size);
}

void buffer_append_number(Buffer *buffer, size_t width, uint64_t value)
{
    number_encode(buffer_reserve(buffer, width), width, value);
    buffer_commit(buffer, width);
}

void buffer_print(Buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        abort();
    buffer_append(buffer, text, (size_t)length);
    free(text);
}

void buffer_discard(Buffer *buffer, size_t count)
{
    if (count == 0)
        return;
    buffer->size -= count;
    memmove(buffer->data, buffer->data + count, buffer->size + 1);
}

void buffer_clear(Buffer *buffer)
{
    free(buffer->data);
    *buffer = (Buffer){0};
}
