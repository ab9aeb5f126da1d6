#include "server/outlying.h"

#include "cloud/probe.h"
#include "server/live_job.h"

static json_t *list_pools(const Jobs *jobs, const Job *job)
{
    json_t *pools = job->deleting ? job_list_pools(job) : json_object();
    const LiveJob *live = job->stop_requested ? live_job_find(jobs, job->id) : NULL;
    for (const GList *item = live ? live->trials.head : NULL; item; item = item->next) {
        const LiveJob *trial = live_job_find(jobs, (int64_t)GPOINTER_TO_SIZE(item->data));
        if (job_is_active(trial->job) || job->deleting)
            json_object_update_new(pools, job_list_pools(trial->job));
    }
    return pools;
}

static GPtrArray *list_sites(const Jobs *jobs, const Job *job)
{
    GPtrArray *sites = g_ptr_array_new();
    const Cloud *cloud = server_find_cloud(jobs->server, job->owner, job->cloud, NULL);
    g_autoptr(json_t) pools = cloud ? list_pools(jobs, job) : NULL;
    for (void *item = json_object_iter(pools); item; item = json_object_iter_next(pools, item)) {
        Site *site = cloud_find_site(cloud, json_object_iter_key(item));
        if (site)
            g_ptr_array_add(sites, site);
    }
    return sites;
}

void outlying_await_trouble(const Jobs *jobs, const Job *job, Lifetime *lifetime, Callback troubled,
                            void *data)
{
    g_autoptr(GPtrArray) sites = list_sites(jobs, job);
    for (guint index = 0; index < sites->len; index++)
        site_await_trouble(sites->pdata[index], lifetime, troubled, data);
}

char *outlying_explain_trouble(const Jobs *jobs, const Job *job)
{
    g_autoptr(GPtrArray) sites = list_sites(jobs, job);
    for (guint index = 0; index < sites->len; index++) {
        const Site *site = sites->pdata[index];
        if (site_trouble(site))
            return g_strdup_printf("%s is unreachable: %s", site->name, site_trouble(site));
    }
    return NULL;
}
