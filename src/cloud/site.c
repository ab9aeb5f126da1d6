#include "cloud/site.h"

#include "base/home.h"
#include "cloud/card_watch.h"
#include "cloud/cloud.h"
#include "cloud/frame_stream.h"

enum {
    FIRST_PAUSE = 50,
    LONGEST_PAUSE = 30 * 1000,
    GREETING_LIMIT = 60 * 1000,
    LINK_TRIES = 8,
};

typedef struct Approach {
    Site *site;
    Lifetime *lifetime;
    int tries;
    DoneCallback done;
    void *data;
} Approach;

/* For a cloud that packs its own nodes, and so is only admitted to. */
#define UNLIMITED ((Resources){.millicores = INT64_MAX / 4, .memory = INT64_MAX / 4})

static void begin_phase(Site *site, bool pausing)
{
    g_clear_pointer(&site->greeting, lifetime_end);
    g_clear_pointer(&site->connection, lifetime_end);
    site->connection = lifetime_new();
    site->pausing = pausing;
}

static Resources capacity_of(const Site *site)
{
    const CloudConfig *config = site->config;
    Bytes facts = buffer_bytes(&site->facts);
    if (!site->cloud->type->runs_on_sites)
        return UNLIMITED;
    return (Resources){
        .millicores =
            config->millicores != SPEC_UNSET ? config->millicores : message_number(facts, NODE_MILLICORES),
        .memory = config->memory != SPEC_UNSET ? config->memory : message_number(facts, NODE_MEMORY),
        .milligpus = (int64_t)device_set_size(site_devices(site, DEVICE_GPU)) * WHOLE_DEVICE,
        .npus = device_set_size(site_devices(site, DEVICE_NPU)),
    };
}

static GArray *list_devices(const Site *site)
{
    GArray *devices = g_array_new(false, false, sizeof(PoolDevice));
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        DEVICE_SET_FOREACH(id, site_devices(site, kind)) {
            const Device *device = &site->inventory->stocks[kind].devices[id];
            PoolDevice entry = {.kind = kind, .id = id, .model = device->model};
            entry.is_withheld = kind == DEVICE_GPU && (site->withheld & device_set_of(id));
            memcpy(entry.closeness, device->closeness, sizeof entry.closeness);
            g_array_append_val(devices, entry);
        }
    }
    return devices;
}

static void update_pool(Site *site)
{
    g_autoptr(GArray) devices = list_devices(site);
    queue_set_pool(site->cloud->queue, site->name, site->capacity, (const PoolDevice *)devices->data);
}

static void keep_pool(Site *site)
{
    site->common->keeper = site;
    site->withheld = 0;
    update_pool(site);
    card_watch_begin(site, site->connection);
}

/* The server's own account has the last word on what a machine has. */
static void open_pool(Site *site)
{
    g_clear_pointer(&site->inventory, g_free);
    if (site->cloud->type->runs_on_sites)
        site->inventory = inventory_new(site->config, buffer_bytes(&site->facts));
    site->capacity = capacity_of(site);
    if (site->cloud->barred)
        g_hash_table_remove(site->cloud->barred, site->name);
    if (!site->common->keeper || site == site->common)
        keep_pool(site);
}

static Site *find_successor(const Site *common)
{
    const GPtrArray *clouds = common->cloud->user_clouds;
    for (guint index = 0; index < clouds->len; index++) {
        Site *site = cloud_find_site(clouds->pdata[index], common->name);
        if (site->ready)
            return site;
    }
    return NULL;
}

static void close_pool(Site *site)
{
    Site *common = site->common;
    if (site->cloud->barred)
        g_hash_table_add(site->cloud->barred, (char *)site->name);
    if (common->keeper && common->keeper != site)
        return;
    common->keeper = find_successor(common);
    if (common->keeper)
        keep_pool(common->keeper);
    else
        queue_set_pool(site->cloud->queue, site->name, (Resources){0}, NULL);
}

static void take_facts(void *data, Bytes reply, const GError *error)
{
    Site *site = data;
    if (error) {
        link_fail(site->link, error->message);
        return;
    }
    bool needs_home = site->cloud->identity || !site->cloud->type->is_submitters_machine;
    if (needs_home && !site->is_of_one_task && !site->host && *message_text(reply, NODE_HOME) != '/') {
        link_fail(site->link, "the account has no home folder there; ask an administrator to make one");
        return;
    }
    buffer_clear(&site->facts);
    buffer_append(&site->facts, reply.data, reply.size);
    site->ready = true;
    site->pause = 0;
    g_clear_pointer(&site->trouble, g_free);
    g_clear_pointer(&site->greeting, lifetime_end);
    if (site->is_of_one_task)
        return;
    open_pool(site);
    site->cloud->room_appeared(site->cloud->data);
}

static void attach(Site *site, int descriptor, const GError *error)
{
    if (error)
        link_fail(site->link, error->message);
    else
        link_attach(site->link, descriptor);
}

