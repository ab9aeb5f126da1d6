/* stoker ascend, which takes the arguments of Ascend's benchmark script start.sh. */
#include "base/home.h"
#include "base/text.h"
#include "cli/job_flags.h"
#include "cli/output.h"
#include "cli/submission.h"
#include "spec/ascend/benchmark.h"
#include "spec/cloud_config.h"

enum {
    WORD_PLACE,
    WORD_HARDWARE,
    WORD_YAML,
    WORD_MODEL,
    WORD_FRAMEWORK,
    WORD_COUNT,
};

static const Option options[] = {
    {.names = "--train-dir", .value = "FOLDER", .help = "Where results go (default: `train` above MODELDIR)"},
    {"-t, --timeout", "TIME", "End the job after this long (default: 100h)", "timeout", NULL},
    {"--grace", "TIME", "What the other devices get after one fails (default: 30s)", "grace", NULL},
    {"--cloud", "NAME", "Where to run (default: here, or the hosts of mpirun_ip)", "cloud", NULL},
    {"-n, --name", "NAME", "The job's name (default: as in ResNet50-8p)", "name", NULL},
    {"-d, --image", "IMAGE", "With docker: in place of the YAML's docker_image", "image", NULL},
    {"--mount", "SOURCE:TARGET[:ro]", "With docker: one more folder to mount; may repeat", "mounts", NULL},
    {"-e, --env", "NAME[=VALUE]", "Set a variable, or copy yours; may repeat", "env", NULL},
    {"--setup", "TEXT", "Shell code to run first, on every host", "setup", NULL},
    {.names = "--no-wait", .help = "Print the job's id, and do not wait for it"},
    {.names = "--dry-run", .help = "Print the job, and submit nothing; needs no NPU"},
    {0},
};

static bool expect_word(const Arguments *arguments, size_t position, const char *choices, GError **error)
{
    const char *word = arguments_word(arguments, position);
    g_auto(GStrv) words = g_strsplit(choices, "|", -1);
    g_autofree char *shown = text_excerpt(word);
    return g_strv_contains((const char *const *)words, word) ||
           error_set(error, ERROR_USAGE, "expected %s, not '%s'", choices, shown);
}

static bool check_words(const Arguments *arguments, GError **error)
{
    if (!expect_word(arguments, WORD_PLACE, "host|docker", error) ||
        !expect_word(arguments, WORD_HARDWARE, "1p|2p|4p|8p|cluster", error) ||
        !expect_word(arguments, WORD_FRAMEWORK, "tensorflow|pytorch|mindspore", error))
        return false;
    if (g_str_equal(arguments_word(arguments, WORD_PLACE), "host") &&
        (arguments_have(arguments, "--image") || arguments_have(arguments, "--mount")))
        return error_set(error, ERROR_USAGE, "--image and --mount go with `docker`, not with `host`");
    return true;
}

static bool read_layout(const AscendSettings *settings, const char *hardware, AscendLayout *ret_layout,
                        GError **error)
{
    if (g_str_equal(hardware, "cluster"))
        return ascend_layout_of_cluster(settings, ret_layout, error);
    return ascend_layout_of_host(settings, (unsigned)g_ascii_digit_value(*hardware), ret_layout, error);
}

static bool has_exactly(const CloudConfig *cloud, char **hosts)
{
    if (!cloud->hosts || g_strv_length(cloud->hosts) != g_strv_length(hosts))
        return false;
    for (char **destination = cloud->hosts; *destination; destination++) {
        const char *at = strrchr(*destination, '@');
        if (!g_strv_contains((const char *const *)hosts, at ? at + 1 : *destination))
            return false;
    }
    return true;
}

/* Stoker goes only to hosts that the user has configured: a model's YAML comes with its authors' addresses.
 */
static bool choose_cloud(JobSpec *spec, char **hosts, GError **error)
{
    bool is_here =
        !hosts || (!hosts[1] && (g_str_equal(*hosts, "127.0.0.1") || g_str_equal(*hosts, "localhost")));
    if (is_here) {
        spec->cloud = g_strdup(LOCAL_CLOUD);
        return true;
    }
    g_autoptr(Config) config = config_load(home_config_path(), error);
    for (guint index = 0; config && index < config->clouds->len; index++) {
        const CloudConfig *cloud = config->clouds->pdata[index];
        if (has_exactly(cloud, hosts)) {
            spec->cloud = g_strdup(cloud->name);
            return true;
        }
    }
    g_autofree char *list = g_strjoinv(", ", hosts);
    return config && error_set(error, ERROR_NOT_FOUND,
                               "no cloud has just the hosts of mpirun_ip; choose one with --cloud, or add "
                               "`clouds: {ascend: {type: ssh, hosts: [%s]}}` to %s",
                               list, home_config_path());
}

static bool find_cloud(JobSpec *spec, const AscendLayout *layout, bool is_dry_run, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (spec->cloud || choose_cloud(spec, layout->hosts, &failure))
        return true;
    if (is_dry_run)
        print_error("%s", failure->message);
    else
        g_propagate_error(error, g_steal_pointer(&failure));
    return is_dry_run;
}

