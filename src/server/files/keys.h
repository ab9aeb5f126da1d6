/* The keys by which FTP and SFTP clients know the server. Those that Stoker makes are kept in its home, so
 * that they stay the same. These functions block. */
#pragma once

#include "spec/config.h"

/* Starts as all zeros. */
typedef struct KeyFiles {
    char *key;
    char *certificate; /* NULL for SSH */
    char *fingerprint; /* as clients show it; NULL for the administrator's certificate */
} KeyFiles;

/* Those of `files.tls`, else those of `team.tls`, else a certificate that is signed by itself. */
bool key_files_for_tls(KeyFiles *keys, const Config *config, GError **error);
bool key_files_for_ssh(KeyFiles *keys, GError **error);
void key_files_clear(KeyFiles *keys);
