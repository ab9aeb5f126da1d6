#include "store/store.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    STAGING_MICROSECONDS = 3000,
};

typedef struct Operation {
    Lifetime *lifetime;
    StoreFunction function;
    json_t *arguments;
    StoreCallback callback;
    void *data;
    uint64_t era; /* how many times the store had been resumed when this was asked for */
    json_t *result;
    GError *error;
    Callback complete;
} Operation;

typedef struct Batch {
    Store *store;
    GPtrArray *writes;
    GPtrArray *reads;
    bool needs_sync;
    bool is_due;
} Batch;

struct Store {
    GThread *thread;
    GAsyncQueue *inbox; /* of Batch; the store itself means "finish" */

    /* The loop's. */
    Batch *gathering;
    Batch *running;
    struct event *send_event;
    struct event *staging_timer;
    uint64_t era;
    DoneCallback failed;
    void *failed_data;

    /* The thread's. */
    Database *database;
    const Ownership *ownership;
    GError *failure; /* of the last write that failed, which was in this era: */
    uint64_t failed_era;
};

static void operation_free(void *data)
{
    Operation *operation = data;
    lifetime_unref(operation->lifetime);
    json_decref(operation->arguments);
    json_decref(operation->result);
    g_clear_error(&operation->error);
    g_free(operation);
}

static void batch_free(Batch *batch)
{
    g_ptr_array_unref(batch->writes);
    g_ptr_array_unref(batch->reads);
    g_free(batch);
}

static bool run_transaction(Database *database, const Batch *batch, GError **error)
{
    const GPtrArray *writes = batch->writes;
    bool sound = database_begin(database, batch->needs_sync, error);
    for (guint index = 0; sound && index < writes->len; index++) {
        Operation *write = writes->pdata[index];
        if (write->error)
            continue;
        json_decref(write->result);
        write->result = write->function(database, write->arguments, error);
        sound = write->result != NULL;
    }
    if (sound && database_run(database, "COMMIT", NULL, error))
        return true;
    (void)database_run(database, "ROLLBACK", NULL, NULL);
    return false;
}

static void refuse_failed_eras(const Store *store, GPtrArray *writes)
{
    for (guint index = 0; store->failure && index < writes->len; index++) {
        Operation *write = writes->pdata[index];
        if (write->era <= store->failed_era && !write->error)
            write->error = g_error_copy(store->failure);
    }
}

static void run_writes(Store *store, const Batch *batch)
{
    GPtrArray *writes = batch->writes;
    refuse_failed_eras(store, writes);
    g_autoptr(GError) error = NULL;
    if (run_transaction(store->database, batch, &error))
        return;
    if (error_is(error, ERROR_DISK_FULL) && database_make_room(store->database)) {
        g_clear_error(&error);
        if (run_transaction(store->database, batch, &error))
            return;
    }
    g_clear_error(&store->failure);
    store->failure = g_steal_pointer(&error);
    store->failed_era = ((Operation *)writes->pdata[writes->len - 1])->era;
    refuse_failed_eras(store, writes);
}

/* Checked after the commit and before anyone hears of it: a takeover fences first and copies the database
 * second, so whatever passes this check is in the copy. Closing the database now would harm the new owner's.
 */
static void exit_if_fenced(const Store *store)
{
    if (ownership_is_intact(store->ownership))
        return;
    g_printerr("stoker: this server's home was taken over or removed; exiting\n");
    _exit(EXIT_FAILURE);
}

static void call_back(void *data, void *unused G_GNUC_UNUSED)
{
    const Operation *operation = data;
    if (operation->callback && !lifetime_is_over(operation->lifetime))
        operation->callback(operation->data, operation->error ? NULL : operation->result, operation->error);
}

static void report_failure(const Store *store, const GPtrArray *writes)
{
    const Operation *last = writes->len > 0 ? writes->pdata[writes->len - 1] : NULL;
    if (last && last->error && last->era == store->era && store->failed)
        store->failed(store->failed_data, last->error);
}

static void finish_batch(void *data)
{
    Batch *batch = data;
    Store *store = batch->store;
    g_ptr_array_foreach(batch->writes, call_back, NULL);
    g_ptr_array_foreach(batch->reads, call_back, NULL);
    report_failure(store, batch->writes);
    g_clear_pointer(&store->running, batch_free);
    if (store->gathering && store->gathering->is_due)
        event_active(store->send_event, 0, 0);
}

