/* Job files and the configuration: examples, and seeded properties. The tests run in a temporary folder. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/text.h"
#include "spec/config.h"

#define TEST(name) static void name(void **state G_GNUC_UNUSED)
#define FILE_NAME "f.yaml"

enum {
    SEED = 20260102,
    ROUNDS = 3000,
};

static const char sample[] = "name: 训练\n"
                             "cloud: local\n"
                             "package: /code\n"
                             "setup: |\n  module load cuda\n  export A='b c'\n"
                             "module: trainer.task\n"
                             "args: [--lr, 0.10, '', null]\n"
                             "python: python3.11\n"
                             "install: no\n"
                             "env: {<<: &base {SEED: 007, FLAG: yes}, FLAG: , HOME: ~}\n"
                             "resources:\n  cpu: 0.001\n  memory: 1.5g\n  gpu: 0\n"
                             "replicas: 1\n"
                             "timeout: 12:00:00\n"
                             "grace: 0s\n"
                             "priority: -1\n";

static void write_file(const char *text, size_t size)
{
    (void)unlink(FILE_NAME);
    assert_true(
        g_file_set_contents_full(FILE_NAME, text, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static JobSpec *read_bytes(const char *text, size_t size, GError **error)
{
    g_autoptr(JobSpec) spec = job_spec_new();
    write_file(text, size);
    return job_spec_read_file(spec, FILE_NAME, error) ? g_steal_pointer(&spec) : NULL;
}

static JobSpec *read_text(const char *text)
{
    g_autoptr(GError) error = NULL;
    JobSpec *spec = read_bytes(text, strlen(text), &error);
    if (!spec)
        fail_msg("%s in:\n%s", error->message, text);
    return spec;
}

static void assert_message(const GError *error, const char *pattern)
{
    assert_non_null(error);
    if (!g_pattern_match_simple(pattern, error->message))
        fail_msg("got: %s\nwanted: %s", error->message, pattern);
}

static void assert_refused(const char *text, const char *pattern)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(JobSpec) spec = read_bytes(text, strlen(text), &error);
    if (spec && job_spec_check(spec, &error))
        fail_msg("accepted: %s", text);
    assert_message(error, pattern);
}

static char *spec_text(const JobSpec *spec)
{
    g_autoptr(json_t) object = job_spec_to_json(spec);
    return json_to_text(object);
}

/* `expected` is JSON with ' for ". */
static void assert_spec(const JobSpec *spec, const char *expected)
{
    g_autofree char *text = spec_text(spec);
    assert_string_equal(g_strdelimit(text, "\"", '\''), expected);
}

static void assert_reads(const char *text, const char *expected)
{
    g_autoptr(JobSpec) spec = read_text(text);
    assert_spec(spec, expected);
}

static void assert_same(const JobSpec *spec, const JobSpec *other)
{
    g_autofree char *text = spec_text(spec);
    g_autofree char *other_text = spec_text(other);
    assert_string_equal(text, other_text);
}

static void assert_round_trips(const JobSpec *spec)
{
    g_autoptr(json_t) object = job_spec_to_json(spec);
    g_autoptr(JobSpec) from_json = job_spec_new();
    assert_true(job_spec_read_json(from_json, object, "spec", NULL));
    assert_same(spec, from_json);

    g_autofree char *yaml = job_spec_to_yaml(spec);
    g_autofree char *json = json_dumps(object, JSON_ENSURE_ASCII);
    g_autofree char *raw_json = json_to_text(object);
    for (const char **text = (const char *[]){yaml, json, raw_json, NULL}; *text; text++) {
        g_autoptr(JobSpec) from_file = read_text(*text);
        assert_same(spec, from_file);
    }
}

static void lay_over(JobSpec *spec, const char *json)
{
    g_autofree char *text = g_strdelimit(g_strdup(json), "'", '"');
    g_autoptr(json_t) object = json_loads(text, 0, NULL);
    assert_true(job_spec_read_json(spec, object, "flag", NULL));
}