static void give_up(void *data)
{
    Site *site = data;
    g_autofree char *reason = g_strdup_printf("stoker-runner on %s does not answer",
                                              site->destination              ? site->destination
                                              : cloud_is_remote(site->cloud) ? site->name
                                                                             : "this machine");
    link_fail(site->link, reason);
}

static void dial(void *data)
{
    Site *site = data;
    if (site->pausing) {
        link_fail(site->link, site->trouble);
        return;
    }
    begin_phase(site, false);
    site->greeting = lifetime_new();
    lifetime_after(site->greeting, GREETING_LIMIT, give_up, site);
    /* First in line, so the facts are there before any other answer. */
    Buffer request = link_request(LINK_INSPECT, NULL);
    link_ask(site->link, site->connection, &request, take_facts, site);
    site->cloud->type->open_link(site, site->connection, attach);
}

void site_connect_if_needed(Site *site)
{
    if (!site->ready && !site->is_closed && cloud_is_open(site->cloud) && cloud_has_jobs(site->cloud))
        site_prepare(site, site->cloud->lifetime, NULL, NULL);
}

static void end_pause(void *data)
{
    Site *site = data;
    site->pausing = false;
    site_connect_if_needed(site);
}

static void note_loss(void *data, const GError *error)
{
    Site *site = data;
    if (site->pausing)
        return;
    site->ready = false;
    g_free(site->trouble);
    site->trouble = g_strdup(error->message);
    if (!site->is_of_one_task)
        close_pool(site);
    site->pause = CLAMP(2 * site->pause, FIRST_PAUSE, LONGEST_PAUSE);
    begin_phase(site, true);
    lifetime_after(site->connection, site->pause, end_pause, site);
}

Site *site_new(Cloud *cloud, const char *name, const char *destination)
{
    Site *site = g_new(Site, 1);
    *site = (Site){.cloud = cloud,
                   .config = cloud->config,
                   .common = site,
                   .name = name,
                   .destination = destination,
                   .link = link_new(dial, note_loss, site)};
    return site;
}

void site_free(Site *site)
{
    g_clear_pointer(&site->greeting, lifetime_end);
    g_clear_pointer(&site->connection, lifetime_end);
    link_free(site->link);
    buffer_clear(&site->facts);
    g_free(site->inventory);
    g_free(site->trouble);
    g_free(site);
}

void site_prepare(Site *site, Lifetime *lifetime, DoneCallback done, void *data)
{
    Buffer request = link_request(LINK_INSPECT, NULL);
    link_do(site->link, lifetime, &request, done, data);
}

void site_close(Site *site)
{
    if (!site->is_closed)
        link_fail(site->link, "it has ended");
    site->is_closed = true;
}

void site_hurry(Site *site)
{
    if (site->pausing)
        begin_phase(site, false);
}

static void finish_try(void *data, const GError *error);

static void try_site(Approach *approach)
{
    approach->tries++;
    site_hurry(approach->site);
    site_prepare(approach->site, approach->lifetime, finish_try, approach);
}

static void finish_try(void *data, const GError *error)
{
    Approach *approach = data;
    if (error && frame_stream_was_cut(error) && approach->tries < LINK_TRIES)
        try_site(approach);
    else
        approach->done(approach->data, error);
}

void site_reach(Site *site, Lifetime *lifetime, DoneCallback done, void *data)
{
    Approach *approach = lifetime_alloc(lifetime, sizeof(Approach));
    *approach = (Approach){site, lifetime, .done = done, .data = data};
    try_site(approach);
}

const char *site_fact(const Site *site, ReplyField field)
{
    return message_text(buffer_bytes(&site->facts), field);
}

DeviceSet site_devices(const Site *site, DeviceKind kind)
{
    return site->inventory ? site->inventory->stocks[kind].offered : 0;
}

void site_expect(Site *site, Resources capacity, const char *model)
{
    int count = (int)(capacity.npus + capacity.milligpus / WHOLE_DEVICE);
    g_autofree PoolDevice *devices = g_new(PoolDevice, count);
    for (int id = 0; id < count; id++)
        devices[id] = (PoolDevice){.kind = capacity.npus ? DEVICE_NPU : DEVICE_GPU, .id = id, .model = model};
    queue_set_pool(site->cloud->queue, site->name, capacity, devices);
}

void site_withhold_gpus(Site *site, DeviceSet ids)
{
    if (site->common->keeper != site || ids == site->withheld)
        return;
    site->withheld = ids;
    update_pool(site);
    site->cloud->room_appeared(site->cloud->data);
}

const char *site_gpu_trouble(const Site *site)
{
    const Cloud *cloud = site->cloud;
    bool matters = cloud->type->runs_on_sites && !site->config->device_models[DEVICE_GPU];
    return matters ? message_optional_text(buffer_bytes(&site->facts), NODE_GPU_TROUBLE) : NULL;
}

const char *site_base(const Site *site)
{
    return site->cloud->type->is_submitters_machine ? home_folder() : site_fact(site, NODE_HOME);
}
