/* The keys of a job file, and how one document of them is laid over another. */
#include "spec/job_spec.h"

#include "spec/container_values.h"
#include "spec/frameworks/framework_type.h"
#include "spec/role_values.h"
#include "spec/secret_values.h"
#include "spec/values.h"
#include "spec/yaml_text.h"

#define FIELD(member) .offset = offsetof(JobSpec, member)

enum {
    DEFAULT_GRACE = 30 * 1000,
    DEFAULT_WARN_BEFORE = 60 * 1000,
    RETRY_LIMIT = 100,
    DEFAULT_START_TIMEOUT = 60 * 60 * 1000,
};

/* `run` fills one of two fields, so its field is the whole spec. */
static bool read_run(const Value *value, GError **error)
{
    JobSpec *spec = value->field;
    bool is_list = value->node->kind == NODE_LIST;
    Value part = *value;
    part.field = is_list ? (void *)&spec->argv : (void *)&spec->run;
    if (!(is_list ? arguments_type : shell_code_type).read(&part, error))
        return false;
    if (is_list && (spec->argv[0][0] == '\0' || spec->argv[0][0] == '-'))
        return error_set(error, ERROR_INVALID, "the first word is empty or an option; begin with a program");
    if (!is_list && spec->run[strspn(spec->run, " \t\r\n")] == '\0')
        return error_set(error, ERROR_INVALID, "holds only spaces; give a command");
    return true;
}

static json_t *write_run(const void *field)
{
    const JobSpec *spec = field;
    return spec->argv ? arguments_type.write(&spec->argv) : shell_code_type.write(&spec->run);
}

static void clear_run(void *field)
{
    JobSpec *spec = field;
    shell_code_type.clear(&spec->run);
    arguments_type.clear(&spec->argv);
}

static const ValueType run_type = {.read = read_run, .write = write_run, .clear = clear_run};

const Key job_resource_keys[] = {
    {"cpu", &cores_type, FIELD(millicores)}, {"memory", &size_type, FIELD(memory)},
    {"shm", &size_type, FIELD(shm)},         {"gpu", &gpu_request_type, FIELD(gpu)},
    {"npu", &npu_request_type, FIELD(npu)},  {0},
};

static const Key job_keys[] = {
    {"name", &name_type, FIELD(name)},
    {"cloud", &word_type, FIELD(cloud)},
    {"queue", &word_type, FIELD(queue)},
    {"preset", &word_type, FIELD(preset)},
    {"preemptible", &flag_type, FIELD(preemptible)},
    {"package", &package_type, FIELD(package)},
    {"outputs", &address_type, FIELD(outputs)},
    {"workdir", &cloud_path_type, FIELD(workdir)},
    {"image", &image_type, FIELD(image)},
    {"mounts", &mounts_type, FIELD(mounts)},
    {"setup", &shell_code_type, FIELD(setup), .limit = COMMAND_LIMIT},
    {"run", &run_type, .limit = COMMAND_LIMIT},
    {"module", &word_type, FIELD(module)},
    {"args", &arguments_type, FIELD(args)},
    {"python", &program_type, FIELD(python)},
    {"install", &flag_type, FIELD(install)},
    {"env", &variables_type, FIELD(env)},
    {"secrets", &secrets_type, FIELD(secrets)},
    {"resources", .members = job_resource_keys},
    {"timeout", &timeout_type, FIELD(timeout)},
    {"grace", &duration_type, FIELD(grace)},
    {"start_timeout", &timeout_type, FIELD(start_timeout)},
    {"priority", &priority_type, FIELD(priority)},
    {"interactive", &flag_type, FIELD(interactive)},
    {"notebook", &flag_type, FIELD(notebook)},
    {"slurm", FIELD(slurm), .members = slurm_option_keys},
    {"kubernetes", FIELD(kubernetes), .members = kubernetes_option_keys},
    {"launcher", &launcher_type, FIELD(launcher)},
    {"replicas", &count_type, FIELD(replicas), .limit = TASK_COUNT_LIMIT},
    {"processes", &count_type, FIELD(processes), .limit = PROCESS_COUNT_LIMIT},
    {"min_failed", &threshold_type, FIELD(min_failed), .limit = TASK_COUNT_LIMIT},
    {"min_succeeded", &threshold_type, FIELD(min_succeeded), .limit = TASK_COUNT_LIMIT},
    {"ports", &ports_type, FIELD(ports)},
    {"roles", &roles_type, FIELD(roles)},

    {"type", &framework_type_type, FIELD(type)},
    {"idle_timeout", &timeout_type, FIELD(idle_timeout)},
    {"ray", FIELD(ray), .members = ray_option_keys},
    {"framework", &framework_choice_type, FIELD(framework)},
    {"upload", &upload_type, FIELD(upload)},

    {"check", &flag_type, FIELD(check)},
    {"hang_timeout", &timeout_type, FIELD(hang_timeout)},
    {"warn_signal", &signal_type, FIELD(warn_signal)},
    {"warn_before", &duration_type, FIELD(warn_before)},
    {"retries", &tally_type, FIELD(retries), .limit = RETRY_LIMIT},
    {"retry_on", &failure_kinds_type, FIELD(retry_on)},
    {"after", &jobs_type, FIELD(after)},
    {"notify", FIELD(notify), .members = notify_keys},
    {"sweep", FIELD(sweep), .members = sweep_keys},
    {"datasets", &datasets_type, FIELD(datasets)},
    {0},
};