TEST(scalars_are_read_by_their_key)
{
    assert_reads(sample,
                 "{'name':'训练','cloud':'local','package':'/code',"
                 "'setup':'module load cuda\\nexport A='b c'\\n','module':'trainer.task',"
                 "'args':['--lr','0.10','','null'],'python':'python3.11','install':false,"
                 "'env':{'FLAG':'','HOME':'~','SEED':'007'},'resources':{'cpu':0.01,'memory':'1536M'},"
                 "'timeout':'12h','grace':'0s','priority':-1,'replicas':1}");
    assert_reads("---\nrun: true\nname:\nimage: ''\nresources:\ntimeout: none\n---\n",
                 "{'run':'true','timeout':'none'}");
    assert_reads("{resources: {cpu: 7E-02}, priority: 1200.0}", "{'resources':{'cpu':0.07},'priority':1200}");
    assert_reads("module: m\nargs: --tag '#1 a' $HOME", "{'module':'m','args':['--tag','#1 a','$HOME']}");
    assert_reads("{\"run\": [\"\\ud83d\\ude00\", 1.5, true]}", "{'run':['😀','1.5','true']}");
}

TEST(encodings_and_line_ends_change_nothing)
{
    g_autoptr(JobSpec) plain = read_text(sample);
    g_autoptr(GString) windows = g_string_new(sample);
    g_string_replace(windows, "\n", "\r\n", 0);
    g_string_prepend(windows, "\xef\xbb\xbf");
    for (const char **encoding = (const char *[]){"UTF-8", "UTF-16LE", "UTF-16BE", NULL}; *encoding;
         encoding++) {
        size_t size;
        g_autofree char *bytes = g_convert(windows->str, -1, *encoding, "UTF-8", NULL, &size, NULL);
        g_autoptr(JobSpec) spec = read_bytes(bytes, size, NULL);
        assert_non_null(spec);
        assert_same(plain, spec);
    }
}

