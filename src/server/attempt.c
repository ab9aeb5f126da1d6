#include "server/attempt.h"

#include "job/diagnosis.h"
#include "server/launch.h"
#include "server/log_copy.h"
#include "wire/orders.h"
#include "wire/record.h"

enum {
    FIRST_RETRY_DELAY = 50,
    LAST_RETRY_DELAY = 2000,
};

struct Attempt {
    Server *server;
    Site *site;
    const Job *job;
    AttemptOwner owner;
    Placement placement;

    Lifetime *stage; /* of what is under way now */
    bool watching;   /* the stage is the one that follows a runner */
    bool copying;    /* and it copies the log */
    int64_t offset;  /* in the records, of the first not yet taken */
    Buffer records;  /* received, and not yet whole */
    Orders orders;
    JobEvent end; /* has data once it is known */

    char *start_failure;
    char *evidence;
    char *obstacle;
    int64_t retry_delay;
};

static void take_stock(void *data);
static void watch(Attempt *attempt);
static void keep_log_copy(Attempt *attempt);

static void begin_stage(Attempt *attempt)
{
    g_clear_pointer(&attempt->stage, lifetime_end);
    attempt->stage = lifetime_new();
    attempt->watching = false;
    attempt->copying = false;
}

static void replace_text(char **place, const char *text)
{
    g_free(*place);
    *place = g_strdup(text);
}

static void note_caught_up(void *data, const GError *error G_GNUC_UNUSED)
{
    AttemptOwner *owner = &((Attempt *)data)->owner;
    Callback caught_up = owner->caught_up;
    owner->caught_up = NULL;
    if (caught_up)
        caught_up(owner->data);
}

static void try_again_later(Attempt *attempt, const char *obstacle)
{
    note_caught_up(attempt, NULL);
    g_free(attempt->obstacle);
    attempt->obstacle = g_strconcat("waiting to try again: ", obstacle, NULL);
    begin_stage(attempt);
    lifetime_after(attempt->stage, attempt->retry_delay, take_stock, attempt);
    attempt->retry_delay = MIN(2 * attempt->retry_delay, LAST_RETRY_DELAY);
}

static void report_wait(void *attempt, const char *text)
{
    replace_text(&((Attempt *)attempt)->obstacle, text);
}

static void report(const Attempt *attempt, const JobEvent *event)
{
    json_object_set_new(event->data, "task", json_integer(attempt->placement.task->rank));
    attempt->owner.report(attempt->owner.data, event);
}

/* Ending */

static void report_end(void *data, const GError *error)
{
    Attempt *attempt = data;
    if (error) {
        try_again_later(attempt, error->message);
        return;
    }
    report(attempt, &attempt->end);
    note_caught_up(attempt, NULL);
}

static void finish_copy(void *data, const GError *error)
{
    Attempt *attempt = data;
    if (error_is(error, ERROR_INVALID)) {
        placement_report(&attempt->placement, EVENT_NOTICE,
                         json_pack("{so}", "text", json_from_bytes(error->message)));
        error = NULL;
    }
    report_end(attempt, error);
}

static bool needs_log_copy(const Attempt *attempt)
{
    return log_is_copied(attempt->placement.task) && task_has_log(attempt->placement.task) &&
           !attempt->job->deleting;
}

static void finish_release(void *data, const GError *error)
{
    Attempt *attempt = data;
    if (!error && needs_log_copy(attempt))
        log_copy_complete(&attempt->placement, attempt->stage, finish_copy, attempt);
    else
        report_end(attempt, error);
}

static void release(Attempt *attempt)
{
    begin_stage(attempt);
    attempt->placement.ending = attempt->end.data;
    attempt->site->cloud->type->release(&attempt->placement, attempt->stage, finish_release, attempt);
}

static void end_without_record(Attempt *attempt, Ending ending, const char *text)
{
    attempt->end = (JobEvent){EVENT_ENDED, g_get_real_time(), job_ending_new(ending, text)};
    release(attempt);
}

static void take_report(void *data, const JobEvent *event)
{
    Attempt *attempt = data;
    if (event->type != EVENT_ENDED) {
        report(attempt, event);
        keep_log_copy(attempt);
        return;
    }
    if (!attempt->end.data)
        attempt->end = (JobEvent){EVENT_ENDED, event->time, json_incref(event->data)};
    release(attempt);
}

