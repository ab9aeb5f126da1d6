#include "base/user_name.h"

#include <string.h>

enum {
    USER_NAME_LIMIT = 32,
};

/* It must also do as a part of an image's name and as a label in Kubernetes. */
bool user_name_check(const char *name, GError **error)
{
    size_t length = strlen(name);
    bool is_valid = length <= USER_NAME_LIMIT && g_ascii_islower(*name);
    for (const char *next = name; is_valid && *next; next++) {
        if (!g_ascii_islower(*next) && !g_ascii_isdigit(*next))
            is_valid = strchr("._-", *next) && g_ascii_isalnum(next[1]);
    }
    return is_valid ||
           error_set(
               error, ERROR_INVALID,
               "a user's name has up to %d small letters and digits, begins with a letter, and may have single dots, dashes or underscores within",
               USER_NAME_LIMIT);
}