TEST(errors_name_the_line_the_key_and_the_fix)
{
    static const char *const cases[][2] = {
        {"run: a\ntimout: 1h", "f.yaml:2: timout: *did you mean `timeout`?"},
        {"cpu: 2", "f.yaml:1: cpu: *`resources: {cpu: ...}`"},
        {"resources:\n  cpu: 1\n  memory: 100", "f.yaml:3: resources.memory: '100' has no unit*"},
        {"resources: {cpu:2}", "f.yaml:1: resources.cpu:2: *space after the colon"},
        {"resources: {npu: 0.5}", "f.yaml:1: resources.npu: *ask for whole NPUs"},
        {"resources: {gpu: [1, 1]}", "f.yaml:1: resources.gpu: device 1 is named twice*"},
        {"resources: {gpu: device=64}", "f.yaml:1: resources.gpu: '64' is not a device's id*"},
        {"resources: {gpu: 1.5}", "f.yaml:1: resources.gpu: *ask for whole GPUs, or for a part of one"},
        {"resources: {gpu: A100}", "f.yaml:1: resources.gpu: *write it as 4, A100:4 or device=0,2"},
        {"resources: {gpu: 'a,b:1'}", "f.yaml:1: resources.gpu: name a model*"},
        {"package: hdfs://a/b", "f.yaml:1: package: hdfs://*not supported*s3://*"},
        {"outputs: results", "f.yaml:1: outputs: expected an address*"},
        {"timeout: 0s", "f.yaml:1: timeout: *`none`"},
        {"name: 123", "f.yaml:1: name: *add a letter"},
        {"name: \"a\\e\"", "f.yaml:1: name: 'a\\x1b' holds a control*"},
        {"env:\n  A: 1\n  B=2:", "f.yaml:3: env.B=2: not a variable's name*"},
        {"run:\n- echo\n- a: b", "f.yaml:3: run: expected an argument, not a mapping; quote*"},
        {"run: a\nmodule: b", "f.yaml:2: module: cannot go with `run`*"},
        {"package: .\nworkdir: .", "f.yaml:2: workdir: cannot go with `package`*"},
        {"run: a\n\nrun: b", "f.yaml:3: run: already set on line 1*"},
        {"run: a\n---\nrun: b", "f.yaml:2: a second document*"},
        {"run: \"a\\0\"", "f.yaml:1: *NUL*"},
        {"run: ! grep a b", "f.yaml:1: *quote a value that begins with '!'"},
        {"env:\n\tA: 1", "f.yaml:2: *spaces, not tabs"},
        {"run: a\nname: caf\xe9", "f.yaml:2: *not valid UTF-8*"},
        {"run: &a [*a]", "f.yaml:1: no anchor*"},
        {"{\"name\": \"\\ud83d\\ude00\",\n\"run\" 1}", "f.yaml:2: this is not valid JSON*"},
        {"```yaml\nrun: a\n```", "f.yaml:1: *Markdown fence*"},
        {"name:\u00a0a\nrun: b", "f.yaml:2: *no-break*"},
        {"env:\n\u00a0\u00a0A: 1", "f.yaml:2: *no-break*"},
        {"run\uff1aa", "f.yaml:1: *full-width colon*"},
        {"priority: 1.5", "f.yaml:1: priority: '1.5' is not a whole number*"},
        {"echo hello", "f.yaml:1: expected lines of the form*"},
        {"", "the job has no command*"},
        {"module: a/b.py", "module: *as in trainer.task*"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++)
        assert_refused(cases[index][0], cases[index][1]);
}

static void assert_repeated_refused(const char *start, const char *piece, size_t count, const char *pattern)
{
    g_autoptr(GString) text = g_string_new(start);
    while (count-- > 0)
        g_string_append(text, piece);
    assert_refused(text->str, pattern);
}

TEST(every_size_has_a_limit)
{
    assert_repeated_refused("#", "x", 1 << 20, "*limit of 1024 KiB");
    assert_repeated_refused("run: ", "[", 100000, "*32 levels*");
    assert_repeated_refused("name: ", "名", 129, "*128 characters*");
    assert_repeated_refused("run: ", "x'", 20000, "*96 KiB*");
    assert_repeated_refused("run:\n", "- a\n", 10001, "*10000 arguments*");
    assert_repeated_refused("env:\n  A: ", "x", 65537, "*env.A: *65536 bytes*");
    g_autoptr(GString) laughs = g_string_new("a0: &a0 x\n");
    for (int level = 0; level < 60; level++)
        g_string_append_printf(laughs, "a%d: &a%d [*a%d, *a%d]\n", level + 1, level + 1, level, level);
    assert_refused(laughs->str, "*aliases expanded*");
}

TEST(later_documents_replace_and_merge)
{
    g_autoptr(JobSpec) spec = read_text("{name: a, module: m, args: [1], package: /p, env: {A: 1, B: 2}}");
    lay_over(spec, "{'module': 'n', 'workdir': '/w', 'env': {'B': 3}, 'name': null}");
    assert_spec(spec, "{'workdir':'/w','module':'n','args':['1'],'env':{'A':'1','B':'3'}}");
    lay_over(spec, "{'run': ['ls'], 'package': 'none', 'env': null}");
    assert_spec(spec, "{'package':'none','run':['ls'],'env':{'A':'1','B':'3'}}");
}

TEST(paths_start_from_the_file_or_the_home)
{
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *package = g_build_filename(folder, "code", NULL);
    g_autoptr(JobSpec) spec = read_text("package: ./code/\npython: ~/venv/bin/python");
    assert_string_equal(spec->package, package);
    assert_string_equal(spec->python, "~/venv/bin/python");
}

TEST(default_names_come_from_the_command)
{
    static const char *const cases[][2] = {
        {"run: python -u src/train.py --lr 1", "train"},
        {"run: [python3, -m, a.b]", "a.b"},
        {"module: trainer.task", "trainer.task"},
        {"run: A=1 /bin/true; false", "true"},
        {"run: [./123]", "job"},
        {"run: (it's", "job"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        g_autoptr(JobSpec) spec = read_text(cases[index][0]);
        g_autofree char *name = job_spec_default_name(spec);
        assert_string_equal(name, cases[index][1]);
    }
    g_autofree char *longest = g_strnfill(128, 'a');
    g_autofree char *numbered = job_name_with_suffix(longest, 12);
    assert_string_equal(numbered + 124, "a-12");
}

TEST(the_configuration_has_defaults_and_checks)
{
    g_autoptr(Config) defaults = config_load("missing.yaml", NULL);
    assert_string_equal(defaults->default_cloud, "local");
    assert_int_equal(defaults->log_limit, INT64_C(10) << 30);

    const char *text = "local: {cpus: 1.5, cgroup: none, env: {A: 1}}\npackages: {max_files: 7}\nclouds: {}";
    write_file(text, strlen(text));
    g_autoptr(Config) config = config_load(FILE_NAME, NULL);
    const CloudConfig *local = config->clouds->pdata[0];
    assert_int_equal(local->millicores, 1500);
    assert_int_equal(local->memory, SPEC_UNSET);
    assert_string_equal(local->cgroup, "none");
    assert_string_equal(local->scratch, "/tmp");
    assert_string_equal(local->env[0], "A=1");
    assert_int_equal(config->package_files, 7);

    static const char *const cases[][2] = {
        {"local: {cpu: 1}", "f.yaml:1: local.cpu: *`cpus`?"},
        {"local:\n  cpus: 0", "f.yaml:2: local.cpus: *above 0*"},
        {"default_cloud: rack", "f.yaml:1: default_cloud: there is no cloud 'rack'*"},
        {"clouds: {a: {type: pbs}}", "f.yaml:1: clouds.a: *`type: slurm`*"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        g_autoptr(GError) error = NULL;
        write_file(cases[index][0], strlen(cases[index][0]));
        assert_null(config_load(FILE_NAME, &error));
        assert_message(error, cases[index][1]);
    }
}

static const char *random_piece(GRand *random)
{
    static const char *const pieces[] = {
        "a",
        "0",
        " ",
        "  ",
        "\n",
        "\r",
        "\t",
        "'",
        "\"",
        "\\",
        ": ",
        " #",
        "- ",
        "[",
        "]",
        "{",
        "}",
        ",",
        "&a ",
        "*a",
        "<<",
        "!",
        "|",
        ">",
        "%",
        "---",
        "...",
        "~",
        "null",
        "\x1b",
        "\xff",
        "\xc2\x85",
        "\xe2\x80\xa8",
        "\xef\xbb\xbf",
        "名",
        "😀",
        "\xf4\x8f\xbf\xbf",
    };
    return pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))];
}

