/* What a cloud whose sites the queue packs has free. */
#include "cloud/host.h"
#include "cloud/probe.h"

void host_survey(Cloud *cloud, Lifetime *lifetime G_GNUC_UNUSED, SurveyCallback done, void *data)
{
    SurveyRow row = {.nodes = cloud->sites->len};
    for (guint index = 0; index < cloud->sites->len; index++) {
        const Site *site = cloud->sites->pdata[index];
        row.gpus += site->capacity.milligpus / WHOLE_DEVICE;
        row.npus += site->capacity.npus;
        if (site_trouble(site))
            continue;
        row.idle_nodes += queue_pool_is_idle(cloud->queue, site->name);
        Resources room = queue_pool_free(cloud->queue, site->name);
        row.free_gpus += room.milligpus / WHOLE_DEVICE;
        row.free_npus += room.npus;
    }
    done(data, &row, 1, NULL);
}
