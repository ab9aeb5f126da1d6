/* The two errands that make no image: from a registry into an engine that cannot pull it, and out of a
 * registry.
 */
#include "image/engine.h"
#include "image/errand.h"
#include "image/stored_image.h"

static bool fetch_layers(const StoredImage *image, size_t first, Shipment *shipment, GError **error)
{
    int64_t total = 0;
    for (size_t index = first; index < json_array_size(image->layers); index++)
        total += json_get_number(json_array_get(image->layers, index), "size");
    errand_begin_step("fetching", total);
    for (size_t index = first; index < json_array_size(image->layers); index++) {
        const json_t *layer = json_array_get(image->layers, index);
        if (!shipment_begin_layer(shipment, json_get_number(layer, "size"), error) ||
            !repository_get_blob(image->repository, json_get_text(layer, "digest"), tar_write,
                                 shipment->writer, error))
            return false;
    }
    return true;
}

json_t *image_deliver(const json_t *order, GError **error)
{
    const char *name = json_get_text(order, "name");
    if (engine_has_image(name))
        return json_object();
    g_autofree char *machine = engine_machine(error);
    g_autoptr(StoredImage) image =
        machine ? stored_image_read(json_object_get(order, "source"), machine, error) : NULL;
    if (!image)
        return NULL;
    size_t present = engine_count_layers(config_layers(image->config));
    g_autoptr(Shipment) shipment = shipment_new(present, error);
    bool is_loaded = shipment && fetch_layers(image, present, shipment, error) &&
                     shipment_load(shipment, buffer_bytes(&image->config_text), name, error);
    return is_loaded ? json_object() : NULL;
}

json_t *image_withdraw(const json_t *order, GError **error)
{
    g_autoptr(Repository) repository = repository_new(json_object_get(order, "target"), "pull,push,delete");
    const json_t *digests = json_object_get(order, "digests");
    for (size_t index = 0; index < json_array_size(digests); index++) {
        if (!repository_delete_manifest(repository, json_string_value(json_array_get(digests, index)), error))
            return NULL;
    }
    return json_object();
}
