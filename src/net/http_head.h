/* The start line and headers of a request or a response. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct HttpHead {
    const char *method; /* of a request */
    GString *target;
    int status;         /* of a response */
    GPtrArray *headers; /* of GString: each name, then its value */
    bool is_version_1_0;
    bool keep_alive;
    int64_t body_size; /* as declared; -1 if it is not */
    /* Set by http_head_decode_target(). */
    char **path;
    GPtrArray *query; /* each name, then its value */
} HttpHead;

HttpHead *http_head_new(void);
void http_head_free(HttpHead *head);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpHead, http_head_free)

/* The `index`th header or query parameter of that name, or NULL. Headers' names ignore case. */
const char *http_head_header(const HttpHead *head, const char *name, size_t index);
const char *http_head_query(const HttpHead *head, const char *name, size_t index);

/* Refuses a broken escape, and %00, which would cut a string short. */
bool http_head_decode_target(HttpHead *head, GError **error);
