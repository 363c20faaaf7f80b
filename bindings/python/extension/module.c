/* The module restride._core, and the helpers of its other files. */
#include "core.h"

rstpy_hooks rstpy_package;
rstpy_names rstpy_name;
PyTypeObject *rstpy_view_type, *rstpy_routine_type;

PyObject *rstpy_raise(rst_status status) {
    /* A message that was cut may end inside a character. */
    const char *text = rst_last_error();
    PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    PyObject *key = message ? PyLong_FromLong(status) : NULL;
    if (key) {
        PyObject *type = PyDict_GetItem(rstpy_package.exceptions, key);
        PyErr_SetObject(type ? type : PyExc_RuntimeError, message);
    }
    Py_XDECREF(key);
    Py_XDECREF(message);
    return NULL;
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

static PyObject *connect_package(PyObject *Py_UNUSED(module), PyObject *arguments) {
    rstpy_hooks hooks;
    if (!PyArg_ParseTuple(arguments, "OO!OO!", &hooks.ndarray, &PyDict_Type, &hooks.codes,
                          &hooks.adapt, &PyDict_Type, &hooks.exceptions))
        return NULL;
    Py_INCREF(arguments); /* for good */
    rstpy_package = hooks;
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"connect", connect_package, METH_VARARGS, NULL},
    {"layout", rstpy_layout, METH_VARARGS, NULL},
    {"borrow", rstpy_borrow, METH_VARARGS, NULL},
    {"check_reach", rstpy_check_reach, METH_VARARGS, NULL},
    {"allocate", rstpy_allocate, METH_VARARGS, NULL},
    {"list_devices", rstpy_list_devices, METH_NOARGS, NULL},
    {"select_device", rstpy_select_device, METH_VARARGS, NULL},
    {"device_info", rstpy_device_info, METH_O, NULL},
    {"new_queue", rstpy_new_queue, METH_O, NULL},
    {"infer", rstpy_infer, METH_VARARGS, NULL},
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
    rstpy_name.dtype = PyUnicode_InternFromString("dtype");
    rstpy_name.out = PyUnicode_InternFromString("out");
    rstpy_name.compile = PyUnicode_InternFromString("_compile");
    if (PyErr_Occurred())
        return false;
    rstpy_view_type = add_type(module, &rstpy_view_spec);
    rstpy_routine_type = rstpy_view_type ? add_type(module, &rstpy_routine_spec) : NULL;
    return rstpy_routine_type && add_type(module, &rstpy_runner_spec) &&
           PyModule_AddStringConstant(module, "version", rst_version()) == 0;
}

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && !populate(module))
        Py_CLEAR(module);
    return module;
}
