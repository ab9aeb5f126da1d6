#include "cloud/kubernetes/access.h"

#include "base/text.h"
#include "cloud/kubernetes/plugin.h"
#include "loop/waiters.h"
#include "loop/workers.h"

enum {
    /* Token files are rotated, and users edit kubeconfigs. */
    FILE_SECONDS = 60,
    EXPIRY_MARGIN_SECONDS = 20,
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

struct KubeApi {
    char *kubeconfig;
    char *context;
    Lifetime *lifetime;
    Access *access;
    bool is_loading;
    Waiters waiters;
};

typedef struct Loading {
    KubeApi *api; /* not for the worker */
    char *kubeconfig;
    char *context;
    Access *access;
} Loading;

static void access_free(Access *access)
{
    if (!access)
        return;
    g_free(access->source);
    g_free(access->server);
    g_free(access->endpoint.host);
    g_free(access->endpoint.server_name);
    tls_context_free(access->endpoint.tls);
    g_free(access->prefix);
    g_free(access->headers);
    g_free(access);
}

static bool set_server(Access *access, const Kubeconfig *config, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(config->server, G_URI_FLAGS_ENCODED, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    bool is_secure = uri && g_str_equal(g_uri_get_scheme(uri), "https");
    if (!host || !*host || !text_is_printable(config->server) ||
        (!is_secure && !g_str_equal(g_uri_get_scheme(uri), "http"))) {
        error_set(error, ERROR_FAILED, "`server` is not a URL such as https://HOST:6443");
        return false;
    }
    Endpoint *endpoint = &access->endpoint;
    endpoint->host = g_strdup(host);
    endpoint->port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : is_secure ? HTTPS_PORT : HTTP_PORT;
    endpoint->server_name = g_strdup(config->server_name ? config->server_name : host);
    access->server = g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO);
    const char *path = g_uri_get_path(uri);
    access->prefix = g_strndup(path, strlen(path) - (g_str_has_suffix(path, "/") ? 1 : 0));
    if (!is_secure)
        return true;
    TlsSettings settings = {config->authorities, config->certificate, config->key,
                            .trusts_anyone = config->trusts_anyone};
    endpoint->tls = tls_context_new(&settings, error);
    return endpoint->tls != NULL;
}

static bool set_headers(Access *access, const char *token, GError **error)
{
    if (token && !text_is_printable(token))
        return error_set(error, ERROR_FAILED, "the token has a line break or another control character");
    const Endpoint *endpoint = &access->endpoint;
    GString *headers = g_string_new(NULL);
    g_string_printf(headers, strchr(endpoint->host, ':') ? "Host: [%s]:%d\r\n" : "Host: %s:%d\r\n",
                    endpoint->host, endpoint->port);
    g_string_append(headers, "User-Agent: stoker/" STOKER_VERSION "\r\n");
    /* As with kubectl, a token never travels in the clear. */
    if (token && endpoint->tls)
        g_string_append_printf(headers, "Authorization: Bearer %s\r\n", token);
    access->headers = g_string_free(headers, FALSE);
    return true;
}

static bool load(void *task, GError **error)
{
    Loading *loading = task;
    g_autoptr(Kubeconfig) config = kubeconfig_load(loading->kubeconfig, loading->context, error);
    if (!config)
        return false;
    Access *access = g_new0(Access, 1);
    loading->access = access;
    access->source = g_strdup(config->source);
    access->expiry = g_get_real_time() + (int64_t)(FILE_SECONDS + EXPIRY_MARGIN_SECONDS) * G_USEC_PER_SEC;
    bool sound = (!config->plugin || plugin_run(config, &access->expiry, error)) &&
                 set_server(access, config, error) && set_headers(access, config->token, error);
    if (!sound)
        g_prefix_error(error, "kubeconfig: %s: ", config->source);
    return sound;
}

static void loading_free(void *data)
{
    Loading *loading = data;
    g_free(loading->kubeconfig);
    g_free(loading->context);
    access_free(loading->access);
    g_free(loading);
}

static void begin_loading(KubeApi *api);

static void finish_loading(void *data, const GError *error)
{
    Loading *loading = data;
    KubeApi *api = loading->api;
    if (g_strcmp0(loading->context, api->context) != 0) {
        begin_loading(api);
        return;
    }
    api->is_loading = false;
    if (!error) {
        access_free(api->access);
        api->access = g_steal_pointer(&loading->access);
    }
    waiters_release(&api->waiters, error);
}

static void begin_loading(KubeApi *api)
{
    api->is_loading = true;
    Loading *loading = g_new(Loading, 1);
    *loading = (Loading){api, g_strdup(api->kubeconfig), g_strdup(api->context), NULL};
    workers_run(api->lifetime, load, loading, loading_free, finish_loading, loading);
}

void access_load(KubeApi *api, Lifetime *lifetime, DoneCallback done, void *data)
{
    waiters_add(&api->waiters, lifetime, done, data);
    if (!api->is_loading)
        begin_loading(api);
}

const Access *access_find(const KubeApi *api)
{
    int64_t soon = g_get_real_time() + (int64_t)EXPIRY_MARGIN_SECONDS * G_USEC_PER_SEC;
    return api->access && api->access->expiry > soon ? api->access : NULL;
}

const Access *access_latest(const KubeApi *api)
{
    return api->access;
}

void access_expire(KubeApi *api)
{
    api->access->expiry = 0;
}

KubeApi *kube_api_new(const char *kubeconfig)
{
    KubeApi *api = g_new(KubeApi, 1);
    *api = (KubeApi){g_strdup(kubeconfig), .lifetime = lifetime_new()};
    return api;
}

void kube_api_free(KubeApi *api)
{
    if (!api)
        return;
    lifetime_end(api->lifetime);
    g_free(api->kubeconfig);
    g_free(api->context);
    access_free(api->access);
    g_free(api);
}

void kube_api_use_context(KubeApi *api, const char *context)
{
    if (api->access && g_strcmp0(context, api->context) != 0)
        access_expire(api);
    g_free(api->context);
    api->context = g_strdup(context);
}
