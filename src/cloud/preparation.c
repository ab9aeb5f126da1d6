#include "cloud/preparation.h"

#include "cloud/container/apptainer.h"
#include "job/diagnosis.h"
#include "wire/orders.h"
#include "wire/record.h"
#include "wire/task.h"

#define FOLDER_NAME "preparation"

typedef struct Sequence {
    const Placement *placement;
    Lifetime *lifetime;
    DoneCallback done;
    void *data;
    const LinkOperation *next; /* ends with 0 */
    DoneCallback then;
    const JobSpec *spec; /* for a launch */
    Buffer records;
} Sequence;

static Buffer request_for(const Sequence *sequence, LinkOperation operation, const char *name)
{
    g_autofree char *path = g_build_filename(sequence->placement->task_folder, FOLDER_NAME, name, NULL);
    Buffer request = link_request(operation, path);
    if (operation == LINK_LAUNCH && sequence->spec->image) {
        Placement own = *sequence->placement;
        own.task_folder = path;
        JobSpec spec = *sequence->spec;
        spec.datasets = NULL;
        apptainer_add_to_launch(&own, &spec, &request);
    }
    return request;
}

static void go_on(void *data, const GError *error)
{
    Sequence *sequence = data;
    if (error || !*sequence->next) {
        sequence->then(sequence, error);
        return;
    }
    Buffer request = request_for(sequence, *sequence->next++, NULL);
    link_do(sequence->placement->site->link, sequence->lifetime, &request, go_on, sequence);
}

static void clear_sequence(void *sequence)
{
    buffer_clear(&((Sequence *)sequence)->records);
}

/* Makes the request, then does each of the operations on the folder. */
static void begin(Sequence sequence, Buffer *request)
{
    Sequence *kept = lifetime_alloc(sequence.lifetime, sizeof(Sequence));
    *kept = sequence;
    lifetime_on_end(kept->lifetime, clear_sequence, kept);
    link_do(kept->placement->site->link, kept->lifetime, request, go_on, kept);
}

/* NULL if the records have no end. */
static json_t *find_ending(Bytes records)
{
    JobEvent event;
    for (Bytes record = {0}; record_take(&records, &record);) {
        if (message_number(record, RECORD_KIND) == RECORD_END && job_event_from_record(record, &event))
            return event.data;
    }
    return NULL;
}

static void judge(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    const Sequence *sequence = data;
    g_autoptr(json_t) ending = find_ending(buffer_bytes(&sequence->records));
    Ending reason = job_ending_reason(ending);
    if (error || reason == ENDING_EXITED) {
        sequence->done(sequence->data, error);
        return;
    }
    if (reason != ENDING_SETUP_FAILED && reason != ENDING_START_FAILED) {
        json_decref(ending);
        ending = job_ending_new(ENDING_START_FAILED, "the installation on the login node was cut short");
    }
    placement_report(sequence->placement, EVENT_ENDED, g_steal_pointer(&ending));
}

static void keep_records(void *sequence, Bytes bytes)
{
    buffer_append(&((Sequence *)sequence)->records, bytes.data, bytes.size);
}

static void read_outcome(void *data, const GError *error)
{
    Sequence *sequence = data;
    if (error) {
        sequence->done(sequence->data, error);
        return;
    }
    Buffer request = request_for(sequence, LINK_RECORDS, NULL);
    link_call(sequence->placement->site->link, sequence->lifetime, &request,
              &(LinkHandlers){.data = keep_records, .end = judge}, sequence);
}

void preparation_run(const Placement *placement, const JobSpec *spec, Bytes plan, Lifetime *lifetime,
                     DoneCallback done, void *data)
{
    static const LinkOperation operations[] = {LINK_LAUNCH, LINK_OBSERVE, LINK_RELEASE, 0};
    static const char text[] = "installing Python packages on the login node";
    if (!placement->task->has_early_log)
        placement_report(placement, EVENT_WAITING, json_pack("{ss sb}", "text", text, "has_early_log", true));
    Sequence sequence = {placement, lifetime, done, data, operations, read_outcome, .spec = spec};
    Buffer request = request_for(&sequence, LINK_WRITE, TASK_PLAN_FILE);
    message_add_bytes(&request, REQUEST_CONTENT, plan);
    begin(sequence, &request);
}

static void finish_release(void *data, const GError *error)
{
    const Sequence *sequence = data;
    sequence->done(sequence->data, error_is(error, ERROR_NOT_FOUND) ? NULL : error);
}

void preparation_release(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    static const LinkOperation operations[] = {LINK_ABANDON, LINK_WAKE, LINK_OBSERVE, LINK_RELEASE, 0};
    Sequence sequence = {placement, lifetime, done, data, operations, .then = finish_release};
    char orders[ORDERS_TEXT_SIZE];
    orders_format((Orders){.stop = true, .kill = true}, orders);
    Buffer request = request_for(&sequence, LINK_ORDER, NULL);
    message_add_text(&request, REQUEST_ORDERS, orders);
    begin(sequence, &request);
}
