/* A plan's scripts under both bash and dash, which the runner never offers on a machine that has bash. An
 * outer shell stands in for the runner: it gives the set-up output and the gate as files in a temporary
 * folder. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "spec/scripts.h"

#define TEST(name) static void name(void **state)
#define IN_BOTH_SHELLS(test)                            \
    {#test " in bash", test, .initial_state = "bash"},  \
    {                                                   \
#test " in dash", test, .initial_state = "dash" \
    }

/* The script's line overwrites the first of the gate's two, and the second is the answer. */
#define OPEN_GATE "x\n"

static void assert_file(const char *path, const char *pattern)
{
    g_autofree char *contents = NULL;
    assert_true(g_file_get_contents(path, &contents, NULL, NULL));
    if (!g_pattern_match_simple(pattern, contents))
        fail_msg("%s holds '%s', not '%s'", path, contents, pattern);
}

/* Frees `script`, and returns its exit code. */
static int run_script(const char *shell, char *script, const char *gate)
{
    const char *arguments[] = {"/bin/sh", "-c",   "exec \"$0\" -c \"$1\" >output 2>errors 8>setup 9<>gate",
                               shell,     script, NULL};
    int status = -1;
    assert_true(g_file_set_contents("gate", gate, -1, NULL));
    assert_true(g_spawn_sync(NULL, (char **)arguments, NULL, 0, NULL, NULL, NULL, NULL, &status, NULL));
    g_free(script);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static int run_job(const char *shell, char *cloud_setup, JobSpec spec, const char *gate)
{
    g_autoptr(RoleList) roles = role_list_new(&spec);
    PlanInput input = {.spec = &spec, .roles = roles, .cloud = &(CloudConfig){.setup = cloud_setup}};
    return run_script(shell, process_script(&input), gate);
}

TEST(setups_share_the_shell_and_keep_their_output_apart)
{
    JobSpec spec = {
        .setup = "order=\"$order job's\"\necho $# >&2\ncat <<END\nhere\nEND\ntrue # a comment",
        .run = "false\necho \"$order\"",
    };
    assert_int_equal(run_job(*state, "order=cloud; echo first", spec, OPEN_GATE), 0);
    assert_file("setup", "first\n0\nhere\n");
    assert_file("output", "cloud job's\n");
    assert_file("errors", "");
    assert_file("gate", "\n\n");
}

TEST(a_failing_line_never_reaches_the_gate)
{
    JobSpec spec = {.setup = "(exit 4)\necho went on", .run = "echo ran"};
    assert_int_equal(run_job(*state, "set +e", spec, OPEN_GATE), 4);
    assert_file("setup", "");
    assert_file("gate", OPEN_GATE);

    spec.setup = "echo 'open";
    assert_int_not_equal(run_job(*state, NULL, spec, OPEN_GATE), 0);
    assert_file("setup", "?*");
    assert_file("gate", OPEN_GATE);
}

TEST(a_syntax_error_in_the_command_comes_after_the_gate)
{
    assert_int_not_equal(run_job(*state, NULL, (JobSpec){.setup = "true", .run = "echo 'open"}, OPEN_GATE),
                         0);
    assert_file("gate", "\n\n");
    assert_file("errors", "?*");
}

TEST(the_command_needs_an_answer_from_the_gate)
{
    assert_int_not_equal(run_job(*state, NULL, (JobSpec){.setup = "true", .run = "echo ran"}, ""), 0);
    assert_file("output", "");
}

TEST(no_program_inherits_the_two_descriptors)
{
    JobSpec spec = {.setup = "ls /proc/self/fd", .run = "ls /proc/self/fd"};
    assert_int_equal(run_job(*state, NULL, spec, OPEN_GATE), 0);
    assert_file("setup", "0\n1\n2\n3\n");
    assert_file("output", "0\n1\n2\n3\n");
}

TEST(arguments_arrive_byte_for_byte)
{
    char *arguments[] = {"printf", "%s|", "a b", "it's", "\"$HOME\"", "\\",
                         "`id`",   "\n",  "",    "~",    "\xff\x81",  NULL};
    assert_int_equal(run_job(*state, "true", (JobSpec){.argv = arguments}, OPEN_GATE), 0);
    assert_file("output", "a b|it's|\"$HOME\"|\\|`id`|\n||~|\xff\x81|");
}

TEST(only_installing_needs_an_interpreter)
{
    JobSpec spec = {.setup = "true", .module = "m", .python = "no-such-python", .install = SPEC_UNSET};
    g_autoptr(RoleList) roles = role_list_new(&spec);
    PlanInput input = {
        .spec = &spec,
        .roles = roles,
        .cloud = &(CloudConfig){0},
        .package = "hash",
        .task_folder = "task",
        .python_layer = "a layer",
        .python_cache = "cache",
    };
    assert_int_equal(run_script(*state, installer_script(&input, "installer"), ""), 0);
    assert_file("errors", "");
    spec.install = 1;
    assert_int_equal(run_script(*state, installer_script(&input, "installer"), ""), 127);
    assert_file("errors", "no-such-python was not found*`install: false`\n");

    spec.install = SPEC_UNSET;
    spec.python = "echo";
    assert_int_equal(run_script(*state, installer_script(&input, "installer"), ""), 0);
    assert_file("output",
                "-B installer/install.py --layer a layer --cache cache --user task/plan --layer-only\n");
    assert_int_equal(run_script(*state, process_script(&input), OPEN_GATE), 0);
    assert_file("output", "-m m\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH_SHELLS(setups_share_the_shell_and_keep_their_output_apart),
        IN_BOTH_SHELLS(a_failing_line_never_reaches_the_gate),
        IN_BOTH_SHELLS(a_syntax_error_in_the_command_comes_after_the_gate),
        IN_BOTH_SHELLS(the_command_needs_an_answer_from_the_gate),
        IN_BOTH_SHELLS(no_program_inherits_the_two_descriptors),
        IN_BOTH_SHELLS(arguments_arrive_byte_for_byte),
        IN_BOTH_SHELLS(only_installing_needs_an_interpreter),
    };
    g_autofree char *folder = g_dir_make_tmp("stoker-scripts-XXXXXX", NULL);
    if (!folder || chdir(folder) < 0)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    for (const char **file = (const char *[]){"output", "errors", "setup", "gate", NULL}; *file; file++)
        (void)unlink(*file);
    (void)rmdir(folder);
    return failures;
}
