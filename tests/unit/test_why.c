/* Whatever a log holds, its examination ends with a known category and short, printable text. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/failure_kinds.h"
#include "base/text.h"
#include "why/examination.h"
#include "why/transcript.h"

enum {
    SEED = 7,
    ROUNDS = 400,
    EVIDENCE_LINE_LIMIT = 20,
};

/* Chance alone would never spell these. */
static const char *const fragments[] = {
    "Traceback (most recent call last):\n",
    "  File \"train.py\", line 3, in <module>\n",
    "  File \"\", line ",
    "ValueError: ",
    "ModuleNotFoundError: No module named '",
    "RuntimeError: CUDA out of memory",
    "The above exception was the direct cause of the following exception:\n",
    "Exception ignored in: \n",
    "Connection reset by peer\n",
    "failed (exitcode: 1) local_rank: 0\n",
    ": No such file or directory",
    "  what():  ",
    "[rank1]: ",
    "    | ",
    "step 7",
    "{line}",
    "\033[31m",
    "\033[",
    "\xe2\x94",
    "\r",
    "\n",
    "\n",
};

static void add_random_text(GRand *random, GString *log)
{
    int kind = g_rand_int_range(random, 0, 40);
    if (kind >= 8) {
        g_string_append(log, fragments[g_rand_int_range(random, 0, G_N_ELEMENTS(fragments))]);
        return;
    }
    for (int count = g_rand_int_range(random, 0, kind == 0 ? 3000 : 20); count > 0; count--)
        g_string_append_c(log, (char)g_rand_int_range(random, kind == 0 ? ' ' : 0, 256));
}

static GString *make_log(GRand *random)
{
    GString *log = g_string_new(NULL);
    for (int count = g_rand_int_range(random, 0, 60); count > 0; count--)
        add_random_text(random, log);
    return log;
}

/* The log arrives in pieces of any size, spread over the first `streams`. */
static json_t *examine(GRand *random, const GString *log, int streams, int64_t exit_code)
{
    g_autoptr(Transcript) transcript = transcript_new();
    for (size_t offset = 0, size = 0; offset < log->len; offset += size) {
        size = (size_t)g_rand_int_range(random, 1, 200);
        size = MIN(size, log->len - offset);
        transcript_add(transcript, (size_t)g_rand_int_range(random, 0, streams),
                       (Bytes){(const uint8_t *)log->str + offset, size});
    }
    g_autoptr(GPtrArray) lines = transcript_lines(transcript);
    return examine_log(lines, NULL, exit_code);
}

static void assert_printable_lines(const json_t *result, const char *key, size_t limit)
{
    g_autofree char *text = json_get_bytes(result, key);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    assert_in_range(g_strv_length(lines), 0, limit);
    for (char **line = lines; *line; line++) {
        assert_true(text_is_printable(*line));
        assert_in_range(g_utf8_strlen(*line, -1), 0, 800);
    }
}

static void any_bytes_give_a_sound_result(void **state G_GNUC_UNUSED)
{
    static const int64_t exit_codes[] = {1, 1, 1, 2, 134, 135, 137, 159, 255};
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    int explained = 0;
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) log = make_log(random);
        g_autoptr(json_t) result = examine(random, log, 1 + round % (TRANSCRIPT_STREAM_COUNT + 1),
                                           exit_codes[round % G_N_ELEMENTS(exit_codes)]);
        const char *category = json_get_text(result, "category");
        assert_true(!category || g_strv_contains(failure_categories, category));
        assert_printable_lines(result, "finding", 1);
        assert_printable_lines(result, "advice", 1);
        assert_printable_lines(result, "evidence", EVIDENCE_LINE_LIMIT);
        explained += category && !g_str_equal(category, "unknown");
    }
    assert_true(explained > ROUNDS / 4);
}

static void no_earlier_bytes_hide_the_last_traceback(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) log = make_log(random);
        g_string_append(
            log, "\nstarting\nTraceback (most recent call last):\n  File \"train.py\", line 1, in <module>\n"
                 "OSError: [Errno 28] No space left on device\n");
        g_autoptr(json_t) result = examine(random, log, 1, 1);
        assert_string_equal(json_get_text(result, "category"), "disk-full");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_give_a_sound_result),
        cmocka_unit_test(no_earlier_bytes_hide_the_last_traceback),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
