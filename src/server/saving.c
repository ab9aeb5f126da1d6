#include "server/saving.h"

#include "store/job_table.h"

struct Saving {
    json_t *arguments;   /* the store's */
    GHashTable *changed; /* a set of tasks, or NULL */
    bool changes_all;
};

void saving_free(Saving *saving)
{
    g_clear_pointer(&saving->changed, g_hash_table_unref);
    g_free(saving);
}

static void add_task(void *task, void *unused G_GNUC_UNUSED, void *tasks)
{
    json_array_append_new(tasks, task_to_json(task));
}

static void complete(void *data)
{
    LiveJob *live = data;
    Saving *saving = g_steal_pointer(&live->saving);
    json_t *stored = job_to_json(live->job, saving->changes_all ? NULL : live->job->tasks);
    if (saving->changed && !saving->changes_all)
        g_hash_table_foreach(saving->changed, add_task, json_object_get(stored, "tasks"));
    json_object_set_new(saving->arguments, "job", stored);
    saving_free(saving);
}

/* The first task is saved in any case. */
static void note_change(Saving *saving, const Task *task)
{
    saving->changes_all |= !task;
    if (!task || task->rank == 0)
        return;
    if (!saving->changed)
        saving->changed = g_hash_table_new(NULL, NULL);
    g_hash_table_add(saving->changed, (Task *)task);
}

/* A runner's news holds nobody up unless somebody is watching, so a short job shares its commits with others.
 * And all of it but the end is in its records still, should a power cut take it from here. */
static void press_store(const LiveJob *live, const JobEvent *event)
{
    Store *store = live->jobs->server->store;
    bool is_from_runner = event->type == EVENT_ENDED || json_object_get(event->data, "record_offset");
    if (!is_from_runner || event->type == EVENT_ENDED)
        store_require_sync(store);
    if (!is_from_runner || watches_exist(live->jobs->watches, live->job->id))
        store_hurry(store);
}

void saving_add(LiveJob *live, const JobEvent *event, const char *sentence, const Task *changed,
                json_t *documents, StoreCallback saved)
{
    const Job *job = live->job;
    if (!live->saving) {
        live->saving = g_new(Saving, 1);
        *live->saving = (Saving){.arguments = json_pack("{s[]}", "events")};
        store_stage(live->jobs->server->store, live->jobs->era, job_table_save, live->saving->arguments,
                    complete, saved, live);
    }
    json_t *arguments = live->saving->arguments;
    if (documents)
        json_object_update(arguments, documents);
    json_array_append_new(json_object_get(arguments, "events"), job_event_to_json(job, event, sentence));
    note_change(live->saving, changed);
    live->unsaved++;
    press_store(live, event);
}
