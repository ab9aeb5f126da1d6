/* A plan as a dry run shows it. What only the node knows is written as <host>, <scratch> and so on. */
#include "base/units.h"
#include "spec/plan_builder.h"
#include "wire/message.h"
#include "wire/plan.h"

static char *value_text(Bytes value)
{
    static const char *const references[] = {
        [VALUE_HOST] = "<host>",           [VALUE_SCRATCH] = "<scratch>", [VALUE_SHELL] = "<shell>",
        [VALUE_DEVICE_MASK] = "<devices>", [VALUE_DEVICE_IDS] = "<ids>",
    };
    GString *text = g_string_new(NULL);
    unsigned tag;
    for (Bytes part; message_next(&value, &tag, &part);) {
        const char *reference = tag < G_N_ELEMENTS(references) ? references[tag] : NULL;
        const char *piece = tag == VALUE_LITERAL ? field_text(part) : reference;
        g_string_append(text, piece ? piece : "<unknown>");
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

static json_t *describe_variables(Bytes plan)
{
    json_t *variables = json_object();
    MESSAGE_FOREACH(variable, plan, PLAN_VARIABLE) {
        g_autofree char *entry = value_text(variable);
        g_auto(GStrv) parts = g_strsplit(entry, "=", 2);
        if (g_strv_length(parts) == 2)
            json_object_set_new(variables, parts[0], json_from_bytes(parts[1]));
    }
    return variables;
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

json_t *plan_describe(Bytes plan)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "workdir",
                     json_from_bytes(message_text(plan, PLAN_WORKDIR)), "steps", describe_steps(plan),
                     "command", describe_command(plan), "env", describe_variables(plan), "limits",
                     describe_limits(plan));
}
