#include "cloud/runner_file.h"

#include <sys/utsname.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/home.h"
#include "wire/link.h"

enum {
    RUNNER_SIZE_LIMIT = 64 * 1024 * 1024,
    NAME_DIGITS = 16,
};

GString *runner_file_read(const char *processor, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s-%s", runner_path(), processor);
    struct utsname here;
    bool same = uname(&here) == 0 && g_str_equal(here.machine, processor);
    if (!same && (strchr(processor, '/') || !g_file_test(path, G_FILE_TEST_EXISTS))) {
        error_set(error, ERROR_FAILED,
                  "its processor is %s; build a runner for that with scripts/build-runner, as %s", processor,
                  path);
        return NULL;
    }
    return file_read(same ? runner_path() : path, RUNNER_SIZE_LIMIT, error);
}

char *runner_file_name(const GString *program)
{
    Hash hash = hash_of((Bytes){(const uint8_t *)program->str, program->len});
    return g_strdup_printf(INSTALLED_RUNNER_PREFIX "%.*s", NAME_DIGITS, hash.text);
}
