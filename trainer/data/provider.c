#include "data/conversion.h"

#include "data/provider.h"

#include "base/json.h"

enum {
    /* A generator usually holds a file open. */
    MOST_OPEN_ENTRIES = 64,
};

struct Provider {
    PyObject *source; /* a paddle._source.Source */
    ProviderOptions options;
    SlotTypes types;
    size_t entries;
    bool weighs;
    bool takes_tuples; /* as they are, with a value for each input in order */
    Words words;       /* of the sample that is being converted */
};

typedef struct Cursor {
    PyObject *generator;
    size_t entry;
    size_t yielded;
} Cursor;

struct Reading {
    Provider *provider;
    Random random;
    size_t *unopened; /* entries, the next one last */
    size_t unopened_count;
    Cursor open[MOST_OPEN_ENTRIES];
    size_t open_count;
};

static int64_t read_limit(const json_t *summary, const char *key)
{
    int64_t limit = json_get_number(summary, key);
    return limit < 0 ? INT64_MAX : limit;
}

static SlotType read_type(const json_t *slot)
{
    const char *form = json_get_text(slot, "form");
    return (SlotType){
        .name = g_strdup(json_get_text(slot, "name")),
        .form = g_str_equal(form, "dense") ? FORM_NUMBERS
                : g_str_equal(form, "id")  ? FORM_IDS
                                           : FORM_SPARSE,
        .width = json_get_number(slot, "size"),
        .is_sequence = json_get_flag(slot, "is_sequence"),
        .has_values = g_str_equal(form, "sparse"),
    };
}

static void read_summary(Provider *provider, const json_t *summary)
{
    const json_t *slots = json_object_get(summary, "slots");
    provider->types = (SlotTypes){g_new(SlotType, json_array_size(slots)), json_array_size(slots)};
    for (size_t index = 0; index < provider->types.count; index++)
        provider->types.items[index] = read_type(json_array_get(slots, index));
    provider->options = (ProviderOptions){
        .shuffles = json_get_flag(summary, "shuffles"),
        .caches = json_get_flag(summary, "caches"),
        .may_overshoot = json_get_flag(summary, "can_over_batch_size"),
        .pool_size = read_limit(summary, "pool_size"),
        .min_pool_size = read_limit(summary, "min_pool_size"),
    };
    provider->entries = json_get_number(summary, "entries");
    provider->weighs = json_get_flag(summary, "weighs");
    provider->takes_tuples = json_get_flag(summary, "takes_tuples");
}

Provider *provider_open(bool for_training, ListShare share, GError **error)
{
    HOLD_PYTHON;
    g_autoptr(PyObject) source = PyObject_CallMethod(python_helpers(), "open_source", "iii", for_training,
                                                     (int)share.index, (int)share.count);
    g_autoptr(PyObject) text = source ? PyObject_CallMethod(source, "summarize", NULL) : NULL;
    if (!text) {
        python_fail(error);
        return NULL;
    }
    g_autoptr(json_t) summary = json_loads(PyUnicode_AsUTF8(text), 0, NULL);
    Provider *provider = g_new0(Provider, 1);
    provider->source = g_steal_pointer(&source);
    read_summary(provider, summary);
    python_count_user(1);
    return provider;
}

void provider_free(Provider *provider)
{
    if (!provider)
        return;
    HOLD_PYTHON;
    Py_DECREF(provider->source);
    for (size_t index = 0; index < provider->types.count; index++)
        g_free(provider->types.items[index].name);
    g_free(provider->types.items);
    g_free(provider->words.items);
    g_free(provider);
    python_count_user(-1);
}

const ProviderOptions *provider_options(const Provider *provider)
{
    return &provider->options;
}

SlotTypes provider_types(const Provider *provider)
{
    return provider->types;
}

void *provider_thread_enter(void)
{
    (void)PyGILState_Ensure();
    return PyEval_SaveThread();
}

void provider_thread_leave(void *state)
{
    PyEval_RestoreThread(state);
    PyGILState_Release(PyGILState_UNLOCKED);
}

Reading *reading_new(Provider *provider, Random random)
{
    Reading *reading = g_new(Reading, 1);
    *reading =
        (Reading){provider, random, g_new(size_t, provider->entries), .unopened_count = provider->entries};
    for (size_t index = 0; index < provider->entries; index++) {
        size_t other = provider->options.shuffles ? random_below(&reading->random, index + 1) : index;
        reading->unopened[index] = other < index ? reading->unopened[other] : 0;
        reading->unopened[other] = provider->entries - 1 - index;
    }
    return reading;
}

