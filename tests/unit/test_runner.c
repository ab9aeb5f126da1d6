/* Runs the real runner, given as the first argument, on plans built here. Each test has a folder of its own,
 * which is the task folder, the task's working folder and the test's current folder. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wire/manifest.h"
#include "wire/message.h"
#include "wire/orders.h"
#include "wire/plan.h"
#include "wire/record.h"
#include "wire/task.h"

#define HASH "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define PASS_GATE "echo >&9; read -r line <&9; "
/* Says that it is ready, then outlives any test. */
#define WAIT "touch ready; sleep 1000"

enum {
    PATIENCE_SECONDS = 120,
    HOUR_IN_MILLISECONDS = 3600 * 1000,
};

static char *runner;
static char *folder;
static Buffer plan;
static char *records;

static void add_value(unsigned tag, const char *text)
{
    size_t begun = message_begin(&plan, tag);
    message_add_text(&plan, VALUE_LITERAL, text);
    message_end(&plan, begun);
}

static void add_script(unsigned tag, const char *script)
{
    add_value(tag, "sh");
    add_value(tag, "-c");
    add_value(tag, script);
}

static void add_process(const char *script, const char *log_prefix, const char *setup_title)
{
    size_t begun = message_begin(&plan, PLAN_PROCESS);
    add_script(PROCESS_ARGUMENT, script);
    message_add_text(&plan, PROCESS_LOG_PREFIX, log_prefix);
    message_add_text(&plan, PROCESS_SETUP_TITLE, setup_title);
    message_end(&plan, begun);
}

static void add_step(const char *script, const char *title)
{
    size_t begun = message_begin(&plan, PLAN_STEP);
    message_add_number(&plan, STEP_KIND, STEP_COMMAND);
    message_add_text(&plan, STEP_TITLE, title);
    add_script(STEP_ARGUMENT, script);
    message_end(&plan, begun);
}

static int set_up(void **state)
{
    (void)state;
    (void)alarm(PATIENCE_SECONDS);
    folder = g_dir_make_tmp("stoker-runner-XXXXXX", NULL);
    message_add_number(&plan, PLAN_VERSION, PLAN_FORMAT);
    message_add_text(&plan, PLAN_TOKEN, "token");
    message_add_text(&plan, PLAN_WORKDIR, folder);
    message_add_text(&plan, PLAN_SCRATCH_PARENT, folder);
    message_add_number(&plan, PLAN_GRACE, HOUR_IN_MILLISECONDS);
    add_value(PLAN_VARIABLE, "PATH=/usr/bin:/bin");
    return folder ? chdir(folder) : -1;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    int result = nftw(folder, remove_one, 16, FTW_DEPTH | FTW_PHYS);
    g_clear_pointer(&folder, g_free);
    g_clear_pointer(&records, g_free);
    buffer_clear(&plan);
    return result;
}

static void put_file(const char *path, Bytes bytes, int mode)
{
    assert_true(g_file_set_contents_full(path, (const char *)bytes.data, (gssize)bytes.size,
                                         G_FILE_SET_CONTENTS_NONE, mode, NULL));
}

static char *get_file(const char *path)
{
    char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

static void assert_file(const char *path, const char *expected)
{
    g_autofree char *text = get_file(path);
    assert_string_equal(text, expected);
}

static void assert_missing(const char *path)
{
    assert_false(g_file_test(path, G_FILE_TEST_EXISTS));
}

/* With CHLD ignored, as a careless parent may leave it. */
static pid_t launch(void)
{
    pid_t pid = fork();
    if (pid == 0) {
        (void)signal(SIGCHLD, SIG_IGN);
        (void)execve(runner, (char *[]){runner, "run", folder, NULL}, (char *[]){NULL});
        _exit(1);
    }
    return pid;
}

static pid_t start(void)
{
    put_file(TASK_PLAN_FILE, buffer_bytes(&plan), 0600);
    return launch();
}

static void await_file(const char *path)
{
    while (access(path, F_OK) != 0)
        g_usleep(1000);
}

static void await_runner(pid_t pid)
{
    int status = -1;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);
}

