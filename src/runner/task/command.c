#include "runner/task/command.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/task/snapshot.h"
#include "wire/compare.h"
#include "wire/message.h"
#include "wire/plan.h"
#include "wire/session.h"

static void add_value(Strings *strings, Bytes value, const Facts *facts)
{
    value_expand(&strings->storage, value, facts);
    buffer_append(&strings->storage, "", 1);
}

static void add_values(Strings *strings, Bytes message, unsigned tag, const Facts *facts)
{
    MESSAGE_FOREACH(value, message, tag)
        add_value(strings, value, facts);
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
    return (*left == '=' ? 0 : *left) - (*right == '=' ? 0 : *right);
}

/* By name, then by place in the storage. */
static int compare_variables(const void *left_item, const void *right_item)
{
    const char *left = *(char *const *)left_item;
    const char *right = *(char *const *)right_item;
    int order = compare_names(left, right);
    return order != 0 ? order : COMPARE(left, right);
}

static void keep_last_of_each_name(char **variables, size_t count)
{
    qsort(variables, count, sizeof *variables, compare_variables);
    size_t kept = 0;
    for (size_t index = 0; index < count; index++) {
        bool is_last = index + 1 == count || compare_names(variables[index], variables[index + 1]) != 0;
        if (is_last && strchr(variables[index], '='))
            variables[kept++] = variables[index];
    }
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

static bool process_has_variable(Bytes process, Bytes value)
{
    MESSAGE_FOREACH(own, process, PROCESS_VARIABLE)
        if (own.size == value.size && memcmp(own.data, value.data, own.size) == 0)
            return true;
    return false;
}

/* The snapshot began as the first process's variables, and what the set-up made of those holds for all. */
static void add_variables_after_setup(Strings *environment, Bytes plan, Bytes snapshot, Bytes process,
                                      const Facts *facts)
{
    MESSAGE_FOREACH(variable, snapshot, SNAPSHOT_VARIABLE)
        add_text(environment, "", field_text(variable));
    Bytes first = message_bytes(plan, PLAN_PROCESS);
    MESSAGE_FOREACH(value, process, PROCESS_VARIABLE)
        if (!process_has_variable(first, value))
            add_value(environment, value, facts);
}

static void add_variables(Strings *environment, Bytes plan, Bytes snapshot, Bytes process, const Facts *facts)
{
    if (snapshot.size > 0) {
        add_variables_after_setup(environment, plan, snapshot, process, facts);
        return;
    }
    if (message_number(plan, PLAN_KEEP_ENVIRONMENT))
        add_own_environment(environment);
    add_values(environment, plan, PLAN_VARIABLE, facts);
    add_values(environment, process, PROCESS_VARIABLE, facts);
}

static void finish_environment(Strings *environment, Bytes plan)
{
    add_text(environment, PLAN_TOKEN_VARIABLE "=", message_text(plan, PLAN_TOKEN));
    size_t count = list_items(environment);
    keep_last_of_each_name(environment->items, count);
}

static Strings make_environment(Bytes plan, Bytes snapshot, Bytes process, const Facts *facts)
{
    Strings environment = {0};
    add_variables(&environment, plan, snapshot, process, facts);
    finish_environment(&environment, plan);
    return environment;
}

static Strings make_arguments(Bytes message, unsigned tag, const Facts *facts)
{
    Strings arguments = {0};
    add_values(&arguments, message, tag, facts);
    (void)list_items(&arguments);
    return arguments;
}

Command command_of_step(Bytes plan, Bytes step, const Facts *facts)
{
    return (Command){make_arguments(step, STEP_ARGUMENT, facts),
                     make_environment(plan, (Bytes){0}, (Bytes){0}, facts)};
}

Command command_of_process(Bytes plan, Bytes snapshot, Bytes process, const Facts *facts)
{
    return (Command){make_arguments(process, PROCESS_ARGUMENT, facts),
                     make_environment(plan, snapshot, process, facts)};
}

Command command_of_session(Bytes plan, Bytes snapshot, Bytes request, const Facts *facts)
{
    Command command = {0};
    add_variables(&command.environment, plan, snapshot, message_bytes(plan, PLAN_PROCESS), facts);
    add_text(&command.environment, "TERM=", message_optional_text(request, OPEN_TERMINAL));
    finish_environment(&command.environment, plan);

    const char *code = message_optional_text(request, OPEN_SHELL_CODE);
    if (code) {
        add_text(&command.arguments, "", find_shell());
        add_text(&command.arguments, "", "-c");
        add_text(&command.arguments, "", code);
    }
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
