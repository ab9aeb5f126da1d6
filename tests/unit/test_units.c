/* Sizes, times, cores and the quoting of text: examples, and seeded properties. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/text.h"
#include "base/units.h"

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

enum {
    SEED = 20260101,
    ROUNDS = 20000,
};

typedef bool Parser(const char *text, int64_t *ret_number, GError **error);

static void assert_parses(Parser *parse, const char *text, int64_t expected)
{
    g_autoptr(GError) error = NULL;
    int64_t number = -1;
    if (!parse(text, &number, &error))
        fail_msg("%s", error->message);
    assert_int_equal(number, expected);
}

static void assert_refuses(Parser *parse, const char *text, const char *reason)
{
    g_autoptr(GError) error = NULL;
    int64_t number = -1;
    assert_false(parse(text, &number, &error));
    assert_int_equal(number, -1);
    if (!strstr(error->message, reason))
        fail_msg("%s", error->message);
}

/* Frees `text`. */
static void assert_text(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    g_free(text);
}

static char *random_text(GRand *random, const char *alphabet)
{
    GString *text = g_string_new(NULL);
    for (int left = g_rand_int_range(random, 0, 12); left > 0; left--)
        g_string_append_c(text, alphabet[g_rand_int_range(random, 0, (int)strlen(alphabet))]);
    return g_string_free(text, FALSE);
}

TEST(sizes_are_powers_of_1024_and_round_up)
{
    assert_parses(size_parse, "100M", 100 << 20);
    assert_parses(size_parse, "1.5GiB", 3 << 29);
    assert_parses(size_parse, " 2 gb ", INT64_C(2) << 30);
    assert_parses(size_parse, ".5Ki", 512);
    assert_parses(size_parse, "0.1K", 103);
    assert_parses(size_parse, "0.00000000000000000000000000001T", 1);
    assert_parses(size_parse, "1024T", INT64_C(1) << 50);
    assert_refuses(size_parse, "100", "has no unit");
    assert_refuses(size_parse, "0G", "above 0");
    assert_refuses(size_parse, "1025T", "limit");
    assert_refuses(size_parse, "99999999999999999999999999B", "limit");
    for (const char **text = (const char *[]){"", "G", "-1G", "1,5G", "1e3M", "1X", "1GG", "1iB", NULL};
         *text; text++)
        assert_refuses(size_parse, *text, "is not a size");
}

TEST(times_need_units_or_a_whole_clock)
{
    assert_parses(duration_parse, "90s", 90000);
    assert_parses(duration_parse, "1h 30m", 5400000);
    assert_parses(duration_parse, "0.0001s", 1);
    assert_parses(duration_parse, "0s", 0);
    assert_parses(duration_parse, "12:00:00", 43200000);
    assert_parses(duration_parse, "48:00:00", 172800000);
    assert_parses(duration_parse, "1-02:03:04", 93784000);
    assert_refuses(duration_parse, "600", "has no unit");
    assert_refuses(duration_parse, "10:00", "ambiguous");
    assert_refuses(duration_parse, "3651d", "limit");
    for (const char **text =
             (const char *[]){"", "-1s", "1h30", "30m1h", "5ms", "1:60:00", "1-24:00:00", "1:2:3:4", NULL};
         *text; text++)
        assert_refuses(duration_parse, *text, "is not a time");
}

TEST(cores_are_exact_to_a_thousandth)
{
    assert_parses(cores_parse, "8", 8000);
    assert_parses(cores_parse, "0", 0);
    assert_parses(cores_parse, "0.07", 70);
    assert_parses(cores_parse, "0.0001", 1);
    assert_refuses(cores_parse, "500m", "0.5");
    assert_refuses(cores_parse, "nan", "not a number");
    assert_refuses(cores_parse, "1000001", "limit");
}

TEST(descriptions_are_rounded)
{
    assert_text(size_describe(0), "0B");
    assert_text(size_describe(12900000), "12.3M");
    assert_text(size_describe((1 << 20) - 1), "1M");
    assert_text(duration_describe(41), "0.04s");
    assert_text(duration_describe(59999), "1m");
    assert_text(duration_describe(192400), "3m12s");
    assert_text(duration_describe(187500000), "2d4h");
    assert_text(time_format(1700000000123456), "2023-11-14T22:13:20.123Z");
}

