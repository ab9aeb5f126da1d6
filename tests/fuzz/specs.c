/* What users type: job files in every dialect, flags and the configuration, each as far as a job's plans. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/checks/command_check.h"
#include "cli/job_flags.h"
#include "cloud/container/registry.h"
#include "net/tcp.h"
#include "server/submit_request.h"
#include "spec/ascend/benchmark.h"
#include "spec/blame.h"
#include "spec/dialects/dialect.h"
#include "spec/dialects/finish.h"
#include "spec/yaml_text.h"
#include "stand_ins.h"
#include "storage/address.h"

#define CLOUDS                                                                    \
    "local: {gpus: [{model: A100, count: 8}], npus: [{model: 910B, count: 8}],\n" \
    "        userhome: /homes, gdata: /data}\n"                                   \
    "clouds: {slurm: {type: slurm}, k8s: {type: kubernetes, storage: claim}}\n"

enum {
    /* A job's plans take time by the square of this. */
    PLANNED_TASK_LIMIT = 40,
};

static void plan_on(Stage *stage, const JobSpec *spec)
{
    g_autoptr(Cast) cast = cast_new(stage, spec);
    if (cast && cast->job->size <= PLANNED_TASK_LIMIT)
        cast_rehearse(cast, stage);
}

static void plan_everywhere(const JobSpec *spec)
{
    static const char *const names[] = {"local", "slurm", "k8s"};
    static Stage *stages[G_N_ELEMENTS(names)];
    for (size_t index = 0; index < G_N_ELEMENTS(names); index++) {
        if (!stages[index])
            stages[index] = stage_new(config_of(CLOUDS), names[index], (Bytes){0});
        plan_on(stages[index], spec);
    }
}

static void ensure_reads_as(const Document *document, const json_t *keys)
{
    g_autoptr(JobSpec) again = job_spec_new();
    ENSURE(document && job_spec_read_document(again, document, NULL) && job_spec_check(again, NULL));
    g_autoptr(json_t) keys_again = job_spec_to_json(again);
    ENSURE(json_equal(keys, keys_again));
}

/* The CLI sends a job as JSON, and a dry run prints it as YAML. */
static void ensure_it_travels(const JobSpec *spec, const json_t *keys)
{
    g_autoptr(Document) sent = document_from_json(keys, "sent", NULL);
    ensure_reads_as(sent, keys);
    g_autofree char *yaml = job_spec_to_yaml(spec);
    g_autoptr(Document) printed = document_from_text(yaml, strlen(yaml), "printed", NULL);
    ensure_reads_as(printed, keys);
}

static void plan_last_trial(const JobSpec *sweep, const json_t *keys)
{
    int64_t number = sweep_trial_count(&sweep->sweep);
    g_autoptr(json_t) values = sweep_values(&sweep->sweep, number);
    g_autoptr(json_t) trial_keys = sweep_trial_keys(keys, number, values);
    g_autoptr(JobSpec) trial = job_spec_new();
    if (job_spec_read_json(trial, trial_keys, "trial", NULL) && job_spec_check(trial, NULL))
        plan_everywhere(trial);
}

/* Every refusal says why. */
static bool refused(const GError *error)
{
    ENSURE(error && *error->message);
    g_printerr("%s\n", error->message);
    return false;
}

static bool follow_spec(const JobSpec *spec)
{
    g_autoptr(GError) error = NULL;
    if (!job_spec_check(spec, &error))
        return job_spec_blame(spec, &error) || refused(error);
    g_autofree char *command = job_spec_describe_command(spec);
    g_autofree char *name = job_spec_default_name(spec);
    ENSURE(text_is_printable(command) && text_is_printable(name));
    g_autoptr(json_t) keys = job_spec_to_json(spec);
    ensure_it_travels(spec, keys);
    g_autoptr(JobSpec) framework = job_spec_own_framework(spec);
    if (framework)
        plan_everywhere(framework);
    if (spec->sweep.parameters)
        plan_last_trial(spec, keys);
    else
        plan_everywhere(spec);
    return true;
}

