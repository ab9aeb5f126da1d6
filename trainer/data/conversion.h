/* From what a provider yields to the words of a Sample, checking every number. */
#pragma once

#include "data/objects.h"

#include "data/sample.h"

typedef struct Words {
    Word *items;
    size_t count;
    size_t capacity;
} Words;

/* Appends one slot. The error says what is wrong with the object, and no exception is left pending. */
bool words_append_slot(Words *words, const SlotType *type, PyObject *object, GError **error);
