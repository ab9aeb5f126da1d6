#include "spec/queue_config.h"

#include "base/text.h"
#include "spec/cloud_config.h"
#include "spec/values.h"

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_."
#define IN_QUEUE(member) .offset = offsetof(QueueConfig, member)

enum {
    QUEUE_LIMIT = 64,
    PRESET_LIMIT = 64,
    USER_LIMIT = 10000,
    NAME_LIMIT = 64,
    WEIGHT_LIMIT = 1000,
    DEFAULT_MAX_GRACE = 5 * 60 * 1000,
    LEAST_HALF_LIFE = 1000,
};

static const Key quota_keys[] = {
    {"gpus", &tally_type, .offset = offsetof(QuotaConfig, gpus), .limit = COUNT_LIMIT},
    {"npus", &tally_type, .offset = offsetof(QuotaConfig, npus), .limit = COUNT_LIMIT},
    {"cpus", &cores_type, .offset = offsetof(QuotaConfig, millicores)},
    {"memory", &size_type, .offset = offsetof(QuotaConfig, memory)},
    {"jobs", &tally_type, .offset = offsetof(QuotaConfig, jobs), .limit = COUNT_LIMIT},
    {0},
};

static bool check_name(const char *name, GError **error)
{
    return (*name && strlen(name) <= NAME_LIMIT && !name[strspn(name, NAME_CHARACTERS)]) ||
           error_set(error, ERROR_INVALID, "name it with up to %d letters, digits and -_.", NAME_LIMIT);
}

/* Presets */

static bool read_preset(void *presets, const char *name, const Node *node, Cursor *cursor, GError **error)
{
    if (json_object_size(presets) == PRESET_LIMIT)
        return error_set(error, ERROR_INVALID, "more than the limit of %d presets; remove some",
                         PRESET_LIMIT);
    g_autoptr(JobSpec) spec = job_spec_new();
    if (!check_name(name, error) || !schema_read_members(job_resource_keys, node, spec, cursor, error))
        return false;
    if (spec->gpu.milli > 0 && spec->npu.milli > 0)
        return error_set(error, ERROR_INVALID, "a task has GPUs or NPUs, not both; remove `gpu` or `npu`");
    json_object_set_new(presets, name, schema_write(job_resource_keys, spec));
    return true;
}

static bool read_presets(const Value *value, GError **error)
{
    return object_read_members(value, "lines of the form `NAME: {gpu: 1, cpu: 8}`", read_preset, error);
}

static const ValueType presets_type = {.read = read_presets, .clear = object_clear};

static bool refuse_preset(const QueueConfig *queue, const char *name, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (void *item = json_object_iter(queue->presets); item;
         item = json_object_iter_next(queue->presets, item))
        g_string_append_printf(known, "%s%s",
                               known->len ? ", " : "its presets are: ", json_object_iter_key(item));
    g_autofree char *shown = text_excerpt(name);
    return error_set(error, ERROR_INVALID, "queue %s has no preset %s; %s", queue->name, shown,
                     known->len ? known->str : "it has none, so ask with -g, -c and -M");
}

bool queue_config_apply_preset(const QueueConfig *queue, JobSpec *spec, GError **error)
{
    g_autoptr(json_t) own = schema_write(job_resource_keys, spec);
    if (!spec->preset && !spec->roles && json_object_size(own) == 0)
        spec->preset = g_strdup(queue->default_preset);
    if (!spec->preset)
        return true;
    json_t *amounts = json_deep_copy(json_object_get(queue->presets, spec->preset));
    if (!amounts)
        return refuse_preset(queue, spec->preset, error);
    if (job_spec_devices(spec)->milli > 0) {
        json_object_del(amounts, "gpu");
        json_object_del(amounts, "npu");
    }
    json_object_update(amounts, own);
    g_autoptr(json_t) keys = json_pack("{so}", "resources", amounts);
    return job_spec_read_json(spec, keys, "the preset", error) && job_spec_check(spec, error);
}

/* Mappings of named things */

