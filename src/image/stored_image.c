#include "image/stored_image.h"

static const char *architecture_of(const char *machine)
{
    return g_str_equal(machine, "x86_64") ? "amd64" : g_str_equal(machine, "aarch64") ? "arm64" : machine;
}

static const char *choose_from_list(const json_t *list, const char *architecture)
{
    size_t index = 0;
    const json_t *entry = NULL;
    json_array_foreach(json_object_get(list, "manifests"), index, entry) {
        const json_t *platform = json_object_get(entry, "platform");
        if (g_strcmp0(json_get_text(platform, "os"), "linux") == 0 &&
            g_strcmp0(json_get_text(platform, "architecture"), architecture) == 0 &&
            digest_is_valid(json_get_text(entry, "digest")))
            return json_get_text(entry, "digest");
    }
    return NULL;
}

static json_t *read_manifest(Repository *repository, const char *reference, const char *machine,
                             GError **error)
{
    g_autoptr(json_t) manifest = repository_get_manifest(repository, reference, error);
    if (!json_object_get(manifest, "manifests"))
        return g_steal_pointer(&manifest);
    const char *digest = choose_from_list(manifest, architecture_of(machine));
    if (!digest)
        error_set(error, ERROR_FAILED, "%s has no image for this processor", repository_name(repository));
    return digest ? repository_get_manifest(repository, digest, error) : NULL;
}

static json_t *translate_layers(const json_t *manifest)
{
    g_autoptr(json_t) layers = json_array();
    size_t index = 0;
    const json_t *layer = NULL;
    json_array_foreach(json_object_get(manifest, "layers"), index, layer) {
        const char *type = json_get_text(layer, "mediaType");
        if (!type || !digest_is_valid(json_get_text(layer, "digest")) || json_get_number(layer, "size") < 0 ||
            json_get_number(layer, "size") > INT64_MAX / (2 * IMAGE_LAYER_LIMIT))
            return NULL;
        type = g_str_has_suffix(type, "gzip")   ? GZIP_LAYER_TYPE
               : g_str_has_suffix(type, "zstd") ? ZSTD_LAYER_TYPE
                                                : LAYER_TYPE;
        json_array_append_new(
            layers, descriptor_new(type, json_get_text(layer, "digest"), json_get_number(layer, "size")));
    }
    return g_steal_pointer(&layers);
}

json_t *config_layers(const json_t *config)
{
    json_t *digests = json_object_get(json_object_get(config, "rootfs"), "diff_ids");
    for (size_t index = 0; index < json_array_size(digests); index++) {
        if (!digest_is_valid(json_string_value(json_array_get(digests, index))))
            return NULL;
    }
    return json_is_array(digests) && json_array_size(digests) <= IMAGE_LAYER_LIMIT ? digests : NULL;
}

StoredImage *stored_image_read(const json_t *place, const char *machine, GError **error)
{
    g_autoptr(StoredImage) image = g_new0(StoredImage, 1);
    image->repository = repository_new(place, "pull");
    g_autoptr(json_t) manifest =
        read_manifest(image->repository, json_get_text(place, "reference"), machine, error);
    if (!manifest)
        return NULL;
    const char *digest = json_get_text(json_object_get(manifest, "config"), "digest");
    if (digest_is_valid(digest) &&
        !repository_get_blob(image->repository, digest, document_append, &image->config_text, error))
        return NULL;
    image->config = json_loads(buffer_text(&image->config_text), 0, NULL);
    image->layers = translate_layers(manifest);
    const json_t *plain = config_layers(image->config);
    if (image->layers && plain && json_array_size(plain) == json_array_size(image->layers))
        return g_steal_pointer(&image);
    error_set(error, ERROR_FAILED,
              "%s is not an image in Docker's second format or OCI's, of up to %d layers",
              repository_name(image->repository), IMAGE_LAYER_LIMIT);
    return NULL;
}

void stored_image_free(StoredImage *image)
{
    if (!image)
        return;
    repository_free(image->repository);
    buffer_clear(&image->config_text);
    json_decref(image->config);
    json_decref(image->layers);
    g_free(image);
}
