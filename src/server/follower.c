#include "server/follower.h"

#include "job/diagnosis.h"
#include "server/log_copy.h"
#include "server/post_mortem.h"
#include "server/retrieval.h"
#include "wire/record.h"

enum {
    FIRST_RETRY_DELAY = 50,
    LAST_RETRY_DELAY = 2000,
    RELAUNCH_LIMIT = 2,
};

struct Follower {
    FollowerOwner owner;
    bool has_begun;
    Callback caught_up;
    Site *site;
    const Job *job;
    const Task *task;
    Placement placement;

    Lifetime *stage; /* of what is under way now */
    bool watching;   /* the stage is the one that follows a runner */
    bool copying;    /* and it copies the log */
    bool pausing;    /* the stage is the wait before another try */
    int64_t offset;  /* in the records, of the first not yet taken */
    Buffer records;  /* received, and not yet whole */
    bool has_left;   /* a site of its own, if it had one */
    JobEvent end;    /* has data once it is known */

    char *start_failure;
    char *evidence;
    char *obstacle;
    int64_t retry_delay;
    int relaunches;
};

static void take_stock(void *data);
static bool needs_launch(const Follower *follower);
static void watch(Follower *follower);
static void keep_log_copy(Follower *follower);

static void begin_stage(Follower *follower)
{
    g_clear_pointer(&follower->stage, lifetime_end);
    follower->stage = lifetime_new();
    follower->watching = false;
    follower->copying = false;
    follower->pausing = false;
}

static void choose_site(Follower *follower)
{
    Cloud *cloud = follower->placement.cloud;
    follower->site = follower->has_left ? cloud_pool_of(cloud, follower->task)
                                        : cloud_site_of(cloud, follower->job, follower->task);
    follower->placement.site = follower->site;
}

static void replace_text(char **place, const char *text)
{
    g_free(*place);
    *place = g_strdup(text);
}

static void note_caught_up(void *data, const GError *error G_GNUC_UNUSED)
{
    Follower *follower = data;
    Callback caught_up = follower->caught_up;
    follower->caught_up = NULL;
    if (caught_up)
        caught_up(follower->owner.data);
}

static void try_again_later(Follower *follower, const char *obstacle)
{
    note_caught_up(follower, NULL);
    g_free(follower->obstacle);
    follower->obstacle = g_strconcat("waiting to try again: ", obstacle, NULL);
    begin_stage(follower);
    follower->pausing = true;
    lifetime_after(follower->stage, follower->retry_delay, take_stock, follower);
    follower->retry_delay = MIN(2 * follower->retry_delay, LAST_RETRY_DELAY);
}

static void report_wait(void *follower, const char *text)
{
    replace_text(&((Follower *)follower)->obstacle, text);
}

static void report(const Follower *follower, const JobEvent *event)
{
    json_object_set_new(event->data, "task", json_integer(follower->task->rank));
    follower->owner.report(follower->owner.data, event);
}

/* Ending */

static void report_end(void *data, const GError *error)
{
    Follower *follower = data;
    if (error) {
        try_again_later(follower, error->message);
        return;
    }
    begin_stage(follower);
    report(follower, &follower->end);
    note_caught_up(follower, NULL);
}

static void examine_end(void *data, const GError *error)
{
    Follower *follower = data;
    if (error)
        report_end(follower, error);
    else
        post_mortem_begin(follower->owner.server, &follower->placement, follower->end.data, follower->stage,
                          report_end, follower);
}

/* A log that cannot be read holds nothing up. Returns any other error. */
static const GError *excuse_damaged_log(const Follower *follower, const GError *error)
{
    if (!error_is(error, ERROR_INVALID))
        return error;
    placement_report(&follower->placement, EVENT_NOTICE,
                     json_pack("{so}", "text", json_from_bytes(error->message)));
    return NULL;
}

static void finish_copy(void *follower, const GError *error)
{
    examine_end(follower, excuse_damaged_log(follower, error));
}

static bool needs_log_copy(const Follower *follower)
{
    return log_is_copied(follower->task) && task_has_log(follower->task) && !follower->job->deleting;
}

