#include "spec/ascend/benchmark.h"

#include <inttypes.h>

#include "base/embedded.h"
#include "base/text.h"
#include "spec/container_values.h"

#define DEFAULT_TIMEOUT "100h"

/* Takes over the value. */
static bool set_key(JobSpec *spec, const char *key, json_t *value, const char *source, GError **error)
{
    g_autoptr(json_t) document = json_pack("{so}", key, value);
    return job_spec_read_json(spec, document, source, error);
}

static char *locate(const AscendSettings *settings, const Node *node)
{
    return g_strdup_printf("%s:%zu", settings->document->source, node->line);
}

/* The nearest folder of that name above the model, or NULL. */
static char *find_train_folder(const char *model)
{
    const char *found = g_strrstr(model, "/train/");
    return found ? g_strndup(model, (size_t)(found - model) + strlen("/train")) : NULL;
}

static char *train_folder(const Benchmark *benchmark, GError **error)
{
    char *folder = benchmark->train ? g_strdup(benchmark->train) : find_train_folder(benchmark->model);
    if (folder)
        return folder;
    if (!benchmark->in_docker) /* where the scripts then put it */
        return g_build_filename(benchmark->model, "train", NULL);
    error_set(error, ERROR_USAGE,
              "there is no folder `train` above %s for the results; name it with --train-dir",
              benchmark->model);
    return NULL;
}

static bool is_mounted(const JobSpec *spec, const char *target)
{
    for (guint index = 0; spec->mounts && index < spec->mounts->len; index++) {
        if (g_str_equal(((const Mount *)spec->mounts->pdata[index])->target, target))
            return true;
    }
    return false;
}

static bool mount_in_place(JobSpec *spec, const char *path, const char *source, GError **error)
{
    if (strchr(path, ':'))
        return error_set(error, ERROR_INVALID, "%s: %s cannot be mounted; rename it without the colon",
                         source, path);
    return is_mounted(spec, path) || set_key(spec, "mounts", json_from_bytes(path), source, error);
}

/* The file or folder that a data setting needs. */
static char *data_path(const char *key, const char *value)
{
    g_autofree char *path = g_canonicalize_filename(value, "/");
    if (g_str_has_suffix(key, "_pattern")) {
        char *part = g_strrstr(path, "raw_data");
        if (!part) {
            path[strcspn(path, "*?[")] = '\0';
            return g_path_get_dirname(path);
        }
        part[strcspn(part, "/")] = '\0';
    }
    /* A TensorFlow checkpoint is the beginning of its files' names. */
    g_autofree char *index = g_strconcat(path, ".index", NULL);
    return g_file_test(index, G_FILE_TEST_EXISTS) ? g_path_get_dirname(path) : g_steal_pointer(&path);
}

static bool mount_data(const Benchmark *benchmark, const char *key, JobSpec *spec, GError **error)
{
    const Node *node = ascend_setting(benchmark->settings, key);
    if (!node || !g_path_is_absolute(node->text))
        return true;
    g_autofree char *path = data_path(key, node->text);
    g_autofree char *source = locate(benchmark->settings, node);
    if (!benchmark->is_here || is_mounted(spec, path) || g_file_test(path, G_FILE_TEST_EXISTS))
        return mount_in_place(spec, path, source, error);
    g_ptr_array_add(benchmark->settings->warnings,
                    g_strdup_printf("%s: %s: %s does not exist, so it is not mounted", source, key, path));
    return true;
}

/* The driver itself comes with any job that has NPUs. The scripts also write to its log folders. */
static bool mount_driver_logs(JobSpec *spec, GError **error)
{
    static const char *const mounts[] = {
        "/var/log/npu/slog",
        "/var/log/npu/profiling",
        "/var/log/npu/dump",
        "/var/log/npu:/usr/slog",
    };
    for (size_t index = 0; index < G_N_ELEMENTS(mounts); index++) {
        g_autofree char *source = g_strndup(mounts[index], strcspn(mounts[index], ":"));
        if (g_file_test(source, G_FILE_TEST_IS_DIR) &&
            !set_key(spec, "mounts", json_string(mounts[index]), source, error))
            return false;
    }
    return true;
}

