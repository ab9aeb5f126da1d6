/* The section `team` of the configuration: how the server is reached from other machines. */
#pragma once

#include "spec/schema.h"

typedef struct TlsFiles {
    char *certificate;
    char *key;
} TlsFiles;

typedef struct TeamConfig {
    char *listen; /* HOST:PORT; NULL for the unix socket alone */
    char *url;    /* at which users reach it, with no slash at its end; may be NULL */
    TlsFiles tls;
    int64_t behind_proxy; /* 1 if so */
    char *pam;            /* a service, or the path of its file */
    int64_t login_time;   /* milliseconds */
} TeamConfig;

extern const Key team_keys[];
/* The members of a TlsFiles. */
extern const Key tls_keys[];
/* For a `char *`: HOST:PORT; and http:// or https:// with a host and perhaps a port. */
extern const ValueType listen_type;
extern const ValueType origin_type;

/* Checks what concerns several keys, and fills in defaults. `document` may be NULL. */
bool team_config_finish(TeamConfig *team, const Document *document, GError **error);

/* Such a URL in its shortest form, or NULL with an error that says how to write one. */
char *origin_parse(const char *text, GError **error);
