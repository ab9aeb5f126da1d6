#include "cloud/container/docker_image.h"

#include "base/units.h"
#include "cloud/container/docker_api.h"
#include "cloud/container/registry.h"

enum {
    LAYER_LIMIT = 1000,
};

typedef struct Layer {
    int64_t received;
    int64_t size; /* 0 until its download begins */
    bool complete;
} Layer;

typedef struct Pull {
    EngineCall *call;
    void (*next)(EngineCall *call, Image image);
    const char *reference;
    const char *registry;
    bool has_login;
    bool tried;
    GHashTable *layers; /* by id */
    const char *failure;
} Pull;

static struct {
    ImageSupplier supply;
    void *context;
} supplier;

static void inspect_image(Pull *pull);

void docker_set_image_supplier(ImageSupplier supply, void *context)
{
    supplier.supply = supply;
    supplier.context = context;
}

static void ask(Pull *pull, const DockerRequest *request, DockerCallback done)
{
    const EngineCall *call = pull->call;
    docker_call(call->placement->site->link, call->socket, call->lifetime, request, done, pull);
}

static void show_progress(const Pull *pull)
{
    Layer sum = {0};
    guint complete = 0;
    GHashTableIter layers;
    g_hash_table_iter_init(&layers, pull->layers);
    for (void *item; g_hash_table_iter_next(&layers, NULL, &item);) {
        const Layer *layer = item;
        sum.received += layer->received;
        sum.size += layer->size;
        complete += layer->complete;
    }
    g_autofree char *received = size_describe(sum.received);
    g_autofree char *size = size_describe(sum.size);
    g_autofree char *text = g_strdup_printf("pulling %s: %u of %u layers, %s of %s so far", pull->reference,
                                            complete, g_hash_table_size(pull->layers), received, size);
    const Placement *placement = pull->call->placement;
    placement->report_wait(placement->data, text);
}

static void update_layer(Layer *layer, const char *status, const json_t *detail)
{
    bool is_complete = g_str_equal(status, "Pull complete") || g_str_equal(status, "Already exists");
    if (g_str_equal(status, "Downloading")) {
        layer->received = CLAMP(json_get_number(detail, "current"), 0, INT64_MAX / LAYER_LIMIT);
        layer->size = CLAMP(json_get_number(detail, "total"), layer->received, INT64_MAX / LAYER_LIMIT);
    } else if (is_complete || g_str_equal(status, "Download complete")) {
        layer->received = layer->size;
    }
    layer->complete |= is_complete;
}

static void take_progress(void *data, const json_t *line)
{
    Pull *pull = data;
    const char *id = json_get_text(line, "id");
    const char *status = json_get_text(line, "status");
    const json_t *detail = json_object_get(line, "progressDetail");
    if (!pull->failure && json_get_text(line, "error"))
        pull->failure = engine_keep(pull->call, g_strdup(json_get_text(line, "error")));
    if (!id || !status || !detail || g_hash_table_size(pull->layers) == LAYER_LIMIT)
        return;
    if (!g_hash_table_contains(pull->layers, id))
        g_hash_table_insert(pull->layers, g_strdup(id), g_new0(Layer, 1));
    update_layer(g_hash_table_lookup(pull->layers, id), status, detail);
    show_progress(pull);
}

static void announce(const Pull *pull, const char *verb)
{
    g_autofree char *text = g_strdup_printf("%s %s", verb, pull->reference);
    const Placement *placement = pull->call->placement;
    placement_report(placement, EVENT_NOTICE, json_pack("{so}", "text", json_from_bytes(text)));
    placement->report_wait(placement->data, text);
}

static void fail_to_pull(const Pull *pull, const char *reason)
{
    engine_fail(pull->call, "cannot pull %s: %s; check the name, and %s `docker login %s` on %s",
                pull->reference, reason, pull->has_login ? "what you gave to" : "if the image is private run",
                pull->registry, site_fact(pull->call->placement->site, NODE_HOST));
}

static void finish_supply(void *data, const GError *error)
{
    Pull *pull = data;
    if (error) {
        engine_fail(pull->call, "cannot pull %s: %s; nor could the server send it: %s", pull->reference,
                    pull->failure, error->message);
        return;
    }
    announce(pull, "the server has sent");
    inspect_image(pull);
}

static void try_supplier(Pull *pull)
{
    if (supplier.supply &&
        supplier.supply(supplier.context, pull->call, pull->reference, finish_supply, pull))
        announce(pull, "the engine could not pull it, so the server is sending");
    else
        fail_to_pull(pull, pull->failure);
}

static void finish_pull(void *data, const DockerReply *reply, const GError *error)
{
    Pull *pull = data;
    if (error) {
        engine_finish(pull->call, error);
    } else if (reply->refusal || pull->failure) {
        pull->failure = reply->refusal ? engine_keep(pull->call, g_strdup(reply->refusal)) : pull->failure;
        try_supplier(pull);
    } else {
        announce(pull, "pulled");
        inspect_image(pull);
    }
}

static void pull_with_login(void *data, const char *login, const GError *error)
{
    Pull *pull = data;
    if (error) {
        engine_finish(pull->call, error);
        return;
    }
    pull->has_login = login != NULL;
    g_autofree char *name = g_uri_escape_string(pull->reference, NULL, FALSE);
    g_autofree char *target = g_strconcat("/images/create?fromImage=", name, NULL);
    ask(pull,
        &(DockerRequest){"POST", target, NULL, login, .may_take_long = true, .take_line = take_progress},
        finish_pull);
}

static void take_description(void *data, const DockerReply *reply, const GError *error)
{
    Pull *pull = data;
    if (error) {
        engine_finish(pull->call, error);
    } else if (!reply->refusal && json_get_text(reply->json, "Id")) {
        pull->next(pull->call, (Image){json_get_text(reply->json, "Id"), reply->from_podman});
    } else if (reply->status != HTTP_NOT_FOUND || pull->tried) {
        engine_fail(pull->call, "cannot use the image %s: %s", pull->reference,
                    reply->refusal ? reply->refusal : "the engine does not describe it");
    } else if (g_str_has_prefix(pull->reference, KEPT_IMAGE_PREFIX)) {
        engine_fail(
            pull->call,
            "the engine on %s does not have %s; without `images.registry` in the configuration, an image "
            "is only where it was saved",
            site_fact(pull->call->placement->site, NODE_HOST), pull->reference);
    } else {
        pull->tried = true;
        announce(pull, "pulling");
        registry_find_login(pull->call->placement->site, pull->registry, pull->call->lifetime,
                            pull_with_login, pull);
    }
}

static void inspect_image(Pull *pull)
{
    g_autofree char *name = g_uri_escape_string(pull->reference, "/:@", FALSE);
    g_autofree char *target = g_strdup_printf("/images/%s/json", name);
    ask(pull, &(DockerRequest){.method = "GET", .target = target}, take_description);
}

static void free_layers(void *layers)
{
    g_hash_table_unref(layers);
}

void docker_obtain_image(EngineCall *call, void (*next)(EngineCall *call, Image image))
{
    Pull *pull = lifetime_alloc(call->lifetime, sizeof(Pull));
    const char *reference = engine_keep(call, image_reference(call->spec->image));
    *pull = (Pull){
        .call = call,
        .next = next,
        .reference = reference,
        .registry = engine_keep(call, image_registry(reference)),
        .layers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    lifetime_on_end(call->lifetime, free_layers, pull->layers);
    inspect_image(pull);
}
