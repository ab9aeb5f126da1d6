/* Reaching all of a cloud's sites (cloud/cloud.h). */
#include "cloud/cloud.h"

enum {
    /* How long a request waits for the other sites once one is ready. */
    STRAGGLER_LIMIT = 1000,
};

typedef struct RollCall {
    Cloud *cloud;
    Lifetime *lifetime;
    guint unanswered;
    DoneCallback done; /* NULL once called */
    void *data;
} RollCall;

void cloud_connect_if_needed(Cloud *cloud)
{
    for (guint index = 0; index < cloud->sites->len; index++)
        site_connect_if_needed(cloud->sites->pdata[index]);
    for (guint index = 0; index < cloud->user_clouds->len; index++)
        cloud_connect_if_needed(cloud->user_clouds->pdata[index]);
}

static void finish_roll_call(void *data)
{
    RollCall *roll_call = data;
    DoneCallback done = roll_call->done;
    roll_call->done = NULL;
    const char *trouble = cloud_trouble(roll_call->cloud);
    g_autoptr(GError) error = NULL;
    if (trouble)
        error_set(&error, ERROR_FAILED, "cloud %s is unreachable: %s", roll_call->cloud->config->name,
                  trouble);
    if (done)
        done(roll_call->data, error);
}

static void count_answer(void *data, const GError *error)
{
    RollCall *roll_call = data;
    if (--roll_call->unanswered == 0)
        finish_roll_call(roll_call);
    else if (!error)
        lifetime_after(roll_call->lifetime, STRAGGLER_LIMIT, finish_roll_call, roll_call);
}

void cloud_prepare(Cloud *cloud, Lifetime *lifetime, DoneCallback done, void *data)
{
    RollCall *roll_call = lifetime_alloc(lifetime, sizeof(RollCall));
    *roll_call = (RollCall){cloud, lifetime, cloud->sites->len, done, data};
    for (guint index = 0; index < cloud->sites->len; index++)
        site_reach(cloud->sites->pdata[index], lifetime, count_answer, roll_call);
}

static void count_first_answer(void *data, const GError *error G_GNUC_UNUSED)
{
    RollCall *roll_call = data;
    if (--roll_call->unanswered == 0)
        finish_roll_call(roll_call);
}

void cloud_await_untried(Cloud *cloud, Lifetime *lifetime, DoneCallback done, void *data)
{
    RollCall *roll_call = lifetime_alloc(lifetime, sizeof(RollCall));
    *roll_call = (RollCall){cloud, lifetime, 1, done, data};
    for (guint index = 0; index < cloud->sites->len; index++) {
        Site *site = cloud->sites->pdata[index];
        if (site->ready || site->trouble)
            continue;
        roll_call->unanswered++;
        site_prepare(site, lifetime, count_first_answer, roll_call);
    }
    count_first_answer(roll_call, NULL);
}
