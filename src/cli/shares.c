#include "cli/shares.h"

#include "cli/fields.h"

char *field_part(const json_t *object, const char *part_key, const char *whole_key)
{
    g_autofree char *part = field_number(object, part_key);
    g_autofree char *whole = field_number(object, whole_key);
    return json_number_value(json_object_get(object, whole_key)) > 0
               ? g_strconcat(part ? part : "?", "/", whole, NULL)
               : NULL;
}

char *field_list(const json_t *object, const char *key)
{
    GString *text = g_string_new(NULL);
    size_t index = 0;
    const json_t *item = NULL;
    json_array_foreach(json_object_get(object, key), index, item) {
        g_autofree char *word = json_is_string(item) ? json_to_bytes(item) : json_to_text(item);
        g_string_append_printf(text, "%s%s", index ? "," : "", word);
    }
    return g_string_free(text, text->len == 0);
}

char *field_quota(const json_t *object, const char *key)
{
    GString *text = g_string_new(NULL);
    const char *measure = NULL;
    const json_t *amounts = NULL;
    json_object_foreach(json_object_get(object, key), measure, amounts) {
        char *(*describe)(const json_t *, const char *) =
            g_str_equal(measure, "memory") ? field_size : field_number;
        g_autofree char *used = describe(amounts, "used");
        g_autofree char *limit = describe(amounts, "limit");
        g_string_append_printf(text, "%s%s %s/%s", text->len ? ", " : "", measure, used, limit);
    }
    return g_string_free(text, text->len == 0);
}