/* Why the attempt cannot be alive, if the node is not the one that it was dispatched to; else NULL. */
static const char *node_change(const Attempt *attempt)
{
    if (!attempt->placement.task->boot_id ||
        g_strcmp0(attempt->placement.task->boot_id, site_fact(attempt->site, NODE_BOOT_ID)) == 0)
        return NULL;
    bool same_host = g_strcmp0(attempt->placement.task->host, site_fact(attempt->site, NODE_HOST)) == 0;
    return same_host ? "the machine restarted" : "its host was given up for dead";
}

/* Records */

static void note_copy_failure(void *data, const GError *error)
{
    try_again_later(data, error->message);
}

static void keep_log_copy(Attempt *attempt)
{
    bool is_written_to = attempt->watching || attempt->placement.task->has_early_log;
    if (!is_written_to || attempt->copying || !needs_log_copy(attempt))
        return;
    attempt->copying = true;
    log_copy_follow(&attempt->placement, attempt->stage, note_copy_failure, attempt);
}

static void take_records(void *data, Bytes bytes)
{
    Attempt *attempt = data;
    buffer_append(&attempt->records, bytes.data, bytes.size);
    Bytes rest = buffer_bytes(&attempt->records);
    for (Bytes record = {0}; !attempt->end.data && record_take(&rest, &record);) {
        JobEvent event;
        if (!job_event_from_record(record, &event))
            continue;
        int64_t offset = attempt->offset + (int64_t)(attempt->records.size - rest.size);
        json_object_set_new(event.data, "record_offset", json_integer(offset));
        if (event.type == EVENT_ENDED) {
            attempt->end = event;
        } else {
            report(attempt, &event);
            json_decref(event.data);
        }
    }
    size_t taken = attempt->records.size - rest.size;
    attempt->offset += (int64_t)taken;
    buffer_discard(&attempt->records, taken);
    keep_log_copy(attempt);
}

static void read_records(Attempt *attempt, bool follow, LinkReplyCallback done)
{
    buffer_clear(&attempt->records);
    Buffer request = link_request(LINK_RECORDS, attempt->placement.task_folder);
    message_add_number(&request, REQUEST_OFFSET, attempt->offset);
    if (follow)
        message_add_number(&request, REQUEST_FOLLOW, 1);
    link_call(attempt->site->link, attempt->stage, &request,
              &(LinkHandlers){.data = take_records, .end = done}, attempt);
}

/* Goes on from a reading of the records that failed, or found the end. False if it did neither. */
static bool handle_end_of_reading(Attempt *attempt, const GError *error)
{
    if (attempt->end.data)
        release(attempt);
    else if (error)
        try_again_later(attempt, error->message);
    return attempt->end.data || error;
}

/* A runner that is gone */

static void conclude_after_death(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Attempt *attempt = data;
    if (!handle_end_of_reading(attempt, error))
        end_without_record(attempt, ENDING_LOST,
                           node_change(attempt) ? node_change(attempt) : attempt->evidence);
}

static void conclude_unclaimed(void *data, Bytes reply, const GError *error)
{
    Attempt *attempt = data;
    if (error)
        try_again_later(attempt, error->message);
    else if (!message_number(reply, REPLY_ABANDONED))
        try_again_later(attempt, "a runner claimed the task at the last moment");
    else if (attempt->start_failure)
        end_without_record(attempt, ENDING_START_FAILED, attempt->start_failure);
    else if (attempt->orders.stop && attempt->offset == 0)
        end_without_record(attempt, ENDING_STOPPED, NULL);
    else
        end_without_record(attempt, ENDING_LOST, node_change(attempt));
}

static void note_gone(void *data, const char *evidence, const GError *error)
{
    Attempt *attempt = data;
    if (handle_end_of_reading(attempt, error))
        return;
    replace_text(&attempt->evidence, evidence);
    begin_stage(attempt);
    if (evidence) {
        /* Its last records may still be unread. */
        read_records(attempt, false, conclude_after_death);
        return;
    }
    /* One may yet be on its way, and only holding the claim makes sure that it does nothing. */
    Buffer request = link_request(LINK_ABANDON, attempt->placement.task_folder);
    link_ask(attempt->site->link, attempt->stage, &request, conclude_unclaimed, attempt);
}

/* A runner that may be alive */

static void check_signal(void *data, const GError *error)
{
    if (error)
        try_again_later(data, error->message);
}

static void signal_runner(void *data, const GError *error)
{
    Attempt *attempt = data;
    /* A stop may come before the task has a folder. */
    if (error && !error_is(error, ERROR_NOT_FOUND))
        try_again_later(attempt, error->message);
    else
        attempt->site->cloud->type->signal(&attempt->placement, attempt->stage, check_signal, attempt);
}

