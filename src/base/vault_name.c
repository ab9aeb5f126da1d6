#include "base/vault_name.h"

#include <string.h>

enum {
    NAME_LIMIT = 64,
};

bool vault_name_check(const char *name, GError **error)
{
    size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.");
    if (!name[length] && length <= NAME_LIMIT && (g_ascii_isalnum(*name) || *name == '_'))
        return true;
    return error_set(error, ERROR_INVALID,
                     "the name of a secret or a key has 1 to %d letters, digits, '_', '-' and '.', and "
                     "begins with neither of the last two",
                     NAME_LIMIT);
}
