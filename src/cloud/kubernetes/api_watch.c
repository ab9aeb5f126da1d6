/* A list, page by page, and then a watch from the list's version. A watch that ends is resumed from the last
 * version that it told of; one that the server cannot resume begins with a new list. */
#include "cloud/kubernetes/exchange.h"

enum {
    PAGE_SIZE = 250,
    WATCH_SECONDS = 10 * 60,
    FIRST_PAUSE = 100,
    LONGEST_PAUSE = 5 * 1000,
    /* Only a watch that has lasted this long shows that there is no need to hold back. */
    STEADY_SECONDS = 10,
};

typedef struct Watch {
    KubeApi *api;
    Lifetime *lifetime;
    char *path; /* ready for one more parameter */
    KubeWatchHandlers handlers;
    void *data;

    char *version; /* NULL if a list is needed */
    bool has_expired;
    bool is_troubled;
    int64_t began_at;
    int64_t pause;
} Watch;

static void resume(void *data);
static void ask_for_page(Watch *watch, const char *position);

static void take_version(Watch *watch, const json_t *object)
{
    const char *version = json_get_text(json_object_get(object, "metadata"), "resourceVersion");
    g_free(watch->version);
    watch->version = g_uri_escape_string(version ? version : "", NULL, FALSE);
}

static void resume_later(Watch *watch, int status, const GError *error)
{
    if (status == STATUS_GONE || watch->has_expired)
        g_clear_pointer(&watch->version, g_free);
    bool was_steady = g_get_monotonic_time() - watch->began_at > (int64_t)STEADY_SECONDS * G_USEC_PER_SEC;
    watch->pause = was_steady ? FIRST_PAUSE : CLAMP(2 * watch->pause, FIRST_PAUSE, LONGEST_PAUSE);
    lifetime_after(watch->lifetime, watch->pause, resume, watch);
    if (!error || status == STATUS_GONE || !watch->handlers.troubled)
        return;
    watch->is_troubled = true;
    watch->handlers.troubled(watch->data, error);
}

static void note_accepted(void *data)
{
    Watch *watch = data;
    if (!watch->is_troubled)
        return;
    watch->is_troubled = false;
    watch->handlers.troubled(watch->data, NULL);
}

/* The server ends the stream after an error. Whichever that is, a new list is the safe way on. */
static void take_event(void *data, json_t *event)
{
    Watch *watch = data;
    const char *type = json_get_text(event, "type");
    json_t *object = json_object_get(event, "object");
    watch->has_expired = watch->has_expired || !type || g_str_equal(type, "ERROR");
    if (watch->has_expired)
        return;
    take_version(watch, object);
    if (g_strcmp0(type, "BOOKMARK") != 0)
        watch->handlers.changed(watch->data, object, g_strcmp0(type, "DELETED") == 0);
}

static void finish_following(void *data, int status, json_t *reply G_GNUC_UNUSED, const GError *error)
{
    Watch *watch = data;
    /* Such as the 504 for a version that a restored server has not reached. */
    watch->has_expired = watch->has_expired || status >= 500;
    resume_later(watch, status, error);
}

static void follow(Watch *watch)
{
    g_autofree char *path =
        g_strdup_printf("%swatch=true&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=%s",
                        watch->path, WATCH_SECONDS, watch->version);
    ExchangeRequest request = {
        .method = "GET",
        .path = path,
        .seconds = WATCH_SECONDS,
        .accepted = note_accepted,
        .line = take_event,
        .done = finish_following,
    };
    exchange_begin(watch->api, watch->lifetime, &request, watch);
}

/* False if a handler has ended the lifetime. */
static bool pass_on_items(const Watch *watch, const json_t *page)
{
    g_autoptr(Lifetime) lifetime = lifetime_ref(watch->lifetime);
    const json_t *items = json_object_get(page, "items");
    for (size_t index = 0; index < json_array_size(items) && !lifetime_is_over(lifetime); index++)
        watch->handlers.changed(watch->data, json_array_get(items, index), false);
    return !lifetime_is_over(lifetime);
}

static void take_page(void *data, int status, json_t *page, const GError *error)
{
    Watch *watch = data;
    if (error) {
        resume_later(watch, status, error);
        return;
    }
    if (!pass_on_items(watch, page))
        return;
    const char *position = json_get_text(json_object_get(page, "metadata"), "continue");
    if (position && *position) {
        ask_for_page(watch, position);
        return;
    }
    take_version(watch, page);
    follow(watch);
    watch->handlers.listed(watch->data);
}

static void ask_for_page(Watch *watch, const char *position)
{
    g_autofree char *escaped = g_uri_escape_string(position, NULL, FALSE);
    g_autofree char *path = g_strdup_printf("%slimit=%d&continue=%s", watch->path, PAGE_SIZE, escaped);
    exchange_begin(watch->api, watch->lifetime, &(ExchangeRequest){"GET", path, .done = take_page}, watch);
}

static void resume(void *data)
{
    Watch *watch = data;
    watch->has_expired = false;
    watch->began_at = g_get_monotonic_time();
    if (watch->version) {
        follow(watch);
        return;
    }
    ask_for_page(watch, "");
    if (watch->handlers.listing)
        watch->handlers.listing(watch->data);
}

static void clear_watch(void *data)
{
    Watch *watch = data;
    g_free(watch->path);
    g_free(watch->version);
}

void kube_watch(KubeApi *api, Lifetime *lifetime, const char *path, const KubeWatchHandlers *handlers,
                void *data)
{
    Watch *watch = lifetime_alloc(lifetime, sizeof(Watch));
    *watch = (Watch){api, lifetime, g_strconcat(path, strchr(path, '?') ? "&" : "?", NULL), *handlers,
                     .data = data};
    lifetime_on_end(lifetime, clear_watch, watch);
    resume(watch);
}
