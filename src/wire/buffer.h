/* Byte strings for code that has only libc. Running out of memory ends the process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Borrowed bytes. */
typedef struct Bytes {
    const uint8_t *data;
    size_t size;
} Bytes;

/* Owned bytes that grow. All zeros is an empty buffer; once written to, a NUL follows the contents. */
typedef struct Buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
} Buffer;

#define AUTO_BUFFER __attribute__((cleanup(buffer_clear))) Buffer

void *checked_realloc(void *memory, size_t size) __attribute__((returns_nonnull));

Bytes bytes_of_text(const char *text);
Bytes bytes_after(Bytes bytes, size_t count);
bool bytes_equal(Bytes first, Bytes second);
bool bytes_start_with(Bytes bytes, const char *prefix);
/* Moves `rest` past its first line, and returns that without its end. */
Bytes bytes_take_line(Bytes *rest);

/* Little-endian numbers of `width` bytes. */
uint64_t number_decode(const uint8_t *data, size_t width);
void number_encode(uint8_t *data, size_t width, uint64_t value);

Bytes buffer_bytes(const Buffer *buffer);
/* The contents as a string, valid until the buffer changes. */
const char *buffer_text(const Buffer *buffer);
/* Makes room for `count` more bytes and returns where they go; buffer_commit() keeps those written. */
uint8_t *buffer_reserve(Buffer *buffer, size_t count);
void buffer_commit(Buffer *buffer, size_t count);
void buffer_append(Buffer *buffer, const void *data, size_t size);
void buffer_append_number(Buffer *buffer, size_t width, uint64_t value);
void buffer_print(Buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void buffer_discard(Buffer *buffer, size_t count);
void buffer_clear(Buffer *buffer);