static void finish_release(void *data, const GError *error)
{
    Follower *follower = data;
    if (!error && needs_log_copy(follower))
        log_copy_complete(&follower->placement, follower->stage, finish_copy, follower);
    else
        examine_end(follower, error);
}

static void release_on_cloud(void *data, const GError *error)
{
    Follower *follower = data;
    if (error) {
        try_again_later(follower, error->message);
        return;
    }
    begin_stage(follower);
    follower->has_left = true;
    choose_site(follower);
    follower->placement.ending = follower->end.data;
    follower->placement.cloud->type->release(&follower->placement, follower->stage, finish_release, follower);
}

static void fetch_files(void *data, const GError *error)
{
    Follower *follower = data;
    if (excuse_damaged_log(follower, error))
        release_on_cloud(follower, error);
    else
        retrieval_begin(&follower->placement, follower->end.data, follower->stage, release_on_cloud,
                        follower);
}

/* A site of the task's own goes with it, so what is there is fetched first. */
static void release(Follower *follower)
{
    if (follower->site->is_of_one_task &&
        follower->owner.is_site_needed(follower->owner.data, follower->task)) {
        try_again_later(follower, "the files of its jobs are being fetched");
        return;
    }
    if (!follower->site->is_of_one_task || follower->offset == 0 || follower->job->delete_outputs) {
        release_on_cloud(follower, NULL);
        return;
    }
    begin_stage(follower);
    log_copy_complete(&follower->placement, follower->stage, fetch_files, follower);
}

static void end_without_record(Follower *follower, Ending ending, const char *text)
{
    follower->end = (JobEvent){EVENT_ENDED, g_get_real_time(), job_ending_new(ending, text)};
    release(follower);
}

static void take_report(void *data, const JobEvent *event)
{
    Follower *follower = data;
    if (event->type != EVENT_ENDED) {
        report(follower, event);
        keep_log_copy(follower);
        return;
    }
    if (!follower->end.data)
        follower->end = (JobEvent){EVENT_ENDED, event->time, json_incref(event->data)};
    release(follower);
}

/* Why the task cannot be alive, if the node is not the one that it was dispatched to; else NULL. */
static const char *node_change(const Follower *follower)
{
    if (!follower->task->boot_id ||
        g_strcmp0(follower->task->boot_id, site_fact(follower->site, NODE_BOOT_ID)) == 0)
        return NULL;
    bool same_host = g_strcmp0(follower->task->host, site_fact(follower->site, NODE_HOST)) == 0;
    return same_host ? "the machine restarted" : "its host was given up for dead";
}

/* Records */

static void note_copy_failure(void *data, const GError *error)
{
    try_again_later(data, error->message);
}

static void keep_log_copy(Follower *follower)
{
    bool is_written_to = follower->watching || follower->task->has_early_log;
    if (!is_written_to || follower->copying || !needs_log_copy(follower))
        return;
    follower->copying = true;
    log_copy_follow(&follower->placement, follower->stage, note_copy_failure, follower);
}

static void take_records(void *data, Bytes bytes)
{
    Follower *follower = data;
    buffer_append(&follower->records, bytes.data, bytes.size);
    Bytes rest = buffer_bytes(&follower->records);
    for (Bytes record = {0}; !follower->end.data && record_take(&rest, &record);) {
        JobEvent event;
        if (!job_event_from_record(record, &event))
            continue;
        int64_t offset = follower->offset + (int64_t)(follower->records.size - rest.size);
        json_object_set_new(event.data, "record_offset", json_integer(offset));
        if (event.type == EVENT_ENDED) {
            follower->end = event;
        } else {
            report(follower, &event);
            json_decref(event.data);
        }
    }
    size_t taken = follower->records.size - rest.size;
    follower->offset += (int64_t)taken;
    buffer_discard(&follower->records, taken);
    keep_log_copy(follower);
}

