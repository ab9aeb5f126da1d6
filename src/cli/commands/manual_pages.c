/* stoker manual-pages, by which the build writes them. Each command or group has a page, beside the program's
 * own; under another tool's name there is one page, of what differs. */
#include <string.h>

#include "cli/cli.h"
#include "cli/description.h"

static const char introduction[] =
    "Stoker runs machine learning jobs on this machine, in containers, on SSH hosts, on Slurm and on\n"
    "Kubernetes. The first command that needs a server starts one, and running jobs do not depend on it.\n"
    "JOB is an id, or a name, which means the newest job of that name.";

static const char closing_sections[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B STOKER_HOME\nWhere jobs, logs and config.yaml are, instead of the two places below.\n"
    ".TP\n.B NO_COLOR\nTurns colour off.\n"
    ".SH FILES\n"
    ".TP\n.I \\(ti/.local/state/stoker\nJobs and their logs.\n"
    ".TP\n.I \\(ti/.config/stoker/config.yaml\nClouds and limits. None is needed.\n"
    ".SH EXIT STATUS\n0 if it was done, 1 if it failed, and 2 if the command line is wrong.\n"
    ".SH SEE ALSO\nThe manual, in\n.I share/doc/stoker\nof the installation.\n";

/* Text that roff takes for text, with `code` in bold. */
static void add_text(GString *page, const char *text)
{
    bool is_code = false;
    for (; *text; text++) {
        if (page->str[page->len - 1] == '\n' && strchr(".'", *text))
            g_string_append(page, "\\&");
        if (*text == '`') {
            is_code = !is_code;
            g_string_append(page, is_code ? "\\fB" : "\\fR");
        } else if (strchr("-\\'~^", *text)) {
            g_string_append_printf(page, *text == '-' ? "\\-" : "\\[u%04X]", (unsigned)*text);
        } else {
            g_string_append_c(page, *text);
        }
    }
}

/* A request, which may be NULL, and a line of text. */
G_GNUC_PRINTF(3, 4) static void add_line(GString *page, const char *request, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (request)
        g_string_append_printf(page, "%s\n", request);
    add_text(page, text);
    g_string_append_c(page, '\n');
}

static GString *page_new(const char *name, const char *summary)
{
    GString *page = g_string_new(NULL);
    g_autofree char *title = g_ascii_strup(name, -1);
    g_string_printf(page, ".TH %s 1 \"\" \"Stoker " STOKER_VERSION "\" \"Stoker's commands\"\n.nh\n.ad l\n",
                    title);
    add_line(page, ".SH NAME", "%s - %s", name, summary);
    return page;
}

static bool page_save(const GString *page, const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.1", folder, name);
    return g_file_set_contents_full(path, page->str, (gssize)page->len, G_FILE_SET_CONTENTS_NONE, 0644,
                                    error);
}

static void add_options(GString *page, const Command *command, const Description *description)
{
    for (const Option *option = (const Option *)description->options->data; option->names; option++) {
        const char *joint = !option->value ? "" : command->hand_over ? "=" : " ";
        add_line(page, ".TP", "`%s`%s%s", option->names, joint, option->value ? option->value : "");
        add_line(page, NULL, "%s", option->help);
    }
}

/* Under headings of its own if it is alone on the page. */
static void add_command(GString *page, const Command *command, bool is_alone)
{
    g_autoptr(Description) description = description_new(command);
    const char *program = g_get_prgname();
    add_line(page, is_alone ? ".SH SYNOPSIS" : ".SS", "`%s %s` %s", program, command->name,
             description->usage);
    if (is_alone)
        g_string_append(page, ".SH DESCRIPTION\n");
    if (!command->hand_over || !description->details)
        add_line(page, NULL, "%s.", command->summary);
    if (description->details)
        add_line(page, command->hand_over ? NULL : ".PP", "%s", description->details);
    if (is_alone && description->options->len)
        g_string_append(page, ".SH OPTIONS\n");
    add_options(page, command, description);
    if (!description->examples)
        return;
    g_string_append(page, is_alone ? ".SH EXAMPLES\n" : ".PP\n");
    g_auto(GStrv) examples = g_strsplit(description->examples, "\n", -1);
    for (char **example = examples; *example; example++)
        add_line(page, example == examples ? NULL : ".br", "$ %s %s", program, *example);
}

static void add_commands(GString *page, const Command *const *commands, const char *prefix)
{
    const char *heading = ".SH COMMANDS\n";
    for (; *commands; commands++) {
        if ((*commands)->hidden || !g_str_has_prefix((*commands)->name, prefix))
            continue;
        g_string_append(page, heading);
        heading = "";
        add_command(page, *commands, false);
    }
}

/* The page of the command, or of its group. */
static char *page_name(const Command *command)
{
    return g_strdup_printf("stoker-%.*s", (int)strcspn(command->name, " "), command->name);
}

static bool write_command(const Command *command, const Command *const *all, const char *folder,
                          GError **error)
{
    const char *space = strchr(command->name, ' ');
    g_autofree char *name = page_name(command);
    g_autofree char *group = space ? g_strndup(command->name, (size_t)(space + 1 - command->name)) : NULL;
    g_autofree char *summary =
        group ? g_strdup_printf("Stoker's %scommands", group) : g_strdup(command->summary);
    g_autoptr(GString) page = page_new(name, g_strdelimit(summary, "`", '"'));
    if (group)
        add_commands(page, all, group);
    else
        add_command(page, command, true);
    add_line(page, ".SH SEE ALSO", "`stoker`(1)");
    return page_save(page, folder, name, error);
}

static void add_section(GString *page, const HelpSection *section)
{
    add_line(page, ".SS", "%s", section->title);
    for (const Command *const *command = section->commands; *command; command++) {
        if ((*command)->hidden)
            continue;
        g_autofree char *name = page_name(*command);
        add_line(page, ".TP", "`%s`", (*command)->name);
        add_line(page, NULL, "%s. See `%s`(1).", (*command)->summary, name);
    }
}

static bool write_overview(const char *folder, GError **error)
{
    g_autoptr(GString) page = page_new("stoker", "Run training jobs");
    add_line(page, ".SH SYNOPSIS", "`stoker` COMMAND [ARGUMENTS]");
    add_line(page, ".br", "`stoker help` [COMMAND]");
    add_line(page, ".br", "`stoker --version`");
    add_line(page, ".SH DESCRIPTION", "%s", introduction);
    g_string_append(page, ".SH COMMANDS\n");
    for (const HelpSection *section = cli_sections(); section->title; section++)
        add_section(page, section);
    g_string_append(page, closing_sections);
    return page_save(page, folder, "stoker", error);
}

static bool write_persona(const Persona *persona, const char *folder, GError **error)
{
    g_autoptr(GString) page = page_new(persona->program, "Stoker, with the habits of the tool of this name");
    add_line(page, ".SH SYNOPSIS", "`%s` COMMAND [ARGUMENTS]", persona->program);
    add_line(page, ".SH DESCRIPTION",
             "`%s` is a link to `stoker`, and has all of its commands. Any below differ.", persona->program);
    add_commands(page, persona->commands, "");
    add_line(page, ".SH SEE ALSO", "`stoker`(1)");
    return page_save(page, folder, persona->program, error);
}

static bool write_pages(Call *call, GError **error)
{
    const char *folder = arguments_word(&call->arguments, 0);
    if (!folder)
        return error_set(error, ERROR_USAGE, "name a folder");
    if (cli_persona())
        return write_persona(cli_persona(), folder, error);
    g_autoptr(GPtrArray) commands = cli_commands();
    const Command *const *all = (const Command *const *)commands->pdata;
    for (const Command *const *command = all; *command; command++) {
        if (!(*command)->hidden && !write_command(*command, all, folder, error))
            return false;
    }
    return write_overview(folder, error);
}

const Command manual_pages_command = {
    .name = "manual-pages",
    .usage = "FOLDER",
    .summary = "Write the manual pages into a folder that exists",
    .examples = "manual-pages man1",
    .options = OPTION_TABLES(common_options),
    .most_words = 1,
    .venue = VENUE_HERE,
    .hidden = true,
    .run = write_pages,
};
