#include "server/images/commit.h"

#include <inttypes.h>

#include "base/text.h"
#include "cloud/container/engine.h"
#include "server/images/catalog.h"
#include "server/images/courier.h"
#include "server/images/naming.h"
#include "server/images/removal.h"
#include "store/job_table.h"

enum {
    RUNNING_LIMIT = 8,
    USERS_RUNNING_LIMIT = 2,
    REMEMBERED_LIMIT = 200,
    NOTE_LIMIT = 20,
    NOTE_LENGTH_LIMIT = 300, /* characters */
    NEIGHBOUR_LIMIT = 3,
};

static GQueue *all_commits(const Server *server)
{
    return &server->images->commits;
}

static void commit_free(void *data)
{
    Commit *commit = data;
    g_clear_pointer(&commit->work, lifetime_end);
    g_queue_remove(all_commits(commit->server), commit);
    job_free(commit->job);
    g_free(commit->name);
    g_free(commit->socket);
    json_decref(commit->progress);
    json_decref(commit->notes);
    g_free(commit->message);
    json_decref(commit->row);
    g_free(commit);
}

/* Nobody waits for one that has ended. */
static void forget(Commit *commit)
{
    lifetime_forget(commit->hook);
    commit_free(commit);
}

Commit *commit_find(const Server *server, int64_t job)
{
    for (const GList *item = all_commits(server)->head; item; item = item->next) {
        if (((Commit *)item->data)->job->id == job)
            return item->data;
    }
    return NULL;
}

/* Of this owner, or with 0 of any; with this name, or with NULL with any. */
static int count_running(const Server *server, int64_t owner, const char *name)
{
    int count = 0;
    for (const GList *item = all_commits(server)->head; item; item = item->next) {
        const Commit *commit = item->data;
        count += commit->state == COMMIT_RUNNING && (!owner || commit->job->owner == owner) &&
                 (!name || g_str_equal(commit->name, name));
    }
    return count;
}

bool commit_is_running_for(const Server *server, int64_t owner, const char *name)
{
    return count_running(server, owner, name) > 0;
}

bool commit_check_room(const Call *call, const char *name, GError **error)
{
    const Server *server = call->server;
    const Commit *earlier = commit_find(server, call->job->id);
    if (earlier && earlier->state == COMMIT_RUNNING)
        return error_set(error, ERROR_CONFLICT,
                         "job %" PRId64 " is being saved as %s; wait for that, or end it with --cancel",
                         call->job->id, earlier->name);
    if (commit_is_running_for(server, call->owner, name) ||
        image_removal_is_running(server, call->owner, name))
        return error_set(error, ERROR_CONFLICT, "the image %s is being saved or deleted; wait for that",
                         name);
    if (count_running(server, call->owner, NULL) >= USERS_RUNNING_LIMIT ||
        count_running(server, 0, NULL) >= RUNNING_LIMIT)
        return error_set(
            error, ERROR_THROTTLED,
            "the server saves %d images at a time, and %d for one user; try again when one is done",
            RUNNING_LIMIT, USERS_RUNNING_LIMIT);
    g_autoptr(json_t) versions = images_versions(server->images, call->owner, NULL);
    return json_array_size(versions) < IMAGE_VERSION_LIMIT ||
           error_set(error, ERROR_TOO_LARGE,
                     "you have reached the limit of %d versions of images; `stoker image delete` one",
                     IMAGE_VERSION_LIMIT);
}

/* Ending */

static void note_change(Commit *commit)
{
    commit->revision++;
    waiters_release(&commit->watchers, NULL);
}

static void post_notice(const Commit *commit, const Job *stored, const char *text)
{
    Jobs *jobs = commit->server->jobs;
    if (jobs_check_ready(jobs, NULL) && jobs_latest(jobs, stored)->event_count < JOB_TABLE_EVENT_LIMIT)
        jobs_post(jobs, stored, EVENT_NOTICE, json_pack("{so}", "text", json_from_bytes(text)));
}

/* The job may have been deleted meanwhile. */
static void conclude(void *data, json_t *found, const GError *error G_GNUC_UNUSED)
{
    Commit *commit = data;
    g_autoptr(Job) stored = json_is_object(found) ? job_from_json(json_object_get(found, "job")) : NULL;
    g_autofree char *text =
        commit->message ? g_strdup_printf("the image %s was not saved: %s", commit->name, commit->message)
                        : g_strdup_printf("saved the image %s as %s", commit->name,
                                          json_get_text(commit->row, "reference"));
    if (stored)
        post_notice(commit, stored, text);
    commit->state = commit->message ? COMMIT_FAILED : COMMIT_DONE;
    g_clear_pointer(&commit->work, lifetime_end);
    note_change(commit);
}

