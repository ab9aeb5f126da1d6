/* For the files that handle Python's objects, which must hold its lock. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "base/error.h"

#define HOLD_PYTHON \
    __attribute__((cleanup(python_release), unused)) PyGILState_STATE held = PyGILState_Ensure()

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PyObject, Py_DecRef)

void python_release(const PyGILState_STATE *state);
/* The module paddle._embedded. */
PyObject *python_helpers(void);
/* Turns the pending exception into an error that names the user's file and line. Returns false. */
bool python_fail(GError **error);
/* Counts the providers that are open. */
void python_count_user(int change);