static void read_records(Follower *follower, bool follow, LinkReplyCallback done)
{
    buffer_clear(&follower->records);
    Buffer request = link_request(LINK_RECORDS, follower->placement.task_folder);
    message_add_number(&request, REQUEST_OFFSET, follower->offset);
    if (follow)
        message_add_number(&request, REQUEST_FOLLOW, 1);
    link_call(follower->site->link, follower->stage, &request,
              &(LinkHandlers){.data = take_records, .end = done}, follower);
}

/* Goes on from a reading of the records that failed, or found the end. False if it did neither. */
static bool handle_end_of_reading(Follower *follower, const GError *error)
{
    if (follower->end.data)
        release(follower);
    else if (error)
        try_again_later(follower, error->message);
    return follower->end.data || error;
}

/* A runner that is gone */

static void conclude_after_death(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Follower *follower = data;
    if (!handle_end_of_reading(follower, error))
        end_without_record(follower, ENDING_LOST,
                           node_change(follower) ? node_change(follower) : follower->evidence);
}

static void conclude_unclaimed(void *data, Bytes reply, const GError *error)
{
    Follower *follower = data;
    if (error)
        try_again_later(follower, error->message);
    else if (!message_number(reply, REPLY_ABANDONED))
        try_again_later(follower, "a runner claimed the task at the last moment");
    else if (follower->start_failure)
        end_without_record(follower, ENDING_START_FAILED, follower->start_failure);
    else if (follower->owner.orders->stop && follower->offset == 0)
        end_without_record(follower, ENDING_STOPPED, NULL);
    else
        end_without_record(follower, ENDING_LOST, node_change(follower));
}

/* A process that was killed before it could claim the task has done nothing, and another may try. */
static bool deserves_relaunch(Follower *follower)
{
    bool is_process = follower->placement.cloud->type->start_held && !follower->task->role->image;
    return is_process && !follower->start_failure && needs_launch(follower) &&
           follower->relaunches++ < RELAUNCH_LIMIT;
}

static void note_gone(void *data, const char *evidence, const GError *error)
{
    Follower *follower = data;
    if (error_is(error, ERROR_BUSY) || (!error && !evidence && deserves_relaunch(follower))) {
        take_stock(follower);
        return;
    }
    if (handle_end_of_reading(follower, error))
        return;
    replace_text(&follower->evidence, evidence);
    begin_stage(follower);
    if (evidence) {
        /* Its last records may still be unread. */
        read_records(follower, false, conclude_after_death);
        return;
    }
    /* One may yet be on its way, and only holding the claim makes sure that it does nothing. */
    Buffer request = link_request(LINK_ABANDON, follower->placement.task_folder);
    link_ask(follower->site->link, follower->stage, &request, conclude_unclaimed, follower);
}

/* A runner that may be alive */

static void check_signal(void *data, const GError *error)
{
    if (error)
        try_again_later(data, error->message);
}

static void signal_runner(void *data, const GError *error)
{
    Follower *follower = data;
    /* A stop may come before the task has a folder. */
    if (error && !error_is(error, ERROR_NOT_FOUND))
        try_again_later(follower, error->message);
    else
        follower->placement.cloud->type->signal(&follower->placement, follower->stage, check_signal,
                                                follower);
}

static void send_orders(Follower *follower)
{
    if (orders_equal(*follower->owner.orders, NO_ORDERS))
        return;
    char text[ORDERS_TEXT_SIZE];
    orders_format(*follower->owner.orders, text);
    Buffer request = link_request(LINK_ORDER, follower->placement.task_folder);
    message_add_text(&request, REQUEST_ORDERS, text);
    link_do(follower->site->link, follower->stage, &request, signal_runner, follower);
}

static void finish_following(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    if (!handle_end_of_reading(data, error))
        try_again_later(data, "the task's records broke off");
}

static void watch(Follower *follower)
{
    begin_stage(follower);
    follower->watching = true;
    g_clear_pointer(&follower->obstacle, g_free);
    read_records(follower, true, finish_following);
    follower->placement.cloud->type->observe(&follower->placement, follower->stage, note_gone, follower);
    send_orders(follower);
    keep_log_copy(follower);
    if (follower->caught_up) {
        /* If the runner is dead, that answer comes before this one and ends the stage. */
        site_prepare(follower->site, follower->stage, note_caught_up, follower);
    }
}

