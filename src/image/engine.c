#include "image/engine.h"

#include <sys/socket.h>

#include "base/text.h"
#include "image/errand.h"
#include "image/request.h"
#include "image/stored_image.h"

#define CONFIG_PATH "config.json"

enum {
    SILENCE_SECONDS = 30 * 60, /* an engine says nothing while it packs or unpacks an image */
    DELETED_KIND = 2,
    CHANGES_SIZE_LIMIT = 256 * 1024 * 1024,
    COMPARED_IMAGE_LIMIT = 200,
    REASON_LIMIT = 300, /* characters */
};

/* The members of an image's `config`. An engine adds some of a container's to what it shows. */
static const char *const settings[] = {
    "User",   "ExposedPorts", "Env",        "Entrypoint",  "Cmd",   "Volumes",
    "Labels", "WorkingDir",   "StopSignal", "Healthcheck", "Shell", NULL,
};

static HttpClient *connect_to_engine(GError **error)
{
    int socket = errand_join("engine", error);
    if (socket < 0)
        return NULL;
    const struct timeval limit = {.tv_sec = SILENCE_SECONDS};
    (void)setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    (void)setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    return http_client_new(socket);
}

static bool report_silence(GError **error)
{
    return error_set(error, ERROR_FAILED, "the container engine broke off its answer");
}

/* The body goes to the sink, unless it is a refusal. */
static bool receive(HttpClient *client, Sink sink, void *data, GError **error)
{
    int status = 0;
    if (!http_client_receive_head(client, &status, NULL))
        return report_silence(error);
    g_auto(Answer) refusal = {.status = status};
    bool is_good = answer_is_good(&refusal);
    for (Bytes piece = {0};;) {
        if (!http_client_receive_piece(client, &piece, NULL))
            return report_silence(error);
        if (piece.size == 0)
            break;
        if (!(is_good ? sink(data, piece, error) : document_append(&refusal.body, piece, error)))
            return false;
    }
    g_autofree char *reason = is_good ? NULL : answer_describe(&refusal);
    return is_good || error_set(error, ERROR_FAILED, "the container engine refuses: %s", reason);
}

/* The target is `start`, `name` and `rest`. */
static bool fetch(const char *start, const char *name, const char *rest, Sink sink, void *data,
                  GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(name, "/:@", FALSE);
    g_autofree char *target = g_strconcat(start, escaped, rest, NULL);
    g_autoptr(HttpClient) client = connect_to_engine(error);
    if (client)
        (void)http_client_send(client, "GET", target, NULL, (Bytes){0}, NULL);
    return client && receive(client, sink, data, error);
}

static json_t *get(const char *start, const char *name, const char *rest, GError **error)
{
    AUTO_BUFFER body = {0};
    if (!fetch(start, name, rest, document_append, &body, error))
        return NULL;
    json_t *value = json_loads(buffer_text(&body), 0, NULL);
    return value ? value : json_null();
}

static char *get_text(const char *start, const char *name, const char *rest, const char *key, GError **error)
{
    g_autoptr(json_t) value = get(start, name, rest, error);
    if (value && !json_get_text(value, key))
        error_set(error, ERROR_FAILED, "the container engine's answer has no %s", key);
    return g_strdup(json_get_text(value, key));
}

char *engine_find_base(const char *container, GError **error)
{
    return get_text("/containers/", container, "/json", "Image", error);
}

char *engine_machine(GError **error)
{
    return get_text("/version", "", "", "Arch", error);
}

static bool is_set(const json_t *value)
{
    return json_string_length(value) + json_array_size(value) + json_object_size(value) > 0;
}

json_t *engine_describe_image(const char *image, GError **error)
{
    g_autoptr(json_t) described = get("/images/", image, "/json", error);
    if (!described)
        return NULL;
    json_t *own = json_object();
    for (const char *const *key = settings; *key; key++) {
        json_t *value = json_object_get(json_object_get(described, "Config"), *key);
        if (is_set(value))
            json_object_set(own, *key, value);
    }
    json_t *variant = json_object_get(described, "Variant");
    g_autoptr(json_t) config = json_pack(
        "{so ss* sO* ss s{ss sO*}}", "config", own, "architecture", json_get_text(described, "Architecture"),
        "variant", is_set(variant) ? variant : NULL, "os", "linux", "rootfs", "type", "layers", "diff_ids",
        json_object_get(json_object_get(described, "RootFS"), "Layers"));
    if (config_layers(config))
        return g_steal_pointer(&config);
    error_set(error, ERROR_FAILED, "the container engine does not list the image's layers");
    return NULL;
}

/* The list has all that was added too, so it is parsed one entry at a time. */
static bool compare_entries(const GString *list, Layer *layer, GError **error)
{
    for (const char *rest = list->str; (rest = strchr(rest, '{'));) {
        json_error_t end;
        g_autoptr(json_t) entry = json_loads(rest, JSON_DISABLE_EOF_CHECK, &end);
        if (!json_get_text(entry, "Path"))
            return error_set(error, ERROR_FAILED, "the container engine's list of changes is damaged");
        rest += end.position;
        g_autofree char *path = g_canonicalize_filename(json_get_text(entry, "Path"), "/");
        if (json_get_number(entry, "Kind") == DELETED_KIND &&
            !layer_compare(layer, path + strspn(path, "/"), error))
            return false;
    }
    return true;
}

