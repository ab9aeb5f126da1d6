#include "cloud/probe.h"

enum {
    PROBE_INTERVAL = 1000,
};

/* Calls back when the last of its sites has answered or run out of time. */
typedef struct Round {
    guint unsettled;
    Callback done;
    void *data;
} Round;

typedef struct Probe {
    Site *site;
    Round *round; /* NULL once settled */
} Probe;

typedef struct Vigil {
    Site *site;
    Lifetime *turn; /* of one probe and the pause after it */
    Callback troubled;
    void *data;
} Vigil;

const char *site_trouble(const Site *site)
{
    return site->trouble ? site->trouble : site->silent ? "it has not answered for some seconds" : NULL;
}

static void settle(Probe *probe)
{
    Round *round = g_steal_pointer(&probe->round);
    if (round && --round->unsettled == 0)
        round->done(round->data);
}

static void end_silence(void *site, const GError *error G_GNUC_UNUSED)
{
    ((Site *)site)->silent = false;
}

static void take_answer(void *data, const GError *error)
{
    Probe *probe = data;
    end_silence(probe->site, error);
    settle(probe);
}

static void stop_waiting(void *data)
{
    Probe *probe = data;
    Site *site = probe->site;
    if (probe->round && !site->silent) {
        site->silent = true;
        site_prepare(site, site->cloud->lifetime, end_silence, site);
    }
    settle(probe);
}

static void probe_all(Site *const *sites, guint count, int64_t limit, Lifetime *lifetime, Callback done,
                      void *data)
{
    Round *round = lifetime_alloc(lifetime, sizeof(Round));
    *round = (Round){count, done, data};
    for (guint index = 0; index < count; index++) {
        Probe *probe = lifetime_alloc(lifetime, sizeof(Probe));
        *probe = (Probe){sites[index], round};
        site_hurry(probe->site);
        site_prepare(probe->site, lifetime, take_answer, probe);
        if (cloud_is_remote(probe->site->cloud))
            lifetime_after(lifetime, limit, stop_waiting, probe);
    }
}

void site_probe(Site *site, int64_t limit, Lifetime *lifetime, Callback done, void *data)
{
    probe_all(&site, 1, limit, lifetime, done, data);
}

void cloud_probe(Cloud *cloud, int64_t limit, Lifetime *lifetime, Callback done, void *data)
{
    probe_all((Site *const *)cloud->sites->pdata, cloud->sites->len, limit, lifetime, done, data);
}

static void end_turn(void *data)
{
    g_clear_pointer(&((Vigil *)data)->turn, lifetime_end);
}

static void begin_turn(void *data);

static void judge(void *data)
{
    Vigil *vigil = data;
    if (vigil->site->is_closed)
        return;
    if (site_trouble(vigil->site))
        vigil->troubled(vigil->data);
    else
        lifetime_after(vigil->turn, PROBE_INTERVAL, begin_turn, vigil);
}

static void begin_turn(void *data)
{
    Vigil *vigil = data;
    end_turn(vigil);
    vigil->turn = lifetime_new();
    site_probe(vigil->site, PROBE_LIMIT, vigil->turn, judge, vigil);
}

void site_await_trouble(Site *site, Lifetime *lifetime, Callback troubled, void *data)
{
    if (!cloud_is_remote(site->cloud))
        return;
    Vigil *vigil = lifetime_alloc(lifetime, sizeof(Vigil));
    *vigil = (Vigil){.site = site, .troubled = troubled, .data = data};
    lifetime_on_end(lifetime, end_turn, vigil);
    begin_turn(vigil);
}
