#include "wire/session.h"

enum {
    LENGTH_WIDTH = 4,
};

void session_greeting_append(Buffer *stream, Bytes secret, SessionRole role)
{
    buffer_append(stream, secret.data, secret.size);
    buffer_append_number(stream, 1, role);
}

void packet_append(Buffer *stream, PacketType type, Bytes content)
{
    buffer_append_number(stream, LENGTH_WIDTH, 1 + content.size);
    buffer_append_number(stream, 1, type);
    buffer_append(stream, content.data, content.size);
}

bool packet_may_follow(Bytes rest)
{
    size_t size = rest.size < LENGTH_WIDTH ? 1 : number_decode(rest.data, LENGTH_WIDTH);
    return size > 0 && size <= PACKET_SIZE_LIMIT;
}

bool packet_take(Bytes *rest, Packet *ret_packet)
{
    if (rest->size < LENGTH_WIDTH || !packet_may_follow(*rest))
        return false;
    size_t size = number_decode(rest->data, LENGTH_WIDTH);
    Bytes body = bytes_after(*rest, LENGTH_WIDTH);
    if (body.size < size)
        return false;
    *ret_packet = (Packet){body.data[0], {body.data + 1, size - 1}};
    *rest = bytes_after(body, size);
    return true;
}