static bool append_to_list(void *data, Bytes piece, GError **error)
{
    GString *list = g_string_append_len(data, (const char *)piece.data, (gssize)piece.size);
    return list->len <= CHANGES_SIZE_LIMIT ||
           error_set(error, ERROR_TOO_LARGE,
                     "it lists millions of changes; keep data in /userhome or a mount");
}

bool engine_find_deletions(const char *container, Layer *layer, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    return fetch("/containers/", container, "/changes", append_to_list, list, error) &&
           compare_entries(list, layer, error);
}

static bool take_export(void *spool, Bytes piece, GError **error)
{
    errand_advance((int64_t)piece.size);
    return spool_write(spool, piece, error);
}

Spool *engine_export(const char *image, int64_t limit, GError **error)
{
    g_autoptr(Spool) spool = spool_new(limit, error);
    return spool && fetch("/images/", image, "/get", take_export, spool, error) ? g_steal_pointer(&spool)
                                                                                : NULL;
}

bool engine_has_image(const char *image)
{
    g_autoptr(json_t) described = get("/images/", image, "/json", NULL);
    return described != NULL;
}

size_t engine_count_layers(const json_t *plain_digests)
{
    g_autoptr(json_t) images = get("/images/json", "", "", NULL);
    size_t most = 0;
    for (size_t index = 0; index < MIN(json_array_size(images), COMPARED_IMAGE_LIMIT); index++) {
        const char *id = json_get_text(json_array_get(images, index), "Id");
        g_autoptr(json_t) config = id ? engine_describe_image(id, NULL) : NULL;
        const json_t *present = config_layers(config);
        size_t count = 0;
        while (json_equal(json_array_get(present, count), json_array_get(plain_digests, count)))
            count++;
        most = MAX(most, count);
    }
    return most;
}

/* An engine that has stopped reading says why in its answer. */
static bool send_piece(void *client, Bytes piece, GError **error)
{
    AUTO_BUFFER answer = {0};
    return http_client_send_piece(client, piece, NULL) ||
           (receive(client, document_append, &answer, error) && report_silence(error));
}

bool shipment_begin_layer(Shipment *shipment, int64_t size, GError **error)
{
    g_autofree char *path = g_strdup_printf("%zu.tar", json_array_size(shipment->layer_paths));
    json_array_append_new(shipment->layer_paths, json_string(path));
    return tar_begin_file(shipment->writer, path, size, error);
}

/* An engine looks for a layer among its own before it reads the file, but Podman wants a file to be there. */
Shipment *shipment_new(size_t present, GError **error)
{
    g_autoptr(Shipment) shipment = g_new0(Shipment, 1);
    shipment->layer_paths = json_array();
    shipment->client = connect_to_engine(error);
    if (!shipment->client)
        return NULL;
    (void)http_client_send_begin(shipment->client, "POST", "/images/load?quiet=1", "application/x-tar", NULL);
    shipment->writer = tar_writer_new(send_piece, shipment->client, error);
    bool is_ready = shipment->writer != NULL;
    for (size_t index = 0; is_ready && index < present; index++)
        is_ready = shipment_begin_layer(shipment, 0, error);
    return is_ready ? g_steal_pointer(&shipment) : NULL;
}

void shipment_free(Shipment *shipment)
{
    if (!shipment)
        return;
    tar_writer_free(shipment->writer);
    http_client_free(shipment->client);
    json_decref(shipment->layer_paths);
    g_free(shipment);
}

static bool add_file(const Shipment *shipment, const char *path, Bytes contents, GError **error)
{
    return tar_begin_file(shipment->writer, path, (int64_t)contents.size, error) &&
           tar_write(shipment->writer, contents, error);
}

/* Docker tells of a failure in the last line of a successful answer. */
static bool check_loaded(const Buffer *answer, const char *name, GError **error)
{
    if (engine_has_image(name))
        return true;
    const char *line = strstr(buffer_text(answer), "{\"error");
    g_autoptr(json_t) failure = line ? json_loads(line, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    const char *reason = json_get_text(failure, "error");
    g_autofree char *shown = text_shorten(reason ? reason : "it gives no reason", REASON_LIMIT);
    return error_set(error, ERROR_FAILED, "the container engine did not take the image: %s", shown);
}

bool shipment_load(Shipment *shipment, Bytes config, const char *name, GError **error)
{
    g_autoptr(json_t) manifest =
        json_pack("[{ss s[s] sO}]", "Config", CONFIG_PATH, "RepoTags", name, "Layers", shipment->layer_paths);
    g_autofree char *text = json_to_text(manifest);
    if (!add_file(shipment, CONFIG_PATH, config, error) ||
        !add_file(shipment, "manifest.json", bytes_of_text(text), error) ||
        !tar_finish(shipment->writer, error))
        return false;
    (void)http_client_send_piece(shipment->client, (Bytes){0}, NULL);
    errand_begin_step("the engine is unpacking it", 0);
    AUTO_BUFFER answer = {0};
    return receive(shipment->client, document_append, &answer, error) && check_loaded(&answer, name, error);
}
