#include "spec/gpu_values.h"

#include <inttypes.h>

#include "base/text.h"
#include "spec/job_spec.h"
#include "spec/values.h"

typedef struct Declaration {
    char *model;
    int64_t count;
} Declaration;

static const Key declaration_keys[] = {
    {"model", &word_type, .offset = offsetof(Declaration, model)},
    {"count", &count_type, .offset = offsetof(Declaration, count)},
    {0},
};

static bool check_model(const char *model, GError **error)
{
    size_t length = strspn(model, GPU_MODEL_CHARACTERS);
    return (g_ascii_isalnum(*model) && !model[length] && length <= GPU_MODEL_LIMIT) ||
           error_set(error, ERROR_INVALID,
                     "name a model, such as A100, with at most %d letters, digits and -_.", GPU_MODEL_LIMIT);
}

static bool read_request(const Value *value, GError **error)
{
    JobSpec *spec = value->field;
    if (!node_expect(value->node, NODE_TEXT, "a count, or MODEL:COUNT", error))
        return false;
    const char *text = value->node->text;
    const char *colon = strrchr(text, ':');
    g_autofree char *count = g_strstrip(g_strdup(colon ? colon + 1 : text));
    if (g_str_has_suffix(count, ".0"))
        count[strlen(count) - 2] = '\0';
    if (!g_ascii_string_to_signed(count, 10, 0, GPU_COUNT_LIMIT, &spec->gpus, NULL)) {
        g_autofree char *shown = text_excerpt(text);
        return error_set(error, ERROR_INVALID,
                         "'%s' is not a number of whole GPUs, at most %d; write it as 4 or A100:4", shown,
                         GPU_COUNT_LIMIT);
    }
    if (!colon || spec->gpus == 0)
        return true;
    spec->gpu_model = g_strstrip(g_strndup(text, (size_t)(colon - text)));
    return check_model(spec->gpu_model, error);
}

static json_t *write_request(const void *field)
{
    const JobSpec *spec = field;
    if (spec->gpu_model)
        return json_sprintf("%s:%" PRId64, spec->gpu_model, spec->gpus);
    return spec->gpus ? json_integer(spec->gpus) : NULL;
}

static void clear_request(void *field)
{
    JobSpec *spec = field;
    spec->gpus = 0;
    g_clear_pointer(&spec->gpu_model, g_free);
}

static bool read_declaration(const Node *node, Cursor *cursor, GPtrArray *models, GError **error)
{
    Declaration declaration = {.count = 1};
    bool sound = schema_read_members(declaration_keys, node, &declaration, cursor, error);
    g_autofree char *model = declaration.model;
    if (!sound || !check_model(model ? model : "", error))
        return false;
    if (declaration.count < 1 || models->len + declaration.count > GPU_COUNT_LIMIT)
        return error_set(error, ERROR_INVALID, "a machine may have 1 to %d GPUs; correct `count`",
                         GPU_COUNT_LIMIT);
    for (int64_t card = 0; card < declaration.count; card++)
        g_ptr_array_add(models, g_strdup(model));
    return true;
}

static bool read_list(const Value *value, GError **error)
{
    if (!node_expect(value->node, NODE_LIST, "a list such as [{model: A100, count: 4}]", error))
        return false;
    g_autoptr(GPtrArray) models = g_ptr_array_new_with_free_func(g_free);
    for (guint index = 0; index < value->node->values->len; index++) {
        if (!read_declaration(value->node->values->pdata[index], value->cursor, models, error))
            return false;
    }
    g_ptr_array_add(models, NULL);
    *(char ***)value->field = (char **)g_ptr_array_steal(models, NULL);
    return true;
}

static void clear_list(void *field)
{
    g_clear_pointer((char ***)field, g_strfreev);
}

const ValueType gpu_list_type = {.read = read_list, .clear = clear_list};
const ValueType gpu_request_type = {.read = read_request, .write = write_request, .clear = clear_request};

const char *gpu_lock_folder(const CloudConfig *cloud)
{
    return cloud->gpu_locks ? cloud->gpu_locks : "/tmp/stoker-gpus";
}
