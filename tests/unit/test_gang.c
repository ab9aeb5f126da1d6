/* The ending rule, with seeded random gangs; and real runners, given as the first argument, in the meetings
 * that a server would not let come about. Each test works in a folder of its own. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <glib.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wire/gang.h"
#include "wire/message.h"
#include "wire/orders.h"
#include "wire/plan.h"
#include "wire/record.h"
#include "wire/session.h"
#include "wire/task.h"

enum {
    ROUNDS = 5000,
    MOST_ROLES = 4,
    MOST_REPLICAS = 5,
    PATIENCE_SECONDS = 120,
};

static char *runner;
static char *folder;
static char *contents;

/* The rule */

static size_t random_roles(GRand *random, RoleTally *roles)
{
    size_t count = (size_t)g_rand_int_range(random, 1, MOST_ROLES + 1);
    for (size_t index = 0; index < count; index++) {
        int replicas = g_rand_int_range(random, 1, MOST_REPLICAS + 1);
        roles[index] = (RoleTally){
            .count = replicas,
            .is_service = index > 0 && g_rand_boolean(random),
            .min_failed = g_rand_int_range(random, 1, replicas + 2),
            .min_succeeded = g_rand_boolean(random) ? g_rand_int_range(random, 1, replicas + 1) : 0,
        };
    }
    return count;
}

static void end_random_task(GRand *random, RoleTally *roles, size_t count)
{
    for (;;) {
        size_t index = (size_t)g_rand_int_range(random, 0, (int)count);
        int64_t rank = roles[index].failed + roles[index].succeeded;
        if (rank == roles[index].count)
            continue;
        for (size_t earlier = 0; earlier < index; earlier++)
            rank += roles[earlier].count;
        ending_rule_count(roles, count, rank, g_rand_int_range(random, 0, 4) > 0);
        return;
    }
}

static void check_result(const RoleTally *roles, size_t count, RuleResult result)
{
    bool has_work = false;
    bool has_failure = false;
    bool has_enough_failures = false;
    bool has_enough_successes = false;
    for (const RoleTally *role = roles; role < roles + count; role++) {
        assert_true(role->failed + role->succeeded <= role->count);
        has_work |= !role->is_service && role->failed + role->succeeded < role->count;
        has_failure |= role->failed > 0;
        has_enough_failures |= role->failed >= role->min_failed;
        has_enough_successes |= role->min_succeeded > 0 && role->succeeded >= role->min_succeeded;
    }
    assert_int_equal(result == RULE_OPEN, has_work && !has_enough_failures && !has_enough_successes);
    assert_true(result != RULE_BROKEN || has_failure);
    assert_true(result != RULE_MET || !has_enough_failures);
}

static void test_every_gang_ends_and_none_fails_without_a_failure(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(0x5eed);
    for (int round = 0; round < ROUNDS; round++) {
        RoleTally roles[MOST_ROLES] = {0};
        size_t count = random_roles(random, roles);
        for (RuleResult result = RULE_OPEN; result == RULE_OPEN;) {
            end_random_task(random, roles, count);
            result = ending_rule_apply(roles, count);
            check_result(roles, count, result);
        }
    }
}

/* Meetings */

static int set_up(void **state)
{
    (void)state;
    (void)alarm(PATIENCE_SECONDS);
    folder = g_dir_make_tmp("stoker-gang-XXXXXX", NULL);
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
    g_clear_pointer(&contents, g_free);
    return result;
}

static void add_argument(Buffer *plan, const char *text)
{
    size_t value = message_begin(plan, PROCESS_ARGUMENT);
    message_add_text(plan, VALUE_LITERAL, text);
    message_end(plan, value);
}

/* Starts a task of two, in the folder that is named as its rank. Its process makes the folder "ran-RANK". */
static pid_t start(int rank, int64_t patience, bool is_stopped)
{
    AUTO_BUFFER plan = {0};
    message_add_number(&plan, PLAN_VERSION, PLAN_FORMAT);
    message_add_text(&plan, PLAN_TOKEN, "token");
    message_add_text(&plan, PLAN_WORKDIR, folder);
    size_t gang = message_begin(&plan, PLAN_GANG);
    message_add_number(&plan, GANG_RANK, rank);
    ending_rule_add_role(&plan, GANG_ROLE, (RoleTally){.count = 2});
    message_add_text(&plan, GANG_MEETING_FILE, "../meeting");
    message_add_number(&plan, GANG_IS_LOCAL, true);
    message_add_number(&plan, GANG_PATIENCE, patience);
    message_end(&plan, gang);
    size_t process = message_begin(&plan, PLAN_PROCESS);
    add_argument(&plan, "mkdir");
    add_argument(&plan, rank ? "ran-1" : "ran-0");
    message_end(&plan, process);

    assert_int_equal(mkdir(rank ? "1" : "0", 0700), 0);
    assert_true(g_file_set_contents_full(rank ? "1/" TASK_PLAN_FILE : "0/" TASK_PLAN_FILE,
                                         (const char *)plan.data, (gssize)plan.size, G_FILE_SET_CONTENTS_NONE,
                                         0600, NULL));
    char orders[ORDERS_TEXT_SIZE];
    orders_format((Orders){.stop = is_stopped}, orders);
    assert_int_equal(symlink(orders, rank ? "1/" TASK_ORDERS_FILE : "0/" TASK_ORDERS_FILE), 0);
    pid_t pid = fork();
    if (pid == 0) {
        (void)execve(runner, (char *[]){runner, "run", rank ? "1" : "0", NULL}, (char *[]){NULL});
        _exit(1);
    }
    return pid;
}

