/* ProFTPD's configuration and keys, and starting it in a cell (wire/cell.h). */
#pragma once

#include "server/files/radius.h"
#include "spec/config.h"

typedef enum Protocol {
    PROTOCOL_FTP,
    PROTOCOL_SFTP,
    PROTOCOL_COUNT,
} Protocol;

enum {
    LOGIN_SECONDS = 120,
};

typedef struct Proftpd Proftpd;

/* "ftp" or "sftp" */
const char *protocol_name(Protocol protocol);

/* Makes the keys that are missing, and tries a cell once. It blocks, so it is for start-up. */
Proftpd *proftpd_prepare(const Config *config, Protocol protocol, GError **error);
void proftpd_free(Proftpd *proftpd);
/* By which clients can know the server: of the host key, or of a certificate that Stoker made. Else NULL. */
const char *proftpd_fingerprint(const Proftpd *proftpd);

/* Returns the cell's socket, or -1. The cell gets a copy of the client's. */
int proftpd_start(const Proftpd *proftpd, int client, const RadiusAddress *radius, GError **error);
