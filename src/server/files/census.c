#include "server/files/census.h"

#include "base/text.h"
#include "cloud/lasting_folders.h"
#include "server/log_copy.h"
#include "spec/values.h"
#include "store/disk_table.h"

/* Far more than any disk, and small enough for sums. */
#define PART_SIZE_LIMIT (INT64_C(1) << 52)

enum {
    /* After this, a site that has not answered keeps its earlier figures. */
    CENSUS_TIME_LIMIT = 15 * 60 * 1000,
    TROUBLE_LIMIT = 500, /* characters */
};

typedef struct Census {
    Server *server;
    int64_t owner;
    const json_t *earlier;
    Lifetime *lifetime;
    DiskCensusCallback done;
    void *data;
    json_t *parts;
    unsigned awaited;
} Census;

/* Of one part. */
typedef struct Question {
    Census *census;
    json_t *part;
    Site *site;
    char *stored_path;
    int64_t size;     /* of logs: so far */
    int64_t last_job; /* of logs: 0 once there is no further page */
} Question;

static bool agree(const json_t *one, const json_t *other, const char *key)
{
    return g_strcmp0(json_get_text(one, key), json_get_text(other, key)) == 0;
}

static json_t *find_part(const json_t *parts, const json_t *wanted, const char *key, const char *other_key)
{
    size_t index = 0;
    json_t *part = NULL;
    json_array_foreach(parts, index, part) {
        if (agree(part, wanted, "kind") && agree(part, wanted, key) && agree(part, wanted, other_key))
            return part;
    }
    return NULL;
}

/* What has just been measured goes before what is only remembered of the same folder. */
static void finish(void *data)
{
    Census *census = data;
    size_t index = 0;
    json_t *part = NULL;
    g_autoptr(json_t) distinct = json_array();
    for (int is_fresh = 1; is_fresh >= 0; is_fresh--) {
        json_array_foreach(census->parts, index, part) {
            bool is_new = json_get_text(part, "id") ? !find_part(distinct, part, "id", "id")
                                                    : json_get_text(part, "trouble") != NULL;
            if (json_get_flag(part, "fresh") == is_fresh && is_new)
                json_array_append(distinct, part);
        }
    }
    json_array_foreach(distinct, index, part)
        json_object_del(part, "fresh");
    census->done(census->data, distinct);
}

static void settle(Question *question, int64_t size, const char *id, const GError *error)
{
    json_t *part = question->part;
    g_autofree char *trouble = error ? text_shorten(error->message, TROUBLE_LIMIT) : NULL;
    json_object_set_new(part, "trouble", json_from_bytes(trouble));
    if (!error) {
        json_object_set_new(part, "size", json_integer(CLAMP(size, 0, PART_SIZE_LIMIT)));
        json_object_set_new(part, "id", json_from_bytes(id && strlen(id) <= WORD_LIMIT ? id : NULL));
        json_object_set_new(part, "fresh", json_true());
    }
    if (--question->census->awaited == 0)
        finish(question->census);
}

static void take_size(void *question, Bytes reply, const GError *error)
{
    settle(question, message_number(reply, REPLY_SIZE), message_optional_text(reply, REPLY_TEXT), error);
}

static void measure_folder(void *data, const GError *error)
{
    Question *question = data;
    if (error) {
        settle(question, 0, NULL, error);
        return;
    }
    g_autofree char *path = site_path(question->site, g_strdup(question->stored_path));
    Buffer request = link_request(LINK_MEASURE, path);
    link_ask(question->site->link, question->census->lifetime, &request, take_size, question);
}

/* It starts as the earlier census had it. `site` is NULL for the server. */
static json_t *add_part(Census *census, const char *kind, const Site *site)
{
    json_t *part = json_pack("{ss so so si}", "kind", kind, "cloud",
                             json_from_bytes(site ? site->cloud->config->name : NULL), "host",
                             json_from_bytes(site ? site->name : NULL), "size", 0);
    json_object_update(part, find_part(census->earlier, part, "cloud", "host"));
    json_object_del(part, "trouble");
    json_array_append_new(census->parts, part);
    return part;
}

