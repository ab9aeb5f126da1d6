#include "server/removal.h"

#include "server/delivery.h"
#include "server/log_copy.h"
#include "store/job_table.h"
#include "wire/manifest.h"

enum {
    RETRY_DELAY = 500,
};

typedef struct Removal {
    Server *server;
    const Job *job;
    Lifetime *lifetime;
    RemovalCallback done;
    void *data;

    GPtrArray *formers; /* of Job, from its `former_files` */
    GQueue tasks;       /* one for each site that is still to be cleared */
    const Task *task;   /* that of the site whose turn it is */
    Site *site;
    size_t kept_before; /* on earlier sites */
    size_t step;
    bool shared;
    bool removing_outputs;
    json_t *kept;
    char *subject; /* the folder that the present step is about */
} Removal;

/* Begins a step and returns true, or returns false if there is nothing for it to do. */
typedef bool (*StepFunction)(Removal *removal);

static void run_steps(void *data);

/* As scp would name it. */
static void note_kept(const Removal *removal, const char *path)
{
    const Task *task = removal->task;
    const char *host = removal->site ? removal->site->destination : task->base ? task->pool : NULL;
    g_autofree char *place = host ? g_strconcat(host, ":", path, NULL) : g_strdup(path);
    json_array_append_new(removal->kept, json_from_bytes(place));
}

static void finish_step(void *data, Bytes reply, const GError *error)
{
    Removal *removal = data;
    if (error_is(error, ERROR_UNREACHABLE)) {
        lifetime_after(removal->lifetime, RETRY_DELAY, run_steps, removal);
        return;
    }
    if (removal->subject && (error || message_number(reply, REPLY_COUNT) > 0))
        note_kept(removal, removal->subject);
    removal->step++;
    run_steps(removal);
}

static bool ask(Removal *removal, Buffer *request, char *subject)
{
    removal->subject = task_path(removal->task, subject);
    link_ask(removal->site->link, removal->lifetime, request, finish_step, removal);
    return true;
}

static void add_path(const Removal *removal, Buffer *request, char *stored)
{
    g_autofree char *path = task_path(removal->task, stored);
    message_add_text(request, REQUEST_PATH, path);
}

static bool remove_log_copies(Removal *removal)
{
    if (removal->task->rank > 0 || !log_is_copied(removal->task))
        return false;
    g_autofree char *folder = log_copies_folder(removal->job);
    Buffer request = link_request(LINK_REMOVE, folder);
    link_ask(server_own_site(removal->server)->link, removal->lifetime, &request, finish_step, removal);
    return true;
}

/* Those of all ranks, since sites may share a file system. */
static bool remove_own_parts(Removal *removal)
{
    const Job *job = removal->job;
    Buffer request = link_request(LINK_REMOVE, NULL);
    for (int64_t attempt = 1; attempt <= job->attempt; attempt++) {
        for (int64_t rank = 0; rank < job->size; rank++)
            add_path(removal, &request, job_task_folder(job, attempt, rank));
        if (job->size > 1)
            add_path(removal, &request, job_gang_folder(job, attempt));
    }
    for (int64_t index = 0; index < job->role_count; index++)
        add_path(removal, &request, job_python_layer(job, &job->roles[index]));
    if (job->inputs)
        add_path(removal, &request, job_input_folder(job));
    if (job->files_of != job->id)
        add_path(removal, &request, g_strdup(job->folder));
    return ask(removal, &request, g_strdup(job->folder));
}

static bool keeps_made_files(const Removal *removal)
{
    return !removal->shared && !removal->removing_outputs;
}

static void finish_delivery(void *data, const GError *error)
{
    finish_step(data, (Bytes){0}, error);
}

static bool provide_manifest(Removal *removal)
{
    if (!keeps_made_files(removal) || !removal->job->package)
        return false;
    deliver_manifest(removal->site, removal->job, removal->task, removal->lifetime, finish_delivery, removal);
    return true;
}

static bool prune_copy(Removal *removal)
{
    if (!keeps_made_files(removal) || !removal->job->package)
        return false;
    Buffer request = made_files_request(LINK_PRUNE, removal->site, removal->job, removal->task);
    return ask(removal, &request, job_copy_folder(removal->job));
}

