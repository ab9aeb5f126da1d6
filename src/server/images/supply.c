#include "server/images/supply.h"

#include "base/units.h"
#include "cloud/container/docker_image.h"
#include "server/images/catalog.h"
#include "server/images/courier.h"
#include "server/images/naming.h"

enum {
    RUNNING_LIMIT = 8,
    USER_LIMIT = 4,
};

typedef struct Supply {
    Images *images;
    const EngineCall *call;
    const char *reference;
    DoneCallback done;
    void *data;
    bool is_running;
} Supply;

static void give_turns(Images *images);

static void show_progress(void *data, const json_t *line)
{
    const Supply *supply = data;
    g_autofree char *done = size_describe(json_get_number(line, "done"));
    g_autofree char *total = size_describe(json_get_number(line, "total"));
    g_autofree char *text = g_strdup_printf("the server is sending %s: %s, %s of %s", supply->reference,
                                            json_get_text(line, "step"), done, total);
    const Placement *placement = supply->call->placement;
    placement->report_wait(placement->data, text);
}

static void withdraw(void *data)
{
    Supply *supply = data;
    g_queue_remove(&supply->images->supplies, supply);
    give_turns(supply->images);
}

static void finish(void *data, const json_t *result G_GNUC_UNUSED, const GError *error)
{
    Supply *supply = data;
    withdraw(supply);
    supply->done(supply->data, error);
}

static void start(Supply *supply)
{
    const Server *server = supply->images->server;
    const EngineCall *call = supply->call;
    supply->is_running = true;
    json_t *order = json_pack("{ss ss so}", "action", "deliver", "name", supply->reference, "source",
                              image_place(&server->config->images, supply->reference));
    courier_send(server,
                 (Errand){order, call->placement->site, call->socket, NULL, show_progress, finish, supply},
                 call->lifetime);
}

/* A site is one user's. */
static bool may_take_turn(const GPtrArray *busy, const Site *site)
{
    guint own = 0;
    for (guint index = 0; index < busy->len; index++) {
        const Site *other = busy->pdata[index];
        if (other == site)
            return false;
        own += other->cloud->identity == site->cloud->identity;
    }
    return own < USER_LIMIT;
}

/* One at a time for each site, since the tasks of a gang ask together, and the later ones find it there. */
static void give_turns(Images *images)
{
    g_autoptr(GPtrArray) busy = g_ptr_array_new();
    for (const GList *item = images->supplies.head; item; item = item->next) {
        const Supply *supply = item->data;
        if (supply->is_running)
            g_ptr_array_add(busy, supply->call->placement->site);
    }
    for (const GList *item = images->supplies.head; item && busy->len < RUNNING_LIMIT; item = item->next) {
        Supply *supply = item->data;
        Site *site = supply->call->placement->site;
        if (may_take_turn(busy, site) && !lifetime_is_over(supply->call->lifetime)) {
            g_ptr_array_add(busy, site);
            start(supply);
        }
    }
}

/* An engine can be given an image only under a tag. */
static bool supply_image(void *context, const EngineCall *call, const char *reference, DoneCallback done,
                         void *data)
{
    Server *server = context;
    ImageStanding standing = images_standing(server, call->placement->job->owner, reference);
    if ((standing != IMAGE_PUBLIC && standing != IMAGE_OWN) || strchr(reference, '@'))
        return false;
    Supply *supply = lifetime_alloc(call->lifetime, sizeof(Supply));
    *supply = (Supply){server->images, call, reference, done, data, false};
    lifetime_on_end(call->lifetime, withdraw, supply);
    g_queue_push_tail(&server->images->supplies, supply);
    give_turns(server->images);
    return true;
}

void supply_offer(Server *server)
{
    docker_set_image_supplier(supply_image, server);
}