static bool check_model(const char *model, GError **error)
{
    g_autofree char *script = g_build_filename(model, "scripts", "run.sh", NULL);
    return g_file_test(script, G_FILE_TEST_IS_REGULAR) ||
           error_set(
               error, ERROR_NOT_FOUND,
               "there is no %s; MODELDIR is a model's folder for one framework, such as ResNet50/pytorch",
               script);
}

static bool make_job(Call *call, JobSpec *spec, AscendSettings *settings, const AscendLayout *layout,
                     GError **error)
{
    const Arguments *arguments = &call->arguments;
    bool is_dry_run = arguments_have(arguments, "--dry-run");
    if (!job_flags_apply_without_command(spec, arguments, error) ||
        !find_cloud(spec, layout, is_dry_run, error))
        return false;
    const char *given_train = arguments_value(arguments, "--train-dir");
    g_autofree char *train = given_train ? g_canonicalize_filename(given_train, NULL) : NULL;
    g_autofree char *yaml = g_canonicalize_filename(arguments_word(arguments, WORD_YAML), NULL);
    g_autofree char *model = g_canonicalize_filename(arguments_word(arguments, WORD_MODEL), NULL);
    bool is_local = g_strcmp0(spec->cloud, LOCAL_CLOUD) == 0 && !client_is_remote(call->client);
    Benchmark benchmark = {
        .in_docker = g_str_equal(arguments_word(arguments, WORD_PLACE), "docker"),
        .is_here = is_local && !is_dry_run,
        .yaml = yaml,
        .model = model,
        .train = train,
        .settings = settings,
        .layout = layout,
    };
    return (!is_local || check_model(model, error)) && benchmark_apply(&benchmark, spec, error);
}

/* Without the server, which would refuse devices that it does not have. */
static bool print_job(const Call *call, const JobSpec *spec, const AscendLayout *layout, GError **error)
{
    if (!job_spec_check(spec, error))
        return false;
    guint rank_size = ascend_layout_rank_size(layout);
    if (call->json) {
        g_autoptr(json_t) answer =
            json_pack("{so si so*}", "spec", job_spec_to_json(spec), "rank_size", (int)rank_size, "hosts",
                      layout->hosts ? json_from_strings(layout->hosts) : NULL);
        print_json(answer);
        return true;
    }
    g_autofree char *yaml = job_spec_to_yaml(spec);
    fputs(yaml, stdout);
    printf("\n# Rank size %u: scripts/run.sh %u YAML TOOLSDIR\n", rank_size, rank_size);
    for (guint rank = 0; rank < rank_size; rank++) {
        printf("#   rank %u: /dev/davinci%u%s%s\n", rank,
               g_array_index(layout->devices, guint, rank % layout->devices->len),
               layout->hosts ? " on " : "", layout->hosts ? layout->hosts[rank / layout->devices->len] : "");
    }
    if (spec->image)
        printf("# The container also gets /dev/davinci_manager, /dev/devmm_svm, /dev/hisi_hdc,\n"
               "# /usr/local/Ascend/driver and the driver's other files, as far as its host has them.\n");
    return true;
}

static bool ascend(Call *call, GError **error)
{
    const Arguments *arguments = &call->arguments;
    if (!check_words(arguments, error))
        return false;
    g_autoptr(AscendSettings) settings = ascend_settings_read(
        arguments_word(arguments, WORD_YAML), arguments_word(arguments, WORD_FRAMEWORK), error);
    g_auto(AscendLayout) layout = {0};
    g_auto(Submission) submission = {.spec = job_spec_new(),
                                     .follow = !arguments_have(arguments, "--no-wait")};
    if (!settings || !read_layout(settings, arguments_word(arguments, WORD_HARDWARE), &layout, error) ||
        !make_job(call, submission.spec, settings, &layout, error))
        return false;
    for (guint index = 0; index < settings->warnings->len; index++)
        print_error("%s", (const char *)settings->warnings->pdata[index]);
    if (arguments_have(arguments, "--dry-run"))
        return print_job(call, submission.spec, &layout, error);
    return submission_send(&submission, call, error);
}

const Command ascend_command = {
    .name = "ascend",
    .usage = "host|docker 1p|2p|4p|8p|cluster YAML MODELDIR tensorflow|pytorch|mindspore [FLAGS]",
    .summary = "Train a model of Ascend's benchmark, as its start.sh does",
    .details = "It follows the log, and exits 0 only if the training succeeded.",
    .examples = "ascend host 1p yaml/ResNet50.yaml models/ResNet50/pytorch pytorch\n"
                "ascend docker 8p yaml/Bert-Base.yaml models/Bert-Base/tensorflow tensorflow -t 12h",
    .options = OPTION_TABLES(options, common_options),
    .least_words = WORD_COUNT,
    .most_words = WORD_COUNT,
    .run = ascend,
};
