/* Xiaomi Cloud-ML's job file: one flat mapping, whose keys are the long flags of `cloudml jobs submit`. */
#include "base/text.h"
#include "spec/dialects/foreign_keys.h"
#include "spec/values.h"

#define NO_MODELS "Stoker keeps no registry of models"
#define NO_HDFS "Stoker does not mount HDFS; mount it on the host"
#define NO_FDS "Stoker does not mount a bucket at /fds; copy the data, and use --mount"
#define NO_LABELS "choose machines with --cloud"
#define NO_RUNTIMES "choose the software with docker_image or prepare_command"

static bool is_cloudml_document(const Node *root)
{
    return node_member(root, "job_name") || node_member(root, "module_name") ||
           node_member(root, "trainer_uri") || node_member(root, "docker_command");
}

static bool apply_package(const ForeignValue *value, GError **error)
{
    if (!foreign_expect(value, NODE_TEXT, "a path", error))
        return false;
    const char *text = value->node->text;
    if (strstr(text, "://"))
        return foreign_set(value, "package", json_from_bytes(text), error);
    g_autofree char *path = foreign_find_path(value, text);
    return foreign_set(value, "package", json_from_bytes(path), error);
}

/* One text, or a list. A role's come after the job's. */
static bool apply_arguments(const ForeignValue *value, GError **error)
{
    const JobSpec *spec = value->translation->spec;
    if (spec->run) {
        foreign_warn(value, "is ignored: docker_command is the whole command");
        return true;
    }
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) fault = NULL;
    if (!arguments_type.read(&(Value){.node = value->node, .field = &words, .cursor = &(Cursor){0}}, &fault))
        return foreign_fail(value, error, "%s", fault->message);
    json_t *arguments = json_from_strings(value->role ? spec->args : NULL);
    for (char **word = words; word && *word; word++)
        json_array_append_new(arguments, json_from_bytes(*word));
    return foreign_set(value, "args", arguments, error);
}

static bool apply_module(const ForeignValue *value, GError **error)
{
    if (value->translation->spec->run) {
        foreign_warn(value, "is ignored: docker_command is the whole command");
        return true;
    }
    return foreign_expect(value, NODE_TEXT, "a module's name", error) &&
           foreign_set(value, "module", json_from_bytes(value->node->text), error);
}

static bool apply_gpu_type(const ForeignValue *value, GError **error)
{
    const char *count = member_text(value->map, "gpu_limit");
    if (!count || g_str_equal(count, "0")) {
        foreign_warn(value, "is ignored: gpu_limit asks for no GPU");
        return true;
    }
    if (!foreign_expect(value, NODE_TEXT, "a model, such as v100", error))
        return false;
    g_autofree char *request = g_strconcat(value->node->text, ":", count, NULL);
    return foreign_set(value, "resources.gpu", json_from_bytes(request), error);
}

bool cloudml_add_master(JobSpec *spec, GError **error)
{
    if (g_strcmp0(spec->launcher, "tensorflow") != 0 || json_object_get(spec->roles, "chief"))
        return true;
    return job_spec_read_role_count(spec, "master", "1", "master", error);
}

static bool apply_count(const ForeignValue *value, GError **error)
{
    g_autofree char *place = foreign_locate(value);
    return foreign_expect(value, NODE_TEXT, "a number", error) &&
           job_spec_read_role_count(value->translation->spec, value->key->target, value->node->text, place,
                                    error) &&
           cloudml_add_master(value->translation->spec, error);
}

static const ForeignKey role_keys[] = {
    {"count", "replicas", .fallback = "1"},
    {"cpu_limit", .target = "resources.cpu"},
    {"memory_limit", .target = "resources.memory"},
    {"gpu_limit", .target = "resources.gpu"},
    {"gpu_type", .apply = apply_gpu_type},
    {"task_args", .apply = apply_arguments},
    {0},
};

static bool apply_roles(const ForeignValue *value, const Node *roles, GError **error)
{
    static const char *const wanted = "roles, as in {\"worker\": {\"count\": 2}}";
    if (!roles || roles->kind != NODE_MAP)
        return foreign_fail(value, error, "expected %s", wanted);
    for (guint index = 0; index < roles->keys->len; index++) {
        const Node *name = roles->keys->pdata[index];
        const Node *role = roles->values->pdata[index];
        if (role->kind != NODE_MAP)
            return foreign_fail(value, error, "expected %s", wanted);
        g_autoptr(json_t) safe_name = json_from_bytes(name->text);
        if (!foreign_keys_apply(value->translation, role_keys, role, json_string_value(safe_name), error))
            return false;
    }
    return foreign_set(value, "launcher", json_string("tensorflow"), error);
}

