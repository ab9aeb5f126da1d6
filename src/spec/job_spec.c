/* The keys of a job file, and the rules that span several of them. */
#include "spec/job_spec.h"

#include "base/text.h"
#include "spec/container_values.h"
#include "spec/gpu_values.h"
#include "spec/values.h"
#include "spec/yaml_text.h"

#define FIELD(member) .offset = offsetof(JobSpec, member)

enum {
    DEFAULT_GRACE = 30 * 1000,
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

static const Key resource_keys[] = {
    {"cpu", &cores_type, FIELD(millicores)},
    {"memory", &size_type, FIELD(memory)},
    {"shm", &size_type, FIELD(shm)},
    {"gpu", .type = &gpu_request_type},
    {"npu", .neutral = "0"},
    {0},
};

static const Key job_keys[] = {
    {"name", &name_type, FIELD(name)},
    {"cloud", &word_type, FIELD(cloud)},
    {"package", &path_or_none_type, FIELD(package)},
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
    {"resources", .members = resource_keys},
    {"timeout", &timeout_type, FIELD(timeout)},
    {"grace", &duration_type, FIELD(grace)},
    {"priority", &priority_type, FIELD(priority)},
    {"interactive", &flag_type, FIELD(interactive)},
    {"slurm", FIELD(slurm), .members = slurm_option_keys},

    {"replicas", .neutral = "1"},
    {"processes", .neutral = "1"},
    {"retries", .neutral = "0"},
    {"hang_timeout", .neutral = "none"},
    {.name = "queue"},
    {.name = "framework"},
    {.name = "launcher"},
    {.name = "roles"},
    {.name = "secrets"},
    {.name = "datasets"},
    {.name = "after"},
    {.name = "sweep"},
    {0},
};

JobSpec *job_spec_new(void)
{
    JobSpec *spec = g_new0(JobSpec, 1);
    schema_clear(job_keys, spec);
    spec->env = g_new0(char *, 1);
    return spec;
}

void job_spec_free(JobSpec *spec)
{
    if (spec)
        schema_clear(job_keys, spec);
    g_free(spec);
}

/* The key's value, if the document gives it one. */
static const Node *given(const Document *document, const char *key)
{
    const Node *node = node_member(document->root, key);
    return node_is_empty(node) ? NULL : node;
}

static bool refuse_both(const Document *document, const char *first, const char *second, const char *advice,
                        GError **error)
{
    if (!given(document, first) || !given(document, second))
        return true;
    return document_fail(document, given(document, second)->line, error, "%s: cannot go with `%s`; %s",
                         second, first, advice);
}

/* Unsets what the document's keys take the place of. */
static void make_room(JobSpec *spec, const Document *document)
{
    if (given(document, "run") && spec->module) {
        g_clear_pointer(&spec->module, g_free);
        g_clear_pointer(&spec->args, g_strfreev);
    }
    if (given(document, "module"))
        clear_run(spec);
    if (given(document, "package"))
        g_clear_pointer(&spec->workdir, g_free);
    if (given(document, "workdir"))
        g_clear_pointer(&spec->package, g_free);
}

static bool has_package(const JobSpec *spec)
{
    return spec->package && !g_str_equal(spec->package, "none");
}

static bool read_document(JobSpec *spec, const Document *document, GError **error)
{
    make_room(spec, document);
    return schema_read(job_keys, document, spec, error) &&
           refuse_both(document, "run", "module", "a job has one command, so remove one of them", error) &&
           refuse_both(document, "run", "args", "put the arguments into `run`", error) &&
           (!has_package(spec) ||
            refuse_both(document, "package", "workdir",
                        "keep `package` to run in a copy, or `workdir` to run in place", error));
}

bool job_spec_read_file(JobSpec *spec, const char *path, GError **error)
{
    g_autoptr(Document) document = document_read_file(path, error);
    return document && read_document(spec, document, error);
}

bool job_spec_read_json(JobSpec *spec, const json_t *object, const char *source, GError **error)
{
    g_autoptr(Document) document = document_from_json(object, source, error);
    return document && read_document(spec, document, error);
}

static size_t command_size(const JobSpec *spec)
{
    g_autofree char *arguments =
        text_join_arguments((const char *const *)(spec->argv ? spec->argv : spec->args));
    return quoted_size(spec->setup) + quoted_size(spec->run) + strlen(arguments);
}

bool job_spec_check(const JobSpec *spec, GError **error)
{
    if (!spec->run && !spec->argv && !spec->module)
        return error_set(error, ERROR_INVALID,
                         "the job has no command; set `run` or `module`, or put a command after `--`");
    if (spec->args && !spec->module)
        return error_set(error, ERROR_INVALID,
                         "`args` goes with `module`; put the arguments into the command");
    if (spec->module && (strpbrk(spec->module, " /") || spec->module[0] == '-'))
        return error_set(error, ERROR_INVALID,
                         "module: '%s' is not a Python module's name; write it as in trainer.task, with its "
                         "arguments in `args`",
                         spec->module);
    if (spec->workdir && !g_path_is_absolute(spec->workdir) && !path_is_from_home(spec->workdir))
        return error_set(error, ERROR_INVALID, "workdir: give an absolute path, or one that begins with ~/");
    if (spec->image && image_is_path(spec->image) && !g_path_is_absolute(spec->image) &&
        !path_is_from_home(spec->image))
        return error_set(error, ERROR_INVALID, "image: give an absolute path, or one that begins with ~/");
    if (spec->mounts && !spec->image)
        return error_set(
            error, ERROR_INVALID,
            "`mounts` goes with `image`; without one the job sees the host's folders as they are");
    if (command_size(spec) > COMMAND_LIMIT)
        return error_set(
            error, ERROR_INVALID,
            "`setup` and the command are together longer than the limit of %d KiB; move them into "
            "a script",
            COMMAND_LIMIT / 1024);
    return true;
}

int64_t job_spec_grace(const JobSpec *spec)
{
    return spec->grace == SPEC_UNSET ? DEFAULT_GRACE : spec->grace;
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
