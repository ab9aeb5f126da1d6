/* The task-role JSON of OpenI Octopus and OpenPAI. Its variables and host names come from the launcher
 * `taskroles`. */
#include <inttypes.h>

#include "base/text.h"
#include "spec/dialects/foreign_keys.h"
#include "storage/address.h"

static bool is_task_roles_document(const Node *root)
{
    return node_member(root, "taskRoles") || node_member(root, "jobName");
}

static const Node *all_roles(const ForeignValue *value)
{
    return node_member(value->translation->document->root, "taskRoles");
}

static bool apply_mebibytes(const ForeignValue *value, GError **error)
{
    if (!foreign_expect(value, NODE_TEXT, "a number", error))
        return false;
    const char *text = value->node->text;
    g_autofree char *shown = text_excerpt(text);
    if (text[strspn(text, G_CSET_DIGITS ".")])
        return foreign_fail(value, error, "expected a number of mebibytes, such as 4096, not '%s'", shown);
    return foreign_set(value, value->key->target, json_sprintf("%sM", text), error);
}

static bool apply_command(const ForeignValue *value, GError **error)
{
    if (!foreign_expect(value, NODE_TEXT, "shell code", error))
        return false;
    if (strstr(value->node->text, "/model-hub"))
        foreign_warn(value,
                     "uses /model-hub, which only Octopus mounts; give it with --mount FOLDER:/model-hub");
    return foreign_set(value, "run", json_from_bytes(value->node->text), error);
}

static bool read_task_count(const ForeignValue *value, int64_t *ret_count, int64_t *ret_replicas,
                            GError **error)
{
    const char *replicas = member_text(value->map, "taskNumber");
    *ret_replicas = replicas ? g_ascii_strtoll(replicas, NULL, 10) : 1;
    const char *text = value->node->text;
    return (text && g_ascii_string_to_signed(text, 10, 1, MAX(*ret_replicas, 1), ret_count, NULL)) ||
           foreign_fail(value, error, "expected null, or a number from 1 to taskNumber, which is %" PRId64,
                        *ret_replicas);
}

static bool apply_min_failed(const ForeignValue *value, GError **error)
{
    int64_t count = 0;
    int64_t replicas = 0;
    return read_task_count(value, &count, &replicas, error) &&
           (count == 1 || foreign_set(value, "min_failed", json_integer(count), error));
}

/* Only Octopus has these keys. */
static bool is_for_octopus(const Node *roles)
{
    for (guint index = 0; index < roles->values->len; index++) {
        const Node *role = roles->values->pdata[index];
        if (node_member(role, "isMainRole") || node_member(role, "needIBDevice") ||
            node_member(role, "useNNI"))
            return true;
    }
    return false;
}

/* In OpenPAI, as in Stoker, the count ends the job. In Octopus it ends the role, and only a main role ends
 * the job. */
static bool apply_min_succeeded(const ForeignValue *value, GError **error)
{
    int64_t count = 0;
    int64_t replicas = 0;
    if (!read_task_count(value, &count, &replicas, error))
        return false;
    const Node *roles = all_roles(value);
    if (roles->values->len == 1 || !is_for_octopus(roles) || member_is_true(value->map, "isMainRole"))
        return foreign_set(value, "min_succeeded", json_integer(count), error);
    if (count < replicas)
        foreign_warn(value, "is ignored: it can end only the whole job; for that, set isMainRole");
    return true;
}

static bool apply_main_role(const ForeignValue *value, GError **error)
{
    if (!member_is_true(value->map, "isMainRole"))
        return foreign_fail(value, error, "expected true or false");
    const char *replicas = member_text(value->map, "taskNumber");
    return member_text(value->map, "minSucceededTaskCount") ||
           foreign_set(value, "min_succeeded", json_from_bytes(replicas ? replicas : "1"), error);
}

static bool apply_port_label(const ForeignValue *value, GError **error)
{
    if (!foreign_expect(value, NODE_TEXT, "a name", error))
        return false;
    const char *count = member_text(value->map, "portNumber");
    g_autoptr(json_t) label = json_from_bytes(value->node->text);
    return foreign_set(value, "ports",
                       json_pack("{so}", json_string_value(label), json_from_bytes(count ? count : "1")),
                       error);
}