/* What a role may set. All but `service` override the job's key of that name. */
static const Key role_keys[] = {
    {"replicas", &count_type, FIELD(replicas), .limit = TASK_COUNT_LIMIT},
    {"processes", &count_type, FIELD(processes), .limit = PROCESS_COUNT_LIMIT},
    {"service", &flag_type, FIELD(service)},
    {"min_failed", &threshold_type, FIELD(min_failed), .limit = TASK_COUNT_LIMIT},
    {"min_succeeded", &threshold_type, FIELD(min_succeeded), .limit = TASK_COUNT_LIMIT},
    {"image", &image_type, FIELD(image)},
    {"setup", &shell_code_type, FIELD(setup), .limit = COMMAND_LIMIT},
    {"run", &run_type, .limit = COMMAND_LIMIT},
    {"module", &word_type, FIELD(module)},
    {"args", &arguments_type, FIELD(args)},
    {"env", &variables_type, FIELD(env)},
    {"resources", .members = job_resource_keys},
    {"ports", &ports_type, FIELD(ports)},
    {"ray", FIELD(ray), .members = ray_option_keys},
    {0},
};

JobSpec *job_spec_new(void)
{
    JobSpec *spec = g_new0(JobSpec, 1);
    schema_clear(job_keys, spec);
    spec->service = SPEC_UNSET;
    spec->env = g_new0(char *, 1);
    return spec;
}

void job_spec_free(JobSpec *spec)
{
    if (spec)
        schema_clear(job_keys, spec);
    g_free(spec);
}

/* The key's value, if the mapping gives it one. */
static const Node *given(const Node *map, const char *key)
{
    const Node *node = node_member(map, key);
    return node_is_empty(node) ? NULL : node;
}

/* Unsets what the mapping's keys take the place of. */
static void make_room(JobSpec *spec, const Node *map)
{
    if (given(map, "run") && spec->module) {
        g_clear_pointer(&spec->module, g_free);
        g_clear_pointer(&spec->args, g_strfreev);
    }
    if (given(map, "module"))
        clear_run(spec);
    if (given(map, "queue"))
        g_clear_pointer(&spec->cloud, g_free);
    if (given(map, "cloud"))
        g_clear_pointer(&spec->queue, g_free);
    if (spec->preset && given(map, "preset") && g_strcmp0(given(map, "preset")->text, spec->preset) != 0)
        schema_clear(job_resource_keys, spec);
    if (given(map, "package"))
        g_clear_pointer(&spec->workdir, g_free);
    if (given(map, "workdir"))
        g_clear_pointer(&spec->package, g_free);
}

static bool refuse_both(const Node *map, const char *first, const char *second, const char *advice,
                        size_t *ret_line, GError **error)
{
    if (!given(map, first) || !given(map, second))
        return true;
    *ret_line = given(map, second)->line;
    return error_set(error, ERROR_INVALID, "%s: cannot go with `%s`; %s", second, first, advice);
}

/* The line is that of the fault. */
static bool refuse_conflicts(const JobSpec *spec, const Node *map, size_t *ret_line, GError **error)
{
    return refuse_both(map, "run", "module", "a job has one command, so remove one of them", ret_line,
                       error) &&
           refuse_both(map, "queue", "cloud", "a queue names its cloud, so remove one of them", ret_line,
                       error) &&
           refuse_both(map, "run", "args", "put the arguments into `run`", ret_line, error) &&
           (!job_spec_has_package(spec) ||
            refuse_both(map, "package", "workdir",
                        "keep `package` to run in a copy, or `workdir` to run in place", ret_line, error));
}

static bool read_document(JobSpec *spec, const Key *keys, const Document *document, GError **error)
{
    make_room(spec, document->root);
    if (!schema_read(keys, document, spec, error))
        return false;
    size_t line = 0;
    g_autoptr(GError) conflict = NULL;
    return refuse_conflicts(spec, document->root, &line, &conflict) ||
           document_fail(document, line, error, "%s", conflict->message);
}

static bool read_object(JobSpec *spec, const Key *keys, const json_t *object, const char *source,
                        GError **error)
{
    g_autoptr(Document) document = document_from_json(object, source, error);
    return document && read_document(spec, keys, document, error);
}

