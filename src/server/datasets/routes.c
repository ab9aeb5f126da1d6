/* The shared datasets of the user's clouds, what is cached where, and dropping that. */
#include <errno.h>

#include "base/units.h"
#include "cloud/dataset_places.h"
#include "cloud/lasting_folders.h"
#include "cloud/probe.h"
#include "server/routes.h"
#include "spec/cloud_config.h"
#include "wire/dataset.h"
#include "wire/manifest.h"

enum {
    PATIENCE = 15 * 1000, /* milliseconds, for a site whose disk hangs */
};

/* The last microsecond that a date can show. */
#define TIME_LIMIT (INT64_C(253402300800) * G_USEC_PER_SEC - 1)

typedef struct Question {
    Call *call;
    Site *site;
    bool is_settled;
    Buffer reply;
    char *trouble;
} Question;

/* In the order of the configuration, whichever answers first. */
typedef struct Inquiry {
    GPtrArray *questions;
    guint unsettled;
} Inquiry;

static json_t *time_or_null(int64_t microseconds)
{
    g_autofree char *text = microseconds > 0 ? time_format(MIN(microseconds, TIME_LIMIT)) : NULL;
    return json_from_bytes(text);
}

static json_t *count_of(Bytes message, unsigned tag)
{
    return json_integer(MAX(message_number(message, tag), 0));
}

static const char *state_of(Bytes cached)
{
    if (message_number(cached, CACHED_IS_DOOMED))
        return "dropping";
    if (!message_number(cached, CACHED_IS_READY))
        return message_number(cached, CACHED_IS_IN_USE) ? "staging" : "partial";
    return message_number(cached, CACHED_IS_IN_USE) ? "in-use" : "ready";
}

static json_t *describe_cached(const Site *site, Bytes cached)
{
    const char *node =
        site->cloud->type->runs_on_sites ? site->name : message_optional_text(cached, CACHED_NODE);
    return json_pack(
        "{so so so ss so sb ss so so so so so}", "id", json_from_bytes(message_text(cached, CACHED_ID)),
        "name", json_from_bytes(message_text(cached, CACHED_NAME)), "source",
        json_from_bytes(message_text(cached, CACHED_ORIGIN)), "cloud", site->cloud->config->name, "node",
        json_from_bytes(node), "common", message_number(cached, CACHED_SHELF) == STAGING_COMMON_SHELF,
        "state", state_of(cached), "size", count_of(cached, CACHED_SIZE), "size_left",
        count_of(cached, CACHED_SIZE_LEFT), "files", count_of(cached, CACHED_FILES), "used_at",
        time_or_null(message_number(cached, CACHED_USED_AT)), "noted_at",
        time_or_null(message_number(cached, CACHED_NOTED_AT)));
}

/* A cloud's hosts mostly have the same ones. */
static void add_shared(GTree *shared, const Site *site, Bytes field)
{
    ManifestEntry entry = entry_decode(field);
    const char *cloud = site->cloud->config->name;
    g_tree_insert(shared, g_strconcat(cloud, "\n", entry.path, NULL),
                  json_pack("{so ss so so}", "name", json_from_bytes(entry.path), "cloud", cloud, "size",
                            entry.kind == ENTRY_FILE ? json_integer(MAX(entry.size, 0)) : json_null(),
                            "modified_at", time_or_null(entry.modified / 1000)));
}

static int compare_keys(const void *first, const void *second, void *unused G_GNUC_UNUSED)
{
    return strcmp(first, second);
}

static void answer(Call *call)
{
    const Inquiry *inquiry = call->state;
    g_autoptr(GTree) sorted = g_tree_new_full(compare_keys, NULL, g_free, json_release);
    json_t *shared = json_array();
    json_t *cached = json_array();
    json_t *skipped = json_array();
    for (guint index = 0; index < inquiry->questions->len; index++) {
        const Question *question = inquiry->questions->pdata[index];
        const Site *site = question->site;
        Bytes reply = buffer_bytes(&question->reply);
        const char *trouble = question->is_settled ? question->trouble : "it did not answer in time";
        MESSAGE_FOREACH(field, reply, REPLY_SHARED)
            add_shared(sorted, site, field);
        MESSAGE_FOREACH(field, reply, REPLY_CACHED)
            json_array_append_new(cached, describe_cached(site, field));
        if (trouble)
            json_array_append_new(skipped,
                                  json_pack("{ss so so}", "cloud", site->cloud->config->name, "site",
                                            json_from_bytes(site->name), "reason", json_from_bytes(trouble)));
    }
    for (GTreeNode *node = g_tree_node_first(sorted); node; node = g_tree_node_next(node))
        json_array_append(shared, g_tree_node_value(node));
    call_reply(call, 200, json_pack("{so so so}", "shared", shared, "cached", cached, "skipped", skipped));
}

static void answer_late(void *call)
{
    answer(call);
}

static void settle(Question *question, const char *trouble)
{
    question->is_settled = true;
    question->trouble = g_strdup(trouble);
    if (--((Inquiry *)question->call->state)->unsettled == 0)
        answer(question->call);
}

static void take_reply(void *data, Bytes reply, const GError *error)
{
    Question *question = data;
    buffer_append(&question->reply, reply.data, reply.size);
    settle(question, error ? error->message : message_optional_text(reply, REPLY_TEXT));
}