static Question *question_new(Census *census, json_t *part, Site *site)
{
    Question *question = lifetime_alloc(census->lifetime, sizeof(Question));
    *question = (Question){.census = census, .part = part, .site = site};
    json_object_set_new(part, "trouble", json_string("it took too long to measure"));
    census->awaited++;
    return question;
}

/* Takes over the path. */
static void ask(Census *census, json_t *part, Site *site, char *stored_path)
{
    Question *question = question_new(census, part, site);
    question->stored_path = stored_path;
    lifetime_on_end(census->lifetime, g_free, stored_path);
    site_reach(site, census->lifetime, measure_folder, question);
}

static void ask_site(Census *census, Site *site, CensusReach reach)
{
    json_t *home = add_part(census, "home", site);
    json_t *jobs = add_part(census, "jobs", site);
    bool is_used = json_get_text(home, "id") || json_get_text(jobs, "id");
    bool is_at_hand = site->ready || site->common == server_own_site(census->server);
    if (!is_at_hand && reach < (is_used ? CENSUS_USED : CENSUS_ALL))
        return;
    if (lasting_is_reachable(site->cloud, LASTING_USER_HOME))
        ask(census, home, site, lasting_stored_path(site->cloud, LASTING_USER_HOME));
    ask(census, jobs, site, cloud_stored_path(site->cloud, JOBS_FOLDER));
}

static void read_jobs(Question *question);

static void add_logs(void *data, Bytes reply, const GError *error)
{
    Question *question = data;
    question->size += message_number(reply, REPLY_SIZE);
    if (question->last_job && !error)
        read_jobs(question);
    else
        settle(question, question->size, "logs", error);
}

static void measure_logs(void *data, json_t *jobs, const GError *error)
{
    Question *question = data;
    if (error) {
        settle(question, 0, NULL, error);
        return;
    }
    Buffer request = link_request(LINK_MEASURE, NULL);
    size_t index = 0;
    json_t *row = NULL;
    json_array_foreach(jobs, index, row) {
        g_autofree char *folder = json_get_bytes(row, "folder");
        g_autofree char *copies = folder ? log_copies_folder(&(Job){.folder = folder}) : NULL;
        message_add_text(&request, REQUEST_PATH, copies);
    }
    question->last_job = json_get_number(json_array_get(jobs, DISK_TABLE_PAGE - 1), "id");
    link_ask(question->site->link, question->census->lifetime, &request, add_logs, question);
}

static void read_jobs(Question *question)
{
    const Census *census = question->census;
    json_t *page =
        json_pack("{sI sI}", "owner", (json_int_t)census->owner, "after", (json_int_t)question->last_job);
    store_read(census->server->store, census->lifetime, disk_table_job_folders, page, measure_logs, question);
}

static void census_clear(void *census)
{
    json_decref(((Census *)census)->parts);
}

void census_begin(Server *server, int64_t owner, CensusReach reach, const json_t *earlier, Lifetime *lifetime,
                  DiskCensusCallback done, void *data)
{
    Census *census = lifetime_alloc(lifetime, sizeof(Census));
    *census = (Census){server, owner, earlier, lifetime, done, data, .parts = json_array()};
    lifetime_on_end(lifetime, census_clear, census);
    lifetime_after(lifetime, CENSUS_TIME_LIMIT, finish, census);
    const GPtrArray *clouds = server_clouds(server, owner);
    for (guint index = 0; index < clouds->len; index++) {
        const GPtrArray *sites = ((const Cloud *)clouds->pdata[index])->sites;
        for (guint place = 0; place < sites->len; place++)
            ask_site(census, sites->pdata[place], reach);
    }
    Site *own = server_own_site(server);
    ask(census, add_part(census, "packages", NULL), own, server_blob_folder(owner));
    read_jobs(question_new(census, add_part(census, "logs", NULL), own));
}