static void end_with(Commit *commit, const char *failure)
{
    commit->message = g_strdup(failure);
    lifetime_end(commit->work);
    commit->work = lifetime_new();
    json_t *arguments =
        json_pack("{sI sI}", "owner", (json_int_t)commit->job->owner, "id", (json_int_t)commit->job->id);
    store_read(commit->server->store, commit->work, job_table_find, arguments, conclude, commit);
}

static void note_stored(void *commit, const GError *error)
{
    end_with(commit, error ? error->message : NULL);
}

void commit_cancel(Commit *commit)
{
    if (!commit->row && !commit->message)
        end_with(commit, "it was cancelled");
}

static char *named_reference(const Commit *commit)
{
    const Server *server = commit->server;
    return image_user_reference(&server->config->images, users_find(server->users, commit->job->owner),
                                commit->name);
}

static void take_result(void *data, const json_t *result, const GError *error)
{
    Commit *commit = data;
    if (error) {
        end_with(commit, error->message);
        return;
    }
    g_autofree char *repository = named_reference(commit);
    *strrchr(repository, ':') = '\0';
    commit->row = json_pack("{sI ss ss++ sO ss sI sI sO*}", "owner", (json_int_t)commit->job->owner, "name",
                            commit->name, "reference", repository, ":", json_get_text(result, "tag"), "size",
                            json_object_get(result, "size"), "base", commit->task->role->image, "job",
                            (json_int_t)commit->job->id, "created_at", (json_int_t)g_get_real_time(),
                            "digest", json_object_get(result, "digest"));
    if (!json_object_get(result, "digest"))
        json_object_update_new(commit->row,
                               json_pack("{ss ss so}", "cloud", commit->job->cloud, "site",
                                         commit->task->pool, "socket", json_from_bytes(commit->socket)));
    images_add(commit->server->images, json_incref(commit->row), commit->work, note_stored, commit);
}

/* Running */

static void take_report(void *data, const json_t *line)
{
    Commit *commit = data;
    g_autofree char *note = json_get_bytes(line, "note");
    if (note && commit->note_count++ >= NOTE_LIMIT)
        return;
    if (note) {
        g_autofree char *shown = text_shorten(note, NOTE_LENGTH_LIMIT);
        json_array_append_new(commit->notes, json_from_bytes(shown));
    } else {
        json_object_update(commit->progress, (json_t *)line);
    }
    note_change(commit);
}

static Site *request_session(void *data, Buffer *request)
{
    const Commit *commit = data;
    Site *site = server_site_of(commit->server, commit->job, commit->task);
    if (site)
        *request = site_request_session(site, commit->job, commit->task, SESSION_GUEST);
    return site;
}

/* The repositories of the user's latest images, which often have the same base. */
static json_t *list_neighbours(const Commit *commit, const json_t *target)
{
    g_autoptr(json_t) versions = images_versions(commit->server->images, commit->job->owner, NULL);
    g_autoptr(json_t) seen = json_pack("{sb}", json_get_text(target, "repository"), true);
    json_t *neighbours = json_array();
    for (size_t index = json_array_size(versions);
         index-- > 0 && json_array_size(neighbours) < NEIGHBOUR_LIMIT;) {
        g_autoptr(json_t) place = image_place(&commit->server->config->images,
                                              json_get_text(json_array_get(versions, index), "reference"));
        const char *repository = json_get_text(place, "repository");
        if (json_equal(json_object_get(place, "address"), json_object_get(target, "address")) &&
            !json_object_get(seen, repository))
            json_array_append_new(neighbours, json_string(repository));
        json_object_set_new(seen, repository, json_true());
    }
    return neighbours;
}

static json_t *describe_target(const Commit *commit)
{
    const ImageConfig *config = &commit->server->config->images;
    g_autofree char *reference = named_reference(commit);
    if (!config->registry)
        return json_pack("{ss%}", "repository", reference, (size_t)(strrchr(reference, ':') - reference));
    json_t *target = image_place(config, reference);
    json_object_set_new(target, "neighbours", list_neighbours(commit, target));
    return target;
}

