#include "package/omission.h"

#include "package/ignore.h"

char *omission_find_stokerignored(const char *origin, const char *path)
{
    g_autoptr(IgnoreRules) rules = ignore_rules_new();
    g_autoptr(GString) place = g_string_new(origin);
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (char **name = names; *name; name++) {
        g_autofree char *file = g_build_filename(place->str, ".stokerignore", NULL);
        (void)ignore_rules_read(rules, file, place->str, NULL);
        g_string_append_printf(place, "/%s", *name);
        bool is_folder = g_file_test(place->str, G_FILE_TEST_IS_DIR);
        if (ignore_rules_judge(rules, place->str, is_folder) == IGNORE_EXCLUDED)
            return g_strdup(place->str + strlen(origin) + 1);
    }
    return NULL;
}