static bool follow_file(const char *name, Bytes input)
{
    g_autoptr(JobSpec) spec = job_spec_new();
    g_auto(Translation) translation = {
        .path = fuzz_write(name, input), .user = "ada", .arguments = (char *[]){"first", NULL}, .spec = spec};
    g_autoptr(GError) error = NULL;
    bool is_read = translation_run(&translation, &error) &&
                   (!translation.finish || job_spec_add_finish(spec, translation.finish, &error));
    return is_read ? follow_spec(spec) : refused(error);
}

bool fuzz_job_file(Bytes input)
{
    return follow_file("job.yaml", input);
}

bool fuzz_sbatch_script(Bytes input)
{
    return follow_file("job.sbatch", input);
}

bool fuzz_ascend_settings(Bytes input)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(AscendSettings) settings =
        ascend_settings_read(fuzz_write("model.yaml", input), "pytorch", &error);
    g_auto(AscendLayout) layout = {0};
    if (!settings ||
        !(ascend_setting(settings, "mpirun_ip") ? ascend_layout_of_cluster(settings, &layout, &error)
                                                : ascend_layout_of_host(settings, 2, &layout, &error)))
        return refused(error);
    Benchmark benchmark = {
        .in_docker = ascend_setting(settings, "docker_image") != NULL,
        .yaml = "/train/yaml/model.yaml",
        .model = "/train/models/Model/pytorch",
        .settings = settings,
        .layout = &layout,
    };
    g_autoptr(JobSpec) spec = job_spec_new();
    return benchmark_apply(&benchmark, spec, &error) ? follow_spec(spec) : refused(error);
}

/* A word on each line. */
bool fuzz_job_flags(Bytes input)
{
    g_auto(GStrv) words = g_strsplit((const char *)input.data, "\n", -1);
    g_auto(Arguments) arguments = {0};
    g_autoptr(JobSpec) spec = job_spec_new();
    g_autoptr(GError) error = NULL;
    bool is_read =
        arguments_parse(&arguments, words, OPTION_TABLES(job_options), starts_command_after_file, &error) &&
        job_flags_apply(spec, &arguments, 0, &error);
    return is_read ? follow_spec(spec) : refused(error);
}

bool fuzz_submit_request(Bytes input)
{
    g_autoptr(json_t) body = json_loadb((const char *)input.data, input.size, 0, NULL);
    SubmitRequest request = {0};
    bool is_read = json_is_object(body) && submit_request_read(&request, body, NULL);
    if (is_read && !request.spec->sweep.parameters)
        plan_everywhere(request.spec);
    submit_request_clear(&request);
    return is_read;
}

/* The parts are the configuration, opus's, and a file of rules. */
bool fuzz_configuration(Bytes input)
{
    (void)mkdir(".opus", 0700);
    const char *path = fuzz_write("fuzzed.yaml", take_part(&input));
    const char *opus_path = fuzz_write(".opus/opus_conf.yaml", take_part(&input));
    fuzz_write("rules.yaml", input);
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_load(path, &error);
    ENSURE(unlink(opus_path) == 0);
    if (!config)
        return refused(error);
    g_autoptr(JobSpec) spec = spec_of("{run: train, image: torch, replicas: 2, resources: {gpu: 1}, "
                                      "datasets: [{name: faces, path: /faces, cache: true}]}");
    for (guint index = 0; index < config->clouds->len; index++) {
        g_autoptr(Stage) stage =
            stage_new(config, ((CloudConfig *)config->clouds->pdata[index])->name, (Bytes){0});
        plan_on(stage, spec);
    }
    return true;
}

static json_t *view_node(const Node *node)
{
    if (node->kind == NODE_TEXT)
        return node->is_null ? json_null() : json_from_bytes(node->text);
    json_t *view = json_array();
    for (guint index = 0; index < node->values->len; index++)
        json_array_append_new(view, view_node(node->values->pdata[index]));
    if (node->kind == NODE_LIST)
        return view;
    g_autoptr(json_t) values = view;
    view = json_object();
    for (guint index = 0; index < node->keys->len; index++) {
        g_autoptr(json_t) key = json_from_bytes(((Node *)node->keys->pdata[index])->text);
        json_object_set(view, json_string_value(key), json_array_get(values, index));
    }
    return view;
}