/* Starting */

static void finish_launch(void *data, const GError *error)
{
    Follower *follower = data;
    if (error_is(error, ERROR_UNREACHABLE) || error_is(error, ERROR_DISK_FULL)) {
        try_again_later(follower, error->message);
        return;
    }
    if (error && follower->site->is_of_one_task) {
        end_without_record(follower, ENDING_START_FAILED, error->message);
        return;
    }
    /* Even a start that reports failure may have worked, so the task folder has the last word. */
    replace_text(&follower->start_failure, error ? error->message : NULL);
    watch(follower);
}

static bool needs_launch(const Follower *follower)
{
    if (follower->site->is_of_one_task)
        return follower->offset == 0 && !follower->owner.orders->stop;
    bool starts_with_first = follower->placement.cloud->type->start_gang && follower->task->rank > 0;
    /* After a restart of the node, a claim that was never synced may have vanished. */
    return !starts_with_first && follower->offset == 0 && !follower->job->scheduler_id &&
           !follower->owner.orders->stop && !follower->job->is_restored && !node_change(follower);
}

static void start_or_watch(Follower *follower)
{
    if (!follower->has_begun) {
        keep_log_copy(follower);
        return;
    }
    if (!needs_launch(follower)) {
        watch(follower);
        return;
    }
    note_caught_up(follower, NULL);
    begin_stage(follower);
    keep_log_copy(follower);
    launch_task(follower->owner.launchpad, &follower->placement, follower->stage, finish_launch, follower);
}

static void finish_taking_stock(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    if (!handle_end_of_reading(data, error))
        start_or_watch(data);
}

static void take_stock(void *data)
{
    Follower *follower = data;
    follower->placement.may_have_started = true;
    begin_stage(follower);
    choose_site(follower);
    read_records(follower, false, finish_taking_stock);
}

static void follower_free(void *data)
{
    Follower *follower = data;
    lifetime_end(follower->stage);
    g_free((char *)follower->placement.task_folder);
    buffer_clear(&follower->records);
    json_decref(follower->end.data);
    g_free(follower->start_failure);
    g_free(follower->evidence);
    g_free(follower->obstacle);
    g_free(follower);
}

Follower *follower_new(FollowerOwner owner, Cloud *cloud, const Job *job, const Task *task,
                       Lifetime *lifetime)
{
    Site *site = cloud_pool_of(cloud, task);
    Follower *follower = g_new(Follower, 1);
    *follower = (Follower){
        .owner = owner,
        .site = site,
        .job = job,
        .task = task,
        .placement = {site, job, task, task_path(task, job_task_folder(job, job->attempt, task->rank)),
                      .report_wait = report_wait, .report = take_report, .data = follower, .cloud = cloud},
        .stage = lifetime_new(),
        .offset = task->record_offset,
        .retry_delay = FIRST_RETRY_DELAY,
    };
    lifetime_on_end(lifetime, follower_free, follower);
    return follower;
}

void follower_begin(Follower *follower, Callback caught_up)
{
    follower->has_begun = true;
    follower->caught_up = caught_up;
    if (follower->end.data)
        return;
    choose_site(follower);
    if (caught_up || !follower->site->ready)
        take_stock(follower);
    else
        start_or_watch(follower);
}

void follower_obey(Follower *follower)
{
    if (follower->end.data)
        return;
    if (follower->watching)
        send_orders(follower);
    else if (follower->owner.orders->stop)
        take_stock(follower); /* do not wait for a long upload, or for the next try */
}

void follower_hurry(Follower *follower)
{
    if (follower->pausing)
        take_stock(follower);
}

bool follower_has_left(const Follower *follower)
{
    return follower->has_left;
}

const Placement *follower_placement(const Follower *follower)
{
    return &follower->placement;
}

const char *follower_obstacle(const Follower *follower)
{
    return follower->obstacle;
}
