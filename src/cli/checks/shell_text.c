#include "cli/checks/shell_text.h"

#define BLANKS " \t"
#define WORD_ENDS BLANKS "\n;&|<>()"

static void clear_word(void *word)
{
    g_free(((Word *)word)->text);
}

static GArray *words_new(void)
{
    GArray *words = g_array_new(FALSE, FALSE, sizeof(Word));
    g_array_set_clear_func(words, clear_word);
    return words;
}

void simple_command_clear(SimpleCommand *command)
{
    g_clear_pointer(&command->words, g_array_unref);
    g_clear_pointer(&command->inputs, g_array_unref);
}

/* Braces may be a sweep's placeholder, in quotes too. */
static void add_word(GArray *words, const char *text, bool is_literal)
{
    g_array_append_vals(words, &(Word){g_strdup(text), is_literal && !strpbrk(text, "{}")}, 1);
}

void simple_command_of_arguments(char *const *arguments, SimpleCommand *command)
{
    *command = (SimpleCommand){.words = words_new(), .inputs = words_new()};
    for (; *arguments; arguments++)
        add_word(command->words, *arguments, true);
}

static const char *skip_blanks(const char *text)
{
    for (text += strspn(text, BLANKS); g_str_has_prefix(text, "\\\n"); text += strspn(text, BLANKS))
        text += 2;
    return *text == '#' ? strchrnul(text, '\n') : text;
}

/* Each of these takes one piece of a word, and returns what follows it; or NULL to give up. */

static const char *take_expansion(const char *text, GString *word, bool *is_literal)
{
    size_t length = text[1] == '{' ? strcspn(text, "}\"'`(\\") + 1 : 1;
    if (*text == '`' || text[1] == '(' || (length > 1 && text[length - 1] != '}'))
        return NULL;
    *is_literal = false;
    g_string_append_len(word, text, (gssize)length);
    return text + length;
}

static const char *take_escape(const char *text, GString *word)
{
    if (text[1] != '\n')
        g_string_append_c(word, text[1]);
    return text[1] ? text + 2 : NULL;
}

static const char *take_single_quotes(const char *text, GString *word)
{
    const char *end = strchr(text + 1, '\'');
    if (end)
        g_string_append_len(word, text + 1, end - text - 1);
    return end ? end + 1 : NULL;
}

static const char *take_double_quotes(const char *text, GString *word, bool *is_literal)
{
    for (text++; text && *text && *text != '"';) {
        if (*text == '$' || *text == '`')
            text = take_expansion(text, word, is_literal);
        else if (*text == '\\' && strchr("$`\"\\\n", text[1]))
            text = take_escape(text, word);
        else
            g_string_append_c(word, *text++);
    }
    return text && *text ? text + 1 : NULL;
}

static const char *take_piece(const char *text, GString *word, bool *is_literal)
{
    if (*text == '\'')
        return take_single_quotes(text, word);
    if (*text == '"')
        return take_double_quotes(text, word, is_literal);
    if (*text == '\\')
        return take_escape(text, word);
    if (*text == '$' || *text == '`')
        return text[1] == '\'' ? NULL : take_expansion(text, word, is_literal);
    if (strchr("*?[~", *text))
        *is_literal = false;
    g_string_append_c(word, *text);
    return text + 1;
}

static const char *take_word(const char *text, GArray *words)
{
    const char *start = text;
    g_autoptr(GString) word = g_string_new(NULL);
    bool is_literal = true;
    while (text && !strchr(WORD_ENDS, *text))
        text = take_piece(text, word, &is_literal);
    if (!text || text == start)
        return NULL;
    add_word(words, word->str, is_literal);
    return text;
}

/* The length of a redirection's start, such as "2>>" or "&>", if one is here. */
static size_t measure_redirection(const char *text)
{
    size_t number = *text == '&' ? 1 : strspn(text, G_CSET_DIGITS);
    size_t arrows = strspn(text + number, "<>");
    return arrows ? number + arrows + (text[number + arrows] == '&') : 0;
}

static const char *take_redirection(const char *text, SimpleCommand *command)
{
    size_t length = measure_redirection(text);
    g_autofree char *arrows = g_strndup(text, length);
    g_autoptr(GArray) targets = words_new();
    text = strstr(arrows, "<<") ? NULL : take_word(skip_blanks(text + length), targets);
    if (!text)
        return NULL;
    const Word *target = &g_array_index(targets, Word, 0);
    bool is_descriptor = arrows[length - 1] == '&' && g_ascii_isdigit(*target->text);
    if (strchr(arrows, '>'))
        command->writes |= !is_descriptor && !g_str_equal(target->text, "/dev/null");
    else if (!is_descriptor)
        add_word(command->inputs, target->text, target->is_literal);
    return text;
}

/* What follows "|| exit" or "|| exit 1", if that is here. */
static const char *skip_bailout(const char *text)
{
    if (!g_str_has_prefix(text, "||") || !g_str_has_prefix(skip_blanks(text + 2), "exit"))
        return NULL;
    const char *rest = skip_blanks(text + 2) + strlen("exit");
    rest = skip_blanks(rest + strspn(rest, BLANKS G_CSET_DIGITS));
    return strchr(";\n", *rest) ? rest : NULL;
}

/* A || on a later line is another command's, unless a bracket or an operator carries this line on. */
static bool has_fallback(const char *text)
{
    for (char last = '\0'; *text; text++) {
        if (*text == '|' && text[1] == '|' && !skip_bailout(text))
            return true;
        if (*text == '\n' && !(last && strchr("&|\\", last)) && *skip_blanks(text + 1) != ')')
            return false;
        if (strchr("()'\"#{", *text))
            return strstr(text, "||") != NULL;
        if (!g_ascii_isspace(*text))
            last = *text;
    }
    return false;
}

static const char *take_joint(const char *text, SimpleCommand *command)
{
    const char *after_bailout = skip_bailout(text);
    command->may_fail = has_fallback(text);
    command->is_guard = after_bailout || g_str_has_prefix(text, "&&");
    if (after_bailout)
        return after_bailout;
    /* What follows a || or a ) is not simply next, so the cursor stays where no command begins. */
    if (g_str_has_prefix(text, "||") || *text == ')' || !*text)
        return text;
    command->is_apart = !command->is_guard && (*text == '|' || *text == '&');
    return text + (command->is_guard ? 2 : 1);
}

bool shell_text_next(const char **cursor, SimpleCommand *command)
{
    *command = (SimpleCommand){.words = words_new(), .inputs = words_new()};
    const char *text = skip_blanks(*cursor);
    while (*text == '\n' || *text == ';')
        text = skip_blanks(text + 1);
    *cursor = text;
    while (text && (measure_redirection(text) || !strchr(WORD_ENDS, *text))) {
        text = measure_redirection(text) ? take_redirection(text, command) : take_word(text, command->words);
        text = text ? skip_blanks(text) : NULL;
    }
    if (!text || text == *cursor || *text == '(')
        return false;
    *cursor = take_joint(text, command);
    return true;
}