static const ForeignKey port_keys[] = {
    {"label", .apply = apply_port_label},
    {.name = "portNumber"},
    {"beginAt", .obstacle = "Stoker picks free ports, and gives them in PAI_CONTAINER_HOST_PORT_LIST",
     .neutral = "0"},
    {0},
};

static bool apply_ports(const ForeignValue *value, GError **error)
{
    if (!foreign_expect(value, NODE_LIST, "a list of ports", error))
        return false;
    for (guint index = 0; index < value->node->values->len; index++) {
        const Node *entry = value->node->values->pdata[index];
        if (!member_text(entry, "label"))
            return foreign_fail(value, error, "entry %u has no `label`; add one", index + 1);
        if (!foreign_keys_apply(value->translation, port_keys, entry, value->role, error))
            return false;
    }
    return true;
}

static const ForeignKey role_keys[] = {
    {.name = "name"},
    {"taskNumber", "replicas", .fallback = "1"},
    {"command", .apply = apply_command},
    {"cpuNumber", "resources.cpu", .fallback = "1"},
    {"memoryMB", "resources.memory", apply_mebibytes, .fallback = "100"},
    {"shmMB", "resources.shm", apply_mebibytes, .fallback = "64", .neutral = "0"},
    {"gpuNumber", "resources.gpu", .neutral = "0"},
    {"minFailedTaskCount", .apply = apply_min_failed},
    {"minSucceededTaskCount", .apply = apply_min_succeeded},
    {"isMainRole", .apply = apply_main_role, .neutral = "false"},
    {"portList", .apply = apply_ports},
    {"needIBDevice", .obstacle = "Stoker passes no InfiniBand device into a container", .neutral = "false"},
    {"useNNI", .obstacle = "Stoker starts no NNI experiment", .neutral = "false"},
    {0},
};

static bool apply_role(const ForeignValue *list, const Node *role, GError **error)
{
    ForeignValue value = *list;
    value.node = role;
    const char *name = member_text(role, "name");
    if (!name || !member_text(role, "command"))
        return foreign_fail(&value, error, "a role has no `%s`; add it", name ? "command" : "name");
    g_autoptr(json_t) safe_name = json_from_bytes(name);
    value.role = json_string_value(safe_name);
    if (json_object_get(list->translation->spec->roles, value.role))
        return foreign_fail(&value, error, "two roles are named '%s'; rename one", name);
    const Node *min_failed = node_member(role, "minFailedTaskCount");
    /* Naming the role first blames a bad name on this line. */
    return foreign_set(&value, "min_failed",
                       min_failed && min_failed->is_null ? json_string("none") : json_null(), error) &&
           foreign_keys_apply(list->translation, role_keys, role, value.role, error);
}

static bool apply_roles(const ForeignValue *value, GError **error)
{
    if (!foreign_expect(value, NODE_LIST, "a list of roles", error))
        return false;
    for (guint index = 0; index < value->node->values->len; index++) {
        if (!apply_role(value, value->node->values->pdata[index], error))
            return false;
    }
    return foreign_set(value, "launcher", json_string("taskroles"), error);
}

/* The image holds the code, so the current folder is not sent along. */
static bool apply_image(const ForeignValue *value, GError **error)
{
    return foreign_expect(value, NODE_TEXT, "an image's name", error) &&
           foreign_set(value, "image", json_from_bytes(value->node->text), error) &&
           foreign_set(value, "package", json_string("none"), error);
}

static bool set_variable(const ForeignValue *value, const char *name, const char *text, GError **error)
{
    g_autoptr(json_t) key = json_from_bytes(name);
    return foreign_set(value, "env", json_pack("{so}", json_string_value(key), json_from_bytes(text)), error);
}

static bool apply_variables(const ForeignValue *value, GError **error)
{
    if (!foreign_expect(value, NODE_MAP, "names with their values", error))
        return false;
    for (guint index = 0; index < value->node->keys->len; index++) {
        ForeignValue variable = *value;
        variable.node = value->node->values->pdata[index];
        const Node *name = value->node->keys->pdata[index];
        if (!foreign_expect(&variable, NODE_TEXT, "a text or a number", error) ||
            !set_variable(&variable, name->text, variable.node->is_null ? "" : variable.node->text, error))
            return false;
    }
    return true;
}

