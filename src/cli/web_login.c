#include "cli/web_login.h"

#include "base/files.h"
#include "net/tcp.h"
#include "net/tls_bridge.h"
#include "spec/team_config.h"

enum {
    AUTHORITY_SIZE_LIMIT = 512 * 1024,
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

struct WebConnector {
    const Login *login;
    TlsContext *context;
    bool needs_bundle;
    TlsBridge *bridge;
};

bool url_is_web(const char *url)
{
    const char *scheme = g_uri_peek_scheme(url);
    return g_strcmp0(scheme, "https") == 0 || g_strcmp0(scheme, "http") == 0;
}

static bool is_secure(const char *url)
{
    return g_str_has_prefix(url, "https:");
}

static bool is_this_machine(const char *url)
{
    g_autofree char *host = NULL;
    (void)g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL);
    g_autofree char *address = tcp_address_normalise(host);
    return address ? tcp_address_is_loopback(address) : g_str_equal(host, "localhost");
}

static bool read_authority(Login *login, const char *path, GError **error)
{
    GString *text = file_read(path, AUTHORITY_SIZE_LIMIT, error);
    if (!text)
        return false;
    g_free(login->authority);
    login->authority = g_string_free(text, FALSE);
    return true;
}

Login *web_login_new(const char *url, const char *authority_file, GError **error)
{
    g_autoptr(Login) login = g_new0(Login, 1);
    login->url = origin_parse(url, error);
    if (!login->url || (authority_file && !read_authority(login, authority_file, error)))
        return NULL;
    if (is_secure(login->url) || is_this_machine(login->url))
        return g_steal_pointer(&login);
    error_set(error, ERROR_INVALID, "%s would send your password and token in the clear; use https://",
              login->url);
    return NULL;
}

static const char *variable(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

static bool use_token(Login *login, const char *token, GError **error)
{
    g_free(login->token);
    login->token = g_strstrip(g_strdup(token));
    return strspn(login->token, G_CSET_a_2_z G_CSET_DIGITS "_") == strlen(login->token) ||
           error_set(error, ERROR_INVALID, "STOKER_TOKEN is not a token; `stoker token create` prints one");
}

/* A saved token goes only to the server that it came from. */
bool web_login_read_environment(Login **login, GError **error)
{
    const char *url = variable("STOKER_URL");
    const char *token = variable("STOKER_TOKEN");
    const char *authority_file = variable("STOKER_CA_FILE");
    g_autoptr(Login) named = url ? web_login_new(url, NULL, error) : NULL;
    if (url && !named) {
        g_prefix_error(error, "STOKER_URL: ");
        return false;
    }
    if (named && !(*login && g_str_equal((*login)->url, named->url))) {
        g_clear_pointer(login, login_free);
        *login = g_steal_pointer(&named);
    }
    if (!*login || !url_is_web((*login)->url))
        return !token || error_set(error, ERROR_INVALID,
                                   "STOKER_TOKEN is set; set STOKER_URL to its server, or unset it");
    if (!token && !(*login)->token)
        return error_set(error, ERROR_INVALID,
                         "STOKER_URL is set; set STOKER_TOKEN too, or run `stoker login %s`", (*login)->url);
    return (!token || use_token(*login, token, error)) &&
           (!authority_file || read_authority(*login, authority_file, error));
}

WebConnector *web_connector_new(const Login *login)
{
    WebConnector *connector = g_new(WebConnector, 1);
    *connector = (WebConnector){.login = login};
    return connector;
}

void web_connector_free(WebConnector *connector)
{
    web_connector_close(connector);
    tls_context_free(connector->context);
    g_free(connector);
}

void web_connector_close(WebConnector *connector)
{
    g_clear_pointer(&connector->bridge, tls_bridge_free);
}

static int open_socket(WebConnector *connector, GError **error)
{
    const Login *login = connector->login;
    g_autofree char *host = NULL;
    int port = -1;
    if (!g_uri_split_network(login->url, G_URI_FLAGS_NONE, NULL, &host, &port, NULL)) {
        error_set(error, ERROR_FAILED, "that is no URL; run `stoker logout`");
        return -1;
    }
    if (!is_secure(login->url))
        return tcp_connect(host, port < 0 ? HTTP_PORT : port, error);
    if (!connector->context)
        connector->context = tls_context_new(
            &(TlsSettings){.authorities = login->authority, .skips_bundle = !connector->needs_bundle}, error);
    int remote = connector->context ? tcp_connect(host, port < 0 ? HTTPS_PORT : port, error) : -1;
    int plain = -1;
    if (remote >= 0)
        connector->bridge = tls_bridge_new(remote, connector->context, host, &plain, error);
    return plain;
}

static const char *advise(const GError *failure)
{
    if (strstr(failure->message, "mismatch"))
        return "; use the name that the certificate is for";
    if (strstr(failure->message, "expired"))
        return "; its administrator must renew it";
    if (strstr(failure->message, "not trusted"))
        return "; give the certificate of its authority with `stoker login --ca-file FILE`, or in STOKER_CA_FILE";
    return strstr(failure->message, "TLS failed") ? "; check that it serves HTTPS on that port" : "";
}

int web_connector_open(WebConnector *connector, GError **error)
{
    web_connector_close(connector);
    g_autoptr(GError) failure = NULL;
    int socket = open_socket(connector, &failure);
    if (error_is(failure, ERROR_FAILED) && !connector->login->authority && !connector->needs_bundle) {
        connector->needs_bundle = true;
        g_clear_pointer(&connector->context, tls_context_free);
        g_clear_error(&failure);
        socket = open_socket(connector, &failure);
    }
    if (socket < 0)
        error_set(error, (ErrorCode)failure->code, "cannot reach %s: %s%s", connector->login->url,
                  failure->message, advise(failure));
    return socket;
}

char *web_login_headers(const Login *login)
{
    const char *host = strstr(login->url, "://") + strlen("://");
    return login->token ? g_strdup_printf("Host: %s\r\nAuthorization: Bearer %s\r\n", host, login->token)
                        : g_strdup_printf("Host: %s\r\n", host);
}
