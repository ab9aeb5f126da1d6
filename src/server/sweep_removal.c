/* Deletes a sweep's trials, a page at a time. */
#include "server/jobs.h"
#include "server/removal.h"
#include "store/job_table.h"

enum {
    READ_AGAIN_DELAY = 1000,
    PAGE_SIZE = 32,
    KEPT_LIMIT = 1000, /* of the folders that are named */
};

typedef struct SweepRemoval {
    Server *server;
    const Job *sweep;
    Lifetime *lifetime;
    RemovalCallback done;
    void *data;
    json_t *kept;
    size_t awaited;
} SweepRemoval;

typedef struct Vigil {
    SweepRemoval *removal;
    int64_t id;
} Vigil;

static void read_page(void *data);

static void await_deletion(void *data, json_t *deletion)
{
    const Vigil *vigil = data;
    SweepRemoval *removal = vigil->removal;
    if (!deletion) {
        jobs_watch(removal->server->jobs, vigil->id, removal->lifetime, await_deletion, data);
        return;
    }
    if (json_array_size(removal->kept) < KEPT_LIMIT)
        json_array_extend(removal->kept, json_object_get(deletion, "kept"));
    if (--removal->awaited == 0)
        read_page(removal);
}

static void delete_trial(SweepRemoval *removal, const json_t *row)
{
    g_autoptr(Job) trial = job_from_json(json_object_get(row, "job"));
    jobs_post(removal->server->jobs, trial, EVENT_DELETE_REQUESTED,
              json_pack("{sb}", "outputs", removal->sweep->delete_outputs));
    Vigil *vigil = lifetime_alloc(removal->lifetime, sizeof(Vigil));
    *vigil = (Vigil){removal, trial->id};
    await_deletion(vigil, NULL);
}

static void take_page(void *data, json_t *rows, const GError *error)
{
    SweepRemoval *removal = data;
    if (error) {
        lifetime_after(removal->lifetime, READ_AGAIN_DELAY, read_page, removal);
        return;
    }
    removal->awaited = json_array_size(rows);
    for (size_t index = 0; index < json_array_size(rows); index++)
        delete_trial(removal, json_array_get(rows, index));
    if (json_array_size(rows) > 0)
        return;
    g_autoptr(json_t) deletion = removal_describe(removal->sweep, removal->kept, false);
    removal->done(removal->data, deletion);
}

static void read_page(void *data)
{
    const SweepRemoval *removal = data;
    store_read(removal->server->store, removal->lifetime, job_table_trials,
               json_pack("{sI si}", "id", (json_int_t)removal->sweep->id, "limit", PAGE_SIZE), take_page,
               data);
}

static void sweep_removal_clear(void *removal)
{
    json_decref(((SweepRemoval *)removal)->kept);
}

void sweep_removal_begin(Server *server, const Job *sweep, Lifetime *lifetime, RemovalCallback done,
                         void *data)
{
    SweepRemoval *removal = lifetime_alloc(lifetime, sizeof(SweepRemoval));
    *removal = (SweepRemoval){server, sweep, lifetime, done, data, .kept = json_array()};
    lifetime_on_end(lifetime, sweep_removal_clear, removal);
    read_page(removal);
}
