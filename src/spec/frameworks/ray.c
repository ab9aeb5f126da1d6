/* A Ray cluster, whose head is rank 0. Ray is started in the set-up phase, so the framework is running only
 * once every node has joined. ray_node.py does the work, from the variables that are set here. */

#include <inttypes.h>

#include "base/embedded.h"
#include "spec/frameworks/framework_type.h"
#include "spec/plan_values.h"
#include "wire/plan.h"

#define NODE_COMMAND "python3 -I -S \"$STOKER_RAY_NODE\""

enum {
    HEAD = 0,
    NAME_LIMIT = 64,
    /* As ray_node.py names them. */
    NODE_PORT_COUNT = 6,
    HEAD_PORT_COUNT = 11,
    OBJECT_STORE_PERCENT = 30,
    SMALLEST_OBJECT_STORE = 80 * 1024 * 1024, /* that Ray accepts */
};

static int64_t count_ports(const LaunchTask *task)
{
    return task->rank == HEAD ? HEAD_PORT_COUNT : NODE_PORT_COUNT;
}

static void add_option(GStrvBuilder *words, const char *name, int64_t number)
{
    g_autofree char *word = g_strdup_printf("%s=%" PRId64, name, number);
    g_strv_builder_add(words, word);
}

/* Left alone, Ray would claim the whole machine. */
static char **describe_share(const LaunchTask *task)
{
    const PlanInput *input = task->input;
    const RayOptions *ray = &input->spec->ray;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (ray->cpus != SPEC_UNSET || input->millicores > 0)
        add_option(words, "--num-cpus",
                   ray->cpus != SPEC_UNSET ? ray->cpus : (input->millicores + 999) / 1000);
    add_option(words, "--num-gpus",
               ray->gpus != SPEC_UNSET ? ray->gpus : device_request_count(&input->spec->gpu));
    int64_t store = MAX(input->memory / 100 * OBJECT_STORE_PERCENT, SMALLEST_OBJECT_STORE);
    if (input->memory > store) {
        add_option(words, "--object-store-memory", store);
        add_option(words, "--memory", input->memory - store);
    }
    g_autofree char *resources = ray->resources ? json_to_text(ray->resources) : NULL;
    if (resources)
        g_strv_builder_add_many(words, "--resources", resources, NULL);
    if (ray->options)
        g_strv_builder_addv(words, (const char **)ray->options);
    return g_strv_builder_end(words);
}

static void set_json(Buffer *plan, const char *name, json_t *value)
{
    g_autofree char *text = json_to_text(value);
    plan_set_text(plan, PLAN_VARIABLE, name, text);
    json_decref(value);
}

static void set_ports(Buffer *plan, const char *name, int64_t rank, int64_t count)
{
    size_t value = message_begin(plan, PLAN_VARIABLE);
    value_add_text(plan, "%s=", name);
    for (int64_t index = 0; index < count; index++) {
        value_add_reference(plan, VALUE_PORT, rank, index);
        value_add_text(plan, " ");
    }
    message_end(plan, value);
}

static void add_program(const PlanInput *input, Buffer *plan)
{
    g_autofree char *path = g_build_filename(input->task_folder, RAY_NODE_FILE, NULL);
    size_t step = message_begin(plan, PLAN_STEP);
    message_add_number(plan, STEP_KIND, STEP_WRITE);
    message_add_text(plan, STEP_PATH, path);
    message_add_bytes(plan, STEP_CONTENT, bytes_of_text(ray_files[0].text));
    message_end(plan, step);
    plan_set_text(plan, PLAN_VARIABLE, "STOKER_RAY_NODE", path);
}

static void add_to_task(const LaunchTask *task, Buffer *plan)
{
    const PlanInput *input = task->input;
    g_auto(GStrv) share = describe_share(task);
    add_program(input, plan);
    set_json(plan, "STOKER_RAY_OPTIONS", json_from_strings(share));
    set_ports(plan, "STOKER_RAY_PORTS", OWN_TASK, NODE_PORT_COUNT);
    set_ports(plan, "STOKER_RAY_HEAD_PORTS", HEAD, HEAD_PORT_COUNT);
    plan_set_reference(plan, PLAN_VARIABLE, "STOKER_RAY_ADDRESS", VALUE_ADDRESS, OWN_TASK, 0);
    plan_set_reference(plan, PLAN_VARIABLE, "STOKER_RAY_HEAD_ADDRESS", VALUE_ADDRESS, HEAD, 0);
    plan_set_reference(plan, PLAN_VARIABLE, "STOKER_RAY_RUNNER", VALUE_RUNNER, OWN_TASK, 0);
    plan_set_number(plan, PLAN_VARIABLE, "STOKER_RAY_PATIENCE", job_spec_start_timeout(input->spec));
    plan_set_text(plan, PLAN_VARIABLE, "RAY_USAGE_STATS_ENABLED", "0");
    plan_set_text(plan, PLAN_VARIABLE, "RAY_AUTH_MODE", "token");
    plan_set_text(plan, PLAN_VARIABLE, "RAY_AUTH_TOKEN", input->secret);
    /* This is Ray's switch for listening on loopback alone. */
    if (task->roles->size == 1)
        plan_set_text(plan, PLAN_VARIABLE, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0");
}

static char *watch_node(const LaunchTask *task G_GNUC_UNUSED)
{
    return g_strdup("exec " NODE_COMMAND " watch");
}

static const Launcher launcher = {
    .name = "ray",
    .setup = "command -v ray >/dev/null || { echo 'ray was not found; in the framework, give a `setup` that "
             "activates or installs ray[default], or an image that has it' >&2; exit 127; }\n"
             "exports=$(" NODE_COMMAND " start); eval \"$exports\"",
    .setup_title = "setting up Ray",
    .command = watch_node,
    .ports = count_ports,
    .add_to_task = add_to_task,
};

char *ray_submission_id(int64_t job_id, const char *job_name)
{
    g_autofree char *name = g_strndup(job_name, NAME_LIMIT);
    return g_strdup_printf("%" PRId64 "_%s", job_id,
                           g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.", '_'));
}

static json_t *describe_variables(char *const *entries)
{
    json_t *variables = json_object();
    for (; *entries; entries++) {
        const char *equals = strchr(*entries, '=');
        g_autofree char *name = g_strndup(*entries, (size_t)(equals - *entries));
        json_object_set_new(variables, name, json_from_bytes(equals + 1));
    }
    return variables;
}

/* Ray gives a job's settings to its driver in this variable, and ray.init() sends a folder that is named
 * there to the other nodes. So the driver runs in the job's own copy, where its files are kept. */
static void add_to_tenant(const PlanInput *input, Buffer *plan)
{
    g_autofree char *id = ray_submission_id(input->job_id, input->job_name);
    json_t *environment = json_pack("{so}", "env_vars", describe_variables(input->spec->env));
    if (job_spec_has_package(input->spec))
        json_object_set_new(environment, "working_dir", json_from_bytes(input->workdir));
    set_json(plan, "RAY_JOB_CONFIG_JSON_ENV_VAR",
             json_pack("{so s{ss ss}}", "runtime_env", environment, "metadata", "job_submission_id", id,
                       "job_name", id));
    plan_set_text(plan, PLAN_VARIABLE, "RAY_OVERRIDE_JOB_RUNTIME_ENV", "1");
}

const FrameworkType ray_framework_type = {"ray", &launcher, add_to_tenant, .keeps_environment = true};
