/* Roles: how they are read, merged and resolved. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "spec/launchers/launcher.h"

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

enum {
    SEED = 20260214,
    ROUNDS = 300,
};

/* JSON, with single quotes. */
static bool lay_over(JobSpec *spec, const char *text, GError **error)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    g_autoptr(json_t) object = json_loads(json, 0, NULL);
    assert_non_null(object);
    return job_spec_read_json(spec, object, "f", error);
}

static JobSpec *read_spec(const char *text)
{
    g_autoptr(GError) error = NULL;
    JobSpec *spec = job_spec_new();
    if (!lay_over(spec, text, &error) || !job_spec_check(spec, &error))
        fail_msg("%s in %s", error->message, text);
    return spec;
}

static void assert_spec(const JobSpec *spec, const char *expected)
{
    g_autoptr(json_t) object = job_spec_to_json(spec);
    g_autofree char *text = g_strdelimit(json_to_text(object), "\"", '\'');
    assert_string_equal(text, expected);
}

TEST(a_plain_job_has_one_role_which_is_itself)
{
    g_autoptr(JobSpec) spec = read_spec("{'run': 'a'}");
    g_autoptr(RoleList) list = role_list_new(spec);
    assert_int_equal(list->count, 1);
    assert_int_equal(list->size, 1);
    assert_ptr_equal(list->roles[0].spec, spec);
    assert_string_equal(list->roles[0].name, "main");
}

TEST(a_role_overrides_only_what_it_names)
{
    g_autoptr(JobSpec) spec = read_spec(
        "{'module': 'm', 'args': ['1'], 'env': {'A': '1', 'B': '1'}, 'resources': {'cpu': 2, 'gpu': 1},"
        " 'mounts': ['/d'], 'roles': {'z': {'args': ['2'], 'env': {'B': '2'}, 'image': 'i'},"
        " 'a': {'run': 'r', 'resources': {'gpu': 0}}}}");
    g_autoptr(RoleList) list = role_list_new(spec);
    assert_spec(list->roles[0].spec, "{'image':'i','mounts':['/d:/d'],'module':'m','args':['2'],"
                                     "'env':{'A':'1','B':'2'},'resources':{'cpu':2,'gpu':1}}");
    assert_spec(list->roles[1].spec, "{'run':'r','env':{'A':'1','B':'1'},'resources':{'cpu':2}}");
}

TEST(later_documents_merge_into_roles_by_name)
{
    g_autoptr(JobSpec) spec = read_spec("{'roles': {'worker': {'module': 'm', 'resources': {'gpu': 0}}}}");
    assert_true(lay_over(spec, "{'roles': {'worker': {'run': 'r', 'resources': {'cpu': 1}}}}", NULL));
    assert_true(job_spec_read_role_count(spec, "ps", "2", "-p", NULL));
    assert_true(job_spec_read_role_count(spec, "worker", "3", "-w", NULL));
    assert_spec(spec, "{'launcher':'tensorflow','roles':{'worker':{'replicas':3,'run':'r',"
                      "'resources':{'gpu':0,'cpu':1}},'ps':{'replicas':2}}}");
}

