/* Where each number of a model lives. A parameter is cut into units: blocks, or a sparse one's rows. They are
 * dealt in turn to shards. A shard is one port of one server, and they are numbered port by port, so that
 * neighbouring units go to different machines. Trainers and servers work this out from the same terms. */
#pragma once

#include "cluster/parcel.h"
#include "device/device.h"

enum {
    MOST_TRAINERS = 1024,
    MOST_SERVERS = 128,
    MOST_PORTS = 16, /* of a server, of each of the two kinds */
    PIECE_NUMBERS = 1 << 16,
    WIDEST_ROW = 1 << 20, /* of a sparse parameter; one that is wider than a piece travels alone */
};

typedef struct Ports {
    int64_t dense;
    int64_t sparse; /* with none, rows use the dense ones */
} Ports;

typedef struct Placement {
    int64_t size;
    int64_t width; /* of a unit; the last block may be shorter */
    int64_t units;
    int64_t first_shard;
    int64_t shards;
    int64_t turn; /* which of them has unit 0 */
    bool is_sparse;
    bool is_static;
} Placement;

typedef struct Layout {
    size_t count;
    Placement placements[]; /* in the order of the terms' parameters */
} Layout;

/* A matrix with units of a parameter: all of them, or with a `spacing` of its shards those of one. */
typedef struct Holding {
    Device *device;
    Matrix matrix;
    const Placement *placement;
    int64_t spacing;
} Holding;

/* From terms (cluster/terms.h), which may be anything. To be freed with g_free(). */
Layout *layout_new(const json_t *terms, Ports ports, GError **error);
/* Whether it names units that this shard has, and has their numbers if it should have any. */
bool layout_check(const Layout *layout, int64_t shard, Piece piece, bool has_numbers, GError **error);

int64_t placement_shard(const Placement *placement, int64_t unit);
/* The first unit that a shard has, and then every `shards`th. Beyond the last if it has none. */
int64_t placement_first_unit(const Placement *placement, int64_t shard);
/* At most. */
int64_t placement_units_in_piece(const Placement *placement);
/* How many numbers the piece's units have. */
int64_t placement_numbers(const Placement *placement, Piece piece);

/* These copy the numbers of a piece that has been checked. Only for rows do they take memory from the device,
 * and then they need its thread. */
void piece_read(Piece piece, Holding holding);
void piece_write(Piece piece, Holding holding, bool adds);
void piece_zero(Piece piece, Holding holding);
/* Where its units are in the matrix; to be freed. */
int32_t *piece_rows(Piece piece, Holding holding);