/* A task's own word that it runs proves no right to its image, so the server's login is used only if the
 * cluster has pulled that. */
static json_t *describe_base_of_pod(const Commit *commit, bool is_entitled)
{
    const char *image = commit->task->role->image;
    Cloud *cloud = server_cloud_of(commit->server, commit->job);
    g_autofree char *running = cloud->type->running_image(cloud, commit->job, commit->task);
    g_autofree char *asked_for = image_location(image);
    g_autofree char *found = running && strchr(running, '@') ? image_location(running) : NULL;
    json_t *place =
        image_place(&commit->server->config->images, g_strcmp0(found, asked_for) == 0 ? running : image);
    if (!is_entitled && !(running && *running))
        json_object_del(place, "host");
    return place;
}

/* A user can give any image any name in an engine, so there the name proves no right to read the registry's.
 * Beyond the site's registry an export is the shorter way. NULL if the base is not to be read from one. */
static json_t *describe_base(const Commit *commit, const json_t *target)
{
    const Server *server = commit->server;
    const char *image = commit->task->role->image;
    ImageStanding standing = images_standing(server, commit->job->owner, image);
    bool is_entitled = standing == IMAGE_PUBLIC || standing == IMAGE_OWN;
    if (!commit->socket)
        return describe_base_of_pod(commit, is_entitled || commit->job->owner == PERSONAL_OWNER);
    g_autoptr(json_t) place = image_place(&server->config->images, image);
    bool is_near = json_equal(json_object_get(place, "address"), json_object_get(target, "address"));
    return is_near && is_entitled ? g_steal_pointer(&place) : NULL;
}

static json_t *write_order(const Commit *commit)
{
    g_autofree char *comment = g_strdup_printf("stoker commit %" PRId64 " %s", commit->job->id, commit->name);
    g_autofree char *container = commit->socket ? docker_container_name(commit->task) : NULL;
    json_t *target = describe_target(commit);
    return json_pack("{ss ss ss* so* so}", "action", "commit", "comment", comment, "container", container,
                     "base", describe_base(commit, target), "target", target);
}

static void make_room(const Server *server, int64_t job)
{
    Commit *old = commit_find(server, job);
    const GQueue *commits = all_commits(server);
    for (const GList *item = commits->head; !old && commits->length >= REMEMBERED_LIMIT; item = item->next)
        old = ((Commit *)item->data)->state == COMMIT_RUNNING ? NULL : item->data;
    if (old)
        forget(old);
}

Commit *commit_begin(const Call *call, const Task *task, const char *name, const char *socket)
{
    Server *server = call->server;
    make_room(server, call->job->id);
    g_autoptr(json_t) stored = job_to_json(call->job, NULL);
    Commit *commit = g_new(Commit, 1);
    *commit = (Commit){
        .server = server,
        .job = job_from_json(stored),
        .name = g_strdup(name),
        .socket = g_strdup(socket),
        .progress = json_pack("{ss si si}", "step", "starting", "done", 0, "total", 0),
        .notes = json_array(),
        .work = lifetime_new(),
        .hook = lifetime_on_end(server->lifetime, commit_free, commit),
    };
    commit->task = &commit->job->tasks[task->rank];
    g_queue_push_tail(all_commits(server), commit);
    g_autofree char *text = g_strconcat("saving the container as the image ", name, NULL);
    g_autofree char *said = task_say(commit->job, commit->task, text);
    post_notice(commit, call->job, said);
    Site *site = socket ? server_site_of(server, commit->job, commit->task) : NULL;
    Errand errand = {write_order(commit), site,        commit->socket, request_session,
                     take_report,         take_result, commit};
    courier_send(server, errand, commit->work);
    return commit;
}

json_t *commit_view(const Commit *commit)
{
    static const char *const states[] = {"running", "done", "failed"};
    json_t *view =
        json_pack("{sI sI ss ss sI so sI so so?}", "job", (json_int_t)commit->job->id, "task",
                  (json_int_t)commit->task->rank, "name", commit->name, "state", states[commit->state],
                  "revision", (json_int_t)commit->revision, "notes", json_copy(commit->notes), "note_count",
                  (json_int_t)commit->note_count, "message", json_from_bytes(commit->message), "image",
                  commit->state == COMMIT_DONE ? images_view(commit->server->images, commit->row) : NULL);
    json_object_update(view, commit->progress);
    return view;
}