/* Checks the records' kinds, given as initials, and that the task left nothing. Returns the end record. */
static Bytes finish(pid_t pid, const char *expected_kinds, EndReason expected_reason)
{
    await_runner(pid);
    Bytes rest = {0};
    g_free(records);
    assert_true(g_file_get_contents(TASK_RECORDS_FILE, &records, &rest.size, NULL));
    rest.data = (const uint8_t *)records;
    static const char initials[] = "?CSRNXE"; /* claim, step, running, notice, stopping, end */
    g_autoptr(GString) kinds = g_string_new("");
    Bytes record = {0};
    while (record_take(&rest, &record))
        g_string_append_c(kinds, initials[message_number(record, RECORD_KIND)]);
    assert_string_equal(kinds->str, expected_kinds);
    assert_int_equal(rest.size, 0);
    assert_int_equal(message_number(record, END_REASON), expected_reason);
    assert_missing(TASK_PLAN_FILE);
    assert_missing("stoker-token");
    return record;
}

static void give_orders(pid_t pid, Orders orders)
{
    char text[ORDERS_TEXT_SIZE];
    orders_format(orders, text);
    assert_int_equal(symlink(text, TASK_ORDERS_FILE), 0);
    assert_true(pid == 0 || kill(pid, SIGUSR1) == 0);
}

static void test_steps_then_two_processes(void **state)
{
    (void)state;
    message_add_number(&plan, PLAN_UMASK, 027);
    message_add_number(&plan, PLAN_OPEN_FILES, 77);
    add_value(PLAN_VARIABLE, "A=early");
    add_value(PLAN_VARIABLE, "A=it's $late");
    add_step("mkfifo pipe; echo one", "first");
    add_step("echo two >&2; mkdir -p stoker-token/a/b; chmod 0 stoker-token/a", NULL);
    add_process("cat pipe; umask >&2; ulimit -n >&2", NULL, NULL);
    add_process("echo \"$A $" PLAN_TOKEN_VARIABLE "\" | tee pipe", "1.", NULL);
    Bytes end = finish(start(), "CSRE", END_EXITED);
    assert_true(message_has(end, END_EXIT_CODE) && message_number(end, END_EXIT_CODE) == 0);
    assert_file(LOG_SETUP, "one\ntwo\n");
    assert_file(LOG_NOTES, "stoker: first\n");
    assert_file(LOG_STDOUT, "it's $late token\n");
    assert_file(LOG_STDERR, "0027\n77\n");
    assert_file("1." LOG_STDOUT, "it's $late token\n");
    assert_missing("1." LOG_STDERR);
}

static void test_first_failure_ends_the_others(void **state)
{
    (void)state;
    add_process("exec sleep 1000", NULL, NULL);
    add_process("exit 7", NULL, NULL);
    assert_int_equal(message_number(finish(start(), "CRXE", END_EXITED), END_EXIT_CODE), 7);
}

static void test_gate_holds_back_the_other_processes(void **state)
{
    (void)state;
    add_process("sleep 0.1; echo set >&8; touch prepared; " PASS_GATE "echo run", NULL, "setting up");
    add_process("test -e prepared", NULL, NULL);
    assert_int_equal(message_number(finish(start(), "CSRE", END_EXITED), END_EXIT_CODE), 0);
    assert_file(LOG_SETUP, "set\n");
    assert_file(LOG_STDOUT, "run\n");
}

static void test_exit_before_the_gate_fails(void **state)
{
    (void)state;
    add_process("exit 0", NULL, "setting up");
    add_process("touch ran", NULL, NULL);
    assert_string_equal(message_text(finish(start(), "CSE", END_SETUP_FAILED), RECORD_TEXT), "setting up");
    assert_missing("ran");
}

static void test_failed_step_runs_nothing_more(void **state)
{
    (void)state;
    add_step("exit 3", "installing");
    add_process("touch ran", NULL, NULL);
    Bytes end = finish(start(), "CSE", END_SETUP_FAILED);
    assert_string_equal(message_text(end, RECORD_TEXT), "installing");
    assert_int_equal(message_number(end, END_EXIT_CODE), 3);
    assert_missing("ran");
}

