/* A saved container is its base image, with that one's own settings, and one more layer. An engine's own
 * `commit` is not used: it would keep the runner's mount points and variables, and push with a login that its
 * user can read. */
#include "base/units.h"
#include "image/base_layers.h"
#include "image/engine.h"
#include "image/errand.h"

enum {
    TAG_DIGITS = 12,
};

typedef struct Commit {
    const json_t *order;
    const json_t *place;   /* of the new image */
    const char *container; /* NULL unless an engine has it */
    int64_t limit;
    Repository *target; /* NULL if the engine is to keep it */

    char *base_id;     /* in the engine */
    StoredImage *base; /* if a registry has it */
    json_t *config;    /* the base's, and then the new one */
    json_t *descriptors;
    Layer *layer;
} Commit;

static void commit_clear(Commit *commit)
{
    repository_free(commit->target);
    g_free(commit->base_id);
    stored_image_free(commit->base);
    json_decref(commit->config);
    json_decref(commit->descriptors);
    layer_free(commit->layer);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Commit, commit_clear)

/* The registry's copy spares an export, if its name still means the same image. */
static bool find_base_in_engine(Commit *commit, const char *machine, GError **error)
{
    commit->base_id = engine_find_base(commit->container, error);
    commit->config = commit->base_id ? engine_describe_image(commit->base_id, error) : NULL;
    const json_t *place = json_object_get(commit->order, "base");
    if (commit->config && place)
        commit->base = stored_image_read(place, machine, NULL);
    if (commit->base && !json_equal(config_layers(commit->base->config), config_layers(commit->config)))
        g_clear_pointer(&commit->base, stored_image_free);
    return commit->config != NULL;
}

static bool find_base_in_registry(Commit *commit, const char *machine, GError **error)
{
    commit->base = stored_image_read(json_object_get(commit->order, "base"), machine, error);
    if (commit->base)
        commit->config = json_deep_copy(commit->base->config);
    else
        g_prefix_error(error, "the job's image must be in a registry that the server can read: ");
    return commit->base != NULL;
}

static bool read_changes(Commit *commit, GError **error)
{
    g_autoptr(ChangeReader) reader = change_reader_open(error);
    if (!reader || (commit->target && !repository_check_writable(commit->target, error)) ||
        !(commit->container ? find_base_in_engine
                            : find_base_in_registry)(commit, change_reader_machine(reader), error))
        return false;
    if (json_array_size(config_layers(commit->config)) == IMAGE_LAYER_LIMIT)
        return error_set(error, ERROR_FAILED,
                         "its image has %d layers, and no engine runs more; build it anew",
                         IMAGE_LAYER_LIMIT);
    errand_begin_step("reading the container's changes", 0);
    commit->layer = layer_read(reader, commit->target != NULL, commit->limit, error);
    return commit->layer &&
           (!commit->container || engine_find_deletions(commit->container, commit->layer, error));
}

static bool send_base(Commit *commit, GError **error)
{
    if (!commit->base)
        commit->descriptors =
            base_layers_export(commit->base_id, commit->config, commit->target,
                               json_object_get(commit->place, "neighbours"), commit->limit, error);
    else if (base_layers_copy(commit->base, commit->target, commit->container ? NULL : commit->layer,
                              commit->limit, error))
        commit->descriptors = json_copy(commit->base->layers);
    return commit->descriptors != NULL;
}

/* A history has an entry for each layer. */
static char *extend_config(const Commit *commit, const FinishedLayer *layer)
{
    json_t *config = commit->config;
    g_autofree char *now = time_format(g_get_real_time());
    if (json_array_size(json_object_get(config, "history")) == 0) {
        json_object_set_new(config, "history", json_array());
        for (size_t index = 0; index < json_array_size(config_layers(config)); index++)
            json_array_append_new(json_object_get(config, "history"), json_pack("{ss}", "created", now));
    }
    json_array_append_new(
        json_object_get(config, "history"),
        json_pack("{ss ss}", "created", now, "created_by", json_get_text(commit->order, "comment")));
    json_array_append_new(config_layers(config), json_string(layer->plain_digest));
    json_object_set_new(config, "created", json_string(now));
    return json_to_text(config);
}

