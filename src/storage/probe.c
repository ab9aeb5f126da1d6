#include "storage/probe.h"

#include "storage/objects.h"

bool storage_probe(const char *address, const json_t *config, char **ret_trouble, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Bucket) bucket = bucket_open(address, config, &failure);
    if (bucket) {
        bucket->settings.attempts = 1;
        (void)objects_check_access(bucket, &failure);
    }
    if (failure && !error_is(failure, ERROR_UNREACHABLE))
        return error_set(error, ERROR_INVALID, "%s", failure->message);
    *ret_trouble = failure ? g_strdup(failure->message) : NULL;
    return true;
}
