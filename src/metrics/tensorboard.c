#include "metrics/tensorboard.h"

#include <math.h>
#include <string.h>

#include "metrics/numbers.h"

#define CRC32C_POLYNOMIAL 0x82f63b78U
#define CRC_MASK 0xa282ead8U

enum {
    LENGTH_SIZE = 8,
    CHECKSUM_SIZE = 4,
    HEADER_SIZE = LENGTH_SIZE + CHECKSUM_SIZE,
    VARINT_LIMIT = 10,
};

typedef enum WireType {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5,
} WireType;

/* Field numbers of event.proto, summary.proto and tensor.proto. */
enum {
    EVENT_STEP = 2,
    EVENT_SUMMARY = 5,
    SUMMARY_VALUE = 1,
    VALUE_TAG = 1,
    VALUE_SIMPLE = 2,
    VALUE_TENSOR = 8,
    TENSOR_TYPE = 1,
    TENSOR_SHAPE = 2,
    TENSOR_CONTENT = 4,
    TENSOR_FLOATS = 5,
    TENSOR_DOUBLES = 6,
    TENSOR_INTS = 7,
    TENSOR_INT64S = 10,
    SHAPE_DIMENSION = 2,
};

typedef enum TensorType {
    TYPE_FLOAT = 1,
    TYPE_DOUBLE = 2,
    TYPE_INT32 = 3,
    TYPE_INT64 = 9,
} TensorType;

static uint32_t masked_checksum(const uint8_t *data, size_t size)
{
    uint32_t sum = UINT32_MAX;
    for (size_t index = 0; index < size; index++) {
        sum ^= data[index];
        for (int bit = 0; bit < 8; bit++)
            sum = sum >> 1 ^ (sum & 1 ? CRC32C_POLYNOMIAL : 0);
    }
    sum = ~sum;
    return (sum >> 15 | sum << 17) + CRC_MASK;
}

bool tensorboard_next_event(EventContext *context, Bytes *rest, Bytes *ret_event)
{
    while (rest->size >= HEADER_SIZE) {
        uint64_t length = number_decode(rest->data, LENGTH_SIZE);
        const uint8_t *checksum = rest->data + LENGTH_SIZE;
        bool is_mark = length <= EVENT_SPLIT_LIMIT && memcmp(checksum, EVENT_MARK, CHECKSUM_SIZE) == 0;
        if (!is_mark && (length > TENSORBOARD_EVENT_LIMIT || masked_checksum(rest->data, LENGTH_SIZE) !=
                                                                 number_decode(checksum, CHECKSUM_SIZE))) {
            *rest = bytes_after(*rest, 1);
            continue;
        }
        if (rest->size < HEADER_SIZE + length + CHECKSUM_SIZE)
            return false;
        Bytes payload = {rest->data + HEADER_SIZE, length};
        *rest = bytes_after(*rest, HEADER_SIZE + length + CHECKSUM_SIZE);
        if (!is_mark) {
            *ret_event = payload;
            return true;
        }
        memcpy(context->split, payload.data, length);
        context->split[length] = '\0';
    }
    return false;
}

static bool take_varint(Bytes *rest, uint64_t *ret_number)
{
    uint64_t number = 0;
    for (size_t index = 0; index < rest->size && index < VARINT_LIMIT; index++) {
        number |= (uint64_t)(rest->data[index] & 0x7f) << (7 * index);
        if (rest->data[index] < 0x80) {
            *rest = bytes_after(*rest, index + 1);
            *ret_number = number;
            return true;
        }
    }
    return false;
}

/* Leaves `rest` at the field's content. */
static bool measure_field(Bytes *rest, uint64_t type, uint64_t *ret_size)
{
    Bytes after = *rest;
    uint64_t unused = 0;
    if (type == WIRE_BYTES)
        return take_varint(rest, ret_size);
    if (type == WIRE_FIXED32 || type == WIRE_FIXED64)
        *ret_size = type == WIRE_FIXED32 ? sizeof(uint32_t) : sizeof(uint64_t);
    else if (type == WIRE_VARINT && take_varint(&after, &unused))
        *ret_size = rest->size - after.size;
    else
        return false;
    return true;
}