static bool ship_piece(void *writer, Bytes piece, GError **error)
{
    errand_advance((int64_t)piece.size);
    return tar_write(writer, piece, error);
}

static bool keep_in_engine(const Commit *commit, const FinishedLayer *layer, const char *config,
                           const char *tag, GError **error)
{
    g_autofree char *name = g_strconcat(json_get_text(commit->place, "repository"), ":", tag, NULL);
    size_t present = json_array_size(config_layers(commit->config)) - 1;
    errand_begin_step("giving the image to the engine", layer->contents.size);
    g_autoptr(Shipment) shipment = shipment_new(present, error);
    return shipment && shipment_begin_layer(shipment, layer->contents.size, error) &&
           region_read(layer->contents, ship_piece, shipment->writer, error) &&
           shipment_load(shipment, bytes_of_text(config), name, error);
}

static json_t *push_blob(const Commit *commit, const char *type, Region contents, GError **error)
{
    g_autofree char *digest = region_digest(contents, error);
    return digest && repository_put_blob(commit->target, digest, contents, error)
               ? descriptor_new(type, digest, contents.size)
               : NULL;
}

/* Returns the manifest's digest. */
static char *push(const Commit *commit, const FinishedLayer *layer, const char *config, const char *tag,
                  GError **error)
{
    g_autoptr(Spool) spool = spool_new(INT64_MAX, error);
    if (!spool || !spool_write(spool, bytes_of_text(config), error))
        return NULL;
    errand_begin_step("sending the new layer", layer->contents.size + spool->whole.size);
    g_autoptr(json_t) of_layer = push_blob(commit, GZIP_LAYER_TYPE, layer->contents, error);
    g_autoptr(json_t) of_config = of_layer ? push_blob(commit, CONFIG_TYPE, spool->whole, error) : NULL;
    if (!of_config)
        return NULL;
    json_array_append(commit->descriptors, of_layer);
    g_autoptr(json_t) manifest = json_pack("{si ss sO sO}", "schemaVersion", 2, "mediaType", MANIFEST_TYPE,
                                           "config", of_config, "layers", commit->descriptors);
    g_autofree char *text = json_to_text(manifest);
    bool is_pushed =
        repository_put_manifest(commit->target, tag, text, error) &&
        repository_put_manifest(commit->target, json_get_text(commit->place, "reference"), text, error);
    return is_pushed ? digest_of(bytes_of_text(text)) : NULL;
}

json_t *image_commit(const json_t *order, GError **error)
{
    const json_t *place = json_object_get(order, "target");
    g_auto(Commit) commit = {
        .order = order,
        .place = place,
        .container = json_get_text(order, "container"),
        .limit = json_get_number(order, "max_size"),
        .target = json_get_text(place, "address") ? repository_new(place, "pull,push") : NULL,
    };
    FinishedLayer layer = {0};
    if (!read_changes(&commit, error) || (commit.target && !send_base(&commit, error)) ||
        !layer_finish(commit.layer, &layer, error))
        return NULL;
    g_autofree char *config = extend_config(&commit, &layer);
    g_autofree char *id = digest_of(bytes_of_text(config));
    g_autofree char *tag = g_strndup(id + strlen(DIGEST_PREFIX), TAG_DIGITS);
    g_autofree char *digest = commit.target ? push(&commit, &layer, config, tag, error) : NULL;
    if (commit.target ? !digest : !keep_in_engine(&commit, &layer, config, tag, error))
        return NULL;
    return json_pack("{ss sI ss*}", "tag", tag, "size", (json_int_t)layer.plain_size, "digest", digest);
}
