/* Finds the last word's place in the command line, with the parser and the tables that a run would use. */
#include "cli/completion/offer.h"

#include <string.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/description.h"

void offer_add(Offer *offer, const char *word, const char *note)
{
    if (word && g_str_has_prefix(word, offer->typed) && text_is_printable(word) &&
        !json_object_get(offer->words, word))
        json_object_set_new(offer->words, word, json_string(note ? note : ""));
}

/* With no group, the commands that stand alone and the groups. */
static void offer_commands(Offer *offer, const Command *const *commands, const char *group)
{
    for (; *commands; commands++) {
        g_auto(GStrv) name = g_strsplit((*commands)->name, " ", 2);
        if ((*commands)->hidden)
            continue;
        if (!group)
            offer_add(offer, name[0], name[1] ? NULL : (*commands)->summary);
        else if (g_str_equal(name[0], group))
            offer_add(offer, name[1], (*commands)->summary);
    }
}

static const char *long_name(const Option *option)
{
    const char *name = strstr(option->names, "--");
    return name ? name : option->names;
}

static void offer_flags(Offer *offer, const Command *command)
{
    g_autoptr(Description) description = description_new(command);
    for (const Option *option = (const Option *)description->options->data; option->names; option++)
        offer_add(offer, long_name(option), option->help);
}

/* `placeholder` is what the help calls the value: a kind, or the choices themselves as in "bash|zsh". */
static void offer_value(Offer *offer, Client *client, const Command *command, const char *placeholder)
{
    g_auto(GStrv) choices = g_strsplit(placeholder, "|", -1);
    g_autofree char *qualified = g_strjoin(" ", command->name, placeholder, NULL);
    if (g_strv_length(choices) > 1) {
        for (char **choice = choices; *choice; choice++)
            offer_add(offer, *choice, NULL);
    } else if (!offer_add_values(offer, client, qualified)) {
        (void)offer_add_values(offer, client, placeholder);
    }
}

/* What a usage such as "JOB [--task TASK] [PATH...]" calls the word at this position; NULL if none is taken.
 */
static char *placeholder_at(const char *usage, size_t position)
{
    g_auto(GStrv) parts = g_strsplit(usage, " ", -1);
    for (char **part = parts; *part && !g_str_equal(*part, "|"); part++) {
        const char *start = *part + strspn(*part, "[");
        g_autofree char *name = g_strndup(start, strcspn(start, "]."));
        if (*name == '-')
            part += part[1] && !strchr(start, ']');
        else if (!g_str_equal(name, "FLAGS") && (strstr(start, "...") || position-- == 0))
            return g_steal_pointer(&name);
    }
    return NULL;
}

static bool is_flag(const char *word)
{
    return word[0] == '-';
}

/* Parses the words with a stand-in for the last, if that is a flag's name, which may be unfinished. */
static void offer_argument(Offer *offer, Client *client, const Command *command, char **words)
{
    size_t last = g_strv_length(words) - 1;
    g_auto(GStrv) probed = g_strdupv(words);
    bool is_flag_name = is_flag(words[last]) && !strchr(words[last], '=');
    if (is_flag_name)
        probed[last][0] = '\0';
    g_auto(Arguments) arguments = {0};
    if (!arguments_parse(&arguments, probed, command->options, command->starts_command, NULL))
        return;

    const GArray *flags = arguments.flags;
    const Flag *flag = flags->len ? &g_array_index(flags, Flag, flags->len - 1) : NULL;
    bool is_attached = flag && is_flag(probed[last]) && flag->value == strchr(probed[last], '=') + 1;
    if (arguments.rest && (arguments.rest[1] || !is_flag_name || arguments.rest_follows_dashes)) {
        offer->kind = arguments.rest[1] ? OFFER_FILES : OFFER_COMMAND;
    } else if (flag && (is_attached || flag->value == probed[last])) {
        offer->typed += flag->value - probed[last];
        if (!offer_add_values(offer, client, long_name(flag->option)))
            offer_value(offer, client, command, flag->option->value);
    } else if (is_flag_name) {
        offer_flags(offer, command);
    } else {
        g_autofree char *placeholder = placeholder_at(command->usage, arguments.words->len - 1);
        if (placeholder)
            offer_value(offer, client, command, placeholder);
    }
}

static void offer_foreign_argument(Offer *offer, const Command *command)
{
    if (is_flag(offer->typed) && !strchr(offer->typed, '='))
        offer_flags(offer, command);
    else
        offer->kind = OFFER_FILES;
}

/* Moves past the next word, if it is this one and is finished. */
static bool skip_word(char ***words, const char *word)
{
    bool is_next = (*words)[1] && g_str_equal(**words, word);
    *words += is_next;
    return is_next;
}

void offer_make(Offer *offer, Client *client, char **words)
{
    *offer = (Offer){.typed = words[g_strv_length(words) - 1], .words = json_object()};
    g_autoptr(GPtrArray) all = cli_commands();
    const Command *const *commands = (const Command *const *)all->pdata;
    bool wants_help = skip_word(&words, "help");
    bool is_job_verb = skip_word(&words, "job") || skip_word(&words, "jobs");
    char **arguments = words;
    const Command *command = cli_find_command(commands, &arguments);

    if (command && *arguments && !wants_help) {
        if (command->hand_over)
            offer_foreign_argument(offer, command);
        else
            offer_argument(offer, client, command, arguments);
    } else if (words[1]) {
        if (!words[2])
            offer_commands(offer, commands, words[0]);
    } else if (is_job_verb) {
        offer_commands(offer, cli_sections()->commands, NULL);
    } else {
        offer_commands(offer, commands, NULL);
        offer_add(offer, "help", "Show the commands, or the help of one");
        offer_add(offer, "jobs", NULL);
    }
}

void offer_clear(Offer *offer)
{
    g_clear_pointer(&offer->words, json_decref);
}