static void test_many_starts_claim_once(void **state)
{
    (void)state;
    add_process("echo ran >>runs", NULL, NULL);
    pid_t runners[8] = {start()};
    for (size_t index = 1; index < G_N_ELEMENTS(runners); index++)
        runners[index] = launch();
    for (size_t index = 0; index < G_N_ELEMENTS(runners); index++)
        await_runner(runners[index]);
    (void)finish(launch(), "CRE", END_EXITED);
    await_runner(start());
    assert_file("runs", "ran\n");
}

static void test_failed_start_names_its_cause(void **state)
{
    (void)state;
    static const struct {
        const char *program;
        const char *contents;
        int mode;
        int exit_code;
        const char *text;
    } cases[] = {
        {"no-such-program", "", 0755, 127, "not on PATH"},
        {"./missing", "", 0755, 127, "does not exist"},
        {"./script", "#!/bin/sh\n", 0644, 126, "chmod +x"},
        {"./script", "echo\n", 0755, 126, "no #! line"},
        {"./script", "#!/bin/sh\r\n", 0755, 126, "CRLF"},
        {"./script", "#! /no/python -u\n", 0755, 126, "/no/python, does not exist"},
    };
    size_t common_size = plan.size;
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        plan.size = common_size;
        size_t begun = message_begin(&plan, PLAN_PROCESS);
        add_value(PROCESS_ARGUMENT, cases[index].program);
        message_end(&plan, begun);
        put_file("script", bytes_of_text(cases[index].contents), cases[index].mode);
        Bytes end = finish(start(), "CE", END_START_FAILED);
        assert_int_equal(message_number(end, END_EXIT_CODE), cases[index].exit_code);
        assert_non_null(strstr(message_text(end, RECORD_TEXT), cases[index].text));
        assert_true(unlink("script") == 0 && unlink(TASK_RECORDS_FILE) == 0);
    }
}

static void test_stop_reaches_a_handler_below_a_shell(void **state)
{
    (void)state;
    add_process(
        "setsid sh -c 'trap \"sleep 0.1; echo saved; exit\" TERM; touch ready; while :; do :; done'; :", NULL,
        NULL);
    pid_t pid = start();
    await_file("ready");
    give_orders(pid, (Orders){.stop = true});
    assert_int_equal(message_number(finish(pid, "CRXE", END_STOPPED), END_SIGNAL), SIGTERM);
    assert_file(LOG_STDOUT, "saved\n");
}

static void test_stop_before_the_start_runs_nothing(void **state)
{
    (void)state;
    add_process("touch ran", NULL, NULL);
    give_orders(0, (Orders){.stop = true});
    assert_false(message_has(finish(start(), "CXE", END_STOPPED), END_EXIT_CODE));
    assert_missing("ran");
}

static void test_orders_replace_the_timeout(void **state)
{
    (void)state;
    message_add_number(&plan, PLAN_TIMEOUT, HOUR_IN_MILLISECONDS);
    add_process(WAIT, NULL, NULL);
    pid_t pid = start();
    await_file("ready");
    give_orders(pid, (Orders){.timeout = 1});
    (void)finish(pid, "CRXE", END_TIMED_OUT);
}

static void test_leftover_is_killed_and_the_exit_stands(void **state)
{
    (void)state;
    add_process("trap '' TERM; setsid sleep 1000 & echo $!", NULL, NULL);
    pid_t pid = start();
    await_file(LOG_NOTES);
    give_orders(pid, (Orders){.kill = true});
    assert_int_equal(message_number(finish(pid, "CRXE", END_EXITED), END_EXIT_CODE), 0);
    g_autofree char *leftover = get_file(LOG_STDOUT);
    assert_int_equal(kill((pid_t)g_ascii_strtoll(leftover, NULL, 10), 0), -1);
}

