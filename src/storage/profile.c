#include "storage/profile.h"

#include <string.h>

#include "base/files.h"
#include "base/text.h"

enum {
    FILE_LIMIT = 1024 * 1024,
};

/* "[NAME]", or in the configuration file "[profile NAME]". */
static bool opens_profile(char *line, const char *name)
{
    line[strcspn(line, "]")] = '\0';
    char *title = g_strstrip(line + 1);
    if (g_str_has_prefix(title, "profile") && g_ascii_isspace(title[strlen("profile")]))
        title = g_strchug(title + strlen("profile"));
    return g_str_equal(title, name);
}

/* Returns whether the text has the profile. */
static bool read_lines(const char *text, const char *name, json_t *settings)
{
    bool found = false;
    bool inside = false;
    g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", -1);
    for (char **each = lines; *each; each++) {
        char *line = g_strstrip(*each);
        char *equals = strchr(line, '=');
        if (*line == '[') {
            inside = opens_profile(line, name);
            found |= inside;
        } else if (inside && equals && *line != '#' && *line != ';') {
            g_autofree char *key = g_ascii_strdown(line, equals - line);
            if (*g_strchug(equals + 1))
                json_object_set_new(settings, g_strchomp(key), json_string(equals + 1));
        }
    }
    return found;
}

static char *locate(const char *variable, const char *name)
{
    const char *path = g_getenv(variable);
    if (!path || !*path)
        return g_build_filename(g_get_home_dir(), ".aws", name, NULL);
    return g_str_has_prefix(path, "~/") ? g_build_filename(g_get_home_dir(), path + 1, NULL) : g_strdup(path);
}

static bool read_file(const char *path, const char *name, json_t *settings, bool *found, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(GString) bytes = file_read(path, FILE_LIMIT, error);
    if (!bytes)
        return false;
    g_autoptr(GString) text = text_decode(bytes->str, bytes->len);
    if (!text)
        return error_set(error, ERROR_INVALID, "%s is not text; save it as UTF-8", path);
    *found |= read_lines(text->str, name, settings);
    return true;
}

json_t *profile_read(const char *name, GError **error)
{
    g_autofree char *config = locate("AWS_CONFIG_FILE", "config");
    g_autofree char *credentials = locate("AWS_SHARED_CREDENTIALS_FILE", "credentials");
    g_autoptr(json_t) settings = json_object();
    bool found = !name;
    name = name ? name : "default";
    if (!read_file(config, name, settings, &found, error) ||
        !read_file(credentials, name, settings, &found, error))
        return NULL;
    if (found)
        return g_steal_pointer(&settings);
    error_set(error, ERROR_INVALID, "there is no profile '%s' in %s or %s", name, credentials, config);
    return NULL;
}
