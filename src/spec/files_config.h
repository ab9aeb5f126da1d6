/* The sections `files` and `disk` of the configuration: FTP and SFTP; and quotas and retention. */
#pragma once

#include "spec/pages_config.h"

typedef struct FilesConfig {
    char *ftp; /* HOST:PORT; NULL if it is off */
    char *sftp;
    TlsFiles tls;      /* by default the team's */
    int64_t plain_ftp; /* 1 if TLS is optional */
    PortRange passive_ports;
    char *passive_address;
    int64_t connections;
} FilesConfig;

typedef struct DiskConfig {
    int64_t quota;
    int64_t retention; /* milliseconds; 0 for "none" */
} DiskConfig;

extern const Key files_keys[];
extern const Key disk_keys[];
