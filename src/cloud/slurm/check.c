/* Refuses at submit what a partition could never run. A job is accepted on what is known already, but refused
 * only on what sinfo has just said. */
#include "base/text.h"
#include "base/units.h"
#include "cloud/slurm/fit.h"
#include "cloud/slurm/operations.h"
#include "cloud/slurm/request.h"

enum {
    LIST_LIMIT = 200, /* characters */
};

static bool is_too_long(const Partition *partition, const CloudConfig *config, const JobSpec *spec)
{
    return partition->time_limit && spec->timeout > partition->time_limit && spec->retries <= 0 &&
           !fit_option(config, spec, "--time-min");
}

static bool could_run(const Partition *partition, const CloudConfig *config, const RoleList *roles)
{
    g_autofree char *misfit = fit_explain(partition, config, roles);
    return !misfit && !is_too_long(partition, config, roles->job);
}

/* Those that Slurm will choose from, as far as that can be told. */
static GPtrArray *list_candidates(Cloud *cloud, const JobSpec *spec, const char *group)
{
    const char *names = request_partition_of(cloud->config, spec, group);
    /* A reservation may bring a partition of its own. */
    if (!names && fit_option(cloud->config, spec, "--reservation"))
        return g_ptr_array_new();
    return partitions_named(cloud, names);
}

/* The names of those that are up and could run the job, or with NULL of all; ending with NULL. */
static const char **list_names(Cloud *cloud, const RoleList *roles)
{
    const GPtrArray *all = partitions_list(cloud);
    const char **names = g_new0(const char *, all->len + 1);
    for (guint index = 0, count = 0; index < all->len; index++) {
        const Partition *partition = all->pdata[index];
        if (!roles || (partition->is_up && could_run(partition, cloud->config, roles)))
            names[count++] = partition->name;
    }
    return names;
}

static char *join_names(const char **names)
{
    g_autofree char *joined = g_strjoinv(", ", (char **)names);
    return text_shorten(joined, LIST_LIMIT);
}

static bool check_name(Cloud *cloud, const char *name, GError **error)
{
    if (!*name || partitions_find(cloud, name))
        return true;
    g_autofree const char **names = list_names(cloud, NULL);
    g_autofree char *list = join_names(names);
    g_autofree char *shown = text_excerpt(name);
    const char *nearest = text_nearest(name, names);
    g_autofree char *guess = nearest ? g_strdup_printf(" did you mean %s? It", nearest) : g_strdup(" it");
    return error_set(error, ERROR_INVALID, "%s has no partition %s;%s has %s", cloud->config->name, shown,
                     guess, list);
}

static char *explain_length(const Partition *partition, const JobSpec *spec)
{
    g_autofree char *timeout = duration_format(spec->timeout);
    g_autofree char *limit = duration_format(partition->time_limit);
    return g_strdup_printf("its timeout is %s, and the time limit is %s; lower it, or give the job `retries` "
                           "(--retries 1), with which it continues in further attempts",
                           timeout, limit);
}

static char *suggest_others(Cloud *cloud, const RoleList *roles)
{
    g_autofree const char **names = list_names(cloud, roles);
    g_autofree char *list = join_names(names);
    if (!*names)
        return g_strdup("No partition would fit it");
    return g_strdup_printf("It would fit in %s, as by --cloud %s:%s", list, cloud->config->name, *names);
}

static bool refuse(Cloud *cloud, const Partition *partition, const RoleList *roles, GError **error)
{
    g_autofree char *misfit = fit_explain(partition, cloud->config, roles);
    g_autofree char *why =
        misfit ? g_strconcat(misfit, "; ask for less", NULL) : explain_length(partition, roles->job);
    g_autofree char *others = suggest_others(cloud, roles);
    return error_set(error, ERROR_INVALID,
                     "the job can never start in partition %s of %s: %s. %s; " CHECK_OVERRIDE,
                     partition->name, cloud->config->name, why, others);
}

static bool judge(Cloud *cloud, const RoleList *roles, const char *group, GError **error)
{
    if (roles->job->check == 0 || partitions_list(cloud)->len == 0)
        return true;
    const char *asked = request_partition_of(cloud->config, roles->job, group);
    g_auto(GStrv) names = g_strsplit(asked ? asked : "", ",", -1);
    for (char **name = names; *name; name++) {
        if (!check_name(cloud, *name, error))
            return false;
    }
    g_autoptr(GPtrArray) candidates = list_candidates(cloud, roles->job, group);
    for (guint index = 0; index < candidates->len; index++) {
        if (could_run(candidates->pdata[index], cloud->config, roles))
            return true;
    }
    return candidates->len == 0 || refuse(cloud, candidates->pdata[0], roles, error);
}

bool slurm_check_job(Cloud *cloud, const RoleList *roles, const char *group, GError **error)
{
    return !partitions_are_confirmed(cloud) || judge(cloud, roles, group, error);
}

void slurm_refresh(Cloud *cloud, const RoleList *roles, const char *group, Lifetime *lifetime, Callback done,
                   void *data)
{
    bool is_stale = !partitions_are_recent(cloud);
    bool needs_time_limit = is_stale && (roles->job->retries > 0 || roles->job->warn_signal != SPEC_UNSET);
    if (needs_time_limit || !judge(cloud, roles, group, NULL)) {
        partitions_await(cloud, SINFO_LONG_PATIENCE, lifetime, done, data);
    } else if (partitions_list(cloud)->len == 0 && roles->job->check != 0) {
        partitions_await(cloud, SINFO_SHORT_PATIENCE, lifetime, done, data);
    } else {
        if (is_stale)
            partitions_read(cloud);
        done(data);
    }
}

int64_t slurm_longest_run(Cloud *cloud, const JobSpec *spec, const char *group)
{
    g_autoptr(RoleList) roles = role_list_new(spec);
    g_autoptr(GPtrArray) candidates = list_candidates(cloud, spec, group);
    /* Of several, one that is too small for the job does not lend it its time. */
    for (guint index = candidates->len; index-- > 0 && candidates->len > 1;) {
        g_autofree char *misfit = fit_explain(candidates->pdata[index], cloud->config, roles);
        if (misfit)
            g_ptr_array_remove_index(candidates, index);
    }
    return partitions_time_limit(candidates);
}
