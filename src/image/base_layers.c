#include "image/base_layers.h"

#include <unistd.h>

#include "image/engine.h"
#include "image/errand.h"

#define SENDING_STEP "sending a layer of the base image"

enum {
    EXPORTED_FILE_LIMIT = 10000,
};

static bool compare_path(void *layer, const char *path, Region contents G_GNUC_UNUSED, GError **error)
{
    return layer_compare(layer, path, error);
}

static bool copy_layer(const StoredImage *base, const json_t *descriptor, Repository *target, Layer *layer,
                       int64_t limit, GError **error)
{
    const char *digest = json_get_text(descriptor, "digest");
    const char *neighbour =
        repository_is_beside(base->repository, target) ? repository_name(base->repository) : NULL;
    int64_t size = 0;
    if (!repository_find_blob(target, digest, NULL, &size, error) ||
        (size < 0 && neighbour && !repository_find_blob(target, digest, neighbour, &size, error)))
        return false;
    if (size >= 0 && !layer)
        return true;
    errand_begin_step("reading a layer of the base image", json_get_number(descriptor, "size"));
    g_autoptr(Spool) spool = spool_new(limit, error);
    if (!spool || !repository_get_blob(base->repository, digest, spool_write, spool, error) ||
        (layer && !tar_walk(spool, compare_path, layer, error)))
        return false;
    if (size >= 0)
        return true;
    errand_begin_step(SENDING_STEP, spool->whole.size);
    return repository_put_blob(target, digest, spool->whole, error);
}

bool base_layers_copy(const StoredImage *base, Repository *target, Layer *layer, int64_t limit,
                      GError **error)
{
    for (size_t index = 0; index < json_array_size(base->layers); index++) {
        if (!copy_layer(base, json_array_get(base->layers, index), target, layer, limit, error))
            return false;
    }
    return true;
}

/* An engine keeps a layer as a plain archive. It is stored so, and can thus be found again by its config. */

typedef struct Export {
    Spool *spool;
    GHashTable *files; /* of Region, by path */
    json_t *manifest;
} Export;

static void export_clear(Export *export)
{
    spool_free(export->spool);
    g_clear_pointer(&export->files, g_hash_table_unref);
    json_decref(export->manifest);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Export, export_clear)

static bool note_file(void *files, const char *path, Region contents, GError **error G_GNUC_UNUSED)
{
    if (contents.size >= 0 && g_hash_table_size(files) < EXPORTED_FILE_LIMIT)
        g_hash_table_insert(files, g_strdup(path), g_memdup2(&contents, sizeof contents));
    return true;
}

static bool export_open(Export *export, const char *image, int64_t limit, GError **error)
{
    errand_begin_step("reading the base image", 0);
    export->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    export->spool = engine_export(image, limit, error);
    if (!export->spool || !tar_walk(export->spool, note_file, export->files, error))
        return false;
    const Region *manifest = g_hash_table_lookup(export->files, "manifest.json");
    AUTO_BUFFER text = {0};
    if (manifest && !region_read(*manifest, document_append, &text, error))
        return false;
    export->manifest = json_loads(buffer_text(&text), 0, NULL);
    return true;
}

/* Of a layer that an image has twice, one file is a link to the other. */
static const Region *export_find(const Export *export, const json_t *plain_digests, const json_t *wanted)
{
    const json_t *paths = json_object_get(json_array_get(export->manifest, 0), "Layers");
    for (size_t index = 0; index < json_array_size(paths); index++) {
        const char *path = json_string_value(json_array_get(paths, index));
        const Region *region = path ? g_hash_table_lookup(export->files, path) : NULL;
        if (region && json_equal(json_array_get(plain_digests, index), wanted))
            return region;
    }
    return NULL;
}

static const char *type_of(Region region)
{
    char start[4] = "";
    (void)!pread(region.file, start, sizeof start, region.offset);
    return memcmp(start, "\x1f\x8b\x08", 3) == 0       ? GZIP_LAYER_TYPE
           : memcmp(start, "\x28\xb5\x2f\xfd", 4) == 0 ? ZSTD_LAYER_TYPE
                                                       : LAYER_TYPE;
}

/* Docker with containerd's store gives a layer as it was pulled. */
static json_t *send_exported(const Region *region, const char *plain_digest, Repository *target,
                             GError **error)
{
    if (!region) {
        error_set(error, ERROR_FAILED, "the container engine gave the base image without one of its layers");
        return NULL;
    }
    errand_begin_step(SENDING_STEP, region->size);
    const char *type = type_of(*region);
    g_autofree char *digest =
        g_str_equal(type, LAYER_TYPE) ? g_strdup(plain_digest) : region_digest(*region, error);
    int64_t size = 0;
    bool is_there = digest && repository_find_blob(target, digest, NULL, &size, error) &&
                    (size >= 0 || repository_put_blob(target, digest, *region, error));
    return is_there ? descriptor_new(type, digest, region->size) : NULL;
}

static bool find_nearby(Repository *target, const char *digest, const json_t *neighbours, int64_t *ret_size,
                        GError **error)
{
    bool is_known = repository_find_blob(target, digest, NULL, ret_size, error);
    for (size_t index = 0; is_known && *ret_size < 0 && index < json_array_size(neighbours); index++) {
        const char *neighbour = json_string_value(json_array_get(neighbours, index));
        is_known = repository_find_blob(target, digest, neighbour, ret_size, error);
    }
    return is_known;
}

json_t *base_layers_export(const char *image, const json_t *config, Repository *target,
                           const json_t *neighbours, int64_t limit, GError **error)
{
    g_auto(Export) export = {0};
    g_autoptr(json_t) descriptors = json_array();
    const json_t *plain_digests = config_layers(config);
    for (size_t index = 0; index < json_array_size(plain_digests); index++) {
        const json_t *wanted = json_array_get(plain_digests, index);
        const char *digest = json_string_value(wanted);
        int64_t size = 0;
        if (!find_nearby(target, digest, neighbours, &size, error) ||
            (size < 0 && !export.spool && !export_open(&export, image, limit, error)))
            return NULL;
        json_t *descriptor =
            size >= 0 ? descriptor_new(LAYER_TYPE, digest, size)
                      : send_exported(export_find(&export, plain_digests, wanted), digest, target, error);
        if (!descriptor)
            return NULL;
        json_array_append_new(descriptors, descriptor);
    }
    return g_steal_pointer(&descriptors);
}
