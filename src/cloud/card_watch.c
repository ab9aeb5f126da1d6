#include "cloud/card_watch.h"

#include "spec/plan_devices.h"

enum {
    LOOK_INTERVAL = 5000,
    ANSWER_LIMIT = 2000,
    FRESH_TIME = G_USEC_PER_SEC, /* so that a burst of submits asks once */
};

typedef struct Refresh {
    guint unanswered;
    Callback done; /* NULL once called */
    void *data;
} Refresh;

/* Of one site: for a refresh, or else again and again. */
typedef struct Look {
    Site *site;
    Lifetime *lifetime;
    Refresh *refresh;
} Look;

static bool is_watched(const Site *site)
{
    int id = device_set_next(site_devices(site, DEVICE_GPU), 0);
    return site->cloud->sites->len > 1 && site->ready && id < DEVICE_ID_LIMIT &&
           site->inventory->stocks[DEVICE_GPU].devices[id].uuid;
}

static void finish_refresh(void *data)
{
    Refresh *refresh = data;
    Callback done = refresh->done;
    refresh->done = NULL;
    if (done)
        done(refresh->data);
}

static void look_if_needed(void *data);

static void take_answer(void *data, Bytes reply, const GError *error)
{
    Look *look = data;
    if (!look->refresh)
        lifetime_after(look->lifetime, LOOK_INTERVAL, look_if_needed, look);
    look->site->looked_at = g_get_monotonic_time();
    site_withhold_gpus(look->site, error ? 0 : (DeviceSet)message_number(reply, REPLY_DEVICES));
    if (look->refresh && --look->refresh->unanswered == 0)
        finish_refresh(look->refresh);
}

static void ask(Look *look)
{
    const Site *site = look->site;
    Buffer request = link_request(LINK_FOREIGN_GPUS, NULL);
    size_t offer = message_begin(&request, REQUEST_CONTENT);
    plan_offer_all_gpus(site->cloud->config, site->inventory, &request);
    message_end(&request, offer);
    link_ask(site->link, look->lifetime, &request, take_answer, look);
}

static void look_if_needed(void *data)
{
    Look *look = data;
    if (queue_has_waiting(look->site->cloud->queue))
        ask(look);
    else
        lifetime_after(look->lifetime, LOOK_INTERVAL, look_if_needed, look);
}

static Look *look_new(Site *site, Lifetime *lifetime, Refresh *refresh)
{
    Look *look = lifetime_alloc(lifetime, sizeof(Look));
    *look = (Look){site, lifetime, refresh};
    return look;
}

void card_watch_begin(Site *site, Lifetime *connection)
{
    if (is_watched(site))
        look_if_needed(look_new(site, connection, NULL));
}

void card_watch_refresh(Cloud *cloud, Lifetime *lifetime, Callback done, void *data)
{
    Refresh *refresh = lifetime_alloc(lifetime, sizeof(Refresh));
    *refresh = (Refresh){.done = done, .data = data};
    for (guint index = 0; index < cloud->sites->len; index++) {
        Site *site = cloud->sites->pdata[index];
        if (!is_watched(site) || site->silent || g_get_monotonic_time() - site->looked_at < FRESH_TIME)
            continue;
        refresh->unanswered++;
        ask(look_new(site, lifetime, refresh));
    }
    if (refresh->unanswered > 0)
        lifetime_after(lifetime, ANSWER_LIMIT, finish_refresh, refresh);
    else
        finish_refresh(refresh);
}
