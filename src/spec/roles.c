/* Resolves a job's roles, and checks the rules that span them. */
#include "spec/roles.h"

#include <inttypes.h>

#include "spec/frameworks/framework_type.h"
#include "spec/launchers/launcher.h"
#include "spec/notebook/notebook.h"
#include "spec/values.h"

static void add_role(RoleList *list, const char *name, const JobSpec *spec)
{
    const Launcher *launcher = list->launcher;
    bool service = number_or(spec->service, g_strcmp0(name, launcher->service_role) == 0);
    int64_t devices = device_request_count(job_spec_devices(spec));
    int64_t processes = launcher->process_per_device && !service ? MAX(devices, 1) : 1;
    RoleSpec *role = &list->roles[list->count++];
    *role = (RoleSpec){
        .name = name,
        .spec = spec,
        .replicas = number_or(spec->replicas, 1),
        .first_rank = list->size,
        .devices = devices,
        .processes = number_or(spec->processes, processes),
        .first_process = list->processes,
        .service = service,
        .min_failed = number_or(spec->min_failed, 1),
        .min_succeeded = number_or(spec->min_succeeded, 0),
    };
    list->size += role->replicas;
    list->processes += role->replicas * role->processes;
}

static void settle_command(const RoleList *list, RoleSpec *role, const json_t *own_keys)
{
    role->has_own_command = json_object_get(own_keys, "run") || json_object_get(own_keys, "module");
    if (role->has_own_command || !list->launcher->role_command)
        return;
    char *code = list->launcher->role_command(list, role);
    if (!code)
        return;
    JobSpec *flat = (JobSpec *)role->spec;
    g_clear_pointer(&flat->argv, g_strfreev);
    g_clear_pointer(&flat->module, g_free);
    g_clear_pointer(&flat->args, g_strfreev);
    g_free(flat->run);
    flat->run = code;
    role->has_own_command = true;
}

RoleList *role_list_new(const JobSpec *job)
{
    RoleList *list = g_malloc0(sizeof(RoleList) + MAX(json_object_size(job->roles), 1) * sizeof(RoleSpec));
    list->job = job;
    list->launcher = job->type ? framework_type_find(job->type)->launcher : launcher_find(job->launcher);
    if (job->notebook == 1)
        list->launcher = &notebook_launcher;
    if (!job->roles)
        add_role(list, DEFAULT_ROLE, job);
    const char *name;
    const json_t *keys;
    json_object_foreach(job->roles, name, keys)
        add_role(list, name, job_spec_with_role(job, keys));
    RoleSpec *role = list->roles;
    json_object_foreach(job->roles, name, keys)
        settle_command(list, role++, keys);
    return list;
}

void role_list_free(RoleList *list)
{
    if (!list)
        return;
    ROLE_FOREACH(role, list) {
        if (role->spec != list->job)
            job_spec_free((JobSpec *)role->spec);
    }
    g_free(list);
}

const RoleSpec *role_list_at_rank(const RoleList *list, int64_t rank)
{
    g_assert(rank >= 0 && rank < list->size);
    const RoleSpec *role = list->roles;
    while (rank >= role->first_rank + role->replicas)
        role++;
    return role;
}

const RoleSpec *role_list_find(const RoleList *list, const char *name)
{
    ROLE_FOREACH(role, list) {
        if (g_str_equal(role->name, name))
            return role;
    }
    return NULL;
}

int64_t role_list_started(const RoleList *list, int64_t rank)
{
    const RoleSpec *role = role_list_at_rank(list, rank);
    return list->launcher->started ? list->launcher->started(role, rank) : role->processes;
}

bool role_list_has_image(const RoleList *roles)
{
    ROLE_FOREACH(role, roles) {
        if (role->spec->image)
            return true;
    }
    return false;
}

RoleTally role_tally(const RoleSpec *role)
{
    return (RoleTally){
        .count = role->replicas,
        .is_service = role->service,
        .min_failed = role->min_failed > 0 ? role->min_failed : role->replicas + 1,
        .min_succeeded = role->min_succeeded,
    };
}

static bool check_threshold(const char *key, int64_t threshold, const RoleSpec *role, GError **error)
{
    return threshold <= role->replicas ||
           error_set(error, ERROR_INVALID,
                     "%s: %" PRId64 " can never be reached with `replicas: %" PRId64 "`; lower it", key,
                     threshold, role->replicas);
}

static bool check_role(const RoleList *list, const RoleSpec *role, GError **error)
{
    if (job_spec_check_task(role->spec, error) &&
        check_threshold("min_failed", role->min_failed, role, error) &&
        check_threshold("min_succeeded", role->min_succeeded, role, error))
        return true;
    if (list->job->roles)
        g_prefix_error(error, "roles.%s: ", role->name);
    return false;
}

bool role_list_check(const RoleList *list, GError **error)
{
    bool ends = false;
    ROLE_FOREACH(role, list) {
        if (!check_role(list, role, error))
            return false;
        ends = ends || !role->service;
    }
    if (!ends)
        return error_set(error, ERROR_INVALID,
                         "every role is a service, so the job has nothing to wait for; add a role that ends, "
                         "or set `service: false`");
    if (list->size > TASK_COUNT_LIMIT)
        return error_set(error, ERROR_INVALID,
                         "the roles have %" PRId64 " tasks together, and the limit is %d; lower `replicas`",
                         list->size, TASK_COUNT_LIMIT);
    if (list->job->interactive == 1 && list->processes > 1)
        return error_set(error, ERROR_INVALID,
                         "an interactive job has one task and one process; to enter a larger one, submit it "
                         "and use `stoker exec`");
    return !list->launcher->check || list->launcher->check(list, error);
}