typedef struct Section {
    const char *form;
    const char *plural;
    guint limit;
    size_t size; /* of an item, which begins with its name */
    const Key *keys;
    bool (*settle)(void *item, GError **error); /* may be NULL */
    GDestroyNotify free_item;
} Section;

static bool read_section(const Section *section, const Value *value, GError **error)
{
    const Node *map = value->node;
    if (!node_expect(map, NODE_MAP, section->form, error))
        return false;
    if (map->keys->len > section->limit)
        return error_set(error, ERROR_INVALID, "more than the limit of %u %s; remove some", section->limit,
                         section->plural);
    GPtrArray *items = g_ptr_array_new_with_free_func(section->free_item);
    *(GPtrArray **)value->field = items;
    for (guint index = 0; index < map->keys->len; index++) {
        const Node *name = map->keys->pdata[index];
        const Node *node = map->values->pdata[index];
        void *item = g_malloc0(section->size);
        schema_clear(section->keys, item);
        *(char **)item = g_strdup(name->text);
        g_ptr_array_add(items, item);
        size_t entered = cursor_enter(value->cursor, name);
        if ((!node_is_empty(node) && !schema_read_members(section->keys, node, item, value->cursor, error)) ||
            (section->settle && !section->settle(item, error)))
            return false;
        cursor_leave(value->cursor, entered);
    }
    return true;
}

static const void *find_named(const GPtrArray *items, const char *name)
{
    for (guint index = 0; items && name && index < items->len; index++) {
        if (g_str_equal(*(char **)items->pdata[index], name))
            return items->pdata[index];
    }
    return NULL;
}

/* Queues */

static const Key queue_keys[] = {
    {"description", &word_type, IN_QUEUE(description)},
    {"cloud", &word_type, IN_QUEUE(cloud)},
    {"gpu", &word_type, IN_QUEUE(gpu), .limit = DEVICE_MODEL_LIMIT},
    {"max_time", &timeout_type, IN_QUEUE(max_time)},
    {"max_grace", &duration_type, IN_QUEUE(max_grace)},
    {"users", &arguments_type, IN_QUEUE(users)},
    {"presets", &presets_type, IN_QUEUE(presets)},
    {"default_preset", &word_type, IN_QUEUE(default_preset)},
    {"priority", &priority_type, IN_QUEUE(priority)},
    {"max_priority", &priority_type, IN_QUEUE(max_priority)},
    {"preemptible", &flag_type, IN_QUEUE(preemptible)},
    {"quota", IN_QUEUE(quota), .members = quota_keys},
    {"user_quota", IN_QUEUE(user_quota), .members = quota_keys},
    {0},
};

static bool settle_queue(void *item, GError **error)
{
    QueueConfig *queue = item;
    queue->cloud = queue->cloud ? queue->cloud : g_strdup(LOCAL_CLOUD);
    queue->max_grace = queue->max_grace == SPEC_UNSET ? DEFAULT_MAX_GRACE : queue->max_grace;
    if (!check_name(queue->name, error))
        return false;
    if (queue->gpu && queue->gpu[strspn(queue->gpu, DEVICE_MODEL_CHARACTERS)])
        return error_set(error, ERROR_INVALID,
                         "give `gpu` as a model, such as A100; counts go into `presets`");
    if (queue->max_priority < 0)
        return error_set(error, ERROR_INVALID,
                         "give a `max_priority` of 0 or more; `priority` lowers all its jobs");
    return !queue->default_preset || json_object_get(queue->presets, queue->default_preset) ||
           refuse_preset(queue, queue->default_preset, error);
}

static void free_queue(void *queue)
{
    schema_clear(queue_keys, queue);
    g_free(((QueueConfig *)queue)->name);
    g_free(queue);
}

static bool read_queues(const Value *value, GError **error)
{
    static const Section section = {
        "lines of the form `NAME: {cloud: ...}`",
        "queues",
        QUEUE_LIMIT,
        sizeof(QueueConfig),
        queue_keys,
        settle_queue,
        free_queue,
    };
    return read_section(&section, value, error);
}

const ValueType queues_type = {.read = read_queues, .clear = array_field_clear};

