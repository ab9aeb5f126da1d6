/* What a cloud whose sites the queue packs has free. */
#include "cloud/card_watch.h"
#include "cloud/host.h"
#include "cloud/probe.h"

typedef struct Survey {
    const Cloud *cloud;
    SurveyCallback done;
    void *data;
} Survey;

static void count(void *data)
{
    const Survey *survey = data;
    const Cloud *cloud = survey->cloud;
    SurveyRow row = {.nodes = cloud->sites->len};
    for (guint index = 0; index < cloud->sites->len; index++) {
        const Site *site = cloud->sites->pdata[index];
        row.gpus += site->capacity.milligpus / WHOLE_DEVICE;
        row.npus += site->capacity.npus;
        if (site_trouble(site))
            continue;
        row.idle_nodes += queue_pool_task_count(cloud->queue, site->name) == 0;
        Resources room = queue_pool_free(cloud->queue, site->name);
        row.free_gpus += room.milligpus / WHOLE_DEVICE;
        row.free_npus += room.npus;
    }
    survey->done(survey->data, &row, 1, NULL);
}

void host_survey(Cloud *cloud, Lifetime *lifetime, SurveyCallback done, void *data)
{
    Survey *survey = lifetime_alloc(lifetime, sizeof(Survey));
    *survey = (Survey){cloud, done, data};
    card_watch_refresh(cloud, lifetime, count, survey);
}
