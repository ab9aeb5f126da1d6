#include "package/checkout.h"

#include <limits.h>

#include "base/files.h"

/* The nearest folder, this one or above, that has a .git; or NULL. */
static char *find_repository(const char *folder)
{
    for (g_autofree char *place = g_strdup(folder);;) {
        g_autofree char *marker = g_build_filename(place, ".git", NULL);
        if (g_file_test(marker, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&place);
        if (g_str_equal(place, "/"))
            return NULL;
        char *slash = strrchr(place, '/');
        slash[slash == place] = '\0';
    }
}

/* The path that a file of git's holds after `prefix`, from `folder`; or NULL. */
static char *follow_pointer(const char *folder, const char *name, const char *prefix)
{
    g_autofree char *file = g_build_filename(folder, name, NULL);
    g_autoptr(GString) text =
        g_file_test(file, G_FILE_TEST_IS_REGULAR) ? file_read(file, PATH_MAX, NULL) : NULL;
    if (!text || !g_str_has_prefix(text->str, prefix))
        return NULL;
    return g_canonicalize_filename(g_strchomp(text->str + strlen(prefix)), folder);
}

/* In a submodule or a linked working tree, .git is a file that points to the real folder. */
static char *find_exclude_file(const char *repository)
{
    g_autofree char *own = follow_pointer(repository, ".git", "gitdir: ");
    if (!own)
        return g_build_filename(repository, ".git/info/exclude", NULL);
    g_autofree char *common = follow_pointer(own, "commondir", "");
    return g_build_filename(common ? common : own, "info/exclude", NULL);
}

static bool read_personal_rules(Checkout *checkout, const char *top, GError **error)
{
    g_autofree char *file = g_build_filename(g_get_user_config_dir(), "git/ignore", NULL);
    /* The folder may be another user's, as under sudo. */
    g_autoptr(GError) fault = NULL;
    if (ignore_rules_read(checkout->rules, file, top, &fault) || !error_is(fault, ERROR_TOO_LARGE))
        return true;
    g_propagate_error(error, g_steal_pointer(&fault));
    return false;
}

/* Reads the rules from the repository's top down to the folder. If they exclude the folder itself, it is no
 * part of that repository: the user named it, and wants what is in it. */
static bool read_repository_rules(Checkout *checkout, const char *repository, GError **error)
{
    g_autofree char *exclude_file = find_exclude_file(repository);
    if (!read_personal_rules(checkout, repository, error) ||
        !ignore_rules_read(checkout->rules, exclude_file, repository, error))
        return false;
    for (size_t length = strlen(repository); checkout->folder[length];) {
        g_autofree char *parent = g_strndup(checkout->folder, length);
        g_autofree char *file = g_build_filename(parent, ".gitignore", NULL);
        if (!ignore_rules_read(checkout->rules, file, parent, error))
            return false;
        length += 1 + strcspn(checkout->folder + length + 1, "/");
        g_autofree char *child = g_strndup(checkout->folder, length);
        if (ignore_rules_judge(checkout->rules, child, true) == IGNORE_EXCLUDED) {
            ignore_rules_truncate(checkout->rules, 0);
            return true;
        }
    }
    checkout->in_repository = true;
    return true;
}

Checkout *checkout_open(const char *folder, GError **error)
{
    g_autoptr(Checkout) checkout = g_new(Checkout, 1);
    *checkout = (Checkout){.folder = g_strdup(folder), .rules = ignore_rules_new()};
    g_autofree char *repository = find_repository(folder);
    if (repository && !read_repository_rules(checkout, repository, error))
        return NULL;
    if (!checkout->in_repository && !read_personal_rules(checkout, folder, error))
        return NULL;
    return g_steal_pointer(&checkout);
}

void checkout_free(Checkout *checkout)
{
    if (!checkout)
        return;
    g_free(checkout->folder);
    ignore_rules_free(checkout->rules);
    g_clear_pointer(&checkout->tracked, g_hash_table_unref);
    g_free(checkout);
}

/* Paths, each ending in NUL, and then an empty one; NULL if git is absent or fails. */
static char *ask_git(const char *folder)
{
    /* A repository's configuration may name a monitor program, which packing must not run. */
    const char *command[] = {"git",      "-c",   "core.fsmonitor=",    "-C", folder,
                             "ls-files", "-zci", "--exclude-standard", NULL};
    /* Inside a git hook, these would point at another repository. */
    g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "GIT_DIR");
    environment = g_environ_unsetenv(environment, "GIT_WORK_TREE");
    environment = g_environ_unsetenv(environment, "GIT_INDEX_FILE");
    g_autofree char *output = NULL;
    int status = 0;
    bool ran =
        g_spawn_sync(NULL, (char **)command, environment, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                     NULL, NULL, &output, NULL, &status, NULL);
    return ran && status == 0 ? g_steal_pointer(&output) : NULL;
}

static void load_tracked(Checkout *checkout)
{
    checkout->tracked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *paths = ask_git(checkout->folder);
    for (const char *path = paths; path && *path; path += strlen(path) + 1) {
        for (const char *end = path + strlen(path); end; end = memrchr(path, '/', (size_t)(end - path)))
            g_hash_table_add(checkout->tracked, g_strndup(path, (size_t)(end - path)));
    }
}

bool checkout_tracks(Checkout *checkout, const char *path)
{
    if (!checkout->in_repository)
        return false;
    if (!checkout->tracked)
        load_tracked(checkout);
    return g_hash_table_contains(checkout->tracked, path + strlen(checkout->folder) + 1);
}