bool fuzz_yaml(Bytes input)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Document) document = document_from_text((const char *)input.data, input.size, "fuzzed", &error);
    if (!document)
        return refused(error);
    if (!document->root || document->root->kind != NODE_MAP)
        return false;
    g_autoptr(json_t) tree = view_node(document->root);
    g_autofree char *text = yaml_write(tree);
    g_autoptr(Document) again = document_from_text(text, strlen(text), "written", NULL);
    ENSURE(again || strlen(text) > DOCUMENT_SIZE_LIMIT);
    g_autoptr(json_t) tree_again = again ? view_node(again->root) : NULL;
    ENSURE(!again || json_equal(tree, tree_again));
    return true;
}

static bool read_amount(const char *text, bool (*parse)(const char *, int64_t *, GError **),
                        char *(*format)(int64_t))
{
    int64_t amount = 0;
    int64_t again = 0;
    if (!parse(text, &amount, NULL))
        return false;
    g_autofree char *written = format(amount);
    ENSURE(amount >= 0 && parse(written, &again, NULL) && again == amount);
    return true;
}

static void ensure_text_stays_text(const char *text)
{
    g_autoptr(json_t) sent = json_from_bytes(text);
    g_autofree char *received = json_to_bytes(sent);
    g_autofree char *quoted = text_quote(text);
    g_auto(GStrv) words = text_split_arguments(quoted);
    g_autofree char *shown = text_excerpt(text);
    ENSURE(g_strcmp0(received, text) == 0);
    ENSURE(words && g_strcmp0(words[0], text) == 0 && !words[1]);
    ENSURE(text_is_printable(shown));
    g_strfreev(text_split_arguments(text));
}

static bool read_addresses(const char *text)
{
    g_autofree char *reference = image_reference(text);
    g_free(image_repository(reference));
    g_free(image_version(reference));
    g_autofree char *peer = tcp_address_normalise(text);
    g_free(peer ? tcp_address_party(peer) : NULL);
    g_autoptr(GUri) endpoint = endpoint_parse(text, NULL);
    ENSURE(!endpoint || endpoints_are_same(endpoint, endpoint));
    g_auto(Address) address = {0};
    bool is_stored = is_storage_address(text) && address_parse(text, &address, NULL);
    g_free(is_stored ? address_format(&address, address.key) : NULL);
    return peer || endpoint || is_stored;
}

/* One value: a size, a time, an address or any text. */
bool fuzz_words(Bytes input)
{
    const char *text = (const char *)input.data;
    ensure_text_stays_text(text);
    int64_t milliseconds = 0;
    int readings = read_amount(text, size_parse, size_format) + read_amount(text, cores_parse, cores_format) +
                   read_amount(text, duration_parse, duration_format) +
                   slurm_time_parse(text, &milliseconds) + read_addresses(text);
    ENSURE(milliseconds >= 0);
    return readings > 0;
}

static json_t *describe_surroundings(void *was_asked)
{
    *(bool *)was_asked = true;
    return json_pack("{ss sb sb}", "cloud", "rack", "remote", true, "image", true);
}

static Package *make_package(void)
{
    ENSURE(g_mkdir_with_parents("code/tools", 0700) == 0);
    fuzz_write("code/train.py", (Bytes){0});
    fuzz_write("code/tools/run.sh", (Bytes){0});
    return package_scan("code", &(PackageOptions){.size_limit = 1000, .file_limit = 10}, NULL);
}

/* The parts are a job's `setup` and `run`. It counts if there is a doubt about them. */
bool fuzz_command_check(Bytes input)
{
    static Package *package;
    package = package ? package : make_package();
    g_autoptr(JobSpec) spec = job_spec_new();
    spec->setup = text_of(take_part(&input));
    spec->run = text_of(input);
    bool has_doubts = false;
    g_autoptr(GError) error = NULL;
    if (!command_check(spec, package, package_folder(package), describe_surroundings, &has_doubts, &error))
        refused(error);
    return has_doubts;
}
