#include "cluster/terms.h"

#include <stddef.h>

#include "base/text.h"
#include "cluster/usage.h"

enum {
    DIGEST_LENGTH = 16,
    DEEPEST_DIFFERENCE = 3,
};

static const struct {
    const char *name;
    size_t offset;
} count_fields[] = {
    {"batches", offsetof(UpdaterCounts, batches)},
    {"samples", offsetof(UpdaterCounts, samples)},
    {"pass", offsetof(UpdaterCounts, pass)},
    {"caught_up", offsetof(UpdaterCounts, caught_up)},
    {"window", offsetof(UpdaterCounts, window)},
    {"previous_window", offsetof(UpdaterCounts, previous_window)},
};

/* The config may have another path on each machine. */
static json_t *without_places(json_t *description)
{
    static const char *const inner_keys[] = {"parts", "step"};
    json_t *copy = json_copy(description);
    json_object_del(copy, "place");
    for (size_t key = 0; key < G_N_ELEMENTS(inner_keys); key++) {
        const json_t *inner = json_object_get(description, inner_keys[key]);
        json_t *copies = json_array();
        for (size_t index = 0; index < json_array_size(inner); index++)
            json_array_append_new(copies, without_places(json_array_get(inner, index)));
        if (inner)
            json_object_set(copy, inner_keys[key], copies);
        json_decref(copies);
    }
    return copy;
}

static json_t *digest_layers(const Model *model)
{
    json_t *digests = json_object();
    for (size_t index = 0; index < model->layers.count; index++) {
        g_autoptr(json_t) layer =
            without_places(json_array_get(json_object_get(model->description, "layers"), index));
        g_autofree char *text = json_to_text(layer);
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
        json_object_set_new(digests, model->layers.items[index].name, json_stringn(digest, DIGEST_LENGTH));
    }
    return digests;
}

json_t *terms_new(const Model *model, const GArray *usages, int64_t servers, int64_t passes)
{
    json_t *parameters = json_object();
    for (size_t index = 0; index < usages->len; index++) {
        const Parameter *parameter = g_array_index(usages, Usage, index).parameter;
        json_t *copy = without_places(
            json_array_get(json_object_get(model->description, "parameters"), parameter->index));
        /* Objects are equal in any order. */
        json_object_set_new(copy, "position", json_integer((json_int_t)index));
        json_object_set_new(parameters, parameter->name, copy);
    }
    return json_pack("{sI sI sO so so sO}", "servers", (json_int_t)servers, "num_passes", (json_int_t)passes,
                     "optimizer", json_object_get(model->description, "optimizer"), "parameters", parameters,
                     "layers", digest_layers(model), "objective",
                     json_object_get(model->description, "objective"));
}

static const char *find_different_key(json_t *one, const json_t *other)
{
    const char *key;
    const json_t *value;
    json_object_foreach(one, key, value) {
        if (!json_equal(value, json_object_get(other, key)))
            return key;
    }
    return NULL;
}

static char *describe_value(const json_t *value)
{
    if (!value || json_is_object(value))
        return g_strdup(value ? "present" : "absent");
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
    char *excerpt = text_excerpt(text);
    free(text);
    return excerpt;
}

bool terms_compare(json_t *agreed, json_t *offered, GError **error)
{
    if (json_equal(agreed, offered))
        return true;
    g_autoptr(GString) path = g_string_new(NULL);
    for (int depth = 0; depth < DEEPEST_DIFFERENCE && json_is_object(agreed) && json_is_object(offered);
         depth++) {
        const char *key = find_different_key(agreed, offered);
        key = key ? key : find_different_key(offered, agreed);
        g_autofree char *excerpt = text_excerpt(key);
        g_string_append_printf(path, "%s%s", depth > 0 ? "." : "", excerpt);
        agreed = json_object_get(agreed, key);
        offered = json_object_get(offered, key);
    }
    g_autofree char *its = describe_value(offered);
    g_autofree char *theirs = describe_value(agreed);
    return error_set(error, ERROR_CONFLICT,
                     "its %s is %s, and the other trainers' is %s; give all the same config and flags",
                     path->str, its, theirs);
}

json_t *counts_to_json(const UpdaterCounts *counts)
{
    json_t *object = json_object();
    for (size_t index = 0; index < G_N_ELEMENTS(count_fields); index++)
        json_object_set_new(object, count_fields[index].name,
                            json_integer(G_STRUCT_MEMBER(int64_t, counts, count_fields[index].offset)));
    return object;
}

bool counts_from_json(const json_t *object, UpdaterCounts *ret_counts, GError **error)
{
    UpdaterCounts counts;
    for (size_t index = 0; index < G_N_ELEMENTS(count_fields); index++) {
        if (!parcel_number(object, count_fields[index].name, 0, LARGEST_COUNT,
                           G_STRUCT_MEMBER_P(&counts, count_fields[index].offset), error))
            return false;
    }
    *ret_counts = counts;
    return true;
}
