/* This machine's files for `ssh` into jobs: two keys in Stoker's home, and the entries that ssh reads. */
#pragma once

#include "base/error.h"
#include "wire/buffer.h"

/* The name under which the host key is pinned. */
#define JOB_HOST_KEY_ALIAS "stoker-job"

/* Both are to be freed. */
char *ssh_client_key_path(void);
char *ssh_known_hosts_path(void);

/* Appends what wire/ssh.h has at the start of the input. The keys are made on first use. */
bool ssh_keys_load(Buffer *input, GError **error);

/* Puts the entry, whose first line is its Host, in place of any for that host, and has ~/.ssh/config include
 * it. Returns the file that it is in, to be freed; or NULL. */
char *ssh_entry_install(const char *entry, GError **error);
/* A path as a word of ssh's configuration, to be freed; NULL if there is no way to write it. */
char *ssh_quote_path(const char *path, GError **error);
