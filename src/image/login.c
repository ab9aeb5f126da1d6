#include "image/login.h"

#include "image/request.h"

#define TOKEN_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-._~+/=:"

json_t *login_decode(const char *encoded)
{
    if (!encoded)
        return NULL;
    g_autofree char *standard = g_strdelimit(g_strdelimit(g_strdup(encoded), "-", '+'), "_", '/');
    gsize size = 0;
    g_autofree guchar *text = g_base64_decode(standard, &size);
    return json_loadb((const char *)text, size, 0, NULL);
}

/* Moves `*rest` past a value, which may be quoted. */
static char *take_value(const char **rest)
{
    GString *value = g_string_new(NULL);
    bool is_quoted = **rest == '"';
    const char *next = *rest + is_quoted;
    for (; *next && *next != (is_quoted ? '"' : ','); next++) {
        next += is_quoted && *next == '\\' && next[1];
        g_string_append_c(value, *next);
    }
    *rest = next + (*next != '\0');
    return g_string_free(value, FALSE);
}

char *challenge_parameter(const char *challenge, const char *name)
{
    for (const char *rest = challenge + strcspn(challenge, " "); strchr(rest, '=');) {
        rest += strspn(rest, " \t,");
        size_t length = strcspn(rest, "=");
        bool is_wanted = length == strlen(name) && g_ascii_strncasecmp(rest, name, length) == 0;
        rest += length + 1;
        g_autofree char *value = take_value(&rest);
        if (is_wanted)
            return g_steal_pointer(&value);
    }
    return NULL;
}

/* NULL without a user and a password. */
static char *basic_authorization(const json_t *login)
{
    if (!json_get_text(login, "username") || !json_get_text(login, "password"))
        return NULL;
    g_autofree char *pair =
        g_strconcat(json_get_text(login, "username"), ":", json_get_text(login, "password"), NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
    return g_strconcat("Basic ", encoded, NULL);
}

static void add_parameter(GString *form, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(form, "%s%s=", form->len ? "&" : "", name);
    g_string_append_uri_escaped(form, value, NULL, FALSE);
}

static bool ask_realm(const json_t *login, const char *realm, GString *form, Answer *answer, GError **error)
{
    const char *refresh_token = json_get_text(login, "identitytoken");
    if (refresh_token) {
        add_parameter(form, "grant_type", "refresh_token");
        add_parameter(form, "client_id", "stoker");
        add_parameter(form, "refresh_token", refresh_token);
        return request_send(&(Request){"POST", realm, .content_type = "application/x-www-form-urlencoded",
                                       .body = bytes_of_text(form->str)},
                            answer, error);
    }
    g_autofree char *url = g_strconcat(realm, strchr(realm, '?') ? "&" : "?", form->str, NULL);
    g_autofree char *authorization = basic_authorization(login);
    return request_send(&(Request){"GET", url, .authorization = authorization}, answer, error);
}

static char *fetch_token(const json_t *login, const char *challenge, const char *address, char *const *scopes,
                         GError **error)
{
    g_autofree char *realm = challenge_parameter(challenge, "realm");
    if (!realm || !g_str_has_prefix(realm, g_str_has_prefix(address, "https:") ? "https://" : "http")) {
        error_set(error, ERROR_FAILED, "it names no place with TLS at which to get a token");
        return NULL;
    }
    g_autofree char *service = challenge_parameter(challenge, "service");
    g_autoptr(GString) form = g_string_new(NULL);
    add_parameter(form, "service", service);
    for (char *const *scope = scopes; *scope; scope++)
        add_parameter(form, "scope", *scope);
    g_auto(Answer) answer = {0};
    if (!ask_realm(login, realm, form, &answer, error))
        return NULL;
    g_autoptr(json_t) body = answer_is_good(&answer) ? answer_json(&answer) : NULL;
    const char *token = json_get_text(body, json_get_text(body, "token") ? "token" : "access_token");
    if (token && !token[strspn(token, TOKEN_CHARACTERS)])
        return g_strconcat("Bearer ", token, NULL);
    error_set(error, ERROR_FORBIDDEN, "it gave no token (HTTP %ld)", answer.status);
    return NULL;
}

char *login_answer(const json_t *login, const char *challenge, const char *address, char *const *scopes,
                   GError **error)
{
    if (g_ascii_strncasecmp(challenge, "Bearer ", strlen("Bearer ")) == 0)
        return fetch_token(login, challenge, address, scopes, error);
    char *authorization = basic_authorization(login);
    if (!authorization)
        error_set(error, ERROR_FORBIDDEN, "it wants a login");
    return authorization;
}
