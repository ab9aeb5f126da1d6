/* Conveniences over jansson. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Arguments, variables and paths are bytes, and JSON holds only Unicode. So each byte that is not part of
 * valid UTF-8 travels as the private character U+10FF00 + byte, as does each byte of such a character.
 * NULL becomes null; whatever is not a string becomes NULL. */
json_t *json_from_bytes(const char *bytes);
char *json_to_bytes(const json_t *string);

/* A member of an object, or NULL, 0 or false if it is absent or of another type. */
const char *json_get_text(const json_t *object, const char *key);
char *json_get_bytes(const json_t *object, const char *key);
int64_t json_get_number(const json_t *object, const char *key);
bool json_get_flag(const json_t *object, const char *key);

/* json_decref(), as a callback. */
void json_release(void *value);

/* Compact text, to be freed with g_free(). */
char *json_to_text(const json_t *value);

/* Between an array of strings and a NULL-terminated one of bytes. A missing one gives an empty one. */
char **json_get_strings(const json_t *object, const char *key);
json_t *json_from_strings(char *const *strings);