static Buffer request_about_caches(const Site *site, LinkOperation operation, const char *path)
{
    Buffer request = link_request(operation, path);
    size_t staging = message_begin(&request, REQUEST_STAGING);
    datasets_describe_site(site, &request);
    message_end(&request, staging);
    return request;
}

static void ask(void *data)
{
    Question *question = data;
    const Site *site = question->site;
    if (site_trouble(site)) {
        settle(question, site_trouble(site));
        return;
    }
    g_autofree char *gdata = lasting_is_reachable(site->cloud, LASTING_GDATA)
                                 ? site_path(site, lasting_stored_path(site->cloud, LASTING_GDATA))
                                 : NULL;
    Buffer request = request_about_caches(site, LINK_LIST_DATASETS, gdata);
    link_ask(site->link, question->call->lifetime, &request, take_reply, question);
}

static void question_free(void *data)
{
    Question *question = data;
    buffer_clear(&question->reply);
    g_free(question->trouble);
    g_free(question);
}

static void inquiry_clear(void *inquiry)
{
    g_ptr_array_unref(((Inquiry *)inquiry)->questions);
}

static void add_questions(Call *call, const Cloud *cloud)
{
    Inquiry *inquiry = call->state;
    for (guint index = 0; index < cloud->sites->len; index++) {
        Question *question = g_new(Question, 1);
        *question = (Question){call, .site = cloud->sites->pdata[index]};
        g_ptr_array_add(inquiry->questions, question);
        inquiry->unsettled++;
        site_probe(question->site, PROBE_LIMIT, call->lifetime, ask, question);
    }
}

void route_datasets(Call *call)
{
    g_autoptr(GError) error = NULL;
    const char *name = http_request_query(call->request, "cloud", 0);
    const Cloud *chosen = name ? server_find_cloud(call->server, call->owner, name, &error) : NULL;
    if (error) {
        call_fail(call, error);
        return;
    }
    Inquiry *inquiry = lifetime_alloc(call->lifetime, sizeof(Inquiry));
    inquiry->questions = g_ptr_array_new_with_free_func(question_free);
    lifetime_on_end(call->lifetime, inquiry_clear, inquiry);
    call->state = inquiry;
    const GPtrArray *clouds = server_clouds(call->server, call->owner);
    for (guint index = 0; index < clouds->len; index++) {
        if (!chosen || chosen == clouds->pdata[index])
            add_questions(call, clouds->pdata[index]);
    }
    lifetime_after(call->lifetime, PATIENCE, answer_late, call);
}

/* Dropping */

/* NULL if the link itself reaches the cache. */
static const char *node_to_tell(const Call *call)
{
    const Site *site = call->state;
    return site->cloud->type->runs_on_sites ? NULL : http_request_query(call->request, "node", 0);
}

static void finish_drop(void *data, Bytes reply, const GError *error)
{
    Call *call = data;
    int64_t code = message_number(reply, REPLY_ERRNO);
    if (!error)
        call_reply(call, 200, json_pack("{ss}", "state", node_to_tell(call) ? "dropping" : "dropped"));
    else if (code == EBUSY)
        call_refuse(call, ERROR_CONFLICT, "a job is using it; wait for that to end, or stop it");
    else if (code == EROFS)
        call_refuse(call, ERROR_FORBIDDEN,
                    "it is in the common cache, which only the server's own account changes");
    else if (code == ENOENT)
        call_refuse(call, ERROR_NOT_FOUND, "no such dataset is cached there; see `stoker dataset list`");
    else
        call_fail(call, error);
}

static void drop(void *data)
{
    Call *call = data;
    const Site *site = call->state;
    if (site_trouble(site)) {
        call_refuse(call, ERROR_CLOUD_UNREACHABLE, "%s is unreachable: %s", site->name, site_trouble(site));
        return;
    }
    Buffer request = request_about_caches(site, LINK_DROP_DATASET, NULL);
    message_add_text(&request, REQUEST_NAME, http_request_path(call->request)[3]);
    message_add_text(&request, REQUEST_TARGET, node_to_tell(call));
    link_ask(site->link, call->lifetime, &request, finish_drop, call);
}

static Site *find_site(const Call *call, GError **error)
{
    const char *name = http_request_query(call->request, "cloud", 0);
    const char *node = http_request_query(call->request, "node", 0);
    const char *with_group = call->server->config->default_cloud;
    g_autofree char *usual = cloud_name_without_group(with_group);
    const Cloud *cloud = server_find_cloud(call->server, call->owner, name ? name : usual, error);
    if (!cloud)
        return NULL;
    bool has_no_choice = !cloud->type->runs_on_sites || (!node && cloud->sites->len == 1);
    Site *site = has_no_choice ? cloud->sites->pdata[0] : cloud_find_site(cloud, node);
    if (!site)
        error_set(error, ERROR_INVALID, "give one of the hosts of cloud %s as `node`", cloud->config->name);
    return site;
}

void route_drop_dataset(Call *call)
{
    g_autoptr(GError) error = NULL;
    call->state = find_site(call, &error);
    if (call->state)
        site_probe(call->state, PROBE_LIMIT, call->lifetime, drop, call);
    else
        call_fail(call, error);
}
