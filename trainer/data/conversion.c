#include "data/conversion.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

static bool refuse(PyObject *object, const char *wanted, GError **error)
{
    PyErr_Clear();
    g_autoptr(PyObject) text = PyObject_Repr(object);
    const char *bytes = text ? PyUnicode_AsUTF8(text) : NULL;
    g_autofree char *excerpt = text_excerpt(bytes ? bytes : Py_TYPE(object)->tp_name);
    PyErr_Clear();
    return error_set(error, ERROR_INVALID, "%s is not %s", excerpt, wanted);
}

/* Returns room for `count` more words, which lasts until the next call. */
static Word *extend(Words *words, size_t count, GError **error)
{
    if (count > MOST_SAMPLE_WORDS - words->count) {
        error_set(error, ERROR_TOO_LARGE, "it has more than the limit of %d numbers", MOST_SAMPLE_WORDS);
        return NULL;
    }
    if (words->count + count >= words->capacity) {
        words->capacity = 2 * (words->count + count) + 1;
        words->items = g_renew(Word, words->items, words->capacity);
    }
    words->count += count;
    return words->items + words->count - count;
}

/* A tuple, since converting an item may run code that changes a list. */
static PyObject *items_of(PyObject *object, const char *wanted, GError **error)
{
    PyObject *items = PyUnicode_Check(object) || PyDict_Check(object) ? NULL : PySequence_Tuple(object);
    if (!items && PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_TypeError))
        python_fail(error);
    else if (!items)
        refuse(object, wanted, error);
    return items;
}

static bool convert_number(PyObject *object, Word *ret_word, GError **error)
{
    double number = PyFloat_CheckExact(object) ? PyFloat_AS_DOUBLE(object) : PyFloat_AsDouble(object);
    if (number == -1 && PyErr_Occurred())
        return refuse(object, "a number", error);
    ret_word->number = (float)number;
    return true;
}

static bool convert_id(PyObject *object, const SlotType *type, Word *ret_word, GError **error)
{
    double id = PyLong_CheckExact(object) ? (double)PyLong_AsLong(object) : PyFloat_AsDouble(object);
    if (!(id >= 0 && id < (double)type->width && id == floor(id))) {
        g_autofree char *wanted = g_strdup_printf("an id from 0 to %" PRId64, type->width - 1);
        return refuse(object, wanted, error);
    }
    ret_word->whole = (int32_t)id;
    return true;
}

static bool check_finite(const Word *numbers, int64_t count, GError **error)
{
    const int32_t exponent = 0x7f800000;
    int32_t is_special = 0;
    for (int64_t index = 0; index < count; index++)
        is_special |= (numbers[index].whole & exponent) == exponent;
    return !is_special || error_set(error, ERROR_INVALID, "it has a NaN or an infinity");
}

/* The quick way, for an array of floats or doubles that is in one piece and has any shape. */
static bool copy_array(PyObject *object, Word *numbers, int64_t count)
{
    Py_buffer view;
    if (!PyObject_CheckBuffer(object) ||
        PyObject_GetBuffer(object, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0) {
        PyErr_Clear();
        return false;
    }
    bool has_floats = g_strcmp0(view.format, "f") == 0 && view.len == count * (int64_t)sizeof(float);
    bool has_doubles = g_strcmp0(view.format, "d") == 0 && view.len == count * (int64_t)sizeof(double);
    if (has_floats)
        memcpy(numbers, view.buf, view.len);
    for (int64_t index = 0; has_doubles && index < count; index++) {
        double number;
        memcpy(&number, (const char *)view.buf + index * sizeof number, sizeof number);
        numbers[index].number = (float)number;
    }
    PyBuffer_Release(&view);
    return has_floats || has_doubles;
}

static bool convert_numbers(PyObject *object, Word *numbers, int64_t count, GError **error)
{
    if (count == 1 && PyNumber_Check(object) && !PySequence_Check(object))
        return convert_number(object, numbers, error);
    g_autoptr(PyObject) items = items_of(object, "a list of numbers", error);
    if (!items)
        return false;
    if (PyTuple_GET_SIZE(items) != count)
        return error_set(error, ERROR_INVALID, "it has %zd values, and its size is %" PRId64,
                         PyTuple_GET_SIZE(items), count);
    for (int64_t index = 0; index < count; index++) {
        if (!convert_number(PyTuple_GET_ITEM(items, index), &numbers[index], error))
            return false;
    }
    return true;
}

static bool convert_pair(PyObject *object, const SlotType *type, Word *pair, GError **error)
{
    const char *wanted = "a pair of an id and a value";
    g_autoptr(PyObject) items = items_of(object, wanted, error);
    return items && (PyTuple_GET_SIZE(items) == 2 || refuse(object, wanted, error)) &&
           convert_id(PyTuple_GET_ITEM(items, 0), type, &pair[0], error) &&
           convert_number(PyTuple_GET_ITEM(items, 1), &pair[1], error) && check_finite(&pair[1], 1, error);
}

static bool append_sparse_row(Words *words, size_t header, const SlotType *type, PyObject *object,
                              GError **error)
{
    g_autoptr(PyObject) items =
        items_of(object, type->has_values ? "a list of pairs" : "a list of ids", error);
    size_t count = items ? PyTuple_GET_SIZE(items) : 0;
    Word *row = items ? extend(words, 1 + count * (type->has_values ? 2 : 1), error) : NULL;
    if (!row)
        return false;
    row++->whole = (int32_t)count;
    words->items[header + SLOT_ENTRIES].whole += (int32_t)count;
    for (size_t index = 0; index < count; index++) {
        PyObject *item = PyTuple_GET_ITEM(items, index);
        if (type->has_values ? !convert_pair(item, type, row + 2 * index, error)
                             : !convert_id(item, type, row + index, error))
            return false;
    }
    return true;
}

static bool append_row(Words *words, size_t header, const SlotType *type, PyObject *object, GError **error)
{
    words->items[header + SLOT_ROWS].whole++;
    if (type->form == FORM_SPARSE)
        return append_sparse_row(words, header, type, object, error);
    Word *row = extend(words, type->form == FORM_IDS ? 1 : type->width, error);
    if (!row)
        return false;
    if (type->form == FORM_NUMBERS)
        return (copy_array(object, row, type->width) || convert_numbers(object, row, type->width, error)) &&
               check_finite(row, type->width, error);
    bool is_wrapped = PyList_CheckExact(object) && PyList_GET_SIZE(object) == 1;
    return convert_id(is_wrapped ? PyList_GET_ITEM(object, 0) : object, type, row, error);
}

bool words_append_slot(Words *words, const SlotType *type, PyObject *object, GError **error)
{
    size_t header = words->count;
    Word *counts = extend(words, SLOT_HEADER, error);
    if (!counts)
        return false;
    counts[SLOT_ROWS].whole = 0;
    counts[SLOT_ENTRIES].whole = 0;
    if (!type->is_sequence)
        return append_row(words, header, type, object, error);
    g_autoptr(PyObject) rows = items_of(object, "a list with an item for each step", error);
    for (Py_ssize_t index = 0; rows && index < PyTuple_GET_SIZE(rows); index++) {
        if (!append_row(words, header, type, PyTuple_GET_ITEM(rows, index), error)) {
            g_prefix_error(error, "step %zd: ", index);
            return false;
        }
    }
    return rows;
}
