#include "runner/task/command.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/system/process.h"
#include "runner/task/devices.h"
#include "runner/task/snapshot.h"
#include "wire/message.h"
#include "wire/plan.h"
#include "wire/session.h"

static const char *find_shell(void)
{
    static const char *const places[] = {"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"};
    for (size_t index = 0; index < sizeof places / sizeof *places; index++)
        if (access(places[index], X_OK) == 0)
            return places[index];
    return "/bin/sh";
}

static Bytes expand_part(unsigned kind, Bytes part, const char *scratch)
{
    switch (kind) {
    case VALUE_LITERAL:
        return (Bytes){part.data, strnlen((const char *)part.data, part.size)};
    case VALUE_HOST:
        return bytes_of_text(host_name());
    case VALUE_SCRATCH:
        return bytes_of_text(scratch);
    case VALUE_DEVICE_MASK:
        return bytes_of_text(devices_mask());
    case VALUE_DEVICE_IDS:
        return bytes_of_text(devices_ids());
    case VALUE_SHELL:
        return bytes_of_text(find_shell());
    default:
        return (Bytes){0};
    }
}

static void add_values(Strings *strings, Bytes message, unsigned tag, const char *scratch)
{
    MESSAGE_FOREACH(value, message, tag) {
        unsigned kind = 0;
        for (Bytes rest = value, part; message_next(&rest, &kind, &part);) {
            Bytes text = expand_part(kind, part, scratch);
            buffer_append(&strings->storage, text.data, text.size);
        }
        buffer_append(&strings->storage, "", 1);
    }
}

/* Sets the items, once the storage is whole, and returns their count. */
static size_t list_items(Strings *strings)
{
    char *text = (char *)strings->storage.data;
    size_t count = 0;
    for (size_t offset = 0; offset < strings->storage.size; offset += strlen(text + offset) + 1)
        count++;
    strings->items = checked_realloc(NULL, (count + 1) * sizeof *strings->items);
    for (size_t index = 0; index < count; index++, text += strlen(text) + 1)
        strings->items[index] = text;
    strings->items[count] = NULL;
    return count;
}

static int compare_names(const char *left, const char *right)
{
    while (*left == *right && *left != '=' && *left != '\0') {
        left++;
        right++;
    }
    return *left - *right;
}

/* By name, then by place in the storage. */
static int compare_variables(const void *left_item, const void *right_item)
{
    const char *left = *(char *const *)left_item;
    const char *right = *(char *const *)right_item;
    int order = compare_names(left, right);
    return order != 0 ? order : (left > right) - (left < right);
}

static void keep_last_of_each_name(char **variables, size_t count)
{
    qsort(variables, count, sizeof *variables, compare_variables);
    size_t kept = 0;
    for (size_t index = 0; index < count; index++)
        if (index + 1 == count || compare_names(variables[index], variables[index + 1]) != 0)
            variables[kept++] = variables[index];
    variables[kept] = NULL;
}

static void add_own_environment(Strings *environment)
{
    for (char **entry = environ; *entry; entry++)
        if (strchr(*entry, '=') && strncmp(*entry, PLAN_OWN_PREFIX, strlen(PLAN_OWN_PREFIX)) != 0)
            buffer_append(&environment->storage, *entry, strlen(*entry) + 1);
}

/* Adds nothing if `text` is NULL. */
static void add_text(Strings *strings, const char *prefix, const char *text)
{
    if (!text)
        return;
    buffer_append(&strings->storage, prefix, strlen(prefix));
    buffer_append(&strings->storage, text, strlen(text) + 1);
}

static void add_planned_variables(Strings *environment, Bytes plan, Bytes process, const char *scratch)
{
    if (message_number(plan, PLAN_KEEP_ENVIRONMENT))
        add_own_environment(environment);
    add_values(environment, plan, PLAN_VARIABLE, scratch);
    add_values(environment, process, PROCESS_VARIABLE, scratch);
}

static void finish_environment(Strings *environment, Bytes plan)
{
    add_text(environment, PLAN_TOKEN_VARIABLE "=", message_text(plan, PLAN_TOKEN));
    size_t count = list_items(environment);
    keep_last_of_each_name(environment->items, count);
}

static Strings make_environment(Bytes plan, Bytes process, const char *scratch)
{
    Strings environment = {0};
    add_planned_variables(&environment, plan, process, scratch);
    finish_environment(&environment, plan);
    return environment;
}

static Strings make_arguments(Bytes message, unsigned tag, const char *scratch)
{
    Strings arguments = {0};
    add_values(&arguments, message, tag, scratch);
    (void)list_items(&arguments);
    return arguments;
}

Command command_of_step(Bytes plan, Bytes step, const char *scratch)
{
    return (Command){make_arguments(step, STEP_ARGUMENT, scratch),
                     make_environment(plan, (Bytes){0}, scratch)};
}

Command command_of_process(Bytes plan, Bytes process, const char *scratch)
{
    return (Command){make_arguments(process, PROCESS_ARGUMENT, scratch),
                     make_environment(plan, process, scratch)};
}

Command command_of_session(Bytes plan, Bytes snapshot, Bytes request, const char *scratch)
{
    Command command = {0};
    if (snapshot.size == 0)
        add_planned_variables(&command.environment, plan, message_bytes(plan, PLAN_PROCESS), scratch);
    MESSAGE_FOREACH(variable, snapshot, SNAPSHOT_VARIABLE)
        add_text(&command.environment, "", field_text(variable));
    add_text(&command.environment, "TERM=", message_optional_text(request, OPEN_TERMINAL));
    finish_environment(&command.environment, plan);

    MESSAGE_FOREACH(argument, request, OPEN_ARGUMENT)
        add_text(&command.arguments, "", field_text(argument));
    const char *shell = command_variable(&command, "SHELL");
    if (command.arguments.storage.size == 0)
        add_text(&command.arguments, "", shell && access(shell, X_OK) == 0 ? shell : find_shell());
    (void)list_items(&command.arguments);
    return command;
}

const char *command_variable(const Command *command, const char *name)
{
    size_t length = strlen(name);
    for (char **variable = command->environment.items; *variable; variable++)
        if (strncmp(*variable, name, length) == 0 && (*variable)[length] == '=')
            return *variable + length + 1;
    return NULL;
}

static void strings_clear(Strings *strings)
{
    buffer_clear(&strings->storage);
    free(strings->items);
    strings->items = NULL;
}

void command_clear(Command *command)
{
    strings_clear(&command->arguments);
    strings_clear(&command->environment);
}
