/* The Docker API of the job's host, which the server joins the errand to. What it says is the user's word. */
#pragma once

#include "base/json.h"
#include "image/layer.h"
#include "image/tar.h"
#include "net/http_client.h"

/* The id of the image that the container was made from. */
char *engine_find_base(const char *container, GError **error);
/* A config for that image, as a registry would hold it, with config_layers() (image/stored_image.h). */
json_t *engine_describe_image(const char *image, GError **error);
/* Compares the layer with what the container has deleted. */
bool engine_find_deletions(const char *container, Layer *layer, GError **error);
/* The archive that `docker save` would write. */
Spool *engine_export(const char *image, int64_t limit, GError **error);

bool engine_has_image(const char *image);
/* The engine's processor. */
char *engine_machine(GError **error);
/* How many of these layers, from the first on, it has. */
size_t engine_count_layers(const json_t *plain_digests);

/* An image on its way into the engine. */
typedef struct Shipment {
    HttpClient *client;
    TarWriter *writer;
    json_t *layer_paths;
} Shipment;

/* The first `present` layers are those that the engine has, and so need not be sent. */
Shipment *shipment_new(size_t present, GError **error);
void shipment_free(Shipment *shipment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shipment, shipment_free)
/* Its contents then go to tar_write() for the writer. */
bool shipment_begin_layer(Shipment *shipment, int64_t size, GError **error);
bool shipment_load(Shipment *shipment, Bytes config, const char *name, GError **error);