static char *random_text(GRand *random, const char *start)
{
    GString *text = g_string_new(start);
    for (int left = g_rand_int_range(random, 0, 6); left > 0; left--)
        g_string_append(text, random_piece(random));
    return g_string_free(text, FALSE);
}

TEST(any_bytes_survive_yaml_and_json)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(JobSpec) spec = job_spec_new();
        g_autofree char *setup = random_text(random, random_piece(random));
        g_autofree char *value = random_text(random, "");
        spec->setup = g_strdup(setup);
        spec->workdir = random_text(random, "/");
        spec->env = g_environ_setenv(spec->env, "A", value, TRUE);
        spec->argv = g_new0(char *, 4);
        for (int index = 0; index < 3; index++)
            spec->argv[index] = random_text(random, index == 0 ? "p" : "");
        assert_round_trips(spec);

        g_autofree char *description = job_spec_describe_command(spec);
        g_autofree char *name = job_spec_default_name(spec);
        g_autoptr(json_t) named = json_pack("{s:s}", "name", name);
        assert_true(text_is_printable(description));
        assert_true(job_spec_read_json(spec, named, "name", NULL));
    }
}

TEST(a_mutated_file_gives_a_spec_or_a_printable_error)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 3 * ROUNDS; round++) {
        g_autoptr(GString) text = g_string_new(sample);
        for (int left = g_rand_int_range(random, 1, 4); left > 0; left--) {
            int position = g_rand_int_range(random, 0, (int)text->len - 8);
            g_string_erase(text, position, g_rand_int_range(random, 0, 8));
            g_string_insert(text, position, random_piece(random));
        }
        g_autoptr(GError) error = NULL;
        g_autoptr(JobSpec) spec = read_bytes(text->str, text->len, &error);
        if (spec) {
            assert_round_trips(spec);
        } else {
            assert_message(error, FILE_NAME ":*: *");
            assert_true(text_is_printable(error->message));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_are_read_by_their_key),
        cmocka_unit_test(encodings_and_line_ends_change_nothing),
        cmocka_unit_test(errors_name_the_line_the_key_and_the_fix),
        cmocka_unit_test(every_size_has_a_limit),
        cmocka_unit_test(later_documents_replace_and_merge),
        cmocka_unit_test(paths_start_from_the_file_or_the_home),
        cmocka_unit_test(default_names_come_from_the_command),
        cmocka_unit_test(the_configuration_has_defaults_and_checks),
        cmocka_unit_test(any_bytes_survive_yaml_and_json),
        cmocka_unit_test(a_mutated_file_gives_a_spec_or_a_printable_error),
    };
    g_autofree char *folder = g_dir_make_tmp("stoker-spec-XXXXXX", NULL);
    if (!folder || chdir(folder) < 0)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    (void)unlink(FILE_NAME);
    (void)rmdir(folder);
    return failures;
}
