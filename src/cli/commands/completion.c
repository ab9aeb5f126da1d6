/* stoker completion. It prints a shell's script, which calls it again with --line for each Tab. */
#include <stdio.h>
#include <string.h>

#include "base/embedded.h"
#include "base/text.h"
#include "cli/completion/offer.h"

static const Option options[] = {
    {.names = "--line", .value = "TEXT"},
    {0},
};

static const char *const kind_names[] = {
    [OFFER_WORDS] = "words",
    [OFFER_FILES] = "files",
    [OFFER_FOLDERS] = "folders",
    [OFFER_COMMAND] = "command",
};

/* A command line up to the cursor. */
typedef struct Line {
    char **words; /* without their quotes; the last may be empty */
    char quote;   /* that is still open, or 0 */
    bool ends_in_escape;
} Line;

/* One more character shows where the line stands: it ends the last word, or is the first of a new one. */
static void read_line(Line *line, const char *text)
{
    static const char quotes[] = {0, '\'', '"'};
    for (size_t index = 0; index < sizeof quotes && !line->words; index++) {
        g_autofree char *closed = g_strdup_printf("%s$%.1s", text, &quotes[index]);
        line->words = text_split_arguments(closed);
        line->quote = quotes[index];
    }
    if (line->words) {
        char *last = line->words[g_strv_length(line->words) - 1];
        last[strlen(last) - 1] = '\0';
    }
    for (; *text && line->quote != '\''; text++)
        line->ends_in_escape = *text == '\\' && !line->ends_in_escape;
}

/* bash inserts it as it is, so it is quoted to suit the place. */
static void print_for_bash(const Line *line, const char *rest)
{
    const char *special = line->quote ? "\"$`\\!" : " !\"#$&'()*;<>?[\\]^`{|}~";
    for (const char *next = rest; *next; next++) {
        bool is_escaped = next == rest && line->ends_in_escape;
        if (line->quote == '\'' && *next == '\'')
            fputs("'\\''", stdout);
        else if (line->quote == '"' && *next == '!')
            fputs("\"\\!\"", stdout);
        else if (line->quote != '\'' && !is_escaped && strchr(special, *next))
            printf("\\%c", *next);
        else
            putchar(*next);
    }
    /* bash closes the quote, unless the word ends with one. */
    char last = *rest ? rest[strlen(rest) - 1] : '\0';
    if (line->quote && (last == line->quote || (line->quote == '"' && last == '!')))
        putchar(line->quote);
    putchar('\n');
}

/* As _describe takes it. */
static void print_for_zsh(const char *word, const char *note)
{
    for (; *word; word++)
        printf("%s%c", strchr(":\\", *word) ? "\\" : "", *word);
    g_autofree char *shown = text_escape(note);
    printf("%s%s\n", *note ? ":" : "", shown);
}

static void print_offer(Call *call, const char *shell, const char *text)
{
    Line line = {0};
    read_line(&line, text);
    g_auto(GStrv) words = line.words;
    if (!words || !words[1])
        return;
    g_auto(Offer) offer = {0};
    offer_make(&offer, call->client, words + 1);
    puts(kind_names[offer.kind]);
    const char *word;
    const json_t *note;
    json_object_foreach(offer.words, word, note) {
        if (g_str_equal(shell, "bash"))
            print_for_bash(&line, word + strlen(offer.typed));
        else
            print_for_zsh(word, json_string_value(note));
    }
}

static void print_script(const char *text)
{
    g_autoptr(GString) script = g_string_new(g_str_has_prefix(text, "#!") ? strchr(text, '\n') + 1 : text);
    g_string_replace(script, "@PROGRAM@", g_get_prgname(), 0);
    fputs(script->str, stdout);
}

static bool complete(Call *call, GError **error)
{
    const char *shell = arguments_word(&call->arguments, 0);
    const EmbeddedFile *script = completion_files;
    while (script->name && g_strcmp0(script->name, shell) != 0)
        script++;
    if (!script->name)
        return error_set(error, ERROR_USAGE, "name the shell: bash or zsh");
    if (arguments_have(&call->arguments, "--line"))
        print_offer(call, shell, arguments_value(&call->arguments, "--line"));
    else
        print_script(script->text);
    return true;
}

const Command completion_command = {
    .name = "completion",
    .usage = "bash|zsh",
    .summary = "Print the script by which a shell completes commands, flags and jobs",
    .details =
        "An installed Stoker has it in place. Otherwise add `source <(stoker completion bash)` to ~/.bashrc,\n"
        "or the same with zsh to ~/.zshrc, after compinit.",
    .examples = "completion bash",
    .options = OPTION_TABLES(options, common_options),
    .most_words = 1,
    .run = complete,
};
