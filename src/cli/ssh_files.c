#include "cli/ssh_files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "base/text.h"
#include "wire/message.h"
#include "wire/ssh.h"

#define KEY_FOLDER "job-keys"
#define HOST_KEY "host_key"
#define CLIENT_KEY "client_key"
#define KNOWN_HOSTS "known_hosts"

enum {
    CONFIG_SIZE_LIMIT = 16 * 1024 * 1024,
    ENTRY_LIMIT = 50, /* a new one pushes out the oldest */
};

char *ssh_client_key_path(void)
{
    return home_path(KEY_FOLDER "/" CLIENT_KEY);
}

char *ssh_known_hosts_path(void)
{
    return home_path(KEY_FOLDER "/" KNOWN_HOSTS);
}

static char *read_text(const char *path, size_t limit, GError **error)
{
    GString *text = file_read(path, limit, error);
    return text ? g_string_free(text, FALSE) : NULL;
}

static char *read_key(const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return read_text(path, SSH_KEYS_SIZE_LIMIT / 4, error);
}

static bool make_key(const char *folder, const char *name, GError **error)
{
    const char *arguments[] = {"ssh-keygen", "-q",     "-t", "ed25519", "-N", "",
                               "-C",         "stoker", "-f", name,      NULL};
    g_autoptr(GError) failure = NULL;
    int status = 0;
    return (g_spawn_sync(folder, (char **)arguments, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL,
                         &status, &failure) &&
            g_spawn_check_wait_status(status, &failure)) ||
           error_set(error, ERROR_FAILED, "make a key with ssh-keygen (OpenSSH's client): %s",
                     failure->message);
}

static bool fill_folder(const char *folder, GError **error)
{
    if (!make_key(folder, HOST_KEY, error) || !make_key(folder, CLIENT_KEY, error))
        return false;
    g_autofree char *public = read_key(folder, HOST_KEY ".pub", error);
    g_autofree char *line = g_strconcat(JOB_HOST_KEY_ALIAS " ", public, NULL);
    g_autofree char *path = g_build_filename(folder, KNOWN_HOSTS, NULL);
    return public && file_replace(path, line, strlen(line), error);
}

static void remove_folder(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        (void)unlink(path);
    }
    (void)rmdir(folder);
}

/* The folder appears whole, and of commands that race one wins. */
static bool make_keys(const char *folder, GError **error)
{
    g_autofree char *draft = g_strconcat(folder, "-XXXXXX", NULL);
    if (!folder_make(home_folder(), error))
        return false;
    if (!g_mkdtemp(draft))
        return error_set_errno(error, errno, "make a folder in %s", home_folder());
    bool made =
        fill_folder(draft, error) && (rename(draft, folder) == 0 || errno == ENOTEMPTY || errno == EEXIST ||
                                      error_set_errno(error, errno, "make %s", folder));
    remove_folder(draft);
    return made;
}

bool ssh_keys_load(Buffer *input, GError **error)
{
    g_autofree char *folder = home_path(KEY_FOLDER);
    if (!g_file_test(folder, G_FILE_TEST_EXISTS) && !make_keys(folder, error))
        return false;
    g_autofree char *host_key = read_key(folder, HOST_KEY, error);
    g_autofree char *client_key = host_key ? read_key(folder, CLIENT_KEY ".pub", error) : NULL;
    if (!client_key) {
        g_prefix_error(error, "remove %s to get new keys: ", folder);
        return false;
    }
    AUTO_BUFFER keys = {0};
    message_add_text(&keys, SSH_HOST_KEY, host_key);
    message_add_text(&keys, SSH_CLIENT_KEY, client_key);
    buffer_append_number(input, SSH_LENGTH_WIDTH, keys.size);
    buffer_append(input, keys.data, keys.size);
    return true;
}

char *ssh_quote_path(const char *path, GError **error)
{
    if (text_is_printable(path) && !strpbrk(path, "\"\\") && !strstr(path, "${"))
        return g_strconcat("\"", path, "\"", NULL);
    error_set(error, ERROR_FAILED, "ssh's configuration cannot name %s; use a folder with a plainer name",
              path);
    return NULL;
}

/* "" if there is no such file. */
static char *read_config(const char *path, GError **error)
{
    return g_file_test(path, G_FILE_TEST_EXISTS) ? read_text(path, CONFIG_SIZE_LIMIT, error) : g_strdup("");
}

static bool store_entry(const char *path, const char *entry, GError **error)
{
    g_autofree char *old = read_config(path, error);
    if (!old)
        return false;
    g_auto(GStrv) entries = g_strsplit(old, "\n\n", -1);
    g_autoptr(GString) text = g_string_new(entry);
    size_t host_line = strcspn(entry, "\n") + 1;
    for (size_t index = 0, kept = 1; entries[index] && kept < ENTRY_LIMIT; index++) {
        if (*g_strstrip(entries[index]) && strncmp(entries[index], entry, host_line) != 0) {
            g_string_append_printf(text, "\n%s\n", entries[index]);
            kept++;
        }
    }
    return file_replace(path, text->str, text->len, error);
}

/* At the top, since ssh keeps the first value that it reads, and a later line would belong to some Host. */
static bool include(const char *config, const char *path, GError **error)
{
    g_autofree char *quoted = ssh_quote_path(path, error);
    g_autofree char *old = quoted ? read_config(config, error) : NULL;
    if (!old)
        return false;
    g_autofree char *line = g_strconcat("Include ", quoted, NULL);
    g_autofree char *text = g_strconcat(line, "\n", old, NULL);
    g_autofree char *target = realpath(config, NULL);
    return strstr(old, line) || file_replace(target ? target : config, text, strlen(text), error);
}

char *ssh_entry_install(const char *entry, GError **error)
{
    g_autofree char *folder = g_build_filename(g_get_home_dir(), ".ssh", NULL);
    g_autofree char *config = g_build_filename(folder, "config", NULL);
    g_autofree char *path = g_build_filename(folder, "stoker_jobs", NULL);
    bool done = folder_make(folder, error) && store_entry(path, entry, error) && include(config, path, error);
    return done ? g_steal_pointer(&path) : NULL;
}
