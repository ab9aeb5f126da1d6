#include "cloud/card_watch.h"

#include "spec/plan_devices.h"

enum {
    LOOK_INTERVAL = 5000,
    ANSWER_LIMIT = 2000,
    FRESH_TIME = G_USEC_PER_SEC, /* so that a burst of submits asks once */
};

/* Counted, since a slow site's answer outlives it. */
typedef struct Refresh {
    guint unanswered;
    Callback done; /* NULL once called, or no longer wanted */
    void *data;
} Refresh;

struct CardWatch {
    Site *site;
    Lifetime *connection;
    bool is_needed;
    bool is_asking;
    int64_t answered_at;  /* on the monotonic clock */
    GPtrArray *refreshes; /* that wait for the answer */
};

static void finish_refresh(void *data)
{
    Refresh *refresh = data;
    Callback done = refresh->done;
    refresh->done = NULL;
    if (done)
        done(refresh->data);
}

static void abandon_refresh(void *refresh)
{
    ((Refresh *)refresh)->done = NULL;
    g_rc_box_release(refresh);
}

static void take_answer(void *data, Bytes reply, const GError *error)
{
    CardWatch *watch = data;
    g_autoptr(GPtrArray) refreshes = watch->refreshes;
    watch->refreshes = g_ptr_array_new_with_free_func(g_rc_box_release);
    watch->is_asking = false;
    watch->answered_at = g_get_monotonic_time();
    site_withhold_gpus(watch->site, error ? 0 : (DeviceSet)message_number(reply, REPLY_DEVICES));
    for (guint index = 0; index < refreshes->len; index++) {
        Refresh *refresh = refreshes->pdata[index];
        if (--refresh->unanswered == 0)
            finish_refresh(refresh);
    }
}

static void ask(CardWatch *watch)
{
    const Site *site = watch->site;
    if (watch->is_asking)
        return;
    watch->is_asking = true;
    Buffer request = link_request(LINK_FOREIGN_GPUS, NULL);
    size_t offer = message_begin(&request, REQUEST_CONTENT);
    plan_offer_all_gpus(site->config, site->inventory, &request);
    message_end(&request, offer);
    link_ask(site->link, watch->connection, &request, take_answer, watch);
}

static void tick(void *data)
{
    CardWatch *watch = data;
    lifetime_after(watch->connection, LOOK_INTERVAL, tick, watch);
    if (watch->is_needed && queue_has_waiting(watch->site->cloud->queue))
        ask(watch);
}

static void end_watch(void *data)
{
    CardWatch *watch = data;
    watch->site->card_watch = NULL;
    g_ptr_array_unref(watch->refreshes);
}

static bool has_cards_that_nvml_knows(const Site *site)
{
    int id = device_set_next(site_devices(site, DEVICE_GPU), 0);
    return id < DEVICE_ID_LIMIT && site->inventory->stocks[DEVICE_GPU].devices[id].uuid;
}

void card_watch_begin(Site *site, Lifetime *connection)
{
    if (site->card_watch || !has_cards_that_nvml_knows(site))
        return;
    CardWatch *watch = lifetime_alloc(connection, sizeof(CardWatch));
    *watch = (CardWatch){site, connection, .is_needed = site->cloud->sites->len > 1,
                         .refreshes = g_ptr_array_new_with_free_func(g_rc_box_release)};
    site->card_watch = watch;
    lifetime_on_end(connection, end_watch, watch);
    tick(watch);
}

static CardWatch *watch_of_pool(const Site *site)
{
    return site->common->keeper ? site->common->keeper->card_watch : NULL;
}

void card_watch_demand(Cloud *cloud)
{
    for (guint index = 0; index < cloud->sites->len; index++) {
        CardWatch *watch = watch_of_pool(cloud->sites->pdata[index]);
        if (watch)
            watch->is_needed = true;
    }
}

static bool is_worth_asking(const CardWatch *watch)
{
    return watch && watch->is_needed && !watch->site->silent &&
           g_get_monotonic_time() - watch->answered_at >= FRESH_TIME;
}

void card_watch_refresh(Cloud *cloud, Lifetime *lifetime, Callback done, void *data)
{
    Refresh *refresh = g_rc_box_new(Refresh);
    *refresh = (Refresh){.done = done, .data = data};
    lifetime_on_end(lifetime, abandon_refresh, refresh);
    for (guint index = 0; index < cloud->sites->len; index++) {
        CardWatch *watch = watch_of_pool(cloud->sites->pdata[index]);
        if (!is_worth_asking(watch))
            continue;
        refresh->unanswered++;
        g_ptr_array_add(watch->refreshes, g_rc_box_acquire(refresh));
        ask(watch);
    }
    if (refresh->unanswered > 0)
        lifetime_after(lifetime, ANSWER_LIMIT, finish_refresh, refresh);
    else
        finish_refresh(refresh);
}
