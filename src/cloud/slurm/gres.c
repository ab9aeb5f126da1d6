#include "cloud/slurm/gres.h"

#include <stdbool.h>

typedef struct Resource {
    const char *type; /* or NULL */
    int64_t count;
} Resource;

/* Reads NAME[:TYPE][:no_consume][:COUNT][(DETAILS)], and cuts the text up. False if it has another name. */
static bool read_resource(char *text, const char *name, Resource *ret_resource)
{
    /* Some versions write a missing type as "(null)". */
    char *details = strrchr(text, '(');
    if (details && !g_str_has_prefix(details, "(null)"))
        *details = '\0';
    if (!g_str_equal(strsep(&text, ":"), name))
        return false;
    Resource resource = {.count = 1};
    while (text) {
        const char *part = strsep(&text, ":");
        if (!text && part[strspn(part, G_CSET_DIGITS)] == '\0')
            resource.count = (int64_t)MIN(g_ascii_strtoull(part, NULL, 10), G_MAXUINT16);
        else if (!resource.type && !g_str_equal(part, "(null)") && !g_str_equal(part, "no_consume"))
            resource.type = part;
    }
    *ret_resource = resource;
    return true;
}

int64_t gres_count(const char *list, const char *name, const char *type)
{
    int64_t total = 0;
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    for (char **item = items; *item; item++) {
        Resource resource;
        if (read_resource(*item, name, &resource) && (!type || g_strcmp0(type, resource.type) == 0))
            total += resource.count;
    }
    return total;
}

void gres_add_types(const char *list, const char *name, GPtrArray *types)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    for (char **item = items; *item; item++) {
        Resource resource;
        if (read_resource(*item, name, &resource) && resource.type &&
            !g_ptr_array_find_with_equal_func(types, resource.type, g_str_equal, NULL))
            g_ptr_array_add(types, g_strdup(resource.type));
    }
}
