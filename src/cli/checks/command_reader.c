#include "cli/checks/command_reader.h"

#include <limits.h>

#include "base/glob.h"
#include "cli/checks/starters.h"
#include "spec/sbatch_dialect.h"

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

enum {
    DEPTH_LIMIT = 8, /* of commands that start commands */
};

/* Commands, as their first two words, that make no file in the job's folder and do not leave it. */
static const char *const harmless_commands[] = {
    ": *",
    "true *",
    "echo *",
    "printf *",
    "set *",
    "unset *",
    "ulimit *",
    "umask *",
    "date *",
    "pwd *",
    "hostname *",
    "which *",
    "sleep *",
    "nvidia-smi *",
    "module *",
    "ml *",
    "conda activate",
    "mamba activate",
    "micromamba activate",
    "source activate",
    NULL,
};

/* Scripts that are likewise harmless to `source`. */
static const char *const harmless_scripts[] = {"*/bin/activate", "*/profile.d/*.sh", NULL};

/* Programs and keywords whose arguments need not exist. */
static const char *const makers[] = {"test",    "[",  "[[",  "rm",    "touch", "tee",  "ln", "ls",
                                     "command", "if", "for", "while", "until", "case", NULL};

/* Options whose values are written rather than read. */
static const char *const output_options[] = {"-o",       "*out*",      "*save*",   "*log*",
                                             "*dest*",   "*cache*",    "*result*", "*work*",
                                             "*export*", "*c*p*t*dir", NULL};

static void clear_mention(void *data)
{
    Mention *mention = data;
    g_free(mention->text);
    g_free(mention->folder);
}

void command_reader_init(CommandReader *reader)
{
    *reader = (CommandReader){
        .mentions = g_array_new(FALSE, FALSE, sizeof(Mention)),
        .folder = g_strdup(""),
        .made = g_ptr_array_new_with_free_func(g_free),
    };
    g_array_set_clear_func(reader->mentions, clear_mention);
}

void command_reader_clear(CommandReader *reader)
{
    g_array_unref(reader->mentions);
    g_ptr_array_unref(reader->made);
    g_free(reader->folder);
    g_free(reader->top_variable);
}

/* A new folder has no script in it, but it may be entered, named, or passed through. */
static bool may_be_made(const CommandReader *reader, MentionKind kind, const char *text)
{
    if (reader->made->len > 0 && (kind == MENTION_FOLDER || strstr(text, "..")))
        return true;
    for (guint index = 0; kind == MENTION_ARGUMENT && index < reader->made->len; index++) {
        const char *made = reader->made->pdata[index];
        if (strstr(made, text) || strstr(text, made))
            return true;
    }
    return false;
}

static void mention(CommandReader *reader, MentionKind kind, const char *text, bool is_needed)
{
    if (!*text || strlen(text) >= PATH_MAX || reader->mentions->len == MENTION_LIMIT ||
        may_be_made(reader, kind, text))
        return;
    Mention found = {kind, g_strdup(text), g_strdup(reader->folder), is_needed};
    g_array_append_val(reader->mentions, found);
}

/* Each may be a path, or an option or setting with a path after its =. */
static void mention_arguments(CommandReader *reader, const Word *words, size_t count)
{
    for (const Word *word = words; word < words + count; word++) {
        const char *equals = strchr(word->text, '=');
        const char *before =
            word > words && *word[-1].text == '-' && !strchr(word[-1].text, '=') ? word[-1].text : "";
        g_autofree char *option =
            equals ? g_ascii_strdown(word->text, equals - word->text) : g_ascii_strdown(before, -1);
        if (word->is_literal && (equals || *word->text != '-') && !glob_matches_any(output_options, option))
            mention(reader, MENTION_ARGUMENT, equals ? equals + 1 : word->text, false);
    }
}

static bool is_assignment(const Word *word)
{
    size_t length = strspn(word->text, NAME_CHARACTERS);
    return length > 0 && word->text[length + (word->text[length] == '+')] == '=';
}

/* As an sbatch script's SLURM_SUBMIT_DIR is. */
static void note_assignment(CommandReader *reader, const Word *word)
{
    g_autofree char *variable =
        g_strdup_printf("$%.*s", (int)strspn(word->text, NAME_CHARACTERS), word->text);
    if (g_strcmp0(variable, reader->top_variable) == 0)
        g_clear_pointer(&reader->top_variable, g_free);
    if (!reader->top_variable && !*reader->folder && !word->is_literal &&
        g_str_equal(word->text + strlen(variable) - 1, "=$PWD"))
        reader->top_variable = g_steal_pointer(&variable);
    else if (g_str_equal(variable, "$CDPATH"))
        reader->is_lost = true;
}

/* For a command that only prepares for another. */
static bool must_succeed(const CommandReader *reader, const SimpleCommand *command)
{
    return (command->is_guard || reader->stops_at_error) && !command->may_fail;
}

