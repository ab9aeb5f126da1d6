/* The reading of captures, and the search for the odd one out. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#include "wire/odd_one.h"

#define PROCESS(pid, command, frames, doing, more) \
    "process " #pid ": " command "\n" frames STACK_DOING doing "\n" more "\n"
#define PYTHON(frames) PROCESS(7, "python train.py", frames, "in futex_wait (python)", "")
#define OTHER(doing) PROCESS(7, "train", "", doing, "")
#define AGENT(frames) PROCESS(6, "python /bin/torchrun train.py", frames, "in hrtimer_nanosleep (python)", "")
#define CHILD(pid, parent, frames) \
    PROCESS(pid, "python train.py", frames, "busy (python)", STACK_PARENT #parent "\n")
#define LOAD "    load (data.py:41)\n"
#define REDUCE "    all_reduce (c10d.py:9)\n"

typedef struct Case {
    const char *captures[5];
    const char *text;
} Case;

static const Case cases[] = {
    {{PYTHON(REDUCE), PYTHON(REDUCE), PYTHON(LOAD), PYTHON(REDUCE)},
     "rank 2 is the odd one out: it is in load (data.py:41), while 3 others are in all_reduce (c10d.py:9)"},
    {{PYTHON(LOAD), PYTHON(REDUCE)},
     "rank 0 is the odd one out: it is in load (data.py:41), while the other is in all_reduce (c10d.py:9)"},
    /* One that waits for the others is not to blame. */
    {{PYTHON(LOAD), PYTHON(LOAD), PYTHON(REDUCE)},
     "no process stands out: 2 are in load (data.py:41), and 1 in all_reduce (c10d.py:9)"},
    {{PYTHON(REDUCE "    step (a.py:1)\n"), PYTHON(REDUCE "    test (a.py:2)\n"),
      PYTHON(REDUCE "    step (a.py:1)\n")},
     "rank 1 is the odd one out: it is in all_reduce (c10d.py:9) from test (a.py:2), while 2 others are in "
     "all_reduce (c10d.py:9) from step (a.py:1)"},
    /* One without frames is compared by what /proc says. */
    {{PYTHON(REDUCE), PYTHON(""), PYTHON(REDUCE)}, "all 3 processes are in futex_wait (python)"},
    {{OTHER("busy (train)"), OTHER("in futex_wait (train)")},
     "no process stands out: 1 is in futex_wait (train), and 1 busy (train)"},
    /* Neither launchers nor the lines of those that spin tell anything. */
    {{AGENT("    poll (api.py:1)\n") CHILD(7, 6, "    spin (a.py:1)\n"),
      AGENT("    run (api.py:2)\n") CHILD(7, 6, "    spin (a.py:1)\n"),
      AGENT("    run (api.py:2)\n") CHILD(7, 6, "    spin (a.py:2)\n")},
     "all 3 processes are in spin (a.py:1)"},
    /* Forked workers are a family of their own. */
    {{PYTHON(REDUCE) CHILD(8, 7, LOAD) CHILD(9, 7, LOAD) CHILD(10, 7, LOAD)},
     "pid 7 is in all_reduce (c10d.py:9)"},
};

static void test_the_odd_one_is_named_only_if_there_is_one(void **state)
{
    (void)state;
    for (const Case *example = cases; example < cases + G_N_ELEMENTS(cases); example++) {
        AUTO_STACKS stacks = {0};
        for (int task = 0; example->captures[task]; task++)
            stacks_add(&stacks, task, 0, bytes_of_text(example->captures[task]));
        AUTO_COMPARISON comparison = stacks_compare(&stacks, example->captures[1] != NULL);
        assert_string_equal(buffer_text(&comparison.text), example->text);
        assert_int_equal(comparison.odd != NULL, g_str_has_prefix(example->text, "rank"));
    }
}

static void test_a_damaged_capture_is_split_without_loss_and_gives_one_line(void **state)
{
    (void)state;
    GRand *random = g_rand_new_with_seed(7);
    for (int round = 0; round < 3000; round++) {
        g_autofree char *text = g_strjoinv("", (char **)cases[round % G_N_ELEMENTS(cases)].captures);
        int size = g_rand_int_range(random, 10, (int)strlen(text));
        for (int change = 0; change < 6; change++)
            text[g_rand_int_range(random, 8, size)] = "\n 7:\xff"[g_rand_int_range(random, 0, 6)];
        g_autofree uint8_t *capture = g_memdup2(text, (size_t)size);
        AUTO_STACKS stacks = {0};
        stacks_add(&stacks, 0, 0, (Bytes){capture, (size_t)size});
        size_t total = 0;
        for (size_t index = 0; index < stacks.count; index++)
            total += stacks.processes[index].text.size;
        assert_int_equal(total, size);
        AUTO_COMPARISON comparison = stacks_compare(&stacks, false);
        assert_non_null(comparison.typical);
        assert_null(strchr(buffer_text(&comparison.text), '\n'));
    }
    g_rand_free(random);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_odd_one_is_named_only_if_there_is_one),
        cmocka_unit_test(test_a_damaged_capture_is_split_without_loss_and_gives_one_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
