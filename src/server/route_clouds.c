/* The clouds as they are now. All are asked at once, each with its own time limits. */
#include "cloud/probe.h"
#include "server/checkup.h"
#include "server/routes.h"
#include "server/view.h"

enum {
    /* Outlasts ssh's own limit, so that its reason is heard. */
    CHECK_LIMIT = 12 * 1000,
};

typedef struct Overview {
    Call *call;
    bool checks;
    int64_t limit;
    json_t *clouds;
    guint unfinished;
} Overview;

typedef struct Inquiry {
    Overview *overview;
    Cloud *cloud;
    json_t *view;
    Lifetime *lifetime; /* of the questions that follow the probe */
    guint unanswered;
} Inquiry;

static void set_text(json_t *view, const char *key, const char *text)
{
    json_object_set_new(view, key, json_from_bytes(text));
}

/* All null without a site. */
static void add_facts(json_t *view, const Site *site)
{
    static const struct {
        const char *key;
        ReplyField field;
    } facts[] = {
        {"host", NODE_HOST},
        {"cpu_method", NODE_CPU_METHOD},
        {"memory_method", NODE_MEMORY_METHOD},
        {"limits_detail", NODE_LIMITS_DETAIL},
        {"logout", NODE_LOGOUT},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(facts); index++)
        set_text(view, facts[index].key, site ? site_fact(site, facts[index].field) : NULL);
    g_autofree char *root = site ? site_path(site, cloud_stored_path(site->cloud, ".")) : NULL;
    set_text(view, "root", root);
    bool survives = site && message_number(buffer_bytes(&site->facts), NODE_SURVIVES_LOGOUT);
    json_object_set_new(view, "survives_logout", site ? json_boolean(survives) : json_null());
}

static json_t *view_devices(const Site *site, DeviceKind kind)
{
    json_t *views = json_array();
    DEVICE_SET_FOREACH(id, site_devices(site, kind)) {
        const Device *device = &site->inventory->stocks[kind].devices[id];
        json_array_append_new(
            views, json_pack("{si ss ss?}", "id", id, "model", device->model, "uuid", device->uuid));
    }
    return views;
}

static json_t *view_site(const Site *site)
{
    json_t *view = json_object();
    set_text(view, "name", site->name);
    set_text(view, "destination", site->destination);
    set_text(view, "trouble", site_trouble(site));
    add_facts(view, site_trouble(site) ? NULL : site);
    json_object_set_new(view, "gpus", view_devices(site, DEVICE_GPU));
    json_object_set_new(view, "npus", view_devices(site, DEVICE_NPU));
    set_text(view, "gpu_trouble", site_gpu_trouble(site));
    return view;
}

/* A cloud with a scheduler of its own has no capacity that Stoker knows. */
static void add_resources(json_t *view, const Cloud *cloud)
{
    bool packed = cloud->type->runs_on_sites;
    Resources capacity = queue_capacity(cloud->queue);
    Resources used = queue_used(cloud->queue);
    json_object_set_new(view, "cpus", packed ? view_ratio(capacity.millicores, 1000) : json_null());
    json_object_set_new(view, "cpus_used", view_ratio(used.millicores, 1000));
    json_object_set_new(view, "memory", packed ? json_integer(capacity.memory) : json_null());
    json_object_set_new(view, "memory_used", json_integer(used.memory));
}

/* Returns whether any site can be reached. */
static bool describe_cloud(json_t *view, const Cloud *cloud)
{
    const Site *reachable = NULL;
    json_t *sites = json_array();
    for (guint index = 0; index < cloud->sites->len; index++) {
        const Site *site = cloud->sites->pdata[index];
        json_array_append_new(sites, view_site(site));
        if (!reachable && !site_trouble(site))
            reachable = site;
    }
    set_text(view, "name", cloud->config->name);
    set_text(view, "type", cloud->type->name);
    set_text(view, "trouble",
             reachable ? "it did not say in time what it has" : site_trouble(cloud->sites->pdata[0]));
    add_facts(view, reachable);
    add_resources(view, cloud);
    json_object_set_new(view, "groups", json_array());
    json_object_set_new(view, "sites", sites);
    return reachable != NULL;
}

static void end_questions(void *data)
{
    g_clear_pointer(&((Inquiry *)data)->lifetime, lifetime_end);
}

static void finish_inquiry(void *data)
{
    Overview *overview = ((Inquiry *)data)->overview;
    end_questions(data);
    if (--overview->unfinished == 0)
        call_reply(overview->call, 200, json_incref(overview->clouds));
}

static void count_answer(void *data)
{
    Inquiry *inquiry = data;
    if (--inquiry->unanswered == 0)
        finish_inquiry(inquiry);
}

static void take_survey(void *data, const SurveyRow *rows, size_t count, const GError *error)
{
    Inquiry *inquiry = data;
    set_text(inquiry->view, "trouble", error ? error->message : NULL);
    for (size_t index = 0; index < count; index++) {
        const SurveyRow *row = &rows[index];
        json_array_append_new(json_object_get(inquiry->view, "groups"),
                              json_pack("{so sI sI sI sI sI sI}", "name", json_from_bytes(row->group),
                                        "nodes", (json_int_t)row->nodes, "nodes_idle",
                                        (json_int_t)row->idle_nodes, "gpus", (json_int_t)row->gpus,
                                        "gpus_free", (json_int_t)row->free_gpus, "npus",
                                        (json_int_t)row->npus, "npus_free", (json_int_t)row->free_npus));
    }
    count_answer(inquiry);
}

static void check_sites(Inquiry *inquiry)
{
    const GPtrArray *sites = inquiry->cloud->sites;
    for (guint index = 0; index < sites->len; index++) {
        if (site_trouble(sites->pdata[index]))
            continue;
        inquiry->unanswered++;
        json_t *view = json_array_get(json_object_get(inquiry->view, "sites"), index);
        checkup_begin(sites->pdata[index], view, inquiry->lifetime, count_answer, inquiry);
    }
}

static void ask_questions(void *data)
{
    Inquiry *inquiry = data;
    if (!describe_cloud(inquiry->view, inquiry->cloud)) {
        finish_inquiry(inquiry);
        return;
    }
    inquiry->lifetime = lifetime_new();
    inquiry->unanswered = 1;
    lifetime_after(inquiry->lifetime, inquiry->overview->limit, finish_inquiry, inquiry);
    if (inquiry->overview->checks)
        check_sites(inquiry);
    inquiry->cloud->type->survey(inquiry->cloud, inquiry->lifetime, take_survey, inquiry);
}

static void overview_clear(void *data)
{
    json_decref(((Overview *)data)->clouds);
}

void route_clouds(Call *call)
{
    const GPtrArray *clouds = server_clouds(call->server, call->owner);
    bool checks = call_flag(call, "check");
    Overview *overview = lifetime_alloc(call->lifetime, sizeof(Overview));
    *overview = (Overview){call, checks, checks ? CHECK_LIMIT : PROBE_LIMIT, json_array(), clouds->len};
    lifetime_on_end(call->lifetime, overview_clear, overview);
    for (guint index = 0; index < clouds->len; index++) {
        Inquiry *inquiry = lifetime_alloc(call->lifetime, sizeof(Inquiry));
        *inquiry = (Inquiry){.overview = overview, .cloud = clouds->pdata[index], .view = json_object()};
        json_array_append_new(overview->clouds, inquiry->view);
        lifetime_on_end(call->lifetime, end_questions, inquiry);
        cloud_probe(inquiry->cloud, overview->limit, call->lifetime, ask_questions, inquiry);
    }
}
