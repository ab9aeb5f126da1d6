/* opus's framework file: a Ray head and its workers. */

#include "base/home.h"
#include "base/json.h"
#include "spec/cloud_config.h"
#include "spec/config.h"
#include "spec/dialects/opus.h"

static bool is_framework_document(const Node *root)
{
    return node_member(root, "computeFramework") != NULL;
}

bool opus_apply_texts(const ForeignValue *value, GError **error)
{
    static const char wanted[] = "lines of the form `name: value`";
    if (!foreign_expect(value, NODE_MAP, wanted, error))
        return false;
    g_autoptr(json_t) texts = json_object();
    for (guint index = 0; index < value->node->keys->len; index++) {
        const Node *name = value->node->keys->pdata[index];
        const Node *text = value->node->values->pdata[index];
        if (text->kind != NODE_TEXT)
            return foreign_fail(value, error, "expected %s", wanted);
        g_autoptr(json_t) key = json_from_bytes(name->text);
        json_object_set_new(texts, json_string_value(key), json_from_bytes(text->text));
    }
    return foreign_set(value, value->key->target, g_steal_pointer(&texts), error);
}

static bool is_on(const ForeignValue *value, const char *type)
{
    const CloudConfig *cloud = value->translation->cloud_config;
    return cloud && g_str_equal(cloud->type, type);
}

/* On Slurm only the count matters. */
static bool apply_accelerators(const ForeignValue *value, GError **error)
{
    if (!foreign_expect(value, NODE_TEXT, "MODEL:COUNT", error))
        return false;
    const char *text = value->node->text;
    const char *colon = is_on(value, "slurm") ? strrchr(text, ':') : NULL;
    return foreign_set(value, "resources.gpu", json_from_bytes(colon ? colon + 1 : text), error);
}

static const ForeignKey resource_keys[] = {
    {"cpu", "resources.cpu", .is_required = true},
    {"memory", "resources.memory", .is_required = true},
    {"accelerators", .apply = apply_accelerators},
    {0},
};

static const ForeignKey start_keys[] = {
    {"numsCpus", .target = "ray.cpus"},
    {"numsGpus", .target = "ray.gpus"},
    {"customResources", "ray.resources", .apply = opus_apply_texts},
    {0},
};

static const ForeignKey worker_keys[] = {
    {"replicas", "replicas", .is_required = true},
    {"resources", .members = resource_keys, .is_required = true},
    {"startParams", .members = start_keys},
    {0},
};

/* The head has a worker's keys but the first. */
static bool apply_role(const ForeignValue *value, GError **error)
{
    const char *role = value->key->name;
    if (!foreign_expect(value, NODE_MAP, "lines of the form `key: value`", error))
        return false;
    bool is_head = g_str_equal(role, "head");
    return (!is_head && g_strcmp0(member_text(value->node, "replicas"), "0") == 0) ||
           foreign_keys_apply(value->translation, worker_keys + is_head, value->node, role, error);
}

/* Elsewhere than in a pod, the job sees the host's folders as they are. */
static bool apply_host_folders(const ForeignValue *value, GError **error)
{
    static const char wanted[] = "a list of {name: NAME, hostPath: FOLDER}";
    if (!foreign_expect(value, NODE_LIST, wanted, error))
        return false;
    for (guint index = 0; index < value->node->values->len; index++) {
        const char *folder = member_text(value->node->values->pdata[index], "hostPath");
        if (!folder)
            return foreign_fail(value, error, "expected %s", wanted);
        g_autofree char *mount = g_strconcat(folder, ":", folder, NULL);
        if (is_on(value, "kubernetes") && !foreign_set(value, "mounts", json_from_bytes(mount), error))
            return false;
    }
    return true;
}

static const ForeignKey identity_keys[] = {
    {"type", "type", .is_required = true},
    {"name", "name", .is_required = true},
    {0},
};

static const ForeignKey framework_keys[] = {
    {"computeFramework", .members = identity_keys, .is_required = true},
    {"head", .apply = apply_role, .is_required = true},
    {"worker", .apply = apply_role},
    {"setup", .target = "setup"},
    {"envs", "env", .apply = opus_apply_texts},
    {"workdir", .apply = apply_host_folders},
    {0},
};

static void fill_in_text(Node *node, const Translation *translation)
{
    const CloudConfig *cloud = translation->cloud_config;
    g_autoptr(GString) text = g_string_new(node->text);
    for (char **entry = cloud ? cloud->env : NULL; entry && *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        g_autofree char *reference = g_strdup_printf("${%.*s}", (int)(equals - *entry), *entry);
        if (text->len <= DOCUMENT_SIZE_LIMIT)
            g_string_replace(text, reference, equals + 1, 1 + DOCUMENT_SIZE_LIMIT / (guint)strlen(equals));
    }
    const char *user = translation->user ? translation->user : g_getenv("USER");
    g_string_replace(text, "$(whoami)", user ? user : g_get_user_name(), 0);
    g_free(node->text);
    node->text = g_strdup(text->str);
}

static void fill_in(Node *node, const Translation *translation)
{
    if (node->kind == NODE_TEXT)
        fill_in_text(node, translation);
    for (guint index = 0; node->kind != NODE_TEXT && index < node->values->len; index++)
        fill_in(node->values->pdata[index], translation);
}

/* opus gives each of Ray's nodes a machine. */
static bool apply_cloud_habits(const Translation *translation, GError **error)
{
    const CloudConfig *cloud = translation->cloud_config;
    g_autoptr(json_t) keys = json_object();
    if (cloud && g_str_equal(cloud->type, "slurm") && json_object_size(translation->spec->roles) > 1)
        json_object_set_new(keys, "slurm", json_pack("{s[s]}", "options", "--ntasks-per-node=1"));
    return job_spec_read_json(translation->spec, keys, "the cloud", error);
}

bool opus_apply_framework(Translation *translation, const Node *map, GError **error)
{
    g_autoptr(Config) config = config_load(home_config_path(), error);
    if (!config)
        return false;
    const char *choice = translation->cloud ? translation->cloud : config->default_cloud;
    g_autofree char *name = cloud_name_without_group(choice);
    Translation on_cloud = *translation;
    on_cloud.cloud_config = config_find_cloud(config, name);
    fill_in((Node *)map, &on_cloud);
    return foreign_keys_apply(&on_cloud, framework_keys, map, NULL, error) &&
           apply_cloud_habits(&on_cloud, error);
}

static bool translate(Translation *translation, GError **error)
{
    return opus_apply_framework(translation, translation->document->root, error);
}

const Dialect opus_framework_dialect = {
    .is_document = is_framework_document, .translate = translate, .is_foreign = true, .is_strict = true};