static Bytes last_record(const char *path)
{
    Bytes rest = {0};
    g_free(contents);
    assert_true(g_file_get_contents(path, &contents, &rest.size, NULL));
    rest.data = (const uint8_t *)contents;
    Bytes record = {0};
    while (rest.size > 0)
        assert_true(record_take(&rest, &record));
    return record;
}

static Bytes finish(pid_t pid, int rank, EndReason reason, GangOutcome outcome)
{
    int status = -1;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);
    Bytes end = last_record(rank ? "1/" TASK_RECORDS_FILE : "0/" TASK_RECORDS_FILE);
    assert_int_equal(message_number(end, END_REASON), reason);
    if (rank == 0 || outcome != GANG_SUCCEEDED)
        assert_int_equal(message_number(end, END_GANG_OUTCOME), outcome);
    assert_int_equal(access(rank ? "ran-1" : "ran-0", F_OK) == 0, outcome == GANG_SUCCEEDED);
    return end;
}

static void await_file(const char *path)
{
    while (access(path, F_OK) != 0)
        g_usleep(1000);
}

static void test_a_task_may_come_before_the_hub(void **state)
{
    (void)state;
    pid_t peer = start(1, 0, false);
    await_file("1/" TASK_RECORDS_FILE);
    (void)finish(start(0, 0, false), 0, END_EXITED, GANG_SUCCEEDED);
    (void)finish(peer, 1, END_EXITED, GANG_SUCCEEDED);
    assert_int_not_equal(access("meeting", F_OK), 0);
}

static void test_a_late_task_finds_the_verdict_that_the_hub_left(void **state)
{
    (void)state;
    Bytes end = finish(start(0, 1, false), 0, END_GANG_FAILED, GANG_LATE);
    assert_int_equal(message_number(end, END_GANG_RANK), 1);
    assert_string_equal(message_text(end, END_GANG_TEXT),
                        "rank 1 did not join the others within start_timeout");
    (void)finish(start(1, 0, false), 1, END_START_FAILED, GANG_LATE);
}

static void test_a_stop_outlasts_the_hub(void **state)
{
    (void)state;
    (void)finish(start(0, 0, true), 0, END_STOPPED, GANG_STOPPED);
    (void)finish(start(1, 0, false), 1, END_STOPPED, GANG_STOPPED);
}

static void test_a_task_gives_up_on_a_hub_that_never_comes(void **state)
{
    (void)state;
    Bytes end = finish(start(1, 1, false), 1, END_START_FAILED, GANG_UNDECIDED);
    assert_string_equal(message_text(end, RECORD_TEXT), "rank 0 did not appear within start_timeout");
}

static void test_a_caller_without_the_secret_is_turned_away(void **state)
{
    (void)state;
    pid_t hub = start(0, 0, false);
    await_file("meeting");
    struct stat status;
    assert_true(stat("meeting", &status) == 0 && (status.st_mode & 077) == 0);
    int64_t port = message_number(message_bytes(last_record("meeting"), MEETING_DOOR), RUNNING_PORT);
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
    int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(connect(connection, (struct sockaddr *)&address, sizeof address), 0);
    uint8_t greeting[SESSION_SECRET_SIZE + 1] = {0};
    assert_int_equal(send(connection, greeting, sizeof greeting, MSG_NOSIGNAL), sizeof greeting);
    assert_true(read(connection, greeting, sizeof greeting) <= 0);
    assert_int_equal(close(connection), 0);

    (void)finish(start(1, 0, false), 1, END_EXITED, GANG_SUCCEEDED);
    (void)finish(hub, 0, END_EXITED, GANG_SUCCEEDED);
}

#define MEETING_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    runner = argv[1];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_gang_ends_and_none_fails_without_a_failure),
        MEETING_TEST(test_a_task_may_come_before_the_hub),
        MEETING_TEST(test_a_late_task_finds_the_verdict_that_the_hub_left),
        MEETING_TEST(test_a_stop_outlasts_the_hub),
        MEETING_TEST(test_a_task_gives_up_on_a_hub_that_never_comes),
        MEETING_TEST(test_a_caller_without_the_secret_is_turned_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
