#include "server/strays.h"

#include <unistd.h>

#include "base/home.h"
#include "loop/workers.h"
#include "store/job_table.h"
#include "wire/task.h"

enum {
    SUSPECT_LIMIT = 256, /* at a time */
};

typedef struct Search {
    Server *server;
    Lifetime *lifetime;
    DoneCallback done;
    void *data;
    json_t *suspects; /* ids, by the stored path of the folder */
} Search;

/* Whether the folder has only those of attempts, and no task has been claimed. So nothing has ever run there.
 */
static bool is_unused(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    bool has_task = false;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *records = g_build_filename(folder, name, TASK_RECORDS_FILE, NULL);
        if (!g_str_has_prefix(name, "attempt-") || access(records, F_OK) == 0)
            return false;
        has_task = true;
    }
    return has_task;
}

static bool find_suspects(void *suspects, GError **error G_GNUC_UNUSED)
{
    g_autofree char *top = home_path(JOBS_FOLDER);
    g_autoptr(GDir) entries = g_dir_open(top, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *stored = g_build_filename(JOBS_FOLDER, name, NULL);
        g_autofree char *folder = home_path(stored);
        if (json_object_size(suspects) < SUSPECT_LIMIT && is_unused(folder))
            json_object_set_new(suspects, stored, json_integer(g_ascii_strtoll(name, NULL, 10)));
    }
    return true;
}

static void remove_the_rest(void *data, json_t *rows, const GError *error)
{
    const Search *search = data;
    for (size_t index = 0; index < json_array_size(rows); index++) {
        g_autoptr(Job) job = job_from_json(json_object_get(json_array_get(rows, index), "job"));
        g_autofree char *name = g_path_get_basename(job->folder);
        g_autofree char *stored = g_build_filename(JOBS_FOLDER, name, NULL);
        json_object_del(search->suspects, stored);
    }
    if (error || json_object_size(search->suspects) == 0) {
        search->done(search->data, error);
        return;
    }
    Buffer request = link_request(LINK_REMOVE, NULL);
    const char *stored = NULL;
    const json_t *id = NULL;
    json_object_foreach(search->suspects, stored, id) {
        g_autofree char *folder = home_path(stored);
        message_add_text(&request, REQUEST_PATH, folder);
    }
    link_do(server_own_site(search->server)->link, search->lifetime, &request, search->done, search->data);
}

/* The read follows the commit of any job that is just being submitted. */
static void look_up_suspects(void *data, const GError *error G_GNUC_UNUSED)
{
    Search *search = data;
    json_t *ids = json_array();
    const char *stored = NULL;
    json_t *id = NULL;
    json_object_foreach(search->suspects, stored, id)
        json_array_append_new(ids, json_copy(id));
    store_read(search->server->store, search->lifetime, job_table_pick, json_pack("{so}", "ids", ids),
               remove_the_rest, search);
}

void strays_remove(Server *server, Lifetime *lifetime, DoneCallback done, void *data)
{
    Search *search = lifetime_alloc(lifetime, sizeof(Search));
    *search = (Search){server, lifetime, done, data, json_object()};
    lifetime_on_end(lifetime, json_release, search->suspects);
    workers_run(lifetime, find_suspects, json_incref(search->suspects), json_release, look_up_suspects,
                search);
}
