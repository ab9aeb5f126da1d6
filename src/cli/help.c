#include "cli/help.h"

#include <string.h>

#include "cli/table.h"

#define INDENT "  "

static void print_title(FILE *stream, const char *title)
{
    print_styled(stream, STYLE_BOLD, title);
    fputs(":\n", stream);
}

/* Each line of `examples` is a command line without the program's name. */
static void print_examples(FILE *stream, const char *examples)
{
    g_auto(GStrv) lines = g_strsplit(examples, "\n", -1);
    print_title(stream, lines[1] ? "Examples" : "Example");
    for (char **line = lines; *line; line++)
        fprintf(stream, INDENT "%s %s\n", g_get_prgname(), *line);
}

void help_print_section(FILE *stream, const HelpSection *section)
{
    g_autoptr(Table) table = table_new();
    for (const Command *const *command = section->commands; *command; command++) {
        if ((*command)->hidden)
            continue;
        table_add(table, STYLE_PLAIN, INDENT "%-16s", (*command)->name);
        table_add(table, STYLE_PLAIN, "%s", (*command)->summary);
        table_end_row(table);
    }
    print_title(stream, section->title);
    table_print(table, stream);
}

void help_print_overview(FILE *stream, const HelpSection *sections)
{
    const char *program = g_get_prgname();
    fprintf(stream, "Stoker runs training jobs.\n\nUsage: %s COMMAND [ARGUMENTS]\n\n", program);
    for (; sections->title; sections++) {
        help_print_section(stream, sections);
        fputc('\n', stream);
    }
    print_examples(stream, "run python train.py --lr 0.1\n"
                           "submit -n linear -m trainer.task -u ./project -c 0.5 -M 100M\n"
                           "logs linear -f");
    fprintf(stream, "\n`%s help COMMAND` says more, and `%s --version` prints the version.\n", program,
            program);
}

/* Whether an earlier table has taken the option's first name. */
static bool is_replaced(const Option *const *tables, const Option *option)
{
    g_autofree char *name = g_strndup(option->names, strcspn(option->names, ","));
    for (; *tables; tables++) {
        for (const Option *other = *tables; other->names; other++) {
            if (option_is(other, name))
                return other != option;
        }
    }
    return false;
}

bool help_shows_option(const Option *const *tables, const Option *option)
{
    return option->help && !is_replaced(tables, option);
}

static void print_options(const Option *const *tables)
{
    g_autoptr(Table) table = table_new();
    for (const Option *const *options = tables; *options; options++) {
        for (const Option *option = *options; option->names; option++) {
            if (!help_shows_option(tables, option))
                continue;
            const char *no_short_name = g_str_has_prefix(option->names, "--") ? "    " : "";
            table_add(table, STYLE_PLAIN, INDENT "%s%s %s", no_short_name, option->names,
                      option->value ? option->value : "");
            table_add(table, STYLE_PLAIN, "%s", option->help);
            table_end_row(table);
        }
    }
    print_title(stdout, "Flags");
    table_print(table, stdout);
}

void help_print_command(const Command *command)
{
    printf("Usage: %s %s %s\n\n%s.\n\n", g_get_prgname(), command->name, command->usage, command->summary);
    if (command->details)
        printf("%s\n\n", command->details);
    print_options(command->options);
    putchar('\n');
    print_examples(stdout, command->examples);
}