TEST(formatted_values_parse_back)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < ROUNDS; round++) {
        int64_t number = g_rand_int_range(random, 1, 1 << g_rand_int_range(random, 1, 29));
        int64_t bytes = number << g_rand_int_range(random, 0, 22);
        int64_t milliseconds = number * (round % 2 ? 1 : 1000);
        g_autofree char *size = size_format(bytes);
        g_autofree char *duration = duration_format(milliseconds);
        g_autofree char *cores = cores_format(number);
        assert_parses(size_parse, size, bytes);
        assert_parses(duration_parse, duration, milliseconds);
        assert_parses(cores_parse, cores, number);
    }
}

TEST(any_text_gives_a_value_or_a_printable_error)
{
    Parser *const parsers[] = {size_parse, duration_parse, cores_parse};
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (size_t round = 0; round < 3 * ROUNDS; round++) {
        g_autofree char *text = random_text(random, "00119999.:- dhmsTiB\x1b\xff");
        g_autoptr(GError) error = NULL;
        int64_t number = -1;
        if (parsers[round % G_N_ELEMENTS(parsers)](text, &number, &error))
            assert_in_range(number, 0, INT64_C(1) << 50);
        else
            assert_true(text_is_printable(error->message));
    }
}

TEST(escaped_text_cannot_act_on_a_terminal)
{
    assert_text(text_escape("训练 a\\b"), "训练 a\\b");
    assert_text(text_escape("a\n\x1b[2J\xff\xc2\x9b"), "a\\n\\x1b[2J\\xff\\xc2\\x9b");
    assert_text(text_shorten("一二三四五六", 5), "一二...");
    assert_text(text_shorten("一二三四五", 5), "一二三四五");
}

TEST(arguments_split_without_expansion_or_comments)
{
    g_auto(GStrv) words = text_split_arguments(" #1 $HOME\\ * '' \\\n \"a\\\"\\b\"'\\'");
    assert_text(g_strjoinv("|", words), "#1|$HOME *||a\"\\b\\");
    assert_null(text_split_arguments("it's"));
    assert_text(text_join_arguments((const char *[]){"A=b", "--lr=0.1", "a b", "", "~", NULL}),
                "'A=b' --lr=0.1 'a b' '' '~'");
}

TEST(joined_arguments_split_back)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < ROUNDS; round++) {
        g_auto(GStrv) words = g_new0(char *, 4);
        for (int index = 0; index < round % 4; index++)
            words[index] = random_text(random, "ab= \n\t'\"\\$`#*\xc3\xa9\xff");
        g_autofree char *line = text_join_arguments((const char *const *)words);
        g_auto(GStrv) again = text_split_arguments(line);
        assert_true(g_strv_equal((const char *const *)words, (const char *const *)again));
    }
}

TEST(only_a_close_word_is_suggested)
{
    const char *const candidates[] = {"name", "memory", "timeout", "run", "env", NULL};
    assert_string_equal(text_nearest("nmae", candidates), "name");
    assert_string_equal(text_nearest("mem", candidates), "memory");
    assert_string_equal(text_nearest("TIME_OUT", candidates), "timeout");
    assert_string_equal(text_nearest("environment", candidates), "env");
    assert_null(text_nearest("colour", candidates));
    assert_null(text_nearest("", candidates));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_powers_of_1024_and_round_up),
        cmocka_unit_test(times_need_units_or_a_whole_clock),
        cmocka_unit_test(cores_are_exact_to_a_thousandth),
        cmocka_unit_test(descriptions_are_rounded),
        cmocka_unit_test(formatted_values_parse_back),
        cmocka_unit_test(any_text_gives_a_value_or_a_printable_error),
        cmocka_unit_test(escaped_text_cannot_act_on_a_terminal),
        cmocka_unit_test(arguments_split_without_expansion_or_comments),
        cmocka_unit_test(joined_arguments_split_back),
        cmocka_unit_test(only_a_close_word_is_suggested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
