#include "spec/frameworks/framework_type.h"

#include "base/error.h"
#include "base/units.h"
#include "wire/message.h"
#include "wire/plan.h"

enum {
    /* Without the server, a framework that was launched for one job ends this long after it. */
    PAIRED_IDLE_TIMEOUT = 10 * 1000,
};

static char *hold_nodes(const LaunchTask *task G_GNUC_UNUSED)
{
    return g_strdup("exec sleep 2147483647");
}

static const Launcher holding_launcher = {.name = "mpi", .command = hold_nodes};
static const FrameworkType mpi_framework_type = {.name = "mpi", .launcher = &holding_launcher};

static const FrameworkType *const types[] = {&ray_framework_type, &mpi_framework_type};

const FrameworkType *framework_type_find(const char *name)
{
    for (size_t index = 0; index < G_N_ELEMENTS(types); index++) {
        if (g_strcmp0(types[index]->name, name) == 0)
            return types[index];
    }
    return NULL;
}

typedef struct KeyUse {
    const char *key;
    bool is_set;
} KeyUse;

static const char *first_set(const KeyUse *uses)
{
    while (uses->key && !uses->is_set)
        uses++;
    return uses->key;
}

static bool has_ray_options(const RayOptions *ray)
{
    return ray->cpus != SPEC_UNSET || ray->gpus != SPEC_UNSET || ray->resources || ray->options;
}

bool framework_keys_check(const JobSpec *spec, GError **error)
{
    if (has_ray_options(&spec->ray) && g_strcmp0(spec->type, "ray") != 0)
        return error_set(error, ERROR_INVALID, "`ray` goes with `type: ray`; add that, or remove it");
    if (spec->upload && (spec->workdir || !spec->framework))
        return error_set(error, ERROR_INVALID,
                         "`upload` is for a job in a framework, without `workdir`; use `package` instead");
    if (!spec->type)
        return spec->idle_timeout == SPEC_UNSET || spec->notebook == 1 ||
               error_set(error, ERROR_INVALID,
                         "`idle_timeout` is for a framework or a notebook; a job has `timeout`");
    if (spec->gpu.milli % WHOLE_DEVICE > 0)
        return error_set(error, ERROR_INVALID,
                         "a framework holds whole GPUs, which its jobs may then share; ask for `gpu: 1`");
    const char *key = first_set((const KeyUse[]){
        {"run", spec->run || spec->argv},
        {"module", spec->module != NULL},
        {"launcher", spec->launcher != NULL},
        {"processes", spec->processes != SPEC_UNSET},
        {"interactive", spec->interactive == 1},
        {"service", spec->service == 1},
        {"min_failed", spec->min_failed != SPEC_UNSET},
        {"min_succeeded", spec->min_succeeded != SPEC_UNSET},
        {"framework", spec->framework != NULL},
        {0},
    });
    return !key || error_set(error, ERROR_INVALID,
                             "a framework only holds its nodes, and takes no `%s`; launch it without, and "
                             "send it jobs with `submit -f ID`",
                             key);
}

bool own_framework_check(const JobSpec *spec, GError **error)
{
    if (!spec->type)
        return error_set(error, ERROR_INVALID, "give it `type: ray` or `type: mpi`");
    const char *key = first_set((const KeyUse[]){
        {"package", job_spec_ships_files(spec)},
        {"outputs", spec->outputs != NULL},
        {"idle_timeout", spec->idle_timeout != SPEC_UNSET},
        {0},
    });
    return !key || error_set(error, ERROR_INVALID,
                             "one that is launched for a job takes no `%s`; remove that, or launch it with "
                             "`stoker framework launch`",
                             key);
}

void idleness_add_to_plan(const PlanInput *input, Buffer *plan)
{
    int64_t timeout = input->is_paired ? PAIRED_IDLE_TIMEOUT : input->spec->idle_timeout;
    if (timeout <= 0)
        return;
    g_autofree char *time = duration_format(timeout);
    g_autofree char *text = g_strconcat("it was idle for its idle_timeout of ", time, NULL);
    message_add_number(plan, PLAN_IDLE_TIMEOUT, timeout);
    message_add_text(plan, PLAN_IDLE_TEXT, input->is_paired ? "its job has ended" : text);
    if (input->is_paired)
        message_add_number(plan, PLAN_IDLE_AFTER_USE, true);
}

void framework_add_to_plan(const PlanInput *input, Buffer *plan)
{
    if (input->spec->type) {
        message_add_number(plan, PLAN_HAS_TENANTS, true);
        idleness_add_to_plan(input, plan);
    }
    const FrameworkType *type = framework_type_find(input->framework_type);
    if (type)
        message_add_number(plan, PLAN_IS_TENANT, true);
    if (type && type->add_to_tenant)
        type->add_to_tenant(input, plan);
}