static void expand(GString *path, const char *name, const char *text)
{
    g_autofree char *plain = g_strconcat("$", name, NULL);
    g_autofree char *braced = g_strconcat("${", name, "}", NULL);
    g_string_replace(path, plain, text, 0);
    g_string_replace(path, braced, text, 0);
}

/* OpenPAI's folders are on HDFS, and a job finds them through variables. Code in an object store becomes the
 * package, and so the job's own folder. */
static bool apply_folder(const ForeignValue *value, GError **error)
{
    if (!foreign_expect(value, NODE_TEXT, "a path", error))
        return false;
    const char *job_name = value->translation->spec->name;
    g_autoptr(GString) path = g_string_new(value->node->text);
    expand(path, "PAI_JOB_NAME", job_name ? job_name : "");
    expand(path, "PAI_USER_NAME", g_get_user_name());
    expand(path, "PAI_USERNAME", g_get_user_name());
    expand(path, "PAI_DEFAULT_FS_URI", "");
    g_autofree char *name = g_strconcat("PAI_", value->key->target, NULL);
    g_autofree char *other_name = g_strconcat("OPENI_", value->key->target, NULL);
    if (g_str_equal(value->key->name, "codeDir") && is_storage_address(path->str)) {
        if (!foreign_set(value, "package", json_from_bytes(path->str), error))
            return false;
        g_string_assign(path, ".");
    } else {
        foreign_warn(value, "only sets %s: nothing is copied or mounted; see --mount and --package", name);
    }
    return set_variable(value, name, path->str, error) && set_variable(value, other_name, path->str, error);
}

/* There, a retry follows any failure. */
static bool apply_retries(const ForeignValue *value, GError **error)
{
    if (!foreign_expect(value, NODE_TEXT, "a count", error))
        return false;
    return g_str_equal(value->node->text, "0") ||
           (foreign_set(value, "retries", json_from_bytes(value->node->text), error) &&
            foreign_set(value, "retry_on", json_string("any"), error));
}

static bool apply_queue(const ForeignValue *value, GError **error)
{
    const Translation *translation = value->translation;
    if (!foreign_expect(value, NODE_TEXT, "a queue's name", error))
        return false;
    if (g_strcmp0(value->node->text, value->key->neutral) == 0)
        return true;
    if (translation->has_queues && translation->has_queues(translation->data))
        return foreign_set(value, "queue", json_from_bytes(value->node->text), error);
    foreign_warn(value, "is ignored: choose machines with --cloud, and a model with `gpu: MODEL:COUNT`");
    return true;
}

static const ForeignKey job_keys[] = {
    {"jobName", .target = "name"},
    {"image", .apply = apply_image},
    {"jobEnvs", .apply = apply_variables},
    {"dataDir", "DATA_DIR", .apply = apply_folder},
    {"outputDir", "OUTPUT_DIR", .apply = apply_folder},
    {"codeDir", "CODE_DIR", .apply = apply_folder},
    {"taskRoles", .apply = apply_roles},
    {"retryCount", .apply = apply_retries},
    {"virtualCluster", .apply = apply_queue, .neutral = "default"},
    {"gpuType", .apply = apply_queue},
    {"authFile", .obstacle = "log in to the registry with `docker login`"},
    {0},
};

/* The launcher sets the other variables, but does not know who submits. */
static bool set_user_name(const Translation *translation, GError **error)
{
    g_autoptr(json_t) name = json_from_bytes(g_get_user_name());
    g_autoptr(json_t) keys = json_pack("{s{sO sO sO}}", "env", "PAI_USER_NAME", name, "PAI_USERNAME", name,
                                       "OPENI_USER_NAME", name);
    return job_spec_read_json(translation->spec, keys, "your user name", error);
}

static bool translate(Translation *translation, GError **error)
{
    const Node *root = translation->document->root;
    if (node_is_empty(node_member(root, "taskRoles")))
        return document_fail(translation->document, root->line, error,
                             "taskRoles: the job has no role; add one with a `name` and a `command`");
    return set_user_name(translation, error) && foreign_keys_apply(translation, job_keys, root, NULL, error);
}

const Dialect task_roles_dialect = {
    .is_document = is_task_roles_document, .translate = translate, .is_foreign = true};
