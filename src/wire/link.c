#include "wire/link.h"

void frame_header_encode(uint8_t data[FRAME_HEADER_SIZE], FrameHeader header)
{
    number_encode(data, 4, header.size);
    number_encode(data + 4, 4, header.channel);
    data[8] = (uint8_t)header.type;
}

FrameHeader frame_header_decode(const uint8_t data[FRAME_HEADER_SIZE])
{
    return (FrameHeader){
        .size = number_decode(data, 4),
        .channel = (uint32_t)number_decode(data + 4, 4),
        .type = data[8],
    };
}