void reading_free(Reading *reading)
{
    if (!reading)
        return;
    HOLD_PYTHON;
    for (size_t index = 0; index < reading->open_count; index++)
        Py_DECREF(reading->open[index].generator);
    g_free(reading->unopened);
    g_free(reading);
}

bool reading_has_ended(const Reading *reading)
{
    return reading->open_count == 0 && reading->unopened_count == 0;
}

static bool open_entries(Reading *reading, GError **error)
{
    size_t wanted = reading->provider->options.shuffles ? MOST_OPEN_ENTRIES : 1;
    while (reading->open_count < wanted && reading->unopened_count > 0) {
        size_t entry = reading->unopened[--reading->unopened_count];
        PyObject *generator = PyObject_CallMethod(reading->provider->source, "open", "n", (Py_ssize_t)entry);
        if (!generator)
            return python_fail(error);
        reading->open[reading->open_count++] = (Cursor){generator, entry, 0};
    }
    return true;
}

/* A tuple with a value for each input. The usual sample is that already. */
static PyObject *arrange(Provider *provider, PyObject *object, GError **error)
{
    size_t count = provider->types.count;
    if (provider->takes_tuples && PyTuple_CheckExact(object) && (size_t)PyTuple_GET_SIZE(object) == count)
        return Py_NewRef(object);
    g_autoptr(PyObject) result = PyObject_CallMethod(provider->source, "arrange", "(O)", object);
    if (result && PyTuple_CheckExact(result))
        return g_steal_pointer(&result);
    if (result)
        error_set(error, ERROR_INVALID, "%s", PyUnicode_AsUTF8(result));
    else
        python_fail(error);
    return NULL;
}

static bool convert(Provider *provider, PyObject *object, GError **error)
{
    g_autoptr(PyObject) values = arrange(provider, object, error);
    provider->words.count = 0;
    for (size_t index = 0; values && index < provider->types.count; index++) {
        const SlotType *type = &provider->types.items[index];
        if (!words_append_slot(&provider->words, type, PyTuple_GET_ITEM(values, index), error)) {
            g_prefix_error(error, "input '%s': ", type->name);
            return false;
        }
    }
    return values;
}

/* Python adds where the sample came from, and either raises or warns. */
static bool reject(Provider *provider, const Cursor *cursor, const char *problem, GError **error)
{
    g_autoptr(PyObject) result =
        PyObject_CallMethod(provider->source, "reject", "Onny", cursor->generator, (Py_ssize_t)cursor->entry,
                            (Py_ssize_t)cursor->yielded, problem);
    return result || python_fail(error);
}

static bool take_sample(Provider *provider, const Cursor *cursor, PyObject *object, GPtrArray *samples,
                        GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (!convert(provider, object, &problem))
        return reject(provider, cursor, problem->message, error);
    g_autoptr(PyObject) weight =
        provider->weighs ? PyObject_CallMethod(provider->source, "weigh", "(O)", object) : NULL;
    if (provider->weighs && !weight)
        return python_fail(error);
    size_t size = provider->words.count * sizeof(Word);
    Sample *sample = g_malloc(sizeof(Sample) + size);
    sample->weight = weight ? PyLong_AsLong(weight) : 1;
    memcpy(sample->words, provider->words.items, size);
    g_ptr_array_add(samples, sample);
    return true;
}

static bool advance(Reading *reading, GPtrArray *samples, GError **error)
{
    Cursor *cursor = &reading->open[random_below(&reading->random, reading->open_count)];
    g_autoptr(PyObject) object = PyIter_Next(cursor->generator);
    cursor->yielded++;
    if (object)
        return take_sample(reading->provider, cursor, object, samples, error);
    if (PyErr_Occurred())
        return python_fail(error);
    Py_DECREF(cursor->generator);
    *cursor = reading->open[--reading->open_count];
    return true;
}

bool reading_read(Reading *reading, size_t count, GPtrArray *samples, GError **error)
{
    HOLD_PYTHON;
    for (size_t step = 0; step < count && !reading_has_ended(reading); step++) {
        if (!open_entries(reading, error) || !advance(reading, samples, error))
            return false;
    }
    return true;
}
