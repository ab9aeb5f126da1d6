#include "server/context.h"

#include <inttypes.h>

#include "base/home.h"
#include "base/text.h"
#include "cloud/probe.h"
#include "cloud/user_cloud.h"
#include "server/jobs.h"
#include "server/users.h"

const GPtrArray *server_clouds(const Server *server, int64_t owner)
{
    if (owner == PERSONAL_OWNER)
        return server->clouds;
    GPtrArray *clouds = g_hash_table_lookup(server->user_clouds, GSIZE_TO_POINTER(owner));
    if (clouds)
        return clouds;
    clouds = g_ptr_array_new();
    const Identity *identity = &users_find(server->users, owner)->identity;
    for (guint index = 0; index < server->clouds->len; index++)
        g_ptr_array_add(clouds, user_cloud_new(server->clouds->pdata[index], identity));
    g_hash_table_insert(server->user_clouds, GSIZE_TO_POINTER(owner), clouds);
    return clouds;
}

Cloud *server_find_cloud(const Server *server, int64_t owner, const char *name, GError **error)
{
    const GPtrArray *clouds = server_clouds(server, owner);
    for (guint index = 0; index < clouds->len; index++) {
        Cloud *cloud = clouds->pdata[index];
        if (g_str_equal(cloud->config->name, name))
            return cloud;
    }
    g_autoptr(GString) known = g_string_new(NULL);
    for (guint index = 0; index < server->clouds->len; index++) {
        const Cloud *cloud = server->clouds->pdata[index];
        g_string_append_printf(known, "%s%s", index ? ", " : "", cloud->config->name);
    }
    g_autofree char *shown = text_escape(name);
    error_set(error, ERROR_INVALID, "there is no cloud %s; the clouds are: %s", shown, known->str);
    return NULL;
}

Cloud *server_cloud_of(const Server *server, const Job *job)
{
    bool is_tenant = job->framework && !job_state_is_final(job->state);
    Cloud *allocation = is_tenant ? jobs_allocation(server->jobs, job->framework) : NULL;
    return allocation ? allocation : server_find_cloud(server, job->owner, job->cloud, NULL);
}

Site *server_own_site(const Server *server)
{
    const Cloud *local = server->clouds->pdata[0];
    return local->sites->pdata[0];
}

Site *server_site_of(const Server *server, const Job *job, const Task *task)
{
    Cloud *cloud = server_cloud_of(server, job);
    return cloud ? cloud_site_of(cloud, job, task) : NULL;
}

char *server_explain_unreachable(const Server *server, const Job *job)
{
    JOB_FOREACH_TASK(task, job) {
        const Site *site = server_site_of(server, job, task);
        const char *trouble = site ? site_trouble(site) : NULL;
        if (trouble)
            return g_strdup_printf("%s is unreachable: %s", site->name, trouble);
    }
    return NULL;
}

char *server_blob_folder(int64_t owner)
{
    return g_strdup_printf("%s/blobs/%" PRId64, home_folder(), owner);
}
