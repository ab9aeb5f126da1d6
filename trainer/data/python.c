#include "data/objects.h"

#include "data/python.h"

static PyObject *helpers;
static PyThreadState *main_thread;
static int users;

#ifdef __SANITIZE_ADDRESS__
/* Python does not free all that it allocates, and keeps pointers where the leak checker does not look. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_options(void);

__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
    return "leak:python3\nleak:libstdc++\n";
}

__attribute__((visibility("default"))) const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}
#endif

void python_release(const PyGILState_STATE *state)
{
    PyGILState_Release(*state);
}

PyObject *python_helpers(void)
{
    return helpers;
}

void python_count_user(int change)
{
    g_atomic_int_add(&users, change);
}

bool python_fail(GError **error)
{
    g_autoptr(PyObject) type = NULL;
    g_autoptr(PyObject) exception = NULL;
    g_autoptr(PyObject) traceback = NULL;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (exception && traceback)
        PyException_SetTraceback(exception, traceback);
    g_autoptr(PyObject) text =
        helpers ? PyObject_CallMethod(helpers, "explain", "(O)", exception) : PyObject_Str(exception);
    g_autoptr(PyObject) bytes = text ? PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace") : NULL;
    PyErr_Clear();
    return error_set(error, ERROR_INVALID, "%s", bytes ? PyBytes_AsString(bytes) : "Python failed");
}

/* `path` is relative to this program's folder. */
static char *installed_path(const char *path)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ? program : ".");
    return g_canonicalize_filename(path, folder);
}

/* Naming the program keeps another Python on the PATH from lending its library. */
static bool initialize(GError **error)
{
    /* Python finds its library from its program. The tarball brings both. */
    g_autofree char *bundled = installed_path(PYTHON_BUNDLED_PROGRAM);
    const char *program = g_file_test(bundled, G_FILE_TEST_EXISTS) ? bundled : PYTHON_PROGRAM;

    PyPreConfig early;
    PyPreConfig_InitPythonConfig(&early);
    early.utf8_mode = 1;
    PyStatus status = Py_PreInitialize(&early);

    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    config.install_signal_handlers = 0;
    config.buffered_stdio = 0;
    config.configure_c_stdio = 0;
    if (!PyStatus_Exception(status))
        status = PyConfig_SetBytesString(&config, &config.program_name, program);
    if (!PyStatus_Exception(status))
        status = Py_InitializeFromConfig(&config);
    PyConfig_Clear(&config);
    return !PyStatus_Exception(status) ||
           error_set(error, ERROR_FAILED, "start %s: %s; is PYTHONHOME set for another Python?", program,
                     status.err_msg ? status.err_msg : "failed");
}

static bool import_helpers(GError **error)
{
    g_autofree char *packages = installed_path(PYTHON_PACKAGES);
    g_autoptr(PyObject) entry = PyUnicode_DecodeFSDefault(packages);
    if (entry && PyList_Insert(PySys_GetObject("path"), 0, entry) == 0)
        helpers = PyImport_ImportModule("paddle._embedded");
    if (helpers)
        return true;
    python_fail(error);
    g_prefix_error(error, "load the trainer's modules from %s: ", packages);
    return false;
}

bool python_start(GError **error)
{
    if (!initialize(error))
        return false;
    bool imported = import_helpers(error);
    main_thread = PyEval_SaveThread();
    return imported;
}

void python_stop(void)
{
    if (!main_thread || g_atomic_int_get(&users) > 0)
        return;
    PyEval_RestoreThread(g_steal_pointer(&main_thread));
    Py_CLEAR(helpers);
    (void)Py_FinalizeEx();
}

json_t *python_run_config(const ConfigRequest *request, GError **error)
{
    HOLD_PYTHON;
    g_autoptr(PyObject) text = PyObject_CallMethod(helpers, "run_config", "yyi", request->path,
                                                   request->arguments, request->keeps_stdout_clean);
    const char *bytes = text ? PyUnicode_AsUTF8(text) : NULL;
    if (!bytes) {
        python_fail(error);
        return NULL;
    }
    json_error_t problem;
    json_t *description = json_loads(bytes, 0, &problem);
    if (!description)
        error_set(error, ERROR_INVALID, "%s: its model cannot be read: %s", request->path, problem.text);
    return description;
}