const QueueConfig *scheduling_config_queue(const SchedulingConfig *config, const char *name)
{
    return find_named(config->queues, name);
}

char *queue_config_cloud_name(const QueueConfig *queue)
{
    return cloud_name_without_group(queue->cloud);
}

const char *queue_config_group(const QueueConfig *queue)
{
    const char *colon = strchr(queue->cloud, ':');
    return colon ? colon + 1 : NULL;
}

/* Users */

static const Key user_keys[] = {
    {"weight", &count_type, .offset = offsetof(UserTerms, weight), .limit = WEIGHT_LIMIT},
    {"quota", .offset = offsetof(UserTerms, quota), .members = quota_keys},
    {0},
};

static void free_user(void *user)
{
    g_free(((UserTerms *)user)->name);
    g_free(user);
}

static bool read_users(const Value *value, GError **error)
{
    static const Section section = {
        "lines of the form `NAME: {weight: 2}`",
        "users",
        USER_LIMIT,
        sizeof(UserTerms),
        user_keys,
        NULL,
        free_user,
    };
    return read_section(&section, value, error);
}

static const ValueType users_type = {.read = read_users, .clear = array_field_clear};

UserTerms scheduling_config_user(const SchedulingConfig *config, const char *name)
{
    const UserTerms *own = find_named(config->users, name);
    QuotaConfig usual = config->user_quota;
    if (!own)
        return (UserTerms){.weight = 1, .quota = usual};
    return (UserTerms){
        .weight = number_or(own->weight, 1),
        .quota = {number_or(own->quota.gpus, usual.gpus), number_or(own->quota.npus, usual.npus),
                  number_or(own->quota.millicores, usual.millicores),
                  number_or(own->quota.memory, usual.memory), number_or(own->quota.jobs, usual.jobs)},
    };
}

/* The whole */

const Key scheduling_keys[] = {
    {"half_life", &duration_type, .offset = offsetof(SchedulingConfig, half_life)},
    {"max_priority", &priority_type, .offset = offsetof(SchedulingConfig, max_priority)},
    {"user_quota", .offset = offsetof(SchedulingConfig, user_quota), .members = quota_keys},
    {"users", &users_type, .offset = offsetof(SchedulingConfig, users)},
    {0},
};

void scheduling_config_clear(SchedulingConfig *config)
{
    schema_clear(scheduling_keys, config);
    array_field_clear(&config->queues);
    g_clear_pointer(&config->default_queue, g_free);
}

static bool check_cloud(const QueueConfig *queue, const GPtrArray *clouds, const Document *document,
                        GError **error)
{
    g_autofree char *name = queue_config_cloud_name(queue);
    const CloudConfig *cloud = find_named(clouds, name);
    size_t line = node_member(node_member(document->root, "queues"), queue->name)->line;
    if (!cloud)
        return document_fail(document, line, error,
                             "queues.%s.cloud: there is no cloud '%s'; use " LOCAL_CLOUD
                             " or one of `clouds`",
                             queue->name, name);
    bool has_groups = !cloud->hosts && !g_str_equal(name, LOCAL_CLOUD);
    return has_groups || !queue_config_group(queue) ||
           document_fail(document, line, error,
                         "queues.%s.cloud: %s has no partitions; leave out the colon and the rest",
                         queue->name, name);
}

bool scheduling_config_check(const SchedulingConfig *config, const GPtrArray *clouds,
                             const Document *document, GError **error)
{
    for (guint index = 0; config->queues && index < config->queues->len; index++) {
        if (!check_cloud(config->queues->pdata[index], clouds, document, error))
            return false;
    }
    if (config->half_life != SPEC_UNSET && config->half_life < LEAST_HALF_LIFE)
        return document_fail(document, node_member(document->root, "scheduling")->line, error,
                             "scheduling.half_life: give 1s or more");
    return !config->default_queue || scheduling_config_queue(config, config->default_queue) ||
           document_fail(document, node_member(document->root, "default_queue")->line, error,
                         "default_queue: there is no queue '%s'; use one of `queues`", config->default_queue);
}
