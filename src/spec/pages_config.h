/* The section `pages` of the configuration: where browsers reach what jobs serve. */
#pragma once

#include "spec/team_config.h"

typedef struct PortRange {
    int first; /* 0 if there is none */
    int last;
} PortRange;

typedef struct PagesConfig {
    char *domain; /* NAME or NAME:PORT, in lower case; NULL if each page has a port instead */
    char *listen; /* HOST:PORT, for the domain */
    TlsFiles tls; /* in place of the team's */
    PortRange ports;
    int64_t link_time; /* milliseconds */
} PagesConfig;

extern const Key pages_keys[];
/* For a PortRange: FIRST-LAST. */
extern const ValueType port_range_type;

/* Checks what concerns several keys, and fills in defaults. `document` may be NULL. */
bool pages_config_finish(PagesConfig *pages, const Document *document, GError **error);
