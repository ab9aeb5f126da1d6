#include "server/upload.h"

#include "server/chore.h"
#include "server/secrets/storage_keys.h"
#include "storage/settings.h"
#include "store/job_table.h"

enum {
    TRY_LIMIT = 20,
    VALUE_LIMIT = 16 * 1024,
};

static void take_variables(void *data, json_t *stored, const GError *error)
{
    Chore *chore = data;
    if (error) {
        chore_delay(chore, error->message);
        return;
    }
    const json_t *variables = json_object_get(json_object_get(stored, "upload"), "variables");
    g_autoptr(GError) failure = NULL;
    g_auto(GStrv) environment =
        storage_key_environment(chore->server, chore->job->owner, chore->job->outputs, variables, &failure);
    g_autoptr(json_t) nothing = json_object();
    if (!environment)
        chore_fail(chore, failure->message);
    else if (chore_spawn(chore, environment, chore->job->upload_was_begun))
        chore->post(chore->data, &(JobEvent){EVENT_UPLOADING, g_get_real_time(), nothing});
}

static void start(Chore *chore)
{
    store_read(chore->server->store, chore->lifetime, job_table_upload,
               json_pack("{sI}", "id", (json_int_t)chore->job->id), take_variables, chore);
}

static Turns turns = {.owner_limit = 4, .limit = 16};

const ChoreType upload_chore = {"upload",           &turns, TRY_LIMIT,     EVENT_UPLOAD_DELAYED,
                                EVENT_UPLOAD_ENDED, start,  chore_conclude};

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
