/* The messages between trainers and parameter servers, as bytes. docs/trainer-design.md has the format and
 * the conversation. Nothing here does I/O. */
#pragma once

#include "base/error.h"
#include "base/json.h"

enum {
    PARCEL_VERSION = 1,
    PARCEL_HEADER_SIZE = 32,
    PARCEL_LIMIT = 32 << 20, /* bytes */
};

typedef enum ParcelType {
    /* These have fields. From a trainer: */
    PARCEL_JOIN = 1,
    PARCEL_MODEL = 2,
    PARCEL_START = 3,
    PARCEL_STEP = 4,
    PARCEL_END = 5,
    PARCEL_REST = 6,
    PARCEL_CATCH_UP = 7,
    PARCEL_STOP = 8,
    PARCEL_LEAVE = 9,
    /* From either: */
    PARCEL_FAILURE = 10,
    /* From a server: */
    PARCEL_ANSWER = 11,
    PARCEL_ABANDONED = 12,
    PARCEL_PULSE = 13,

    /* These have a piece. The last is from a server. */
    PARCEL_GET = 14,
    PARCEL_PUT = 15,
    PARCEL_GRADIENT = 16,
    PARCEL_VALUES = 17,
    PARCEL_TYPES,
} ParcelType;

/* Some units of a parameter (cluster/layout.h), with their numbers unless it only asks for those. */
typedef struct Piece {
    uint32_t parameter;
    uint32_t plane; /* 0 is the weights, and the updater's matrices follow */
    int64_t unit_count;
    const int64_t *units;
    int64_t number_count;
    float *numbers;
} Piece;

typedef struct Parcel {
    ParcelType type;
    json_t *fields; /* an object, or NULL if it has a piece */
    Piece piece;    /* points into the bytes */
} Parcel;

/* The bytes must be aligned to 8, and are not changed. Whether a piece fits the model is not known here. */
bool parcel_decode(const void *bytes, size_t size, Parcel *ret_parcel, GError **error);
void parcel_clear(Parcel *parcel);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parcel, parcel_clear)

size_t parcel_piece_size(Piece piece);
/* Writes all but the numbers, and returns the piece as it lies in the bytes. */
Piece parcel_encode_piece(void *bytes, ParcelType type, Piece piece);
void parcel_change_type(void *bytes, ParcelType type);
/* Needs room for the header and the text. */
void parcel_encode_fields(void *bytes, ParcelType type, const char *text, size_t length);

/* A whole number among the fields, if that is there and within these bounds. */
bool parcel_number(const json_t *fields, const char *key, int64_t least, int64_t most, int64_t *ret_number,
                   GError **error);
/* A peer's text among them, made fit for a terminal; to be freed. */
char *parcel_text(const json_t *fields, const char *key);