/* A number is left encoded, so that a list of one reads the same whether or not it is packed. */
static bool take_field(Bytes *rest, uint64_t number, Bytes *ret_content)
{
    uint64_t key = 0;
    uint64_t size = 0;
    while (take_varint(rest, &key) && measure_field(rest, key & 7, &size) && size <= rest->size) {
        Bytes content = {rest->data, size};
        *rest = bytes_after(*rest, size);
        if (key >> 3 == number) {
            *ret_content = content;
            return true;
        }
    }
    return false;
}

/* Its data is NULL if there is none. */
static Bytes find_field(Bytes message, uint64_t number)
{
    Bytes content = {0};
    (void)take_field(&message, number, &content);
    return content;
}

static bool decode_varint(Bytes content, double *ret_value)
{
    uint64_t number = 0;
    if (!take_varint(&content, &number))
        return false;
    *ret_value = (double)(int64_t)number;
    return true;
}

static bool decode_fixed(Bytes content, TensorType type, double *ret_value)
{
    if (content.size != (type == TYPE_FLOAT || type == TYPE_INT32 ? sizeof(uint32_t) : sizeof(uint64_t)))
        return false;
    uint64_t bits = number_decode(content.data, content.size);
    uint32_t narrow_bits = (uint32_t)bits;
    float narrow = 0;
    memcpy(&narrow, &narrow_bits, sizeof narrow);
    if (type == TYPE_DOUBLE)
        memcpy(ret_value, &bits, sizeof bits);
    else if (type == TYPE_FLOAT)
        *ret_value = number_from_float(narrow);
    else
        *ret_value = (double)(type == TYPE_INT32 ? (int32_t)narrow_bits : (int64_t)bits);
    return true;
}

static bool decode_tensor(Bytes tensor, double *ret_value)
{
    static const uint64_t lists[] = {[TYPE_FLOAT] = TENSOR_FLOATS,
                                     [TYPE_DOUBLE] = TENSOR_DOUBLES,
                                     [TYPE_INT32] = TENSOR_INTS,
                                     [TYPE_INT64] = TENSOR_INT64S};
    Bytes type_field = find_field(tensor, TENSOR_TYPE);
    uint64_t type = 0;
    if (!take_varint(&type_field, &type) || type >= G_N_ELEMENTS(lists) || !lists[type] ||
        find_field(find_field(tensor, TENSOR_SHAPE), SHAPE_DIMENSION).data)
        return false;
    Bytes content = find_field(tensor, TENSOR_CONTENT);
    if (content.size > 0)
        return decode_fixed(content, (TensorType)type, ret_value);
    Bytes list = find_field(tensor, lists[type]);
    return type == TYPE_FLOAT || type == TYPE_DOUBLE ? decode_fixed(list, (TensorType)type, ret_value)
                                                     : decode_varint(list, ret_value);
}

static void add_scalar(const EventContext *context, Bytes tag, double value, Observation *observation)
{
    g_autofree char *name = g_strndup((const char *)tag.data, tag.size);
    g_autofree char *full =
        strstr(name, context->split) ? NULL : g_strconcat(context->split, "/", name, NULL);
    observation_add(observation, full ? full : name, strlen(full ? full : name), value);
}

void tensorboard_read_event(const EventContext *context, Bytes event, Observation *observation)
{
    double step = 0;
    (void)decode_varint(find_field(event, EVENT_STEP), &step);
    observation_locate(observation, NAME_GLOBAL_STEP, step, NAN);
    Bytes summary = find_field(event, EVENT_SUMMARY);
    for (Bytes entry = {0}; take_field(&summary, SUMMARY_VALUE, &entry);) {
        Bytes tag = find_field(entry, VALUE_TAG);
        double value = 0;
        if (tag.size > 0 && !memchr(tag.data, '\0', tag.size) &&
            (decode_fixed(find_field(entry, VALUE_SIMPLE), TYPE_FLOAT, &value) ||
             decode_tensor(find_field(entry, VALUE_TENSOR), &value)))
            add_scalar(context, tag, value, observation);
    }
}