TEST(errors_name_the_role_and_the_fix)
{
    static const char *const cases[][2] = {
        {"{'replicas': 0}", "f: replicas: '0' is not a whole number from 1 to 1024"},
        {"{'processes': 129}", "f: processes: '129' is not a whole number from 1 to 128"},
        {"{'launcher': 'pytorch'}", "f: launcher: there is no launcher 'pytorch'*torch*"},
        {"{'roles': ['a']}", "f: roles: expected *`worker: {replicas: 4}`*"},
        {"{'roles': {'a b': {}}}", "f: roles.a b: not a role's name*"},
        {"{'roles': {'a': {'replica': 2}}}", "f: roles.a.replica: *did you mean `replicas`?"},
        {"{'roles': {'a': {'timeout': '1h'}}}", "f: roles.a.timeout: *the whole job*"},
        {"{'roles': {'a': {'resources': 2}}}", "f: roles.a.resources: expected*"},
        {"{'roles': {'a': {'run': 'a', 'module': 'm'}}}", "f: roles.a: module: cannot go with `run`*"},
        {"{'roles': {'a': {'args': 'x'}}}", "roles.a: `args` goes with `module`*"},
        {"{'roles': {'a': {'service': true}}}", "every role is a service*"},
        {"{'roles': {'a': {'min_failed': 2}}}", "roles.a: min_failed: 2 can never be reached*"},
        {"{'replicas': 600, 'roles': {'a': {}, 'b': {}}}", "the roles have 1200 tasks together*1024*"},
        {"{'replicas': 2, 'interactive': true}", "an interactive job has one task*"},
        {"{'launcher': 'tensorflow', 'processes': 2}", "launcher tensorflow runs one process*"},
        {"{'launcher': 'tensorflow', 'replicas': 2, 'roles': {'chief': {}}}", "*at most one chief*"},
        {"{'launcher': 'torch', 'replicas': 2, 'run': 'torchrun --standalone a.py'}", "*train alone*"},
        {"{'launcher': 'torch', 'roles': {'a': {}, 'b': {'run': 'torchrun a.py'}}}", "only some roles*"},
        {"{'launcher': 'paddle', 'run': 'fleetrun a.py', 'roles': {'a': {}, 'ps': {}}}",
         "*the script itself"},
        {"{'launcher': 'paddle', 'replicas': 1024, 'processes': 8}", "*at most 4096 processes*"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        g_autoptr(JobSpec) spec = read_spec("{'run': 'a'}");
        g_autoptr(GError) error = NULL;
        if (lay_over(spec, cases[index][0], &error) && job_spec_check(spec, &error))
            fail_msg("accepted: %s", cases[index][0]);
        if (!g_pattern_match_simple(cases[index][1], error->message))
            fail_msg("got: %s\nwanted: %s", error->message, cases[index][1]);
    }
}

TEST(torchrun_is_started_once_however_it_is_spelled)
{
    static const struct {
        const char *command;
        int64_t started;
    } cases[] = {
        {"'run': 'python train.py'", 4},
        {"'run': 'python torchrun_free.py # no torchrun'", 4},
        {"'run': ['python', 'train.py', '--launcher=torchrun']", 4},
        {"'run': 'cd src&&/opt/bin/torchrun train.py'", 1},
        {"'run': '# start\\ntorchrun \\\\\\n train.py'", 1},
        {"'run': ['python', '-m', 'torch.distributed.launch', 'train.py']", 1},
        {"'module': 'torch.distributed.run', 'args': 'train.py'", 1},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        g_autofree char *text =
            g_strdup_printf("{'launcher': 'torch', 'resources': {'gpu': 4}, %s}", cases[index].command);
        g_autoptr(JobSpec) spec = read_spec(text);
        g_autoptr(RoleList) list = role_list_new(spec);
        if (role_list_started(list, 0) != cases[index].started)
            fail_msg("wrongly started: %s", text);
    }
}

static char *random_job(GRand *random)
{
    static const char *const keys[] = {
        "'min_failed': 'none'", "'processes': 3",          "'env': {'A': '007'}", "'resources': {'gpu': 0}",
        "'module': 'm'",        "'resources': {'cpu': 0}", "'min_succeeded': 1",  "'service': false",
    };
    GString *text = g_string_new("{'run': 'a', 'resources': {'gpu': 2}, 'roles': {");
    for (int role = g_rand_int_range(random, 1, ROLE_COUNT_LIMIT + 1); role > 0; role--)
        g_string_append_printf(text, "'r%d': {'replicas': %d, %s}%s", role, g_rand_int_range(random, 1, 9),
                               keys[g_rand_int_range(random, 0, G_N_ELEMENTS(keys))], role > 1 ? "," : "}}");
    return g_string_free(text, FALSE);
}

TEST(storing_a_job_keeps_its_roles_and_their_ranks)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *text = random_job(random);
        g_autoptr(JobSpec) spec = read_spec(text);
        g_autoptr(json_t) stored = job_spec_to_json(spec);
        g_autoptr(JobSpec) again = job_spec_new();
        assert_true(job_spec_read_json(again, stored, "stored", NULL));
        g_autoptr(RoleList) first = role_list_new(spec);
        g_autoptr(RoleList) second = role_list_new(again);
        int64_t rank = 0;
        ROLE_FOREACH(role, first) {
            assert_int_equal(role->first_rank, rank);
            rank += role->replicas;
            const RoleSpec *twin = role_list_at_rank(second, rank - 1);
            assert_string_equal(twin->name, role->name);
            g_autoptr(json_t) flat = job_spec_to_json(role->spec);
            g_autoptr(json_t) twin_flat = job_spec_to_json(twin->spec);
            assert_true(json_equal(flat, twin_flat));
        }
        assert_int_equal(second->size, rank);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_job_has_one_role_which_is_itself),
        cmocka_unit_test(a_role_overrides_only_what_it_names),
        cmocka_unit_test(later_documents_merge_into_roles_by_name),
        cmocka_unit_test(errors_name_the_role_and_the_fix),
        cmocka_unit_test(torchrun_is_started_once_however_it_is_spelled),
        cmocka_unit_test(storing_a_job_keeps_its_roles_and_their_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