static bool prune_output(Removal *removal)
{
    if (!keeps_made_files(removal))
        return false;
    Buffer request = link_request(LINK_PRUNE, NULL);
    add_path(removal, &request, job_output_folder(removal->job));
    return ask(removal, &request, job_output_folder(removal->job));
}

/* A job may also have written beside its copy, as to ../checkpoints. */
static bool remove_files(Removal *removal)
{
    if (removal->shared || json_array_size(removal->kept) > removal->kept_before)
        return false;
    Buffer request = link_request(removal->removing_outputs ? LINK_REMOVE : LINK_PRUNE, NULL);
    message_add_text(&request, REQUEST_SKIP, JOB_COPY_NAME UNPACKING_SUFFIX);
    add_path(removal, &request, g_strdup(removal->job->files));
    return ask(removal, &request, g_strdup(removal->job->files));
}

/* False if the site is done, and true if a step is under way. */
static bool clear_site(Removal *removal)
{
    static const StepFunction steps[] = {remove_log_copies, remove_own_parts, provide_manifest,
                                         prune_copy,        prune_output,     remove_files};
    /* All but the first need the site. */
    size_t count = removal->site ? G_N_ELEMENTS(steps) : 1;
    for (; removal->step < count; removal->step++) {
        if (steps[removal->step](removal))
            return true;
    }
    if (removal->task->pool && (!removal->site || removal->shared)) {
        g_autofree char *files = task_path(removal->task, g_strdup(removal->job->files));
        note_kept(removal, files);
    }
    return false;
}

json_t *removal_describe(const Job *job, json_t *kept, bool is_shared)
{
    return json_pack("{sI so sO sb}", "id", (json_int_t)job->id, "name", json_from_bytes(job->name), "kept",
                     kept, "shared", is_shared);
}

static void run_steps(void *data)
{
    Removal *removal = data;
    const Job *job = removal->job;
    g_clear_pointer(&removal->subject, g_free);
    for (; (removal->task = g_queue_peek_head(&removal->tasks)); g_queue_pop_head(&removal->tasks)) {
        removal->site = server_site_of(removal->server, job, removal->task);
        if (clear_site(removal))
            return;
        removal->step = 0;
        removal->kept_before = json_array_size(removal->kept);
    }
    g_autoptr(json_t) deletion = removal_describe(job, removal->kept, removal->shared);
    removal->done(removal->data, deletion);
}

static void take_sharers(void *data, json_t *sharers, const GError *error)
{
    Removal *removal = data;
    removal->shared = error || json_array_size(sharers) > 0;
    run_steps(removal);
}

static void removal_clear(void *data)
{
    Removal *removal = data;
    json_decref(removal->kept);
    g_free(removal->subject);
    g_queue_clear(&removal->tasks);
    g_ptr_array_unref(removal->formers);
}

static int compare_pools(const void *one, const void *other)
{
    return g_strcmp0(((const Task *)one)->pool, ((const Task *)other)->pool);
}

static void add_site(Removal *removal, const Task *task)
{
    /* A resumed gang that never started may have ranks with no place. */
    if ((task->rank == 0 || task->pool) && !g_queue_find_custom(&removal->tasks, task, compare_pools))
        g_queue_push_tail(&removal->tasks, (void *)task);
}

static void list_sites(Removal *removal)
{
    const Job *job = removal->job;
    JOB_FOREACH_TASK(task, job)
        add_site(removal, task);
    for (size_t index = 0; index < json_array_size(job->former_files); index++) {
        Job *former = job_from_json(json_array_get(job->former_files, index));
        g_ptr_array_add(removal->formers, former);
        add_site(removal, former->tasks);
    }
}

void removal_begin(Server *server, const Job *job, Lifetime *lifetime, RemovalCallback done, void *data)
{
    Removal *removal = lifetime_alloc(lifetime, sizeof(Removal));
    *removal = (Removal){server,
                         job,
                         lifetime,
                         done,
                         data,
                         g_ptr_array_new_with_free_func((GDestroyNotify)job_free),
                         .removing_outputs = job->delete_outputs,
                         .kept = json_array()};
    lifetime_on_end(lifetime, removal_clear, removal);
    list_sites(removal);
    store_read(server->store, lifetime, job_table_sharers,
               json_pack("{sI}", "files_of", (json_int_t)job->files_of), take_sharers, removal);
}