/* A mapping, or the text of one as the flag takes it. */
static bool apply_cluster(const ForeignValue *value, GError **error)
{
    const char *text = value->node->text;
    if (!text)
        return apply_roles(value, value->node, error);
    g_autofree char *place = foreign_locate(value);
    g_autoptr(Document) inner = document_from_text(text, strlen(text), place, error);
    for (guint index = 0; inner && index < inner->nodes->len; index++)
        ((Node *)inner->nodes->pdata[index])->line = value->node->line;
    return inner && apply_roles(value, inner->root, error);
}

static bool apply_volume(const ForeignValue *value, GError **error)
{
    const char *type = member_text(value->map, "volume_type");
    const char *source = member_text(value->map, "volume_path");
    const char *target = member_text(value->map, "mount_path");
    if (source && g_str_equal(value->key->name, "mount_path"))
        return true;
    const char *obstacle = NULL;
    if (!source || !target)
        obstacle = "a mount needs both volume_path and mount_path";
    else if (type && g_ascii_strcasecmp(type, "hostPath") != 0)
        obstacle = "of the values of volume_type, only hostPath can be mounted";
    else if (!value->translation->spec->image)
        obstacle = "mount_path needs a docker_image; without one the job sees the host's folders as they are";
    if (obstacle) {
        foreign_warn(value, "is ignored: %s", obstacle);
        return true;
    }
    g_autofree char *mount =
        g_strconcat(source, ":", target, member_is_true(value->map, "mount_read_only") ? ":ro" : "", NULL);
    return foreign_set(value, "mounts", json_from_bytes(mount), error);
}

static bool apply_finish(const ForeignValue *value, GError **error)
{
    value->translation->finish = g_strdup(value->node->text);
    return foreign_expect(value, NODE_TEXT, "shell code", error);
}

static bool apply_rank(const ForeignValue *value, GError **error)
{
    return !member_is_true(value->map, value->key->name) ||
           foreign_set(value, "priority", json_integer(1), error);
}

static const ForeignKey job_keys[] = {
    {"job_name", .target = "name"},
    {"trainer_uri", .apply = apply_package},
    {"docker_image", .target = "image"},
    {"prepare_command", .target = "setup"},
    {"docker_command", .target = "run"},
    {"module_name", .apply = apply_module},
    {"job_args", .apply = apply_arguments},
    {"finish_command", .apply = apply_finish},
    {"cpu_limit", .target = "resources.cpu"},
    {"memory_limit", .target = "resources.memory"},
    {"gpu_limit", .target = "resources.gpu"},
    {"gpu_type", .apply = apply_gpu_type},
    {"ps_count", "ps", apply_count, .neutral = "0"},
    {"worker_count", "worker", apply_count, .neutral = "0"},
    {"cluster_spec", .apply = apply_cluster},
    {"volume_path", .apply = apply_volume},
    {"mount_path", .apply = apply_volume},
    {.name = "volume_type"},
    {.name = "mount_read_only"},
    {"enable_rank", .apply = apply_rank},

    {"framework", .obstacle = NO_RUNTIMES},
    {"framework_version", .obstacle = NO_RUNTIMES},
    {"node_selector_key", .obstacle = NO_LABELS},
    {"node_selector_value", .obstacle = NO_LABELS},
    {"priority_class", .obstacle = "order the queue with --priority"},
    {"fds_endpoint", .obstacle = NO_FDS},
    {"fds_bucket", .obstacle = NO_FDS},
    {"hdfs_endpoint", .obstacle = NO_HDFS},
    {"hdfs_krb_account", .obstacle = NO_HDFS},
    {"hdfs_krb_password", .obstacle = NO_HDFS},
    {"hdfs_krb_keytab", .obstacle = NO_HDFS},
    {"tensorboard_logdir", .obstacle = "run TensorBoard in the job, and reach it with `stoker forward`"},
    {"model_name", .obstacle = NO_MODELS},
    {"model_version", .obstacle = NO_MODELS},
    {"save_mode", .obstacle = "the job runs now; --dry-run only prints it", .neutral = "false"},
    {"argo_mode", .obstacle = "`stoker run` waits for the job and prints its log", .neutral = "false"},
    {"watch", .obstacle = "`stoker run` and `cloudml jobs submit -W` follow the job", .neutral = "false"},
    {"distributed", .obstacle = "give the roles in cluster_spec", .neutral = "false"},
    {0},
};

static bool translate(Translation *translation, GError **error)
{
    return foreign_keys_apply(translation, job_keys, translation->document->root, NULL, error);
}

const Dialect cloudml_dialect = {
    .is_document = is_cloudml_document, .translate = translate, .is_foreign = true};
