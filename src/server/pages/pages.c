/* The open pages, each of which follows its job and has a row in the database. */
#include <inttypes.h>

#include "base/hash.h"
#include "server/jobs.h"
#include "server/pages/page.h"
#include "server/users.h"
#include "store/job_table.h"
#include "store/page_table.h"

enum {
    PAGES_OF_USER_LIMIT = 16,
    LABEL_DIGITS = 8,
    SECRET_DIGITS = 64,
    RETRY_MILLISECONDS = 1000,
};

static void page_free(void *data)
{
    Page *page = data;
    lifetime_end(page->lifetime);
    http_port_close(page->listener);
    g_queue_clear_full(&page->spare_tunnels, (GDestroyNotify)tunnel_free);
    g_queue_clear_full(&page->tickets, g_free);
    job_free(page->job);
    g_free(page->label);
    g_free(page->secret);
    g_free(page->host);
    g_free(page);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Page, page_free)

/* A row that could not be written costs only a new link after a restart, and one that is left over is dropped
 * then. Whoever must know waits for the commit. */
static void forget(const Pages *pages, const char *label)
{
    store_write(pages->server->store, pages->server->lifetime, page_table_delete,
                json_pack("{ss}", "label", label), NULL, NULL);
}

static void remember(const Page *page)
{
    const Server *server = page->pages->server;
    json_t *stored =
        json_pack("{sI sI sI si ss ss si}", "job", (json_int_t)page->job->id, "attempt",
                  (json_int_t)page->job->attempt, "rank", (json_int_t)page->rank, "port", page->port,
                  "secret", page->secret, "host", page->host, "own_port", page->own_port);
    json_t *row =
        json_pack("{ss sI so}", "label", page->label, "owner", (json_int_t)page->job->owner, "page", stored);
    store_write(server->store, server->lifetime, page_table_save, row, NULL, NULL);
}

static void page_close(Page *page)
{
    forget(page->pages, page->label);
    g_hash_table_remove(page->pages->open, page->label);
}

static bool still_runs(const Job *job, int64_t attempt, int64_t rank)
{
    return job->state == JOB_RUNNING && job->attempt == attempt && rank < job->size &&
           job->tasks[rank].state == JOB_RUNNING;
}

static void follow_job(Page *page);
static void look_at_job(void *data);

static void take_job(void *data, json_t *found, const GError *error)
{
    Page *page = data;
    g_autoptr(Job) job = json_is_object(found) ? job_from_json(json_object_get(found, "job")) : NULL;
    if (error)
        lifetime_after(page->lifetime, RETRY_MILLISECONDS, look_at_job, page);
    else if (job && still_runs(job, page->job->attempt, page->rank))
        follow_job(page);
    else
        page_close(page);
}

static void look_at_job(void *data)
{
    Page *page = data;
    json_t *reference =
        json_pack("{sI sI}", "owner", (json_int_t)page->job->owner, "id", (json_int_t)page->job->id);
    store_read(page->pages->server->store, page->lifetime, job_table_find, reference, take_job, page);
}

static void notice_change(void *page, json_t *deletion G_GNUC_UNUSED)
{
    look_at_job(page);
}

static void follow_job(Page *page)
{
    jobs_watch(page->pages->server->jobs, page->job->id, page->lifetime, notice_change, page);
}

/* Takes over the job. */
static Page *page_new(Pages *pages, Job *job, int64_t rank, int port)
{
    Page *page = g_new(Page, 1);
    *page = (Page){.pages = pages, .lifetime = lifetime_new(), .job = job, .rank = rank, .port = port};
    return page;
}

static Page *admit(Page *page)
{
    g_hash_table_insert(page->pages->open, page->label, page);
    follow_job(page);
    return page;
}

Page *pages_open(Pages *pages, const Job *job, int64_t rank, int port, const char *host, GError **error)
{
    g_autoptr(GList) all = g_hash_table_get_values(pages->open);
    unsigned owned = 0;
    for (const GList *item = all; item; item = item->next) {
        Page *page = item->data;
        if (page->job->id == job->id && page->job->attempt == job->attempt && page->rank == rank &&
            page->port == port)
            return page;
        owned += page->job->owner == job->owner;
    }
    if (owned >= PAGES_OF_USER_LIMIT) {
        error_set(error, ERROR_FORBIDDEN,
                  "you have %d pages open, which is the limit; close a job's with `stoker link JOB --revoke`",
                  PAGES_OF_USER_LIMIT);
        return NULL;
    }
    g_autoptr(json_t) copy = job_to_json(job, NULL);
    g_autoptr(Page) page = page_new(pages, job_from_json(copy), rank, port);
    g_autofree char *suffix = random_token(LABEL_DIGITS);
    page->label = g_strdup_printf("job-%" PRId64 "-%s", job->id, suffix);
    page->secret = random_token(SECRET_DIGITS);
    if (!origins_assign(page, host, error))
        return NULL;
    remember(page);
    return admit(g_steal_pointer(&page));
}

/* Those of that job, or of that owner; 0 is neither. */
static int64_t close_those(Pages *pages, int64_t id, int64_t owner)
{
    g_autoptr(GList) all = g_hash_table_get_values(pages->open);
    int64_t count = 0;
    for (const GList *item = all; item; item = item->next) {
        Page *page = item->data;
        if (page->job->id == id || page->job->owner == owner) {
            page_close(page);
            count++;
        }
    }
    return count;
}

int64_t pages_close_job(Pages *pages, int64_t id)
{
    return close_those(pages, id, 0);
}

static void notice_user(void *pages, const User *user)
{
    if (user->is_disabled)
        (void)close_those(pages, 0, user->identity.owner);
}

static bool restore(Pages *pages, const json_t *row)
{
    const json_t *stored = json_object_get(row, "page");
    const json_t *job = json_object_get(json_object_get(row, "found"), "job");
    if (!job)
        return false;
    g_autoptr(Page) page = page_new(pages, job_from_json(job), json_get_number(stored, "rank"),
                                    (int)json_get_number(stored, "port"));
    page->label = json_get_bytes(row, "label");
    page->secret = json_get_bytes(stored, "secret");
    page->host = json_get_bytes(stored, "host");
    page->own_port = (int)json_get_number(stored, "own_port");
    const User *owner = users_find(pages->server->users, page->job->owner);
    return owner && !owner->is_disabled &&
           still_runs(page->job, json_get_number(stored, "attempt"), page->rank) && origins_restore(page) &&
           admit(g_steal_pointer(&page));
}

static void take_stored_pages(void *pages, json_t *rows, const GError *error G_GNUC_UNUSED)
{
    size_t index = 0;
    const json_t *row = NULL;
    json_array_foreach(rows, index, row) {
        if (!restore(pages, row))
            forget(pages, json_get_text(row, "label"));
    }
}

static void pages_clear(void *data)
{
    Pages *pages = data;
    g_hash_table_unref(pages->open);
    origins_clear(pages);
}

bool pages_start(Server *server, GError **error)
{
    Pages *pages = server->pages = lifetime_alloc(server->lifetime, sizeof(Pages));
    pages->server = server;
    pages->open = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, page_free);
    lifetime_on_end(server->lifetime, pages_clear, pages);
    if (!origins_start(pages, error)) {
        g_prefix_error(error, "pages: ");
        return false;
    }
    users_listen(server->users, server->lifetime, notice_user, pages);
    store_read(server->store, server->lifetime, page_table_load, json_object(), take_stored_pages, pages);
    return true;
}