static void *run_thread(void *data)
{
    Store *store = data;
    for (void *item = g_async_queue_pop(store->inbox); item != store;
         item = g_async_queue_pop(store->inbox)) {
        Batch *batch = item;
        if (batch->writes->len > 0)
            run_writes(store, batch);
        for (guint index = 0; index < batch->reads->len; index++) {
            Operation *read = batch->reads->pdata[index];
            read->result =
                read->function ? read->function(store->database, read->arguments, &read->error) : json_null();
        }
        exit_if_fenced(store);
        loop_post(finish_batch, batch);
    }
    return NULL;
}

static void complete_writes(GPtrArray *writes)
{
    for (guint index = 0; index < writes->len;) {
        const Operation *write = writes->pdata[index];
        if (write->complete && lifetime_is_over(write->lifetime)) {
            g_ptr_array_remove_index(writes, index);
            continue;
        }
        if (write->complete)
            write->complete(write->data);
        index++;
    }
}

static void send_batch(evutil_socket_t none G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *data)
{
    Store *store = data;
    if (store->running || !store->gathering)
        return;
    event_del(store->staging_timer);
    store->running = g_steal_pointer(&store->gathering);
    complete_writes(store->running->writes);
    g_async_queue_push(store->inbox, store->running);
}

static void end_staging(evutil_socket_t none G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *store)
{
    store_hurry(store);
}

Store *store_new(Database *database, const Ownership *ownership)
{
    Store *store = g_new0(Store, 1);
    store->database = database;
    store->ownership = ownership;
    store->inbox = g_async_queue_new();
    store->send_event = event_new(loop_base(), -1, 0, send_batch, store);
    store->staging_timer = evtimer_new(loop_base(), end_staging, store);
    store->thread = g_thread_new("store", run_thread, store);
    return store;
}

void store_free(Store *store)
{
    g_async_queue_push(store->inbox, store);
    g_thread_join(store->thread);
    exit_if_fenced(store);
    database_close(store->database);
    g_clear_pointer(&store->gathering, batch_free);
    g_clear_pointer(&store->running, batch_free);
    g_clear_error(&store->failure);
    g_async_queue_unref(store->inbox);
    event_free(store->send_event);
    event_free(store->staging_timer);
    g_free(store);
}

static Batch *gathering_batch(Store *store)
{
    if (!store->gathering) {
        store->gathering = g_new(Batch, 1);
        *store->gathering = (Batch){
            .store = store,
            .writes = g_ptr_array_new_with_free_func(operation_free),
            .reads = g_ptr_array_new_with_free_func(operation_free),
        };
        evtimer_add(store->staging_timer, &(struct timeval){.tv_usec = STAGING_MICROSECONDS});
    }
    return store->gathering;
}

void store_hurry(Store *store)
{
    gathering_batch(store)->is_due = true;
    event_active(store->send_event, 0, 0);
}

void store_require_sync(Store *store)
{
    gathering_batch(store)->needs_sync = true;
}

static Operation *operation_new(const Store *store, Lifetime *lifetime, StoreFunction function,
                                json_t *arguments, StoreCallback callback, void *data)
{
    Operation *operation = g_new(Operation, 1);
    *operation = (Operation){lifetime_ref(lifetime), function, arguments, callback, data, .era = store->era};
    return operation;
}

void store_read(Store *store, Lifetime *lifetime, StoreFunction function, json_t *arguments,
                StoreCallback callback, void *data)
{
    g_ptr_array_add(gathering_batch(store)->reads,
                    operation_new(store, lifetime, function, arguments, callback, data));
    store_hurry(store);
}

void store_stage(Store *store, Lifetime *lifetime, StoreFunction function, json_t *arguments,
                 Callback complete, StoreCallback callback, void *data)
{
    Operation *write = operation_new(store, lifetime, function, arguments, callback, data);
    write->complete = complete;
    g_ptr_array_add(gathering_batch(store)->writes, write);
}

void store_jot(Store *store, Lifetime *lifetime, StoreFunction function, json_t *arguments,
               StoreCallback callback, void *data)
{
    store_stage(store, lifetime, function, arguments, NULL, callback, data);
    store_hurry(store);
}

void store_write(Store *store, Lifetime *lifetime, StoreFunction function, json_t *arguments,
                 StoreCallback callback, void *data)
{
    store_jot(store, lifetime, function, arguments, callback, data);
    store_require_sync(store);
}

void store_on_failure(Store *store, DoneCallback failed, void *data)
{
    store->failed = failed;
    store->failed_data = data;
}

void store_resume(Store *store)
{
    store->era++;
}
