#include "spec/team_config.h"

#include "base/text.h"
#include "spec/values.h"

#define DEFAULT_LOGIN_TIME (INT64_C(30) * 24 * 60 * 60 * 1000)

char *origin_parse(const char *text, GError **error)
{
    g_autoptr(GUri) url = g_uri_parse(text, G_URI_FLAGS_NONE, NULL);
    const char *scheme = url ? g_uri_get_scheme(url) : "";
    const char *host = url ? g_uri_get_host(url) : NULL;
    bool is_bare = host && *host && !strchr(host, ' ') && text_is_printable(host) &&
                   !g_uri_get_userinfo(url) && strlen(g_uri_get_path(url)) <= 1 && !g_uri_get_query(url) &&
                   !g_uri_get_fragment(url);
    if (is_bare && (g_str_equal(scheme, "https") || g_str_equal(scheme, "http")))
        return g_uri_join(G_URI_FLAGS_NONE, scheme, NULL, host, g_uri_get_port(url), "", NULL, NULL);
    error_set(error, ERROR_INVALID, "write the server as https://HOST or https://HOST:PORT");
    return NULL;
}

static bool read_origin(const Value *value, GError **error)
{
    if (!word_type.read(value, error))
        return false;
    char **field = value->field;
    g_autofree char *typed = *field;
    *field = origin_parse(typed, error);
    return *field != NULL;
}

static bool read_listen(const Value *value, GError **error)
{
    const char *fix = "write it as HOST:PORT, such as 0.0.0.0:8443 or \"[::]:8443\"";
    if (value->node->kind != NODE_TEXT)
        return error_set(error, ERROR_INVALID, "%s", fix);
    g_autofree char *url = g_strconcat("tcp://", value->node->text, NULL);
    g_autofree char *host = NULL;
    int port = -1;
    if (strpbrk(value->node->text, "/@?# ") ||
        !g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) || !*host || port < 0)
        return error_set(error, ERROR_INVALID, "%s", fix);
    return word_type.read(value, error);
}

const ValueType listen_type = {.read = read_listen, .write = text_field_write, .clear = text_field_clear};
const ValueType origin_type = {.read = read_origin, .write = text_field_write, .clear = text_field_clear};

const Key tls_keys[] = {
    {"certificate", &path_type, .offset = offsetof(TlsFiles, certificate)},
    {"key", &path_type, .offset = offsetof(TlsFiles, key)},
    {0},
};

const Key team_keys[] = {
    {"listen", &listen_type, .offset = offsetof(TeamConfig, listen)},
    {"url", &origin_type, .offset = offsetof(TeamConfig, url)},
    {"tls", .offset = offsetof(TeamConfig, tls), .members = tls_keys},
    {"behind_proxy", &flag_type, .offset = offsetof(TeamConfig, behind_proxy)},
    {"pam", &program_type, .offset = offsetof(TeamConfig, pam)},
    {"login_time", &duration_type, .offset = offsetof(TeamConfig, login_time)},
    {0},
};

bool team_config_finish(TeamConfig *team, const Document *document, GError **error)
{
    if (team->login_time < 0)
        team->login_time = DEFAULT_LOGIN_TIME;
    if (!team->tls.certificate == !team->tls.key)
        return true;
    return document_fail(document, node_member(node_member(document->root, "team"), "tls")->line, error,
                         "team.tls: give both `certificate` and `key`");
}
