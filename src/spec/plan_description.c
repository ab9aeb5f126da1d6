/* A plan as a dry run shows it. What only the node knows is written as <host>, <scratch> and so on. */
#include <inttypes.h>

#include "base/units.h"
#include "spec/plan_builder.h"
#include "wire/message.h"
#include "wire/plan.h"

/* As in "<port 1 of rank 2>". A task's first port, and the task itself, go without saying. */
static void append_reference(GString *text, unsigned tag, Bytes reference)
{
    static const char *const names[] = {
        [VALUE_HOST] = "host",
        [VALUE_SCRATCH] = "scratch",
        [VALUE_METRICS] = "metrics",
        [VALUE_SHELL] = "shell",
        [VALUE_RUNNER] = "runner",
        [VALUE_DEVICE_MASK] = "devices",
        [VALUE_DEVICE_IDS] = "ids",
        [VALUE_HOSTS] = "hosts",
        [VALUE_ADDRESS] = "address",
        [VALUE_PORT] = "port",
        [VALUE_ENDPOINT] = "address:port",
        [VALUE_INTERFACE] = "interface",
        [VALUE_DEVICE] = "device",
        [VALUE_DEVICE_ADDRESS] = "address of device",
        [VALUE_UNIQUE_ADDRESS] = "address",
        [VALUE_DEVICE_IN_MASK] = "visible device",
        [VALUE_DATASET] = "dataset",
    };
    const char *name = tag < G_N_ELEMENTS(names) ? names[tag] : NULL;
    g_string_append_printf(text, "<%s", name ? name : "unknown");
    int64_t index = message_number(reference, REFERENCE_INDEX);
    if (index > 0 || tag == VALUE_DEVICE || tag == VALUE_DEVICE_ADDRESS || tag == VALUE_DEVICE_IN_MASK)
        g_string_append_printf(text, " %" PRId64, index);
    if (message_has(reference, REFERENCE_RANK))
        g_string_append_printf(text, " of rank %" PRId64, message_number(reference, REFERENCE_RANK));
    g_string_append_c(text, '>');
}

static char *value_text(Bytes value)
{
    GString *text = g_string_new(NULL);
    unsigned tag;
    for (Bytes part; message_next(&value, &tag, &part);) {
        if (tag == VALUE_LITERAL)
            g_string_append(text, field_text(part));
        else
            append_reference(text, tag, part);
    }
    return g_string_free(text, FALSE);
}

static void append_title(json_t *titles, Bytes message, unsigned tag)
{
    const char *title = message_optional_text(message, tag);
    if (title)
        json_array_append_new(titles, json_from_bytes(title));
}

static json_t *describe_steps(Bytes plan)
{
    json_t *titles = json_array();
    MESSAGE_FOREACH(step, plan, PLAN_STEP)
        append_title(titles, step, STEP_TITLE);
    append_title(titles, message_bytes(plan, PLAN_PROCESS), PROCESS_SETUP_TITLE);
    return titles;
}

static json_t *describe_command(Bytes plan)
{
    json_t *arguments = json_array();
    MESSAGE_FOREACH(argument, message_bytes(plan, PLAN_PROCESS), PROCESS_ARGUMENT) {
        g_autofree char *text = value_text(argument);
        json_array_append_new(arguments, json_from_bytes(text));
    }
    return arguments;
}

static json_t *describe_variables(Bytes message, unsigned tag)
{
    json_t *variables = json_object();
    MESSAGE_FOREACH(variable, message, tag) {
        g_autofree char *entry = value_text(variable);
        g_auto(GStrv) parts = g_strsplit(entry, "=", 2);
        if (g_strv_length(parts) == 2)
            json_object_set_new(variables, parts[0], json_from_bytes(parts[1]));
    }
    return variables;
}

static json_t *describe_processes(Bytes plan)
{
    json_t *processes = json_array();
    MESSAGE_FOREACH(process, plan, PLAN_PROCESS)
        json_array_append_new(processes,
                              json_pack("{so}", "env", describe_variables(process, PROCESS_VARIABLE)));
    return processes;
}

/* Those that are made from values, such as a table of ranks; not the installer's. */
static json_t *describe_files(Bytes plan)
{
    json_t *files = json_array();
    MESSAGE_FOREACH(step, plan, PLAN_STEP) {
        if (!message_has(step, STEP_VALUE))
            continue;
        bool names_hosts = message_number(step, STEP_KIND) == STEP_NAME_HOSTS;
        g_autofree char *text = value_text(message_bytes(step, STEP_VALUE));
        json_array_append_new(
            files, json_pack("{so so}", "path",
                             json_from_bytes(names_hosts ? "/etc/hosts" : message_text(step, STEP_PATH)),
                             "text", json_from_bytes(text)));
    }
    return files;
}

static json_t *describe_limits(Bytes plan)
{
    static const struct {
        const char *name;
        PlanField tag;
        char *(*format)(int64_t number);
    } kinds[] = {
        {"cpu", PLAN_MILLICORES, cores_format},     {"memory", PLAN_MEMORY, size_format},
        {"timeout", PLAN_TIMEOUT, duration_format}, {"grace", PLAN_GRACE, duration_format},
        {"logs", PLAN_LOG_LIMIT, size_format},
    };
    json_t *limits = json_object();
    for (size_t index = 0; index < G_N_ELEMENTS(kinds); index++) {
        if (!message_has(plan, kinds[index].tag))
            continue;
        g_autofree char *text = kinds[index].format(message_number(plan, kinds[index].tag));
        json_object_set_new(limits, kinds[index].name, json_string(text));
    }
    return limits;
}

json_t *plan_describe(Bytes plan, const RoleSpec *role)
{
    json_t *description = json_pack("{ss sI sI sb}", "role", role->name, "rank", (json_int_t)role->first_rank,
                                    "replicas", (json_int_t)role->replicas, "service", role->service);
    json_object_set_new(description, "workdir", json_from_bytes(message_text(plan, PLAN_WORKDIR)));
    json_object_set_new(description, "ports", json_integer(message_number(plan, PLAN_PORT_COUNT)));
    json_object_set_new(description, "steps", describe_steps(plan));
    json_object_set_new(description, "files", describe_files(plan));
    json_object_set_new(description, "command", describe_command(plan));
    json_object_set_new(description, "env", describe_variables(plan, PLAN_VARIABLE));
    json_object_set_new(description, "processes", describe_processes(plan));
    json_object_set_new(description, "limits", describe_limits(plan));
    return description;
}
