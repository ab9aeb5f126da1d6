#include "wire/record.h"

enum {
    WORD = 4,
    HEADER_SIZE = 2 * WORD,
};

/* Bit by bit: records are few and short, and a table would cost every runner a page. */
static uint32_t checksum(Bytes bytes)
{
    uint32_t sum = UINT32_MAX;
    for (size_t index = 0; index < bytes.size; index++) {
        sum ^= bytes.data[index];
        for (int bit = 0; bit < 8; bit++)
            sum = (sum >> 1) ^ (0xedb88320U & (0U - (sum & 1)));
    }
    return ~sum;
}

void record_append(Buffer *file, Bytes message)
{
    buffer_append_number(file, WORD, message.size);
    buffer_append_number(file, WORD, checksum(message));
    buffer_append(file, message.data, message.size);
}

bool record_take(Bytes *rest, Bytes *ret_message)
{
    if (rest->size < HEADER_SIZE)
        return false;
    Bytes message = {rest->data + HEADER_SIZE, number_decode(rest->data, WORD)};
    if (message.size == 0 || message.size > RECORD_SIZE_LIMIT || message.size > rest->size - HEADER_SIZE)
        return false;
    if (checksum(message) != number_decode(rest->data + WORD, WORD))
        return false;
    *ret_message = message;
    *rest = bytes_after(*rest, HEADER_SIZE + message.size);
    return true;
}