static void test_sampling_keeps_the_memory_limit(void **state)
{
    (void)state;
    message_add_number(&plan, PLAN_MEMORY, 4 << 20);
    add_process("held=$(seq 2000000); " WAIT, NULL, NULL);
    Bytes end = finish(start(), "CRE", END_EXITED);
    assert_int_equal(message_number(end, END_SIGNAL), SIGKILL);
    assert_true(message_number(end, END_MEMORY_KILLS) > 0);
}

static void test_log_limit_is_announced_and_keeps_the_end(void **state)
{
    (void)state;
    message_add_number(&plan, PLAN_LOG_LIMIT, 1000);
    add_process("head -c 300000 /dev/zero | tr '\\0' x; echo last", NULL, NULL);
    Bytes end = finish(start(), "CRNE", END_EXITED);
    g_autofree char *kept = get_file(LOG_STDOUT);
    g_autofree char *notes = get_file(LOG_NOTES);
    assert_in_range(strlen(kept), 900, 1000 - LOG_INDEX_ENTRY_SIZE);
    assert_int_equal(strlen(kept) + message_number(end, END_LOST_LOG_BYTES), 300005);
    assert_true(strstr(notes, "logs.limit") && g_str_has_suffix(notes, "xxxlast\n"));
}

static void test_unpack_makes_a_faithful_copy(void **state)
{
    (void)state;
    const ManifestEntry entries[] = {
        {ENTRY_FOLDER, 0555, "bin", 0, 1000000001, NULL, 0},
        {ENTRY_FILE, 0775, "bin/tool", 5, 2000000002, HASH, 0},
        {ENTRY_LINK, 0777, "link", 0, 3000000003, "bin/tool", 0},
    };
    AUTO_BUFFER manifest = {0};
    message_add_number(&manifest, MANIFEST_VERSION, MANIFEST_FORMAT);
    for (size_t index = 0; index < G_N_ELEMENTS(entries); index++) {
        size_t begun = message_begin(&manifest, MANIFEST_ENTRY);
        entry_encode(&manifest, &entries[index]);
        message_end(&manifest, begun);
    }
    put_file(HASH MANIFEST_SUFFIX, buffer_bytes(&manifest), 0400);
    put_file(HASH, bytes_of_text("code\n"), 0400);
    size_t begun = message_begin(&plan, PLAN_STEP);
    message_add_number(&plan, STEP_KIND, STEP_UNPACK);
    message_add_text(&plan, STEP_BLOBS, folder);
    message_add_text(&plan, STEP_PACKAGE, HASH);
    message_add_text(&plan, STEP_PATH, "copy");
    message_end(&plan, begun);
    add_process("cd copy; stat -c '%n %a %.9Y' bin bin/tool link; cat link; echo changed >link", NULL, NULL);
    (void)finish(start(), "CRE", END_EXITED);
    assert_file(LOG_STDOUT, "bin 755 1.000000001\nbin/tool 775 2.000000002\nlink 777 3.000000003\ncode\n");
    assert_file(HASH, "code\n");
    assert_missing("copy.partial");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(int argc, char **argv)
{
    if (argc != 2) {
        (void)fputs("usage: test_runner PATH-OF-STOKER-RUNNER\n", stderr);
        return 2;
    }
    runner = g_canonicalize_filename(argv[1], NULL);
    const struct CMUnitTest tests[] = {
        TEST(test_steps_then_two_processes),
        TEST(test_first_failure_ends_the_others),
        TEST(test_gate_holds_back_the_other_processes),
        TEST(test_exit_before_the_gate_fails),
        TEST(test_failed_step_runs_nothing_more),
        TEST(test_many_starts_claim_once),
        TEST(test_failed_start_names_its_cause),
        TEST(test_stop_reaches_a_handler_below_a_shell),
        TEST(test_stop_before_the_start_runs_nothing),
        TEST(test_orders_replace_the_timeout),
        TEST(test_leftover_is_killed_and_the_exit_stands),
        TEST(test_sampling_keeps_the_memory_limit),
        TEST(test_log_limit_is_announced_and_keeps_the_end),
        TEST(test_unpack_makes_a_faithful_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
