/* Seeded properties of the reader of commands, with bash as the judge of what it claims. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/checks/command_reader.h"
#include "cli/checks/shell_text.h"

#define TEST(name) static void name(void **state G_GNUC_UNUSED)
#define PICK(random, list) ((list)[g_rand_int_range(random, 0, G_N_ELEMENTS(list))])

static char *random_word(GRand *random)
{
    static const char *const pieces[] = {"a", "b.py", " ", "'", "\"", "\\", "$", "`", "*", ";",    "&",
                                         "|", "<",    ">", "(", "#",  "\n", "~", "=", "é", "\xff", "2"};
    GString *word = g_string_new(NULL);
    for (int count = g_rand_int_range(random, 0, 6); count > 0; count--)
        g_string_append(word, PICK(random, pieces));
    return g_string_free(word, FALSE);
}

static void append_quoted(GString *text, const char *word, GRand *random)
{
    g_string_append(text, "''");
    for (; *word; word++) {
        int style = g_rand_int_range(random, 0, 3);
        if (style == 0 && *word != '\n')
            g_string_append_printf(text, "\\%c", *word);
        else if (style == 1 && *word != '\'')
            g_string_append_printf(text, "'%c'", *word);
        else
            g_string_append_printf(text, "\"%s%c\"", strchr("$`\"\\", *word) ? "\\" : "", *word);
    }
}

TEST(any_quoting_gives_the_same_words)
{
    static const char *const gaps[] = {" ", "\t ", " \\\n ", " 2>&1 ", " >/dev/null "};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
        g_autoptr(GString) text = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 1, 6); count > 0; count--) {
            g_ptr_array_add(words, random_word(random));
            append_quoted(text, words->pdata[words->len - 1], random);
            g_string_append(text, PICK(random, gaps));
        }
        const char *cursor = text->str;
        g_auto(SimpleCommand) command = {0};
        assert_true(shell_text_next(&cursor, &command));
        assert_string_equal(cursor, "");
        assert_false(command.writes);
        assert_int_equal(command.words->len, words->len);
        for (guint index = 0; index < words->len; index++) {
            assert_string_equal(g_array_index(command.words, Word, index).text, words->pdata[index]);
            assert_true(g_array_index(command.words, Word, index).is_literal);
        }
    }
}

TEST(any_text_is_read_within_the_limits)
{
    static const char *const pieces[] = {
        "python ", "-m",       "-W",      "torchrun ", "mpirun ",     "--mca ",  "sh -c ", "cd ",
        "env ",    "timeout ", "export ", "source ",   "A=",          "x.py",    " ",      " ",
        "-",       "'",        "\"",      "\\",        "$",           "${",      "}",      "(",
        ")",       "<",        ">",       "&",         "|",           ";",       "\n",     "#",
        "exit",    "mkdir ",   "$PWD",    "/",         "accelerate ", "launch ",
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 30000; round++) {
        g_autoptr(GString) built = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 0, 14); count > 0; count--)
            g_string_append(built, PICK(random, pieces));
        /* Of just its size, so that a sanitizer sees a read past the end. */
        g_autofree char *text = g_strdup(built->str);
        g_auto(CommandReader) reader;
        command_reader_init(&reader);
        command_reader_take_code(&reader, text);
        for (guint index = 0; index < reader.mentions->len; index++) {
            const char *named = g_array_index(reader.mentions, Mention, index).text;
            assert_true(*named && !strpbrk(named, "{}"));
        }
    }

    g_autoptr(GString) long_text = g_string_new("python x.py");
    g_autoptr(GString) deep_text = g_string_new(NULL);
    for (int count = 0; count < 20000; count++) {
        g_string_append(long_text, " word");
        g_string_append(deep_text, "env ");
    }
    g_auto(CommandReader) long_reader;
    command_reader_init(&long_reader);
    command_reader_take_code(&long_reader, long_text->str);
    assert_int_equal(long_reader.mentions->len, MENTION_LIMIT);
    g_auto(CommandReader) deep_reader;
    command_reader_init(&deep_reader);
    command_reader_take_code(&deep_reader, g_string_append(deep_text, "./x")->str);
    for (guint index = 0; index < deep_reader.mentions->len; index++)
        assert_false(g_array_index(deep_reader.mentions, Mention, index).is_needed);
}

static char *random_code(GRand *random)
{
    static const char *const commands[] = {
        "python x.py",
        "python 'x.py'",
        "A=1 python x.py",
        "python $S",
        "python x.py `touch x.py`",
        "cd a",
        "cd a/a",
        "cd \"$TOP\"",
        "TOP=$PWD",
        "TOP=a",
        "export A=b",
        "true",
        "false",
        "echo >x.py",
        "echo 2>&1 >/dev/null",
        "touch x.py",
        "mkdir -p a",
        "exit",
        "[ -e x.py ]",
        "echo '#' \\; \"||\"",
        "(cd a)",
        "set -u",
        "echo # && cd a",
        "A=$(touch x.py)",
    };
    /* The parts of a pipeline race, so the second does nothing. */
    static const char *const joints[] = {" && ", " && ",      "; ",           "\n",
                                         " || ", " | true; ", " || exit 1\n", " &&\n"};
    GString *code = g_string_new(PICK(random, commands));
    for (int count = g_rand_int_range(random, 0, 4); count > 0; count--)
        g_string_append_printf(code, "%s%s", PICK(random, joints), PICK(random, commands));
    return g_string_free(code, FALSE);
}

/* The first script that `python` was given and did not find, as a path from the top. */
static char *first_missing_in_bash(const char *top, const char *code)
{
    static const char stand_in[] =
        "top=$PWD; exec 9>&1 >/dev/null 2>&1\n"
        "python() { [ -e \"$1\" ] || { echo \"${PWD#$top}/$1\" >&9; false; }; }\n"
        "(eval \"$0\"); [ $? != 2 ] || echo unreadable >&9; [ ! -e x.py ] || rm x.py";
    char *output = NULL;
    assert_true(g_spawn_sync(top, (char *[]){"/bin/bash", "-c", (char *)stand_in, (char *)code, NULL}, NULL,
                             0, NULL, NULL, &output, NULL, NULL, NULL));
    output[strcspn(output, "\n")] = '\0';
    return output;
}

TEST(a_script_that_is_called_needed_is_the_one_that_bash_misses)
{
    g_autofree char *top = g_dir_make_tmp("stoker-test-XXXXXX", NULL);
    g_autofree char *loop = g_build_filename(top, "a", NULL);
    assert_int_equal(symlink(".", loop), 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int claims = 0; claims < 300;) {
        g_autofree char *code = random_code(random);
        g_auto(CommandReader) reader;
        command_reader_init(&reader);
        command_reader_take_code(&reader, code);
        for (guint index = 0; index < reader.mentions->len; index++) {
            const Mention *mention = &g_array_index(reader.mentions, Mention, index);
            if (mention->kind != MENTION_SCRIPT || !mention->is_needed)
                continue;
            g_autofree char *claimed = g_build_filename("/", mention->folder, mention->text, NULL);
            g_autofree char *missed = first_missing_in_bash(top, code);
            if (!g_str_equal(claimed, missed) && !g_str_equal(missed, "unreadable"))
                fail_msg("bash missed '%s', not '%s', in: %s", missed, claimed, text_escape(code));
            claims++;
        }
    }
    assert_int_equal(unlink(loop) + rmdir(top), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_quoting_gives_the_same_words),
        cmocka_unit_test(any_text_is_read_within_the_limits),
        cmocka_unit_test(a_script_that_is_called_needed_is_the_one_that_bash_misses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
