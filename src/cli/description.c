#include "cli/description.h"

#include <string.h>

#include "base/home.h"
#include "cli/help.h"

static void copy_table(Description *description, const Command *command)
{
    description->usage = command->usage;
    description->details = command->details;
    description->examples = command->examples;
    for (const Option *const *table = command->options; *table; table++) {
        for (const Option *option = *table; option->names; option++) {
            if (help_shows_option(command->options, option))
                g_array_append_val(description->options, *option);
        }
    }
}

static const char *keep(Description *description, const char *text)
{
    return g_string_chunk_insert(description->texts, text);
}

/* After a title, lines such as "  --seed=1   Of initial values". The default takes the place of a value. */
static void read_options(Description *description, const char *paragraph)
{
    g_auto(GStrv) lines = g_strsplit(paragraph, "\n", -1);
    for (char **line = lines + 1; *line; line++) {
        g_auto(GStrv) columns = g_strsplit(g_strchug(*line), " ", 2);
        if (g_strv_length(columns) < 2 || columns[0][0] != '-')
            continue;
        g_auto(GStrv) sides = g_strsplit(columns[0], "=", 2);
        Option option = {.names = keep(description, sides[0]),
                         .value = sides[1] ? keep(description, sides[1]) : NULL,
                         .help = keep(description, g_strchug(columns[1]))};
        g_array_append_val(description->options, option);
    }
}

static void read_paragraph(Description *description, const Command *command, const char *paragraph)
{
    g_autofree char *usage_start = g_strdup_printf("Usage: stoker %s ", command->name);
    if (g_str_has_prefix(paragraph, usage_start)) {
        description->usage = keep(description, paragraph + strlen(usage_start));
    } else if (g_str_has_prefix(paragraph, "Flags")) {
        read_options(description, paragraph);
    } else if (g_str_has_prefix(paragraph, "Example")) {
        g_auto(GStrv) lines = g_strsplit(paragraph, "\n  stoker ", -1);
        g_autofree char *examples = g_strjoinv("\n", lines + 1);
        description->examples = keep(description, examples);
    } else {
        const char *before = description->details;
        g_autofree char *details =
            before ? g_strconcat(before, "\n\n", paragraph, NULL) : g_strdup(paragraph);
        description->details = keep(description, details);
    }
}

/* The other program is optional, and without it there is nothing to say. */
static void read_help(Description *description, const Command *command)
{
    const char *argv[] = {program_path(), command->name, "--help", NULL};
    g_autofree char *help = NULL;
    description->usage = "";
    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &help, NULL, NULL,
                      NULL))
        return;
    g_auto(GStrv) paragraphs = g_strsplit(g_strchomp(help), "\n\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++)
        read_paragraph(description, command, *paragraph);
}

Description *description_new(const Command *command)
{
    Description *description = g_new0(Description, 1);
    description->options = g_array_new(TRUE, TRUE, sizeof(Option));
    description->texts = g_string_chunk_new(1024);
    if (command->hand_over)
        read_help(description, command);
    else
        copy_table(description, command);
    return description;
}

void description_free(Description *description)
{
    if (!description)
        return;
    g_array_unref(description->options);
    g_string_chunk_free(description->texts);
    g_free(description);
}
