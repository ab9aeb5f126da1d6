#include "wire/dataset.h"

#include <string.h>

#include "wire/descriptor.h"

enum {
    LANE_COUNT = 4,
    STRIDE = LANE_COUNT * sizeof(uint64_t),
    TAG_SIZE = 2,
    LENGTH_SIZE = 4,
    FIELD_LIMIT = DATASET_PIECE + 1024,
};

/* For a given state no two words give the same result, and the reverse; so no single damaged word is missed.
 */
static uint64_t mix(uint64_t state, uint64_t word)
{
    uint64_t product = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return product ^ (product >> 29);
}

static void mix_stride(uint64_t lanes[LANE_COUNT], const uint8_t *data)
{
    uint64_t words[LANE_COUNT];
    memcpy(words, data, sizeof words);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        lanes[lane] = mix(lanes[lane], words[lane]);
}

/* The lanes do not wait for one another. */
static uint64_t block_checksum(uint64_t sum, Bytes block)
{
    uint64_t lanes[LANE_COUNT] = {1, 2, 3, 4};
    size_t whole = block.size - (block.size % STRIDE);
    for (size_t offset = 0; offset < whole; offset += STRIDE)
        mix_stride(lanes, block.data + offset);
    uint8_t tail[STRIDE] = {0};
    if (block.size > whole)
        memcpy(tail, block.data + whole, block.size - whole);
    mix_stride(lanes, tail);
    sum = mix(mix(sum, 0), block.size);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        sum = mix(sum, lanes[lane]);
    return sum ? sum : 1;
}

uint64_t dataset_checksum(uint64_t sum, Bytes bytes)
{
    for (; bytes.size > DATASET_BLOCK; bytes = bytes_after(bytes, DATASET_BLOCK))
        sum = block_checksum(sum, (Bytes){bytes.data, DATASET_BLOCK});
    return block_checksum(sum, bytes);
}

bool fetch_field_read(int descriptor, unsigned *ret_tag, Buffer *value)
{
    uint8_t header[TAG_SIZE + LENGTH_SIZE];
    if (!read_exactly(descriptor, header, sizeof header))
        return false;
    size_t size = number_decode(header + TAG_SIZE, LENGTH_SIZE);
    value->size = 0;
    if (size > FIELD_LIMIT || !append_exactly(descriptor, value, size))
        return false;
    *ret_tag = (unsigned)number_decode(header, TAG_SIZE);
    return true;
}
