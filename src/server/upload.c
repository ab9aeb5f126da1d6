#include "server/upload.h"

#include "server/chore.h"
#include "storage/settings.h"
#include "store/job_table.h"

enum {
    TRY_LIMIT = 20,
    VALUE_LIMIT = 16 * 1024,
};

/* With no variables of a request's, the server's own apply. */
static char **make_environment(const json_t *variables)
{
    char **environment = g_get_environ();
    for (const char *const *name = storage_variables; variables && *name; name++) {
        g_autofree char *value = json_get_bytes(variables, *name);
        environment = value ? g_environ_setenv(environment, *name, value, TRUE)
                            : g_environ_unsetenv(environment, *name);
    }
    return environment;
}

static void take_variables(void *data, json_t *stored, const GError *error)
{
    Chore *chore = data;
    if (error) {
        chore_delay(chore, error->message);
        return;
    }
    g_auto(GStrv) environment =
        make_environment(json_object_get(json_object_get(stored, "upload"), "variables"));
    g_autoptr(json_t) nothing = json_object();
    if (chore_spawn(chore, environment, chore->job->upload_was_begun))
        chore->post(chore->data, &(JobEvent){EVENT_UPLOADING, g_get_real_time(), nothing});
}

static void start(Chore *chore)
{
    store_read(chore->server->store, chore->lifetime, job_table_upload,
               json_pack("{sI}", "id", (json_int_t)chore->job->id), take_variables, chore);
}

const ChoreType upload_chore = {"upload", TRY_LIMIT, EVENT_UPLOAD_DELAYED, EVENT_UPLOAD_ENDED, start};

bool upload_check_variables(const json_t *variables, GError **error)
{
    size_t sound = 0;
    for (const char *const *name = storage_variables; *name; name++) {
        const char *value = json_get_text(variables, *name);
        sound += value && strlen(value) <= VALUE_LIMIT;
    }
    return !variables || (json_is_object(variables) && sound == json_object_size(variables)) ||
           error_set(
               error, ERROR_INVALID,
               "storage_variables must be an object of the variables that Stoker reads for a store, each a text of at most %d KiB",
               VALUE_LIMIT / 1024);
}
