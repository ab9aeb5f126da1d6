#include "spec/sbatch_script.h"

#include "base/files.h"
#include "base/text.h"
#include "spec/document.h"

#define DIRECTIVE "#SBATCH"
#define LETTERS_WITHOUT_VALUE "HOQWkhsvV"

static const char *const short_options[128] = {
    ['A'] = "account",       ['B'] = "extra-node-info",
    ['C'] = "constraint",    ['D'] = "chdir",
    ['F'] = "nodefile",      ['G'] = "gpus",
    ['H'] = "hold",          ['J'] = "job-name",
    ['L'] = "licenses",      ['M'] = "clusters",
    ['N'] = "nodes",         ['O'] = "overcommit",
    ['Q'] = "quiet",         ['S'] = "core-spec",
    ['V'] = "version",       ['W'] = "wait",
    ['a'] = "array",         ['b'] = "begin",
    ['c'] = "cpus-per-task", ['d'] = "dependency",
    ['e'] = "error",         ['h'] = "help",
    ['i'] = "input",         ['k'] = "no-kill",
    ['m'] = "distribution",  ['n'] = "ntasks",
    ['o'] = "output",        ['p'] = "partition",
    ['q'] = "qos",           ['s'] = "oversubscribe",
    ['t'] = "time",          ['v'] = "verbose",
    ['w'] = "nodelist",      ['x'] = "exclude",
};

static void option_free(void *data)
{
    SbatchOption *option = data;
    g_free(option->name);
    g_free(option->value);
    g_free(option);
}

void sbatch_script_free(SbatchScript *script)
{
    if (!script)
        return;
    g_free(script->source);
    g_free(script->text);
    g_free(script->interpreter);
    g_ptr_array_unref(script->options);
    g_ptr_array_unref(script->warnings);
    g_free(script);
}

void sbatch_script_warn(SbatchScript *script, size_t line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(script->warnings, g_strdup_printf("%s:%zu: %s", script->source, line, message));
}

static char *read_text(const char *path, const char *content, GError **error)
{
    g_autoptr(GString) bytes = content ? g_string_new(content) : file_read(path, DOCUMENT_SIZE_LIMIT, error);
    if (!bytes)
        return NULL;
    g_autoptr(GString) text = text_decode(bytes->str, bytes->len);
    if (!text || strlen(text->str) != text->len) {
        g_autofree char *shown = text_escape(path);
        error_set(error, ERROR_INVALID, "%s: this is not text; save the script as UTF-8", shown);
        return NULL;
    }
    g_string_replace(text, "\r\n", "\n", 0);
    if (!strchr(text->str, '\n'))
        g_string_replace(text, "\r", "\n", 0);
    return g_strdup(text->str);
}

static bool is_command(const char *line)
{
    char first = line[strspn(line, " \t")];
    return first != '#' && first != '\n' && first != '\0';
}

static bool is_directive(const char *line)
{
    return g_str_has_prefix(line, DIRECTIVE);
}

/* As sbatch does, at the first # that is neither quoted nor escaped. */
static void cut_comment(char *text)
{
    for (char quote = '\0'; *text; text++) {
        if (*text == '\\' && text[1])
            text++;
        else if (*text == quote)
            quote = '\0';
        else if (!quote && (*text == '"' || *text == '\''))
            quote = *text;
        else if (!quote && *text == '#')
            break;
    }
    *text = '\0';
}

/* Takes one option from the words, and moves past it. */
static bool take_option(char ***words, SbatchOption *option)
{
    const char *word = *(*words)++;
    unsigned char letter = word[0] == '-' ? (unsigned char)word[1] : 0;
    const char *attached = NULL;
    if (letter == '-' && g_ascii_isalpha(word[2])) {
        option->name = g_strndup(word + 2, strcspn(word + 2, "="));
        attached = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
    } else if (letter < G_N_ELEMENTS(short_options) && short_options[letter]) {
        option->name = g_strdup(short_options[letter]);
        if (strchr(LETTERS_WITHOUT_VALUE, letter))
            return word[2] == '\0';
        attached = word[2] ? word + 2 : NULL;
    } else {
        return false;
    }
    if (!attached && **words && ***words != '-')
        attached = *(*words)++;
    option->value = g_strdup(attached);
    return text_is_printable(option->name) && g_str_is_ascii(option->name);
}

static bool read_directive(SbatchScript *script, char *text, size_t line, GError **error)
{
    cut_comment(text);
    g_auto(GStrv) words = text_split_arguments(text);
    if (!words)
        return error_set(error, ERROR_INVALID, "%s:%zu: a quote is not closed; close it", script->source,
                         line);
    for (char **rest = words; *rest;) {
        const char *word = *rest;
        if (g_str_equal(word, "hetjob") || g_str_equal(word, "packjob"))
            return error_set(error, ERROR_INVALID,
                             "%s:%zu: a script cannot be heterogeneous; write a job file with `roles`",
                             script->source, line);
        SbatchOption *option = g_new0(SbatchOption, 1);
        option->line = line;
        g_ptr_array_add(script->options, option);
        if (take_option(&rest, option))
            continue;
        g_autofree char *shown = text_excerpt(word);
        const char *advice = lookalike_advice(word);
        return error_set(error, ERROR_INVALID, "%s:%zu: '%s' is not an option of sbatch; %s", script->source,
                         line, shown,
                         advice ? advice : "write --name=value, with plain hyphens and no spaces");
    }
    return true;
}

static bool read_lines(SbatchScript *script, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(script->text, "\n", -1);
    bool in_header = true;
    for (size_t index = 0; lines[index]; index++) {
        char *line = lines[index];
        in_header = in_header && !is_command(line);
        if (in_header && lines[index + 1]) {
            script->header_size += strlen(line) + 1;
            script->header_lines++;
        }
        if (index == 0 && g_str_has_prefix(line, "#!")) {
            script->interpreter = g_strstrip(g_strdup(line + 2));
        } else if (in_header && is_directive(line)) {
            if (!read_directive(script, line + strlen(DIRECTIVE), index + 1, error))
                return false;
        } else if (is_directive(g_strchug(line))) {
            sbatch_script_warn(script, index + 1, "this line is ignored, as by sbatch, since it %s",
                               in_header ? "is indented" : "follows a command");
        }
    }
    return !in_header ||
           error_set(error, ERROR_INVALID, "%s: the script has no command; add one", script->source);
}

SbatchScript *sbatch_script_read(const char *path, const char *content, GError **error)
{
    g_autoptr(SbatchScript) script = g_new(SbatchScript, 1);
    *script = (SbatchScript){
        .source = text_escape(path),
        .text = read_text(path, content, error),
        .options = g_ptr_array_new_with_free_func(option_free),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    return script->text && read_lines(script, error) ? g_steal_pointer(&script) : NULL;
}

bool is_sbatch_script(const char *path, const char *content)
{
    if (g_str_has_suffix(path, ".sbatch") || g_str_has_suffix(path, ".slurm"))
        return true;
    /* A pipe can be read only once. */
    g_autofree char *text =
        content || g_file_test(path, G_FILE_TEST_IS_REGULAR) ? read_text(path, content, NULL) : NULL;
    const char *line = text;
    while (line && !is_command(line) && !is_directive(line)) {
        line = strchr(line, '\n');
        line = line ? line + 1 : NULL;
    }
    return line && is_directive(line);
}
