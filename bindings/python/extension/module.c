/* The module restride._core, and the helpers of its other files. */
#include "core.h"

#include <stdarg.h>

rstpy_hooks rstpy_package;
PyObject *rstpy_out_name, *rstpy_array_name;
PyTypeObject *rstpy_view_type, *rstpy_node_type;

/* A message that was cut may end inside a character. */
PyObject *rstpy_decode(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

static void raise_message(rst_status status, PyObject *message) {
    PyObject *key = message ? PyLong_FromLong(status) : NULL;
    if (key) {
        PyObject *type = PyDict_GetItem(rstpy_package.exceptions, key);
        PyErr_SetObject(type ? type : PyExc_RuntimeError, message);
    }
    Py_XDECREF(key);
    Py_XDECREF(message);
}

PyObject *rstpy_raise(rst_status status) {
    raise_message(status, rstpy_decode(rst_last_error()));
    return NULL;
}

int rstpy_refuse(rst_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    raise_message(status, PyUnicode_FromFormatV(format, arguments));
    va_end(arguments);
    return -1;
}

void rstpy_free(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF((PyObject *)type);
}

int rstpy_read_axes(PyObject *tuple, int64_t values[RST_MAX_RANK]) {
    Py_ssize_t rank = PyTuple_Size(tuple);
    if (rank > RST_MAX_RANK)
        PyErr_Format(PyExc_ValueError, "rank %zd is above the limit of %d", rank, RST_MAX_RANK);
    for (Py_ssize_t d = 0; d < rank && !PyErr_Occurred(); d++)
        values[d] = PyLong_AsLongLong(PyTuple_GetItem(tuple, d));
    return PyErr_Occurred() ? -1 : (int)rank;
}

PyObject *rstpy_axes_tuple(int64_t count, const int64_t *values) {
    PyObject *tuple = PyTuple_New(count);
    for (int64_t d = 0; tuple && d < count; d++) {
        PyObject *value = PyLong_FromLongLong(values[d]);
        if (!value || PyTuple_SetItem(tuple, d, value) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

int rstpy_grow(rstpy_words *words, size_t more) {
    size_t capacity = 2 * words->capacity + more;
    int64_t *items = PyMem_Realloc(words->on_heap ? words->items : NULL, capacity * sizeof *items);
    if (!items) {
        PyErr_NoMemory();
        return -1;
    }
    if (!words->on_heap)
        memcpy(items, words->items, words->count * sizeof *items);
    *words = (rstpy_words){items, words->count, capacity, true};
    return 0;
}

static PyObject *connect_package(PyObject *Py_UNUSED(module), PyObject *arguments,
                                 PyObject *keywords) {
    static char *names[] = {"ndarray",   "generic",        "integer",        "empty",
                            "codes",     "exceptions",     "recorded",       "adapt",
                            "allocate",  "finish",         "numpy_dtype",    "describe_dtype",
                            "queue_for", "unify_mappings", "settle_threads", NULL};
    rstpy_hooks to;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "$OOOOO!O!OOOOOOOOO", names, &to.ndarray,
                                     &to.generic, &to.integer, &to.empty, &PyDict_Type, &to.codes,
                                     &PyDict_Type, &to.exceptions, &to.recorded, &to.adapt,
                                     &to.allocate, &to.finish, &to.numpy_dtype, &to.describe_dtype,
                                     &to.queue_for, &to.unify_mappings, &to.settle_threads))
        return NULL;
    Py_INCREF(keywords); /* for good */
    rstpy_package = to;
    return Py_NewRef(Py_None);
}

#define ANY_FUNCTION(function) ((PyCFunction)(void (*)(void))(function))

static PyMethodDef functions[] = {
    {"connect", ANY_FUNCTION(connect_package), METH_VARARGS | METH_KEYWORDS, NULL},
    {"layout", rstpy_layout, METH_VARARGS, NULL},
    {"wrap", rstpy_wrap, METH_VARARGS, NULL},
    {"allocate", rstpy_allocate, METH_VARARGS, NULL},
    {"borrow", rstpy_borrow, METH_VARARGS, NULL},
    {"check_reach", rstpy_check_reach, METH_VARARGS, NULL},
    {"export", rstpy_export, METH_VARARGS, NULL},
    {"list_devices", rstpy_list_devices, METH_NOARGS, NULL},
    {"select_device", rstpy_select_device, METH_VARARGS, NULL},
    {"device_info", rstpy_device_info, METH_O, NULL},
    {"new_queue", rstpy_new_queue, METH_O, NULL},
    {"adopt_queue", rstpy_adopt_queue, METH_VARARGS, NULL},
    {"queue_device", rstpy_queue_device, METH_O, NULL},
    {"set_threads", rstpy_set_threads, METH_VARARGS, NULL},
    {"get_threads", rstpy_get_threads, METH_NOARGS, NULL},
    {"cache_info", rstpy_cache_info, METH_NOARGS, NULL},
    {"evaluate", ANY_FUNCTION(rstpy_evaluate), METH_FASTCALL, NULL},
    {"rearrange", ANY_FUNCTION(rstpy_rearrange), METH_FASTCALL, NULL},
    {"is_several", rstpy_is_several, METH_O, NULL},
    {"infer", rstpy_infer, METH_VARARGS, NULL},
    {"operate", rstpy_operate, METH_VARARGS, NULL},
    {"repeated_positions", rstpy_repeated_positions, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "restride._core", .m_size = -1,
                                 .m_methods = functions};

/* The reference that this returns is never given up. */
static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

static bool populate(PyObject *module) {
    rstpy_out_name = PyUnicode_InternFromString("out");
    rstpy_array_name = rstpy_out_name ? PyUnicode_InternFromString("x") : NULL;
    rstpy_view_type = rstpy_array_name ? add_type(module, &rstpy_view_spec) : NULL;
    rstpy_node_type = rstpy_view_type ? add_type(module, &rstpy_node_spec) : NULL;
    if (!rstpy_node_type || !add_type(module, &rstpy_runner_spec) ||
        PyModule_AddStringConstant(module, "version", rst_version()) < 0)
        return false;
    PyObject *operations = rstpy_operation_names();
    bool added = operations && PyModule_AddObjectRef(module, "operations", operations) == 0;
    Py_XDECREF(operations);
    return added;
}

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && !populate(module))
        Py_CLEAR(module);
    return module;
}
