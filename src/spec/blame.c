#include "spec/blame.h"

#define KEY_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-."

static const json_t *find_member(const json_t *object, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, ".", -1);
    for (char **name = names; *name; name++)
        object = json_object_get(object, *name);
    return *names ? object : NULL;
}

bool job_spec_blame(const JobSpec *spec, GError **error)
{
    g_autoptr(json_t) keys = job_spec_to_json(spec);
    g_autoptr(GString) path = g_string_new(NULL);
    const json_t *section = keys;
    for (const char *rest = error ? (*error)->message : ""; *rest;) {
        bool is_quoted = *rest == '`';
        g_autofree char *key = g_strndup(rest + is_quoted, strspn(rest + is_quoted, KEY_CHARACTERS));
        rest += is_quoted + strlen(key);
        section = g_str_has_prefix(rest, is_quoted ? "`" : ": ") ? find_member(section, key) : NULL;
        if (!section)
            break;
        g_string_append_printf(path, "%s%s", path->len ? "." : "", key);
        rest = is_quoted ? "" : rest + strlen(": ");
    }
    return path->len > 0 && error_blame(error, path->str);
}