static void change_folder(CommandReader *reader, const SimpleCommand *command, const Word *words,
                          size_t count)
{
    const Word *target = count == 2 && !command->is_apart ? &words[1] : NULL;
    if (target && !target->is_literal && g_strcmp0(target->text, reader->top_variable) == 0) {
        *reader->folder = '\0';
        return;
    }
    /* The shell takes .. by the text, and the kernel by the links. */
    if (!target || !target->is_literal || strspn(target->text, "-") > 0 || strstr(target->text, "..") ||
        reader->made->len > 0 || strlen(reader->folder) + strlen(target->text) >= PATH_MAX) {
        reader->is_lost = true;
        return;
    }
    mention(reader, MENTION_FOLDER, target->text, must_succeed(reader, command));
    g_autofree char *left = reader->folder;
    reader->folder = g_build_filename(*target->text == '/' ? "" : left, target->text, NULL);
}

/* False if the command is none of those that leave all files as they were. */
static bool follow_harmless(CommandReader *reader, const SimpleCommand *command, const Word *words,
                            size_t count)
{
    const char *name = words[0].text;
    const char *first = count > 1 ? words[1].text : "";
    g_autofree char *start = g_strconcat(name, " ", first, NULL);
    bool is_source = g_str_equal(name, "source") || g_str_equal(name, ".");
    if (g_str_equal(name, "cd")) {
        change_folder(reader, command, words, count);
    } else if (g_str_equal(name, "export")) {
        for (size_t index = 1; index < count; index++)
            note_assignment(reader, &words[index]);
    } else if (g_str_equal(name, "mkdir")) {
        for (size_t index = 1; index < count; index++)
            g_ptr_array_add(reader->made, g_strdup(words[index].text));
    } else if (is_source && glob_matches_any(harmless_scripts, first)) {
        if (words[1].is_literal)
            mention(reader, MENTION_SCRIPT, first, must_succeed(reader, command));
    } else {
        return words[0].is_literal && !strchr(name, ' ') && glob_matches_any(harmless_commands, start);
    }
    return true;
}

static void read_work(CommandReader *reader, const Word *words, size_t count);

static void follow_start(CommandReader *reader, Start start, const Word *words, size_t count)
{
    const Word *rest = words + start.index;
    size_t left = count - start.index;
    if (start.moves)
        return;
    if (start.target == TARGET_COMMAND) {
        read_work(reader, rest, left);
    } else if (start.target == TARGET_SHELL_CODE) {
        command_reader_take_code(reader, start.text);
    } else if (start.target == TARGET_MODULE) {
        mention(reader, MENTION_MODULE, start.text, true);
        follow_start(reader, starter_find_target_of_module(start.text, rest, left), rest, left);
    } else {
        if (start.target != TARGET_UNKNOWN)
            mention(reader, start.target == TARGET_SCRIPT ? MENTION_SCRIPT : MENTION_SHELL_SCRIPT, start.text,
                    true);
        mention_arguments(reader, rest + 1, left - 1);
    }
    /* A launcher's own files, such as its configuration. */
    if (start.index > 1 && start.target != TARGET_SHELL_CODE)
        mention_arguments(reader, words + 1, start.index - 1);
}

static size_t count_assignments(const Word *words, size_t count)
{
    size_t index = 0;
    while (index < count && is_assignment(&words[index]))
        index++;
    return index;
}

static void read_work(CommandReader *reader, const Word *words, size_t count)
{
    size_t skipped = count_assignments(words, count);
    if (skipped == count || reader->depth == DEPTH_LIMIT)
        return;
    const Word *program = &words[skipped];
    if (g_strv_contains(makers, program->text))
        return;
    if (program->is_literal && strchr(program->text, '/'))
        mention(reader, MENTION_PROGRAM, program->text, true);
    reader->depth++;
    follow_start(reader, starter_find_target(program, count - skipped), program, count - skipped);
    reader->depth--;
}

static void read_command(CommandReader *reader, const SimpleCommand *command)
{
    const Word *words = (const void *)command->words->data;
    size_t count = command->words->len;
    size_t assignments = count_assignments(words, count);
    for (size_t index = 0; index < assignments; index++)
        note_assignment(reader, &words[index]);
    if (assignments < count && !follow_harmless(reader, command, words + assignments, count - assignments)) {
        if (!command->may_fail)
            read_work(reader, words, count);
        mention_arguments(reader, (const void *)command->inputs->data, command->inputs->len);
        reader->is_lost = true;
    }
    reader->is_lost |= command->writes || command->is_apart;
}

void command_reader_take_code(CommandReader *reader, const char *code)
{
    /* The brackets that -fc puts around a command. */
    if (code && code[0] == '(' && code[1] != '(')
        code++;
    while (code && !reader->is_lost) {
        const char *start = code + strspn(code, " ");
        if (g_str_has_prefix(start, sbatch_srun_stand_in))
            code = start + strlen(sbatch_srun_stand_in);
        g_auto(SimpleCommand) command = {0};
        if (!shell_text_next(&code, &command)) {
            reader->is_lost = *code != '\0';
            return;
        }
        read_command(reader, &command);
    }
}

void command_reader_take_setup(CommandReader *reader, const char *code)
{
    reader->stops_at_error = true;
    command_reader_take_code(reader, code);
    reader->stops_at_error = false;
}

void command_reader_take_arguments(CommandReader *reader, char *const *arguments)
{
    g_auto(SimpleCommand) command = {0};
    simple_command_of_arguments(arguments, &command);
    if (!reader->is_lost)
        read_work(reader, (const void *)command.words->data, command.words->len);
    reader->is_lost = true;
}
