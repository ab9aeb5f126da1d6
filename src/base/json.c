#include "base/json.h"

enum {
    BYTE_ESCAPE = 0x10ff00,
    FIRST_BYTE_ESCAPE = BYTE_ESCAPE + 0x80,
};

json_t *json_from_bytes(const char *bytes)
{
    if (!bytes)
        return json_null();
    if (g_str_is_ascii(bytes))
        return json_string_nocheck(bytes);
    g_autoptr(GString) text = g_string_new(NULL);
    while (*bytes) {
        /* Invalid sequences read as (gunichar)-1 or -2, above every character. */
        gunichar character = g_utf8_get_char_validated(bytes, -1);
        bool escaped = character >= FIRST_BYTE_ESCAPE;
        g_string_append_unichar(text, escaped ? (gunichar)BYTE_ESCAPE + (guchar)*bytes : character);
        bytes = escaped ? bytes + 1 : g_utf8_next_char(bytes);
    }
    return json_string_nocheck(text->str);
}

char *json_to_bytes(const json_t *string)
{
    const char *text = json_string_value(string);
    if (!text || g_str_is_ascii(text))
        return g_strdup(text);
    GString *bytes = g_string_new(NULL);
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        if (character >= FIRST_BYTE_ESCAPE)
            g_string_append_c(bytes, (char)(character - BYTE_ESCAPE));
        else
            g_string_append_unichar(bytes, character);
    }
    return g_string_free(bytes, FALSE);
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

char *json_get_bytes(const json_t *object, const char *key)
{
    return json_to_bytes(json_object_get(object, key));
}

int64_t json_get_number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool json_get_flag(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_true(value);
}

void json_release(void *value)
{
    json_decref(value);
}

char *json_to_text(const json_t *value)
{
    return json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

char **json_get_strings(const json_t *object, const char *key)
{
    const json_t *array = json_object_get(object, key);
    char **strings = g_new0(char *, json_array_size(array) + 1);
    size_t count = 0;
    for (size_t index = 0; index < json_array_size(array); index++) {
        strings[count] = json_to_bytes(json_array_get(array, index));
        count += strings[count] != NULL;
    }
    return strings;
}

json_t *json_from_strings(char *const *strings)
{
    json_t *array = json_array();
    for (; strings && *strings; strings++)
        json_array_append_new(array, json_from_bytes(*strings));
    return array;
}
