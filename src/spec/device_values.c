#include "spec/device_values.h"

#include "base/text.h"
#include "base/units.h"
#include "spec/values.h"

#define IDS_PREFIX "device="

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
    size_t length = strspn(model, DEVICE_MODEL_CHARACTERS);
    return (g_ascii_isalnum(*model) && !model[length] && length <= DEVICE_MODEL_LIMIT) ||
           error_set(error, ERROR_INVALID,
                     "name a model, such as A100, with at most %d letters, digits and -_.",
                     DEVICE_MODEL_LIMIT);
}

static bool add_id(DeviceRequest *request, const char *text, GError **error)
{
    g_autofree char *digits = g_strstrip(g_strdup(text));
    g_autofree char *shown = text_excerpt(digits);
    gint64 id = 0;
    if (!g_ascii_string_to_signed(digits, 10, 0, DEVICE_ID_LIMIT - 1, &id, NULL))
        return error_set(error, ERROR_INVALID, "'%s' is not a device's id; those go from 0 to %d", shown,
                         DEVICE_ID_LIMIT - 1);
    if (request->ids & device_set_of(id))
        return error_set(error, ERROR_INVALID, "device %s is named twice; remove one", shown);
    request->ids |= device_set_of(id);
    request->milli += WHOLE_DEVICE;
    return true;
}

static bool read_id_list(DeviceRequest *request, const Node *list, GError **error)
{
    for (guint index = 0; index < list->values->len; index++) {
        const Node *id = list->values->pdata[index];
        if (!node_expect(id, NODE_TEXT, "a device's id", error) || !add_id(request, id->text, error))
            return false;
    }
    return true;
}

static bool read_id_text(DeviceRequest *request, const char *text, GError **error)
{
    g_auto(GStrv) ids = g_strsplit(*text ? text : " ", ",", DEVICE_ID_LIMIT + 1);
    for (char **id = ids; *id; id++) {
        if (!add_id(request, *id, error))
            return false;
    }
    return true;
}

static bool read_amount(DeviceRequest *request, DeviceKind kind, const char *text, GError **error)
{
    const char *colon = strrchr(text, ':');
    g_autofree char *amount = plain_number(colon ? colon + 1 : text);
    g_autofree char *shown = text_excerpt(text);
    if (!cores_parse(amount, &request->milli, NULL) || device_request_count(request) > DEVICE_ID_LIMIT)
        return error_set(error, ERROR_INVALID,
                         "'%s' is not a number of %ss, at most %d; write it as 4, %s:4 or " IDS_PREFIX "0,2",
                         shown, device_kind_name(kind), DEVICE_ID_LIMIT,
                         kind == DEVICE_GPU ? "A100" : "910B");
    if (request->milli % WHOLE_DEVICE != 0 && (kind != DEVICE_GPU || request->milli > WHOLE_DEVICE))
        return error_set(error, ERROR_INVALID, "'%s' cannot be had: ask for whole %ss%s", shown,
                         device_kind_name(kind), kind == DEVICE_GPU ? ", or for a part of one" : "");
    if (!colon || request->milli == 0)
        return true;
    request->model = g_strstrip(g_strndup(text, (size_t)(colon - text)));
    return check_model(request->model, error);
}

static bool read_request(const Value *value, DeviceKind kind, GError **error)
{
    const Node *node = value->node;
    if (node->kind == NODE_LIST)
        return read_id_list(value->field, node, error);
    if (!node_expect(node, NODE_TEXT, "a count, MODEL:COUNT or a list of ids", error))
        return false;
    if (g_str_has_prefix(node->text, IDS_PREFIX))
        return read_id_text(value->field, node->text + strlen(IDS_PREFIX), error);
    return read_amount(value->field, kind, node->text, error);
}

static bool read_gpu_request(const Value *value, GError **error)
{
    return read_request(value, DEVICE_GPU, error);
}

static bool read_npu_request(const Value *value, GError **error)
{
    return read_request(value, DEVICE_NPU, error);
}

static json_t *write_request(const void *field)
{
    const DeviceRequest *request = field;
    if (request->ids) {
        json_t *ids = json_array();
        DEVICE_SET_FOREACH(id, request->ids)
            json_array_append_new(ids, json_integer(id));
        return ids;
    }
    g_autofree char *amount = cores_format(request->milli);
    if (request->model)
        return json_sprintf("%s:%s", request->model, amount);
    if (request->milli % WHOLE_DEVICE != 0)
        return json_string(amount);
    return request->milli ? json_integer(request->milli / WHOLE_DEVICE) : NULL;
}

static void clear_request(void *field)
{
    DeviceRequest *request = field;
    g_free(request->model);
    *request = (DeviceRequest){0};
}

static bool read_declaration(const Node *node, Cursor *cursor, GPtrArray *models, GError **error)
{
    Declaration declaration = {.count = 1};
    bool sound = schema_read_members(declaration_keys, node, &declaration, cursor, error);
    g_autofree char *model = declaration.model;
    if (!sound || !check_model(model ? model : "", error))
        return false;
    if (declaration.count < 1 || models->len + declaration.count > DEVICE_ID_LIMIT)
        return error_set(error, ERROR_INVALID, "a machine may have 1 to %d of them; correct `count`",
                         DEVICE_ID_LIMIT);
    for (int64_t device = 0; device < declaration.count; device++)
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

const ValueType gpu_request_type = {.read = read_gpu_request, .write = write_request, .clear = clear_request};
const ValueType npu_request_type = {.read = read_npu_request, .write = write_request, .clear = clear_request};
const ValueType device_list_type = {.read = read_list, .clear = strings_field_clear};

int device_request_count(const DeviceRequest *request)
{
    return (int)((request->milli + WHOLE_DEVICE - 1) / WHOLE_DEVICE);
}
