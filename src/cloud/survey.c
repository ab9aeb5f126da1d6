/* What a cloud whose sites the queue packs has free. */
#include "cloud/host.h"
#include "cloud/probe.h"

void host_survey(Cloud *cloud, Lifetime *lifetime G_GNUC_UNUSED, SurveyCallback done, void *data)
{
    SurveyRow row = {.nodes = cloud->sites->len};
    for (guint index = 0; index < cloud->sites->len; index++) {
        const Site *site = cloud->sites->pdata[index];
        row.gpus += site->capacity.gpus;
        if (site_trouble(site))
            continue;
        row.idle_nodes += queue_pool_is_idle(cloud->queue, site->name);
        row.free_gpus += MAX(site->capacity.gpus - queue_pool_used(cloud->queue, site->name).gpus, 0);
    }
    done(data, &row, 1, NULL);
}
