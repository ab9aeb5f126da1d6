#include "cluster/parcel.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

#define MAGIC "stps"

enum {
    TEXT_LIMIT = 2000, /* characters */
};

typedef struct Header {
    char magic[sizeof MAGIC - 1];
    uint16_t version;
    uint16_t type;
    uint32_t parameter;
    uint32_t plane;
    uint64_t unit_count;
    uint64_t body_size;
} Header;
G_STATIC_ASSERT(sizeof(Header) == PARCEL_HEADER_SIZE);

static Piece piece_in(const void *bytes, const Header *header)
{
    const int64_t *units = (const int64_t *)((const Header *)bytes + 1);
    uint64_t number_count = (header->body_size - header->unit_count * sizeof(int64_t)) / sizeof(float);
    return (Piece){
        .parameter = header->parameter,
        .plane = header->plane,
        .unit_count = (int64_t)header->unit_count,
        .units = units,
        .number_count = (int64_t)number_count,
        .numbers = (float *)(units + header->unit_count),
    };
}

static bool decode_header(const void *bytes, size_t size, Header *ret_header, GError **error)
{
    if (size < sizeof(Header) || memcmp(bytes, MAGIC, strlen(MAGIC)) != 0)
        return error_set(error, ERROR_INVALID, "it is not one of Stoker's");
    Header header;
    memcpy(&header, bytes, sizeof header);
    if (header.version != PARCEL_VERSION)
        return error_set(error, ERROR_INVALID,
                         "it has version %d, and only %d is known; install the same Stoker everywhere",
                         header.version, PARCEL_VERSION);
    if (header.type < PARCEL_JOIN || header.type >= PARCEL_TYPES)
        return error_set(error, ERROR_INVALID, "its type, %d, is unknown", header.type);
    if (size > PARCEL_LIMIT || header.body_size != size - sizeof header)
        return error_set(error, ERROR_INVALID, "it claims %" PRIu64 " bytes, and has %zu", header.body_size,
                         size - sizeof header);
    *ret_header = header;
    return true;
}

bool parcel_decode(const void *bytes, size_t size, Parcel *ret_parcel, GError **error)
{
    Header header = {0};
    if (!decode_header(bytes, size, &header, error))
        return false;
    if (header.type >= PARCEL_GET) {
        if (header.unit_count > header.body_size / sizeof(int64_t) || header.body_size % sizeof(float) != 0)
            return error_set(error, ERROR_INVALID, "its units and numbers do not fit its size");
        *ret_parcel = (Parcel){header.type, .piece = piece_in(bytes, &header)};
        return true;
    }
    g_autoptr(json_t) fields = json_loadb((const char *)bytes + sizeof header, header.body_size, 0, NULL);
    if (!json_is_object(fields))
        return error_set(error, ERROR_INVALID, "its fields are no JSON object");
    *ret_parcel = (Parcel){header.type, .fields = g_steal_pointer(&fields)};
    return true;
}

void parcel_clear(Parcel *parcel)
{
    g_clear_pointer(&parcel->fields, json_decref);
}

size_t parcel_piece_size(Piece piece)
{
    return sizeof(Header) + piece.unit_count * sizeof(int64_t) + piece.number_count * sizeof(float);
}

static Header header_for(ParcelType type, size_t body_size)
{
    Header header = {.version = PARCEL_VERSION, .type = type, .body_size = body_size};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    return header;
}

Piece parcel_encode_piece(void *bytes, ParcelType type, Piece piece)
{
    Header header = header_for(type, parcel_piece_size(piece) - sizeof header);
    header.parameter = piece.parameter;
    header.plane = piece.plane;
    header.unit_count = piece.unit_count;
    memcpy(bytes, &header, sizeof header);
    memcpy((char *)bytes + sizeof header, piece.units, piece.unit_count * sizeof(int64_t));
    return piece_in(bytes, &header);
}

void parcel_change_type(void *bytes, ParcelType type)
{
    ((Header *)bytes)->type = type;
}

void parcel_encode_fields(void *bytes, ParcelType type, const char *text, size_t length)
{
    Header header = header_for(type, length);
    memcpy(bytes, &header, sizeof header);
    memcpy((char *)bytes + sizeof header, text, length);
}

bool parcel_number(const json_t *fields, const char *key, int64_t least, int64_t most, int64_t *ret_number,
                   GError **error)
{
    const json_t *value = json_object_get(fields, key);
    if (!json_is_integer(value) || json_integer_value(value) < least || json_integer_value(value) > most)
        return error_set(error, ERROR_INVALID, "its '%s' is no number from %" PRId64 " to %" PRId64, key,
                         least, most);
    *ret_number = json_integer_value(value);
    return true;
}

char *parcel_text(const json_t *fields, const char *key)
{
    const char *text = json_get_text(fields, key);
    return text_shorten(text ? text : "", TEXT_LIMIT);
}
