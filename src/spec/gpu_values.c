#include "spec/gpu_values.h"

#include <inttypes.h>

#include "base/text.h"
#include "spec/job_spec.h"

static bool check_model(const char *model, GError **error)
{
    size_t length = strspn(model, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_. ");
    return (g_ascii_isalnum(*model) && !model[length] && length <= GPU_MODEL_LIMIT) ||
           error_set(error, ERROR_INVALID,
                     "name a model, such as A100, with at most %d letters, digits and -_.", GPU_MODEL_LIMIT);
}

static bool read_request(const Value *value, GError **error)
{
    JobSpec *spec = value->field;
    if (!node_expect(value->node, NODE_TEXT, "a count, or MODEL:COUNT with no space", error))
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

const ValueType gpu_request_type = {.read = read_request, .write = write_request, .clear = clear_request};
