#include "net/http_head.h"

static void string_free(void *string)
{
    g_string_free(string, TRUE);
}

HttpHead *http_head_new(void)
{
    HttpHead *head = g_new(HttpHead, 1);
    *head = (HttpHead){
        .target = g_string_new(NULL),
        .headers = g_ptr_array_new_with_free_func(string_free),
        .query = g_ptr_array_new_with_free_func(g_free),
    };
    return head;
}

void http_head_free(HttpHead *head)
{
    if (!head)
        return;
    string_free(head->target);
    g_ptr_array_unref(head->headers);
    g_strfreev(head->path);
    g_ptr_array_unref(head->query);
    g_free(head);
}

const char *http_head_header(const HttpHead *head, const char *name, size_t index)
{
    GString **texts = (GString **)head->headers->pdata;
    for (size_t position = 0; position + 1 < head->headers->len; position += 2) {
        if (g_ascii_strcasecmp(texts[position]->str, name) == 0 && index-- == 0)
            return texts[position + 1]->str;
    }
    return NULL;
}

const char *http_head_query(const HttpHead *head, const char *name, size_t index)
{
    char **texts = (char **)head->query->pdata;
    for (size_t position = 0; position + 1 < head->query->len; position += 2) {
        if (g_str_equal(texts[position], name) && index-- == 0)
            return texts[position + 1];
    }
    return NULL;
}

static bool add_decoded(GPtrArray *texts, const char *start, const char *end)
{
    char *text = g_uri_unescape_segment(start, end, NULL);
    if (text)
        g_ptr_array_add(texts, text);
    return text != NULL;
}

static bool decode_query(HttpHead *head, char *query)
{
    g_strdelimit(query, "+", ' ');
    for (const char *pair = NULL; (pair = strsep(&query, "&"));) {
        const char *equals = strchrnul(pair, '=');
        if (!add_decoded(head->query, pair, equals) ||
            !add_decoded(head->query, *equals ? equals + 1 : "", NULL))
            return false;
    }
    return true;
}

static bool decode_path(HttpHead *head, char *path)
{
    g_autoptr(GPtrArray) segments = g_ptr_array_new_with_free_func(g_free);
    for (char *rest = *path ? path : NULL; rest;) {
        if (!add_decoded(segments, strsep(&rest, "/"), NULL))
            return false;
    }
    g_ptr_array_add(segments, NULL);
    head->path = (char **)g_ptr_array_steal(segments, NULL);
    return true;
}

bool http_head_decode_target(HttpHead *head, GError **error)
{
    g_autofree char *target = g_strndup(head->target->str, strcspn(head->target->str, "#"));
    char *query = target;
    char *path = strsep(&query, "?");
    if (g_str_has_prefix(path, "http://"))
        path = strchr(path + strlen("http://"), '/');
    if (!path || *path != '/')
        return error_set(error, ERROR_INVALID, "the request's path must begin with '/'");
    if (!decode_path(head, path + 1) || (query && !decode_query(head, query)))
        return error_set(error, ERROR_INVALID,
                         "the request's target holds %%00 or a broken escape; write %% as %%25");
    return true;
}