static void send_orders(Attempt *attempt)
{
    if (orders_equal(attempt->orders, NO_ORDERS))
        return;
    char text[ORDERS_TEXT_SIZE];
    orders_format(attempt->orders, text);
    Buffer request = link_request(LINK_ORDER, attempt->placement.task_folder);
    message_add_text(&request, REQUEST_ORDERS, text);
    link_do(attempt->site->link, attempt->stage, &request, signal_runner, attempt);
}

static void finish_following(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    if (!handle_end_of_reading(data, error))
        try_again_later(data, "the task's records broke off");
}

static void watch(Attempt *attempt)
{
    begin_stage(attempt);
    attempt->watching = true;
    g_clear_pointer(&attempt->obstacle, g_free);
    read_records(attempt, true, finish_following);
    attempt->site->cloud->type->observe(&attempt->placement, attempt->stage, note_gone, attempt);
    send_orders(attempt);
    keep_log_copy(attempt);
    if (attempt->owner.caught_up) {
        /* If the runner is dead, that answer comes before this one and ends the stage. */
        site_prepare(attempt->site, attempt->stage, note_caught_up, attempt);
    }
}

/* Starting */

static void finish_launch(void *data, const GError *error)
{
    Attempt *attempt = data;
    if (error_is(error, ERROR_UNREACHABLE) || error_is(error, ERROR_DISK_FULL)) {
        try_again_later(attempt, error->message);
        return;
    }
    /* Even a start that reports failure may have worked, so the task folder has the last word. */
    replace_text(&attempt->start_failure, error ? error->message : NULL);
    watch(attempt);
}

static void start_or_watch(Attempt *attempt, json_t *documents)
{
    /* After a restart of the node, a claim that was never synced may have vanished. */
    if (attempt->offset > 0 || attempt->job->scheduler_id || attempt->orders.stop || node_change(attempt)) {
        watch(attempt);
        return;
    }
    note_caught_up(attempt, NULL);
    begin_stage(attempt);
    keep_log_copy(attempt);
    launch_task(attempt->server, &attempt->placement, documents, attempt->stage, finish_launch, attempt);
}

static void finish_taking_stock(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    if (!handle_end_of_reading(data, error))
        start_or_watch(data, NULL);
}

static void take_stock(void *data)
{
    Attempt *attempt = data;
    attempt->placement.may_have_started = true;
    begin_stage(attempt);
    read_records(attempt, false, finish_taking_stock);
}

static Orders orders_of(const Job *job)
{
    return (Orders){job->stop_requested, job->kill_requested,
                    job->timeout_changed ? job->timeout : ORDERS_PLANNED_TIMEOUT};
}

static void attempt_free(void *data)
{
    Attempt *attempt = data;
    lifetime_end(attempt->stage);
    g_free((char *)attempt->placement.task_folder);
    buffer_clear(&attempt->records);
    json_decref(attempt->end.data);
    g_free(attempt->start_failure);
    g_free(attempt->evidence);
    g_free(attempt->obstacle);
    g_free(attempt);
}

Attempt *attempt_begin(Server *server, Site *site, const Job *job, json_t *documents, Lifetime *lifetime,
                       AttemptOwner owner)
{
    Attempt *attempt = g_new(Attempt, 1);
    *attempt = (Attempt){
        .server = server,
        .site = site,
        .job = job,
        .owner = owner,
        .placement = {site, job, &job->tasks[0],
                      task_path(&job->tasks[0], job_task_folder(job, job->attempt, 0)),
                      .report_wait = report_wait, .report = take_report, .data = attempt},
        .offset = job->tasks[0].record_offset,
        .orders = orders_of(job),
        .retry_delay = FIRST_RETRY_DELAY,
    };
    lifetime_on_end(lifetime, attempt_free, attempt);
    if (owner.caught_up || !site->ready)
        take_stock(attempt);
    else
        start_or_watch(attempt, documents);
    return attempt;
}

void attempt_update_orders(Attempt *attempt)
{
    Orders before = attempt->orders;
    Orders now = orders_of(attempt->job);
    attempt->orders = now;
    if (orders_equal(before, now) || attempt->end.data)
        return;
    if (attempt->watching)
        send_orders(attempt);
    else if (now.stop)
        take_stock(attempt); /* do not wait for a long upload, or for the next try */
}

char *attempt_explain_wait(const Attempt *attempt)
{
    const CloudType *type = attempt->site->cloud->type;
    return attempt->obstacle || !type->explain_wait ? g_strdup(attempt->obstacle)
                                                    : type->explain_wait(&attempt->placement);
}