bool job_spec_read_document(JobSpec *spec, const Document *document, GError **error)
{
    return read_document(spec, job_keys, document, error);
}

bool job_spec_read_file(JobSpec *spec, const char *path, GError **error)
{
    g_autoptr(Document) document = document_read_file(path, error);
    return document && job_spec_read_document(spec, document, error);
}

bool job_spec_read_json(JobSpec *spec, const json_t *object, const char *source, GError **error)
{
    return read_object(spec, job_keys, object, source, error);
}

bool job_spec_read_role_count(JobSpec *spec, const char *role, const char *count, const char *source,
                              GError **error)
{
    g_autoptr(json_t) object = json_pack("{s{s{so}} ss}", "roles", role, "replicas", json_from_bytes(count),
                                         "launcher", spec->launcher ? spec->launcher : "tensorflow");
    return job_spec_read_json(spec, object, source, error);
}

static bool refuse_job_keys(const Node *map, Cursor *cursor, GError **error)
{
    for (size_t index = 0; map->kind == NODE_MAP && index < map->keys->len; index++) {
        const Node *name = map->keys->pdata[index];
        if (schema_find_key(job_keys, name->text) && !schema_find_key(role_keys, name->text)) {
            cursor_enter(cursor, name);
            return error_set(error, ERROR_INVALID, "applies to the whole job; move it out of `roles`");
        }
    }
    return true;
}

json_t *job_spec_read_role(const json_t *earlier, const Node *map, Cursor *cursor, GError **error)
{
    g_autoptr(JobSpec) role = job_spec_new();
    if (earlier && !read_object(role, role_keys, earlier, "the role", error))
        return NULL;
    make_room(role, map);
    if (!node_is_empty(map) &&
        (!refuse_job_keys(map, cursor, error) || !schema_read_members(role_keys, map, role, cursor, error) ||
         !refuse_conflicts(role, map, &cursor->line, error)))
        return NULL;
    return schema_write(role_keys, role);
}

json_t *job_spec_read_nested(const Node *map, Cursor *cursor, GError **error)
{
    g_autoptr(JobSpec) nested = job_spec_new();
    return schema_read_members(job_keys, map, nested, cursor, error) ? job_spec_to_json(nested) : NULL;
}

/* Each part has been read before. Only `env` can fail now, by the size of both together: see job_check.c. */
JobSpec *job_spec_with_role(const JobSpec *spec, const json_t *keys)
{
    JobSpec shared = *spec;
    shared.roles = NULL;
    shared.sweep.parameters = NULL;
    g_autoptr(json_t) object = job_spec_to_json(&shared);
    JobSpec *flat = job_spec_new();
    (void)read_object(flat, job_keys, object, "the job", NULL);
    (void)read_object(flat, role_keys, keys, "the role", NULL);
    if (!flat->image)
        mounts_type.clear(&flat->mounts);
    return flat;
}

/* Its keys have been read before. */
JobSpec *job_spec_own_framework(const JobSpec *spec)
{
    if (!json_is_object(spec->framework))
        return NULL;
    JobSpec *own = job_spec_new();
    (void)job_spec_read_json(own, spec->framework, "framework", NULL);
    if (!own->cloud && !own->queue) {
        own->cloud = g_strdup(spec->cloud);
        own->queue = g_strdup(spec->queue);
    }
    return own;
}

bool job_spec_has_package(const JobSpec *spec)
{
    return spec->package && !g_str_equal(spec->package, "none");
}

bool job_spec_ships_files(const JobSpec *spec)
{
    return spec->upload || job_spec_has_package(spec);
}

DeviceKind job_spec_device_kind(const JobSpec *spec)
{
    return spec->npu.milli > 0 ? DEVICE_NPU : DEVICE_GPU;
}

const DeviceRequest *job_spec_devices(const JobSpec *spec)
{
    return job_spec_device_kind(spec) == DEVICE_NPU ? &spec->npu : &spec->gpu;
}

int64_t job_spec_grace(const JobSpec *spec)
{
    return spec->grace == SPEC_UNSET ? DEFAULT_GRACE : spec->grace;
}

int64_t job_spec_start_timeout(const JobSpec *spec)
{
    return spec->start_timeout == SPEC_UNSET ? DEFAULT_START_TIMEOUT : spec->start_timeout;
}

int64_t job_spec_warn_before(const JobSpec *spec)
{
    return spec->warn_before == SPEC_UNSET ? DEFAULT_WARN_BEFORE : spec->warn_before;
}

json_t *job_spec_to_json(const JobSpec *spec)
{
    return schema_write(job_keys, spec);
}

char *job_spec_to_yaml(const JobSpec *spec)
{
    g_autoptr(json_t) object = job_spec_to_json(spec);
    return yaml_write(object);
}