static bool add_container(const Benchmark *benchmark, const char *train, JobSpec *spec, GError **error)
{
    static const char *const data_keys[] = {
        "data_url",  "input_files_dir", "eval_files_dir", "training_file_pattern", "validation_file_pattern",
        "ckpt_path", "checkpoint_path",
    };
    const AscendSettings *settings = benchmark->settings;
    const Node *image = ascend_setting(settings, "docker_image");
    if (!image && !spec->image)
        return document_fail(settings->document, settings->section->line, error,
                             "%s: has no `docker_image`; add it, or give -d IMAGE", settings->section_name);
    g_autofree char *source = image ? locate(settings, image) : NULL;
    if (!spec->image && !set_key(spec, "image", json_from_bytes(image->text), source, error))
        return false;
    g_autofree char *yaml_folder = g_path_get_dirname(benchmark->yaml);
    if (!mount_in_place(spec, train, "the train folder", error) ||
        !mount_in_place(spec, benchmark->model, "MODELDIR", error) ||
        !mount_in_place(spec, g_str_equal(yaml_folder, "/") ? benchmark->yaml : yaml_folder, "YAML", error))
        return false;
    for (size_t index = 0; index < G_N_ELEMENTS(data_keys); index++) {
        if (!mount_data(benchmark, data_keys[index], spec, error))
            return false;
    }
    return !benchmark->is_here || mount_driver_logs(spec, error);
}

/* All sections, since a script may ask for another framework's. */
static json_t *settings_as_variables(AscendSettings *settings)
{
    static const char *const sections[] = {"tensorflow_config", "pytorch_config", "mindspore_config"};
    json_t *variables = json_object();
    for (size_t index = 0; index < G_N_ELEMENTS(sections); index++) {
        const Node *section = node_member(settings->document->root, sections[index]);
        if (node_is_empty(section) || section->kind != NODE_MAP)
            continue;
        g_autofree char *name = g_strconcat("ASCEND_SETTINGS_", sections[index], NULL);
        g_autofree char *code = ascend_settings_as_shell(settings, section);
        json_object_set_new(variables, name, json_string(code));
    }
    return variables;
}

/* On one host run.sh starts a process for each device; on a cluster it calls mpirun. */
static bool add_devices(const Benchmark *benchmark, JobSpec *spec, GError **error)
{
    const AscendLayout *layout = benchmark->layout;
    json_t *ids = json_array();
    for (guint index = 0; index < layout->devices->len; index++)
        json_array_append_new(ids, json_integer(g_array_index(layout->devices, guint, index)));
    g_autoptr(json_t) keys = json_pack("{s{so} ss si si}", "resources", "npu", ids, "launcher",
                                       layout->hosts ? "mpirun" : "ascend", "replicas",
                                       layout->hosts ? (int)g_strv_length(layout->hosts) : 1, "processes",
                                       layout->hosts ? (int)layout->devices->len : 1);
    return job_spec_read_json(spec, keys, benchmark->settings->document->source, error);
}

static bool add_scripts(const Benchmark *benchmark, const char *train, JobSpec *spec, GError **error)
{
    const AscendLayout *layout = benchmark->layout;
    g_autofree char *folders = text_join_arguments((const char *[]){benchmark->model, train, NULL});
    g_autoptr(GString) setup = g_string_new(spec->setup);
    g_string_append_printf(setup, "%s%sprepare_model %s %u", spec->setup ? "\nset -e\n" : "",
                           ascend_files->text, folders, ascend_layout_rank_size(layout));
    for (guint index = 0; !layout->hosts && index < layout->devices->len; index++)
        g_string_append_printf(setup, " %u", g_array_index(layout->devices, guint, index));
    g_autofree char *patience = g_strdup_printf("%" PRId64, job_spec_grace(spec) / 1000);
    g_autofree char *run =
        text_join_arguments((const char *[]){"run_model", benchmark->yaml, patience, NULL});
    return set_key(spec, "setup", json_from_bytes(setup->str), "--setup", error) &&
           set_key(spec, "run", json_from_bytes(run), "YAML", error) &&
           set_key(spec, "workdir", json_from_bytes(benchmark->model), "MODELDIR", error);
}

/* "ResNet50-8p"; where the file's name makes no job's name, the command gives one. */
static void add_name(const Benchmark *benchmark, JobSpec *spec)
{
    g_autofree char *file = g_path_get_basename(benchmark->yaml);
    g_autofree char *name = g_strdup_printf("%.*s-%up", (int)strcspn(file, "."), file,
                                            ascend_layout_rank_size(benchmark->layout));
    (void)set_key(spec, "name", json_from_bytes(name), "YAML", NULL);
}

bool benchmark_apply(const Benchmark *benchmark, JobSpec *spec, GError **error)
{
    g_autofree char *train = train_folder(benchmark, error);
    if (!train || (benchmark->in_docker && !add_container(benchmark, train, spec, error)))
        return false;
    if (!spec->name)
        add_name(benchmark, spec);
    const char *source = benchmark->settings->document->source;
    return (spec->timeout != SPEC_UNSET ||
            set_key(spec, "timeout", json_string(DEFAULT_TIMEOUT), source, error)) &&
           set_key(spec, "env", settings_as_variables(benchmark->settings), source, error) &&
           add_devices(benchmark, spec, error) && add_scripts(benchmark, train, spec, error);
}
